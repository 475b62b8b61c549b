"""Why a pixel was decided as it was."""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.evaluation.projection import Projection, project_model
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.plots.start import Start
from bayesbrush_app.gui.plots.view import View
from bayesbrush_app.gui.state.results import Fitted, Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.worker import publish
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, column, row
from bayesbrush_app.plots.feature_space import BACKDROPS, Layers, feature_space
from bayesbrush_app.plots.figure import Drawing
from bayesbrush_app.plots.marks import shown_rows

_NEAR = 12  # screen pixels
_CLOSE_UP = 4.0
_PRINCIPAL, _DENSITY = "principal", "density"


class FeatureSpaceView(View):
    def __init__(self, workspace: Workspace, results: Results, tasks: Tasks, canvas: Canvas) -> None:
        super().__init__(workspace, results, tasks, "Feature space")
        self._canvas = canvas
        self._shown: tuple[Projection, Array] | None = None
        self._names: tuple[str, ...] = ()
        self.across, self.up = (
            Choice(f"The {axis} axis", lambda _: self.refresh()) for axis in ("horizontal", "vertical")
        )
        self.backdrop = Choice("What is drawn behind the samples", lambda _: self.refresh(), BACKDROPS)
        points = {"training": "Training", "test": "Test", "both": "Both"}
        self.points = Choice("Which samples are drawn", lambda _: self.refresh(), points)
        self.start = Start(workspace)
        for choice in (self.backdrop, self.points):
            choice.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        for part in (self.points, self.start):
            part.hide()
        self.plot.clicked.connect(self._clicked)
        choices = self.across, self.up, self.backdrop, self.points
        controls = row(*choices, None, self.plot.enlarge_button, self.plot.save_button)
        self.setLayout(column(controls, self.plot, self.start, margin=4))

    def also_depends_on(self) -> object:
        choices = self.across, self.up, self.backdrop, self.points
        return *(choice.value for choice in choices), self.workspace.project.test, self.focus

    def show_fitted(self, fitted: Fitted) -> None:
        project, names = self.workspace.project, fitted.model.space.names
        if names != self._names:
            self._names, choices = names, {str(place): name for place, name in enumerate(names)}
            self.across.offer(({_PRINCIPAL: "Principal"} if len(names) > 2 else {}) | choices, _PRINCIPAL)
            self.up.offer(choices | {_DENSITY: "Histogram"}, "1" if len(names) > 1 else _DENSITY)
        self.up.setVisible(self.across.value != _PRINCIPAL)
        self.points.setVisible(project.test is not None)
        self.start.setVisible(project.settings.uses("start_means"))
        chosen, points = (self.across.value, self.up.value), self.points.value if project.test else "training"
        layers = Layers(self.backdrop.value, training=points != "test", test=points != "training", focus=self.focus)
        axes = None if chosen[0] == _PRINCIPAL else tuple(int(axis) for axis in chosen if axis != _DENSITY)

        def make() -> Drawing:
            training = fitted.analysis.training_set()
            projection = project_model(fitted.model, training, axes)
            publish(self._projected, (projection, training.features))
            return feature_space(project, projection, layers=layers)

        self.plot.draw(make)

    def mark(self, values: Array | None) -> None:
        """Show the hovered pixel."""
        self.plot.marker = None
        if values is not None and self._shown and self.plot.picture and self.isVisible():
            projection = self._shown[0]
            if len(values) == projection.samples.values.shape[1]:
                point = projection.of_values(values[None])[0]
                self.plot.marker = point[0], point[1] if len(point) > 1 else self.plot.picture.limits[3] / 2
        self.plot.update()

    def _projected(self, shown: tuple[Projection, Array]) -> None:
        self._shown = shown

    def _clicked(self, x: float, y: float) -> None:
        if self._shown is None or self.plot.picture is None:
            return
        projection, features = self._shown
        samples, shown = projection.samples, slice(len(projection.names))
        if self.start.placing:
            self._place_mean(projection, features[samples.class_ids == self.workspace.class_id], np.array([x, y]))
            return
        rows, unit = shown_rows(samples), self.plot.to_screen(1, 1) - self.plot.to_screen(0, 0)
        offsets = (projection.points[rows] - [x, y][shown]) * [unit.x(), unit.y()][shown]  # in screen pixels
        distances = np.linalg.norm(offsets, axis=1)
        nearest = samples[rows[[distances.argmin()]]]
        if distances.min() < _NEAR and nearest.positioned[0]:
            self._canvas.point_out(int(nearest.image_ids[0]), [(int(nearest.x[0]), int(nearest.y[0]))], _CLOSE_UP)

    def _place_mean(self, projection: Projection, members: Array, point: Array) -> None:
        """Along the unseen directions it goes where the class's nearest sample is."""
        if not len(members) or not (class_id := self.workspace.class_id):
            return
        misses = point[: len(projection.names)] - projection(members)
        nearest = np.linalg.norm(misses, axis=1).argmin()
        mean = members[nearest] + misses[nearest] @ projection.matrix
        placed = self.workspace.project.settings.start_means
        self.workspace.change_settings(
            start_means=placed | {class_id: (*placed.get(class_id, ()), tuple(mean.tolist()))}
        )
