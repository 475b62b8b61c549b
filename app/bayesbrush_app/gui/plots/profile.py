"""Each class's share against depth or time, for a stack."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.threads import checkpoint, parallel_map
from bayesbrush.data.axes import axis_name, depth_axis
from bayesbrush.data.image import Plane
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.predict.class_map import count_actions
from bayesbrush.predict.predictor import Predictor
from bayesbrush_app.gui.plots.plot import View
from bayesbrush_app.gui.stack.planes import predictors_for_planes
from bayesbrush_app.gui.state.results import MOST_PIXELS_COUNTED, Fitted, Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.worker import Priority
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, button, column, row
from bayesbrush_app.plots.profile import places_along, profile

Place = tuple[int, ...]  # a plane's index along each axis


class ProfileView(View):
    """Against depth it shows the current time point, and against time each whole volume."""

    def __init__(self, workspace: Workspace, results: Results, tasks: Tasks) -> None:
        super().__init__(workspace, results, tasks, "Profile")
        self.along = Choice("The axis to plot against", lambda _: self.refresh())
        self.count = button("Count every plane", "Classify the whole stack", self._count_on_request)
        self.counts: Array | None = None  # (planes, 256), as plotted
        self._lane = workspace.workers.lane(priority=Priority.BACKGROUND)
        self._counted: dict[Place, Array] = {}
        self._counted_key: object = None
        self.plot.clicked.connect(self._clicked)
        self.plot.setToolTip("Click to go to a plane")
        top = row(self.along, None, self.count, self.plot.save_button)
        self.setLayout(column(top, self.plot, margin=4))

    def refresh(self) -> None:
        axes = self.workspace.image.metadata.plane_axes if self.workspace.image else {}
        self.along.offer({axis: f"Along {axis_name(axis)}" for axis in sorted(axes, key=lambda axis: axis == "T")})
        self.along.setVisible(len(axes) > 1)
        super().refresh()

    def also_depends_on(self) -> object:
        return self.workspace.image, self.along.value

    def show_nothing(self) -> None:
        self._lane.cancel()
        self.count.hide()
        super().show_nothing()

    def show_fitted(self, fitted: Fitted) -> None:
        project, entry, image, axis = (
            self.workspace.project,
            self.workspace.entry,
            self.workspace.image,
            self.along.value,
        )
        self.counts = None
        self.count.hide()
        if entry is None or image is None or axis not in image.metadata.plane_axes:
            self.plot.say("This plot is for a stack.")
            return
        if (key := (fitted.model, project.loss, entry.source, image.metadata.pixel_size)) != self._counted_key:
            self._counted, self._counted_key = {}, key
        groups = self._groups()
        missing = [plane for group in groups for plane in group if tuple(plane.values()) not in self._counted]
        if not missing:
            self._lane.cancel()
            counts = np.array([sum(self._counted[tuple(plane.values())] for plane in group) for group in groups])
            self.counts, size, current = counts, image.metadata.pixel_size, entry.plane.get(axis, 0)
            self.plot.draw(lambda: profile(project, counts, axis, size, current))
        elif len(missing) * image.bounds.area > MOST_PIXELS_COUNTED:
            self._lane.cancel()
            self.count.show()
            self.plot.say("The stack is large, so its planes are counted only when you ask.")
        else:
            if self.plot.picture is None:
                self.plot.say("Counting every plane…")
            self._lane.submit(self._counting(fitted), self._redraw, self.plot.say)

    def _groups(self) -> list[list[Plane]]:
        """The planes behind each point of the plot."""
        entry, image, axis = self.workspace.entry, self.workspace.image, self.along.value
        assert entry is not None
        assert image is not None
        axes = image.metadata.plane_axes
        here, depth = {name: entry.plane.get(name, 0) for name in axes}, depth_axis(axes)
        through = [{depth: index} for index in range(axes[depth])] if depth and depth != axis else [{}]
        return [[here | other | {axis: index} for other in through] for index in range(axes[axis])]

    def _counting(self, fitted: Fitted) -> Callable[[], None]:
        """Work that adds the missing planes to those counted. If it is stopped, what it has done is kept."""
        entry, counted, loss = self.workspace.entry, self._counted, fitted.loss_in(self.workspace.project)
        assert entry is not None
        predictor_of = predictors_for_planes(self.workspace.analysis, fitted.model, entry)
        missing = [plane for group in self._groups() for plane in group if tuple(plane.values()) not in counted]

        def work() -> None:
            for done, plane in enumerate(missing, 1):
                predictor = predictor_of(plane)
                parts = parallel_map(partial(_count, predictor, loss), predictor.boxes())
                counted[tuple(plane.values())] = np.sum(list(parts), axis=0)
                checkpoint(done / len(missing))

        return work

    def _count_on_request(self) -> None:
        if fitted := self.results.fitted:
            self.tasks.run("Counting every plane", self._counting(fitted), self._redraw)

    def _redraw(self, _: None) -> None:
        if fitted := self.results.fitted:
            self.show_fitted(fitted)

    def _clicked(self, place: float, _: float) -> None:
        entry, image, axis = self.workspace.entry, self.workspace.image, self.along.value
        if entry and image and self.counts is not None:
            places = places_along(axis, len(self.counts), image.metadata.pixel_size)[0]
            self.workspace.show_plane(entry.plane | {axis: int(np.abs(places - place).argmin())})


def _count(predictor: Predictor, loss: LossMatrix, box: Box) -> Array:
    return count_actions(predictor.actions(box, loss))
