"""A plot drawn on a worker."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QDialog, QSizePolicy, QWidget

from bayesbrush_app.gui.canvas.marks import ring
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import button, column
from bayesbrush_app.plots.figure import KINDS, Drawing, Page, Picture, render, save

_ENLARGED = 0.8  # of the main window


class Plot(QWidget):
    clicked = Signal(float, float)  # in the units of the first axes
    drawn = Signal()

    def __init__(self, workspace: Workspace, tasks: Tasks, name: str) -> None:
        super().__init__()
        self._workspace, self._tasks, self._name, self.lane = workspace, tasks, name, workspace.workers.lane()
        self._make: Callable[[], Drawing] | None = None
        self.picture: Picture | None = None
        self._image = QImage()
        self.message = ""
        self.marker: tuple[float, float] | None = None
        self.save_button = button("Save…", "Save this plot as PNG, SVG or PDF", self._save, "download")
        self.enlarge_button = button("", "Show this plot in a large window of its own", self._enlarge, "fullscreen")
        self.enlarged: Plot | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(200, 110)
        self.setAccessibleName(name)

    def draw(self, make: Callable[[], Drawing]) -> None:
        """`make` runs on the worker too."""
        self._make, size, scale = make, (self.width(), self.height()), self.devicePixelRatioF()
        dark = self.palette().window().color().lightness() < 128
        self.lane.submit(lambda: render(make(), size, scale, dark), self._arrived, self.say, patient=True)
        if self.is_enlarged and self.enlarged:
            self.enlarged.draw(make)

    def say(self, message: str) -> None:
        self.lane.cancel()
        self._make, self.picture, self.message = None, None, message
        self._enable_buttons(False)
        self.update()
        if self.enlarged:
            self.enlarged.say(message)

    @property
    def is_enlarged(self) -> bool:
        return self.enlarged is not None and self.enlarged.isVisible()

    @property
    def busy(self) -> bool:
        return self.lane.busy or (self.enlarged is not None and self.enlarged.busy)

    def to_screen(self, x: float, y: float) -> QPointF:
        assert self.picture is not None
        (left, bottom, right, top), (x0, y0, x1, y1) = self.picture.frame, self.picture.limits
        return QPointF(left + (x - x0) / (x1 - x0) * (right - left), bottom + (y - y0) / (y1 - y0) * (top - bottom))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.picture is None:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.message)
                return
            painter.drawImage(QRectF(self.rect()), self._image)
            if self.marker:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                ring(painter, self.to_screen(*self.marker), 6, "white")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture:
            (left, bottom, right, top), (x0, y0, x1, y1) = self.picture.frame, self.picture.limits
            across, up = (
                (event.position().x() - left) / (right - left),
                (event.position().y() - bottom) / (top - bottom),
            )
            if -0.02 <= across <= 1 and -0.02 <= up <= 1:
                self.clicked.emit(x0 + across * (x1 - x0), y0 + up * (y1 - y0))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._make:
            self.draw(self._make)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._make:
            self.draw(self._make)

    def _arrived(self, picture: Picture) -> None:
        height, width = picture.rgba.shape[:2]
        self.picture, self._image = (
            picture,
            QImage(picture.rgba.data, width, height, QImage.Format.Format_RGBA8888).copy(),
        )
        self._enable_buttons(True)
        self.update()
        self.drawn.emit()

    def _enable_buttons(self, enabled: bool) -> None:
        self.save_button.setEnabled(enabled)
        self.enlarge_button.setEnabled(enabled)

    def _enlarge(self) -> None:
        """The large plot follows this one, and is clicked like it."""
        if self.enlarged is None:
            self.enlarged, dialog = Plot(self._workspace, self._tasks, self._name), QDialog(self)
            self.enlarged.clicked.connect(self.clicked)
            dialog.setWindowTitle(self._name)
            dialog.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
            dialog.setLayout(column(self.enlarged, margin=0))
            dialog.resize(self.window().size() * _ENLARGED)
        self.enlarged.window().show()
        self.enlarged.window().raise_()
        if self._make:
            self.enlarged.draw(self._make)

    def _save(self) -> None:
        stem = f"{self._workspace.title}_{self._name.lower().replace(' ', '_')}"
        suffixes = (f".{kind}" for kind in KINDS)
        if (make := self._make) and (path := dialogs.ask_where(self, "Save the plot", stem, *suffixes)):
            self._tasks.write(path.name, lambda: save(Page(make()), path))
