"""Never losing work: autosave, recovery after a kill, and one dialog for an unexpected exception."""

import uuid
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer
from PySide6.QtWidgets import QWidget

from bayesbrush.io.files import write_text
from bayesbrush.io.project.project_file import SUFFIX
from bayesbrush_app.error_log import data_folder, log_error
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs

_AUTOSAVE_MILLISECONDS = 3000


class Autosave:
    """One window's copy of its unsaved work. A lock shows whether that window is still alive."""

    def __init__(self, path: Path) -> None:
        self.path, self.origin = path, path.with_suffix(".origin")
        self._lock = QLockFile(str(path.with_suffix(".lock")))
        self._lock.setStaleLockTime(0)

    def claim(self) -> bool:
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release(self) -> None:
        self._lock.unlock()

    def described(self) -> tuple[str, Path | None, str]:
        """The project's title, its own file if it has one, and that file's digest when it was last read or saved."""
        text = self.origin.read_text("utf-8") if self.origin.is_file() else "Untitled"
        title, path, digest, *_ = [*text.split("\n"), "", ""]
        return title, Path(path) if path else None, digest

    def discard(self) -> None:
        for path in (self.path, self.origin):
            with suppress(OSError):
                path.unlink()
        self.release()


class Safety(QObject):
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self.autosave = Autosave(data_folder() / "recovery" / f"{uuid.uuid4().hex}{SUFFIX}")
        self._lane = workspace.workers.lane(queued=True)
        self._reporting = False
        self.timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_MILLISECONDS)
        self.timer.timeout.connect(self.save_now)
        workspace.changed.connect(self._schedule)
        workspace.workers.crashed.connect(self.report)

    def abandoned(self) -> Autosave | None:
        """The newest copy whose window is gone."""
        paths = sorted(self.autosave.path.parent.glob(f"*{SUFFIX}"), key=lambda path: -path.stat().st_mtime)
        copies = (Autosave(path) for path in paths if path != self.autosave.path)
        return next((copy for copy in copies if copy.claim()), None)

    def take_over(self, copy: Autosave) -> None:
        self.autosave.discard()
        self.autosave = copy

    def save_now(self) -> None:
        workspace, analysis, copy = self._workspace, self._workspace.analysis, self.autosave
        origin = f"{workspace.title}\n{workspace.path or ''}\n{workspace.digest}"

        def write() -> None:
            copy.claim()
            write_text(copy.origin, origin)
            analysis.save(copy.path, "window", wait_for_fit=False)

        self._lane.submit(write if workspace.modified else copy.discard, failed=workspace.said.emit)

    def report(self, error: BaseException) -> None:
        details, log = log_error(error, data_folder())
        if not self._reporting:
            self._reporting = True
            self.save_now()
            text = f"Something went wrong inside BayesBrush. Your work is still open. The details are in {log}."
            dialogs.tell(self._window, text, details).finished.connect(self._report_closed)

    def _report_closed(self) -> None:
        self._reporting = False

    def _schedule(self) -> None:
        if not self.timer.isActive():
            self.timer.start()
