"""Starting the window, or saying plainly why it cannot start. Whatever could fail to load is imported late."""

import ctypes
import gc
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bayesbrush import BayesBrushError
from bayesbrush._util.installation import is_packaged
from bayesbrush_app.error_log import data_folder, log_error

if TYPE_CHECKING:
    from bayesbrush_app.gui.shell.application import Application

_APT = (
    "on Debian or Ubuntu run: sudo apt install libegl1 libgl1 libdbus-1-3 libfontconfig1 libxkbcommon-x11-0 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)
_NO_DISPLAY = (
    "There is no display to open the window on; start it from a desktop or with xvfb-run, "
    "or work without a window, as in: bayesbrush demo -o demo"
)
_WINDOWS_ERROR_ICON = 0x10


def launch(paths: list[Path]) -> int:
    try:
        return _run(paths)
    except BayesBrushError:
        raise
    except Exception as error:
        details, log = log_error(error, data_folder())
        advice = " Installing it again may help." if is_packaged() else ""
        cause = details.strip().splitlines()[-1][:200]  # a library's own account may fill a page
        sentence = f"BayesBrush could not start ({cause}).{advice} The details are in {log}."
        _show_failure(sentence, details)
        raise BayesBrushError(sentence) from error


def _run(paths: list[Path]) -> int:
    gc.disable()  # importing makes many objects, and no garbage
    try:
        paths = _existing(paths)
        # Before Qt, which reads the source of every module that is imported after it.
        import_module("bayesbrush.batch.run")
        application = _application()

        from PySide6.QtCore import QTimer

        from bayesbrush_app.gui.shell.window import MainWindow

        window = MainWindow()
        gc.freeze()  # later collections, which stop every thread, then skip all that was just imported
    finally:
        gc.enable()
    sys.excepthook = lambda kind, error, trace: window.safety.report(error)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl+C in the terminal ends it; autosave has the work
    application.asked_to_open.connect(window.files.open)
    window.show()
    QTimer.singleShot(0, lambda: window.start(paths))
    return application.exec()


def _existing(paths: list[Path]) -> list[Path]:
    from bayesbrush.io.files import with_wildcards_expanded

    paths = with_wildcards_expanded(paths)
    for path in paths:
        if sys.stderr and not path.exists():  # with no console, the window says so
            raise BayesBrushError(f"{path} does not exist.")
    return paths


def _application() -> "Application":
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise BayesBrushError(_NO_DISPLAY)
    try:
        from PySide6.QtCore import qInstallMessageHandler

        from bayesbrush_app.gui.shell.application import Application
    except ImportError as error:
        raise _without_qt(f"Qt could not be loaded ({error}); {_remedy()}") from error
    if isinstance(running := Application.instance(), Application):
        return running
    qInstallMessageHandler(_explain_instead_of_aborting)
    application = Application()
    qInstallMessageHandler(None)
    return application


def _show_failure(sentence: str, details: str) -> None:
    _application()

    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QMessageBox

    # Not by `dialogs`, which imports the core, and the core may be what failed.
    box = QMessageBox(QMessageBox.Icon.Critical, "BayesBrush", sentence, QMessageBox.StandardButton.Close)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDetailedText(details)
    box.exec()


def _remedy() -> str:
    if sys.platform != "linux":
        return "install BayesBrush again."
    return "ask whoever looks after this computer to add that library." if is_packaged() else _APT


def _without_qt(sentence: str) -> BayesBrushError:
    """Logged, and on Windows shown in the system's own dialog, as there may be no console."""
    error = BayesBrushError(sentence)
    log_error(error, data_folder())
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, sentence, "BayesBrush", _WINDOWS_ERROR_ICON)
    return error


def _explain_instead_of_aborting(kind: object, context: object, text: str) -> None:
    from PySide6.QtCore import QLibraryInfo, QtMsgType

    if kind != QtMsgType.QtFatalMsg:
        return
    sentence = _NO_DISPLAY if sys.platform == "linux" else text
    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", "libqxcb.so")
    try:
        # Qt blames the cursor library whichever is missing. The loader names the right one.
        if plugin.exists():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        sentence = f"Qt needs a library that is missing ({error}); {_remedy()}"
    print(_without_qt(sentence), file=sys.stderr, flush=True)
    os._exit(1)
