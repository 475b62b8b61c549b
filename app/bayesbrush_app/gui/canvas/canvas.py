"""The widget that shows the image, and turns the pointer into image coordinates."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QEnterEvent,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QWidget

from bayesbrush._util.boxes import Box
from bayesbrush.data.image import Image
from bayesbrush.predict.view import view_tiles
from bayesbrush.project.shapes import Point
from bayesbrush_app.gui.canvas.captions import caption_for, draw_caption, draw_scale
from bayesbrush_app.gui.canvas.marks import dots, ring
from bayesbrush_app.gui.canvas.overlay import OverlayLayer
from bayesbrush_app.gui.canvas.picture import PictureLayer, StrokeLayer
from bayesbrush_app.gui.canvas.tool import Tool
from bayesbrush_app.gui.canvas.tools import Drawing, Mode, Tools
from bayesbrush_app.gui.canvas.viewport import Viewport
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace

_BACKDROP = "#3a3d41"
_GAP = 6
_MOST_MARKS = 600
_ARROWS = {Qt.Key.Key_Left: (60, 0), Qt.Key.Key_Right: (-60, 0), Qt.Key.Key_Up: (0, 60), Qt.Key.Key_Down: (0, -60)}


class Canvas(QWidget):
    """To add a tool, pass it to `use`. To add something drawn over the image, append it to `drawings`."""

    hovered = Signal(object)  # (x, y), or None
    tool_changed = Signal()

    def __init__(self, workspace: Workspace, results: Results) -> None:
        super().__init__()
        self._workspace, self._results = workspace, results
        self.view = Viewport(Box(0, 0, 1, 1), QSizeF(1, 1))
        self.picture = PictureLayer(workspace, self.update)
        self.strokes = StrokeLayer(workspace, self._strokes_caught_up)
        self.overlay = OverlayLayer(workspace, results, self.update)
        self.tools = Tools(workspace, self.update)
        self.tool = self.tools.of[self.tools.mode]
        self.drawings: list[Drawing] = []  # in the screen's coordinates, over the strokes
        self.opacity = 0.5
        self.side_by_side = False
        self.blind = False  # while the map is checked, nothing may hint at the prediction
        self.marks: list[tuple[int, int]] = []
        self._image: Image | None = None
        self._source: str | None = None  # the digest of the file that the view was fitted to
        self._pointer: Point | None = None
        self._dragged_from: QPointF | None = None
        self._space_held = False
        self._pressed = False  # whether the tool is being dragged
        self._pane_left = 0.0
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Image")
        self.setMinimumSize(200, 120)
        self._update_cursor()
        workspace.replaced.connect(lambda: setattr(self, "_source", None))
        workspace.changed.connect(self.refresh)
        results.refitted.connect(self.refresh)

    def refresh(self) -> None:
        image = self._workspace.image
        if image is not self._image:
            same_stack = image and self._image and image.stack and image.stack is self._image.stack
            entry, earlier = self._workspace.entry, self._source
            self._source = entry.digest if entry and image else earlier
            if image and (self._source != earlier or image.bounds != self.view.bounds):
                self.view = Viewport(image.bounds, self._pane_size()).fitted()
            # A stack's last plane stands in until the next is drawn, or scrolling through it would flicker.
            if not same_stack:
                self.picture.tiles = {}
            self._image, self.marks, self._pointer = image, [], None
            self.strokes.tiles, self.strokes.clicks = {}, {}
            self.tool.abort()
        view = self.view
        sharp = view_tiles(view.visible, view.bounds, view.zoom * self.devicePixelRatioF()) if image else []
        self.overlay.refresh(view_tiles(view.visible, view.bounds, view.zoom) if image else [])
        self.picture.refresh(sharp)
        self.strokes.refresh(sharp)
        self.update()

    def look(self, view: Viewport) -> None:
        self.view = view
        self.refresh()

    def use(self, tool: Tool) -> None:
        self.tool.abort()
        self.tool = tool
        self._update_cursor()
        self.tool_changed.emit()
        self.update()

    def put_down(self, tool: Tool) -> None:
        """If this tool is in use, return to the last labelling tool."""
        if self.tool is tool:
            self.use(self.tools.of[self.tools.mode])

    def set_side_by_side(self, wanted: bool) -> None:
        self.side_by_side = wanted
        self.look(self.view.resized(self._pane_size()))

    def point_out(self, image_id: int, points: Sequence[tuple[int, int]], zoom: float | None = None) -> None:
        """Mark pixels. With `zoom`, go to the first at that zoom or closer; otherwise move only if none is in view."""

        def mark() -> None:
            self.marks, seen = list(points[:: len(points) // _MOST_MARKS + 1]), self.view.visible
            if points and (zoom or not any(seen.holds(y, x) for x, y in self.marks)):
                self.view = self.view.showing(points[0][0] + 0.5, points[0][1] + 0.5, max(zoom or 0, self.view.zoom))
            self.refresh()

        self._workspace.show_image(image_id, mark)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(_BACKDROP))
            for pane in range(1 + self.side_by_side if self._image else 0):
                painter.save()
                painter.translate(pane * (self.view.size.width() + _GAP), 0)
                painter.setClipRect(QRectF(QPointF(), self.view.size))
                self._paint_pane(painter, pane)
                painter.restore()
            if not self.blind:
                draw_caption(painter, self.rect(), caption_for(self._workspace, self._results, self.overlay))
                draw_scale(painter, self.rect(), self._workspace, self._results, self.overlay.mode)

    def _paint_pane(self, painter: QPainter, pane: int) -> None:
        view = self.view
        self.picture.draw(painter, view, smooth=True)
        if not self.blind and self.overlay.mode != "none" and pane == self.side_by_side:
            painter.setOpacity(1 if self.side_by_side else self.opacity)
            self.overlay.draw(painter, view)
            painter.setOpacity(1)
        if not self.blind and pane == 0:
            self.strokes.draw(painter, view)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        staged: Drawing = partial(self.tool.draw, pointer=None if self._panning else self._pointer)
        for draw in () if self.blind else (*self.tools.committed, *self.drawings, staged):
            painter.save()
            draw(painter, view)
            painter.restore()
        for colour, points in self.strokes.clicks.items() if pane == 0 and not self.blind else ():
            dots(painter, view, points, colour)
        if len(self.marks) > 1:
            dots(painter, view, self.marks, "white")
        elif self.marks:
            ((x, y),) = self.marks
            ring(painter, view.to_screen(x + 0.5, y + 0.5), max(12, 1.5 * view.zoom), "white")
            if self.blind:
                painter.drawRect(view.rectangle(Box(y, x, y + 1, x + 1)).adjusted(-1, -1, 1, 1))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.look(self.view.resized(self._pane_size()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = self._locate(event.position())
        if self._panning or event.button() != Qt.MouseButton.LeftButton:
            self._dragged_from = event.position()
        elif self._image:
            self.marks, self._pressed = [], True
            is_second = event.type() == QEvent.Type.MouseButtonDblClick
            (self.tool.double_click if is_second else self.tool.press)(point, self.view)
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged_from is not None:
            self.look(self.view.panned(event.position() - self._dragged_from))
            self._dragged_from = event.position()
            return
        self._pointer = self._locate(event.position())
        inside = self._image is not None and self.view.holds(*self._pointer)
        if self._image and (self._pressed or not self._panning):
            self.tool.move(self._pointer, self.view)
        else:
            self.tool.leave()
        self.hovered.emit((int(self._pointer[0]), int(self._pointer[1])) if inside else None)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed and event.button() == Qt.MouseButton.LeftButton:
            if self._dragged_from is None:
                self.tool.move(self._locate(event.position()), self.view)
            self._pressed = False
            self.tool.release()
        self._dragged_from = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._locate(event.position())
        at = event.position() - QPointF(self._pane_left, 0)
        self.look(self.view.zoomed(1.25 ** (event.angleDelta().y() / 120), at))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key == Qt.Key.Key_Space:
            self._hold_space(True)
        elif key == Qt.Key.Key_Escape and not self.blind:
            self.tool.abort()
            self.marks = []
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.tool.finish()
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and not self.blind:
            self.tool.delete()
        elif key in _ARROWS:
            self.look(self.view.panned(QPointF(*_ARROWS[key])))
        else:
            super().keyPressEvent(event)
        self.update()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._hold_space(False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._hold_space(False)

    def enterEvent(self, event: QEnterEvent) -> None:
        # So that Space pans at once, unless the user is in the middle of typing.
        field = QApplication.focusWidget()
        line = field.findChild(QLineEdit) if isinstance(field, QAbstractSpinBox) else field
        if not (isinstance(line, QLineEdit) and line.isModified()):
            self.setFocus()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.tool.leave()
        self.hovered.emit(None)
        self.update()

    @property
    def _panning(self) -> bool:
        return self._space_held or self.blind or self.tool is self.tools.of[Mode.PAN]

    def _hold_space(self, held: bool) -> None:
        self._space_held = held
        self._update_cursor()

    def _update_cursor(self) -> None:
        self.setCursor(Qt.CursorShape.OpenHandCursor if self._panning else self.tool.cursor)

    def _pane_size(self) -> QSizeF:
        return QSizeF((self.width() - _GAP) // 2 if self.side_by_side else self.width(), self.height())

    def _locate(self, position: QPointF) -> Point:
        """A stroke stays in the pane where it began."""
        if not self._pressed:
            second = self.view.size.width() + _GAP
            self._pane_left = second if self.side_by_side and position.x() >= second else 0
        return self.view.to_image(position - QPointF(self._pane_left, 0))

    def _strokes_caught_up(self) -> None:
        if not self._workspace.labelling.busy:
            self.tools.committed.clear()
        self.update()
