"""Starting the window, or saying plainly why it cannot start."""

import ctypes
import gc
import os
import signal
import sys
from pathlib import Path

from bayesbrush import BayesBrushError

_INSTALL = (
    "on Debian or Ubuntu run: sudo apt install libegl1 libgl1 libdbus-1-3 libfontconfig1 libxkbcommon-x11-0 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)
_NO_DISPLAY = (
    "There is no display to open the window on; start it from a desktop or with xvfb-run, "
    "or work without a window, as in: bayesbrush demo -o demo"
)


def launch(paths: list[Path]) -> int:
    for path in paths:
        if not path.exists():
            raise BayesBrushError(f"{path} does not exist.")
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise BayesBrushError(_NO_DISPLAY)
    try:
        from PySide6.QtCore import QTimer, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise BayesBrushError(f"Qt could not be loaded ({error}); {_INSTALL}") from error

    qInstallMessageHandler(_explain_instead_of_aborting)
    application = QApplication(["bayesbrush"])
    qInstallMessageHandler(None)
    application.setOrganizationName("BayesBrush")
    application.setApplicationName("BayesBrush")
    if sys.platform != "darwin":
        application.setStyle("Fusion")  # follows the system's light or dark theme everywhere

    from bayesbrush_app.gui.shell.window import MainWindow

    window = MainWindow()
    sys.excepthook = lambda kind, error, trace: window.safety.report(error)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl+C in the terminal ends it; autosave has the work
    window.show()
    QTimer.singleShot(0, lambda: window.start(paths))
    gc.freeze()  # later collections, which stop every thread, then skip all that was just imported
    return application.exec()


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
        sentence = f"Qt needs a library that is missing ({error}); {_INSTALL}"
    print(sentence, file=sys.stderr, flush=True)
    os._exit(1)
