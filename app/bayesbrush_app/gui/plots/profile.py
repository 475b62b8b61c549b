"""Each class's share against depth or time, for a stack."""

import math

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.axes import axis_name
from bayesbrush.measure.profiles import counts_along
from bayesbrush_app.gui.plots.view import View
from bayesbrush_app.gui.state.measurements import Measurements
from bayesbrush_app.gui.state.results import Fitted, Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, button, column, row
from bayesbrush_app.plots.profile import places_along, profile

_MOST_VOXELS_UNASKED = 16_000_000


class ProfileView(View):
    def __init__(self, workspace: Workspace, results: Results, tasks: Tasks, measurements: Measurements) -> None:
        super().__init__(workspace, results, tasks, "Profile")
        self._measurements = measurements
        self.along = Choice("The axis to plot against", lambda _: self.refresh())
        self.count = button("Count every plane", "Classify the whole stack", self._measure)
        self.counts: Array | None = None  # (planes, 256), as plotted
        self.plot.clicked.connect(self._clicked)
        self.plot.setToolTip("Click to go to a plane")
        self.setLayout(
            column(
                row(self.along, None, self.count, self.plot.enlarge_button, self.plot.save_button), self.plot, margin=4
            )
        )
        measurements.changed.connect(self.refresh)

    def refresh(self) -> None:
        axes = self.workspace.image.metadata.plane_axes if self.workspace.image else {}
        self.along.offer({axis: f"Along {axis_name(axis)}" for axis in sorted(axes, key=lambda axis: axis == "T")})
        self.along.setVisible(len(axes) > 1)
        super().refresh()

    def also_depends_on(self) -> object:
        return self.workspace.image, self.along.value, self._measurements.volumes is None, self._measurements.survey

    def show_nothing(self) -> None:
        self.count.hide()
        super().show_nothing()

    def show_fitted(self, fitted: Fitted) -> None:
        project, image, axis = self.workspace.project, self.workspace.image, self.along.value
        volumes, self.counts = self._measurements.volumes, None
        self.count.setVisible(volumes is None)
        if image is None or axis not in image.metadata.plane_axes:
            self.plot.say("This plot is for a stack.")
        elif volumes is None:
            self.plot.say("The plot appears once every plane is counted.")
            voxels = math.prod(image.metadata.plane_axes.values()) * image.bounds.area
            if voxels <= _MOST_VOXELS_UNASKED and self.results.current and not self.tasks.running:
                self._measure()
        else:
            self.counts = counts = counts_along(volumes, axis, image.plane)
            size, scope = image.metadata.pixel_size, volumes[0].planes[0].scope
            self.plot.draw(lambda: profile(project, counts, axis, size, image.plane[axis], scope))

    def _measure(self) -> None:
        self._measurements.measure_stack(lambda _: self._measured())

    def _measured(self) -> None:
        """The project may have changed meanwhile, and then it is counted again."""
        if self._measurements.volumes is None and self.isVisible() and self.results.fitted:
            self.show_fitted(self.results.fitted)

    def _clicked(self, place: float, _: float) -> None:
        image, axis = self.workspace.image, self.along.value
        if image and self.counts is not None:
            places = places_along(axis, len(self.counts), image.metadata.pixel_size)[0]
            self.workspace.show_plane(image.plane | {axis: int(np.abs(places - place).argmin())})
