"""Taking the user to where a label should help most."""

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
        analysis, entry, image = workspace.analysis, workspace.entry, workspace.image
        if entry is None or image is None or _TITLE in self._tasks.running or self._canvas.blind:
            return
        visited = self._visited.setdefault(image.token, [])

        def done(point: tuple[int, int]) -> None:
            visited.append(point)
            if workspace.image is image:
                self._canvas.point_out(entry.id, [point], _CLOSE_UP)
                workspace.said.emit(
                    "A label here should help. Choose its class and mark it, or press N for another place."
                )

        self._tasks.run(_TITLE, lambda: analysis.suggest(entry, visited), done)
