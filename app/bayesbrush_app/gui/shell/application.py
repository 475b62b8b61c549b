"""The program as the desktop knows it: its name and icon, and the files that it is asked to open."""

import ctypes
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from bayesbrush._util.installation import is_packaged
from bayesbrush_assets import FOLDER


class Application(QApplication):
    asked_to_open = Signal(list)

    def __init__(self) -> None:
        # macOS sends each word of the command line as a file to open, unless Qt knows it for one.
        super().__init__(["bayesbrush", *(sys.orig_argv[1:] if sys.platform == "darwin" else ())])
        self._asked: list[Path] = []
        self.setOrganizationName("BayesBrush")
        self.setApplicationName("BayesBrush")
        self.setWindowIcon(QIcon(str(FOLDER / "icon.svg")))
        if sys.platform != "darwin":
            self.setStyle("Fusion")  # follows the system's light or dark theme everywhere
        if is_packaged():
            self.setDesktopFileName("bayesbrush")
        elif sys.platform == "win32":
            # The taskbar knows the installed program by its file. It would take this one for Python.
            ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("BayesBrush.BayesBrush")

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent):
            return super().event(event)
        # Files that are dropped on the Dock together come one by one, and belong in one project.
        if not self._asked:
            QTimer.singleShot(0, self, self._pass_on)
        self._asked.append(Path(event.file()))
        return True

    def _pass_on(self) -> None:
        paths, self._asked = self._asked, []
        self.asked_to_open.emit(paths)
