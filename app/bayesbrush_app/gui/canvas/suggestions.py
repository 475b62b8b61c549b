"""Taking the user to where a label should help most."""

from bayesbrush.evaluation.advice import suggest
from bayesbrush.predict.predictor import Predictor
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace

_TITLE = "Looking for a doubtful place"
_CLOSE_UP = 2.0


class Suggestions:
    def __init__(self, workspace: Workspace, canvas: Canvas, tasks: Tasks) -> None:
        self._workspace, self._canvas, self._tasks = workspace, canvas, tasks
        self._visited: dict[int, list[tuple[int, int]]] = {}  # by image token

    def go_to_next(self) -> None:
        workspace = self._workspace
        project, entry, image = workspace.project, workspace.entry, workspace.image
        images, trainer = workspace.images, workspace.trainer
        if entry is None or image is None or _TITLE in self._tasks.running or self._canvas.blind:
            return
        visited = self._visited.setdefault(image.token, [])

        def work() -> tuple[int, int]:
            samples = trainer.samples(project)
            predictor = Predictor(trainer.model(project, images), image, trainer.store)
            return suggest(predictor, samples[samples.image_ids == entry.id], visited)

        def done(point: tuple[int, int]) -> None:
            visited.append(point)
            if workspace.image is image:
                self._canvas.point_out(entry.id, [point], _CLOSE_UP)
                workspace.said.emit(
                    "A label here should help. Choose its class and mark it, or press N for another place."
                )

        self._tasks.run(_TITLE, work, done)
