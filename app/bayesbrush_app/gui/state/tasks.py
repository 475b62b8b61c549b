"""Long work that the user asked for, each with a bar, the time left and a Cancel button."""

import time
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from bayesbrush.analysis import Analysis
from bayesbrush.project.document import Project
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Note, button, column, row

Result = TypeVar("Result")

_QUIET_MILLISECONDS = 300  # quick work shows no bar


class Tasks(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.running: list[str] = []
        self._rows = column(margin=0)
        self.setLayout(self._rows)

    def run(self, title: str, work: Callable[[], Result], done: Callable[[Result], object] | None = None) -> None:
        workers = self._workspace.workers
        lane, line, bar, started = workers.lane(queued=True), QWidget(self), QProgressBar(), time.monotonic()
        ended = False

        def end() -> None:
            nonlocal ended
            if not ended:
                ended = True
                self.running.remove(title)
                line.hide()
                line.deleteLater()
                lane.cancel()
                workers.retire(lane)

        def progress(share: float) -> None:
            bar.setRange(0, 1000)
            bar.setValue(round(1000 * share))
            if share >= 1:
                bar.setFormat("Finishing…")
            elif share > 0 and (elapsed := time.monotonic() - started) > 1:
                bar.setFormat(f"%p%, about {_duration(elapsed * (1 - share) / share)} left")

        def finished(result: Result) -> None:
            end()
            if done:
                done(result)

        def failed(problem: str) -> None:
            end()
            if problem:
                dialogs.tell(self.window(), problem)

        unit = self.fontMetrics().height()
        label = Note(self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, 20 * unit))
        label.setWordWrap(False)
        label.setMinimumWidth(label.sizeHint().width())
        bar.setFixedWidth(16 * unit)
        bar.setRange(0, 0)
        line.setLayout(column(row(label, bar, button("Cancel", "Stop, leaving no unfinished file", end)), margin=0))
        line.hide()
        self._rows.addWidget(line)
        QTimer.singleShot(_QUIET_MILLISECONDS, line, lambda: line.setVisible(not ended))
        self.running.append(title)
        lane.submit(work, finished, failed, progress=progress)

    def write(self, name: str, work: Callable[[], object]) -> None:
        self.run(f"Writing {name}", work, lambda _: self._workspace.said.emit(f"Saved {name}."))

    def edit(
        self, title: str, name: str, edit: Callable[[Analysis], Analysis], then: Callable[[], object] | None = None
    ) -> None:
        """An edit that reads files. If the user changes the project meanwhile, it is made again on top of that."""
        workspace = self._workspace
        history, before = workspace.history, workspace.analysis

        def done(after: Project) -> None:
            if workspace.history is not history:
                return
            if workspace.project is not before.project:
                self.edit(title, name, edit, then)
                return
            workspace.edit(name, lambda _: after)
            if then:
                then()

        self.run(title, lambda: edit(before).project, done)


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(seconds, 1):.0f} s"
