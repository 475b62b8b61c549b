"""The latest change between two dates that was found or opened."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from bayesbrush.batch.change import run_change
from bayesbrush.tables.change import Change
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace


class ChangeState(QObject):
    changed = Signal()
    finished = Signal()  # there is a new one to look at

    def __init__(self, workspace: Workspace, tasks: Tasks) -> None:
        super().__init__(workspace)
        self._workspace, self._tasks = workspace, tasks
        self.found: Change | None = None
        self.folder, self.notes = Path(), list[str]()
        workspace.replaced.connect(self._forget)

    def run(self, before: Path, after: Path, folder: Path) -> None:
        analysis, history = self._workspace.analysis, self._workspace.history

        def done(outcome: tuple[Change, list[str]]) -> None:
            if self._workspace.history is history:
                self.show(folder, *outcome)

        self._tasks.run("Classifying both dates", lambda: run_change(analysis, (before, after), folder, {}), done)

    def show(self, folder: Path, change: Change, notes: list[str]) -> None:
        self.found, self.folder, self.notes = change, folder, notes
        self.changed.emit()
        self.finished.emit()

    def _forget(self) -> None:
        self.found = None
        self.changed.emit()
