"""The main window: the workbench with its menus, and what the desktop asks of it."""

from functools import partial
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QAbstractSpinBox, QLineEdit

from bayesbrush.io.labels.reading import LABEL_SUFFIXES, OUTLINE_SUFFIXES
from bayesbrush_app.gui.commands.files import is_folder_of_images, is_project, is_table
from bayesbrush_app.gui.shell.menus import Menus
from bayesbrush_app.gui.shell.workbench import Workbench
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import recolour_icons

_USUAL_SIZE = QSize(1500, 920)
_SIDECARS = (".dbf", ".shx", ".prj", ".cpg")
_AS_LABELS, _AS_REGIONS = "Examples of classes", "Regions to measure in"


def _label_file_in(paths: list[Path]) -> Path | None:
    """If they are one file of labels or outlines, and at most a shapefile's sidecars."""
    main = [path for path in paths if path.suffix.lower() not in _SIDECARS]
    if len(main) != 1 or ".zarr" in main[0].suffixes:  # a zipped Zarr is an image
        return None
    return main[0] if main[0].suffix.lower() in LABEL_SUFFIXES else None


class MainWindow(Workbench):
    def __init__(self) -> None:
        super().__init__()
        self.menus = Menus(self)
        self._may_close = False
        self._warming_up = self.workspace.workers.lane()
        self.setAcceptDrops(True)
        room = self.screen().availableSize()
        self.resize((room * 0.9).boundedTo(_USUAL_SIZE))
        if isinstance(geometry := QSettings().value("layout/window"), QByteArray):
            self.restoreGeometry(geometry)
        elif self.size() != _USUAL_SIZE:
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.panes.restore()
        self.workspace.changed.emit()

    def start(self, paths: list[Path]) -> None:
        self.files.offer_recovery(lambda: self.files.open(paths) if paths else None)

    def showEvent(self, event: QShowEvent) -> None:
        # Telling strokes apart needs this, and it takes longer to import than a first answer should.
        self._warming_up.submit(partial(import_module, "scipy.sparse.csgraph"))
        super().showEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            recolour_icons(self.palette())
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and hasattr(self, "menus"):
            self.study.judge()
        super().changeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # A field passes these on once it has its value. It must then let go, or it would swallow the tools' keys.
        is_done = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)
        field = self.focusWidget()
        if is_done and isinstance(field, QLineEdit | QAbstractSpinBox) and field is not self.samples.typed:
            self.canvas.setFocus()
        if event.key() == Qt.Key.Key_Escape:
            self.check.questions.set_asking(False)
            self.canvas.marks = []
            self.canvas.update()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        """Files join a project that has samples, and folders are run with it. Otherwise they start a new one."""
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        project, tables = self.workspace.project, list(filter(is_table, paths))
        if self.workspace.image and (labels := _label_file_in(paths)):
            QTimer.singleShot(0, self, partial(self._import_dropped, labels))
            return
        if any(map(is_project, paths)) or not (project.sample_counts.any() or (project.images and tables == paths)):
            self.files.open(paths)
            return
        if any(map(is_folder_of_images, paths)):
            # Later, as the program that the drag came from waits until this returns.
            QTimer.singleShot(0, self, partial(self.running.ask_run, paths))
            return
        if tables:
            self.importing.add_tables(tables)
        if images := [path for path in paths if path not in tables]:
            self.importing.add_images(images)

    def _import_dropped(self, path: Path) -> None:
        answer: str | None = _AS_LABELS
        if path.suffix.lower() in OUTLINE_SUFFIXES:
            answer = dialogs.choose(self, f"What are the outlines in {path.name}?", _AS_LABELS, _AS_REGIONS)
        if answer == _AS_LABELS:
            self.importing.ask_labels(path)
        elif answer:
            self.regions.files.read(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close:
            running = self.tasks.running
            if not running or dialogs.choose(self, f"“{running[0]}” has not finished.", "Stop it and quit"):
                self.files.after_saving(self._allow_closing)
        if not self._may_close:
            event.ignore()
        elif not self.workspace.workers.closed:
            QSettings().setValue("layout/window", self.saveGeometry())
            self.panes.remember()
            self.workspace.workers.close()
            self.safety.autosave.discard()

    def _allow_closing(self) -> None:
        self._may_close = True
        QTimer.singleShot(0, self, self.close)
