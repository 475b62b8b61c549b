"""One section of a stack, drawn in line with the image."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform
from PySide6.QtWidgets import QWidget

from bayesbrush._util.arrays import Array
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.captions import PLATE
from bayesbrush_app.gui.canvas.looks import hatch_rejected, keep_outlines

_THINNEST, _THICKEST = 48, 140
_BACKDROP, _LINE = QColor("#3a3d41"), QColor(255, 255, 0, 200)


class Drawn(NamedTuple):
    """A row for each plane shown."""

    picture: QImage
    overlay: QImage | None
    actions: Array | None
    preview: bool


class SectionView(QWidget):
    """It lines up with the image along one side, and the stack's whole depth fills the other."""

    def __init__(self, canvas: Canvas, beside: bool, go_to: Callable[[float], None]) -> None:
        super().__init__()
        self._canvas, self._beside, self._go_to = canvas, beside, go_to
        self.drawn: Drawn | None = None
        self.title = ""
        self.level = 0.0  # of the current plane, as a share of the stack
        self.set_thickness(_THICKEST)
        self.setAccessibleName("YZ section" if beside else "XZ section")
        self.setToolTip("Click to go to a plane. Shift keeps the sections where they are, and X hides them.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def set_thickness(self, room: int) -> None:
        self._thickness = max(_THINNEST, min(room, _THICKEST))
        (self.setFixedWidth if self._beside else self.setFixedHeight)(self._thickness)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), _BACKDROP)
            if self.drawn is None:
                return
            self._draw_section(painter, self.drawn)
            text = self.title + ("\nPreview" if self.drawn.preview and not self._canvas.blind else "")
            box = painter.boundingRect(self.rect().adjusted(4, 2, 0, 0), Qt.AlignmentFlag.AlignLeft, text)
            painter.fillRect(box.adjusted(-4, -2, 4, 2), PLATE)
            painter.setPen(QColor("white"))
            painter.drawText(box, Qt.AlignmentFlag.AlignLeft, text)

    def _draw_section(self, painter: QPainter, drawn: Drawn) -> None:
        canvas, visible = self._canvas, self._canvas.view.visible
        on_screen = canvas.view.rectangle(visible)
        if self._beside:
            first, count, start, length = visible.top, visible.shape[0], on_screen.top(), on_screen.height()
        else:
            first, count, start, length = visible.left, visible.shape[1], on_screen.left(), on_screen.width()
        source, target = QRectF(first, 0, count, drawn.picture.height()), QRectF(start, 0, length, self._thickness)
        turn = QTransform(0, 1, 1, 0, 0, 0) if self._beside else QTransform()
        painter.save()
        painter.setTransform(turn)
        painter.drawImage(target, drawn.picture, source)
        if drawn.overlay and not canvas.blind and canvas.overlay.mode != "none":
            painter.resetTransform()
            self._draw_map(painter, drawn.overlay, turn, source, target)
            painter.setTransform(turn)
        painter.setPen(QPen(_LINE, 1, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(start, self.level * self._thickness, start + length, self.level * self._thickness))
        painter.restore()

    def _draw_map(self, painter: QPainter, overlay: QImage, turn: QTransform, source: QRectF, target: QRectF) -> None:
        """Hatched and outlined in screen pixels, as on the image."""
        scaling, outlined = self.devicePixelRatioF(), self._canvas.overlay.mode == "outline"
        screen = QImage(self.size() * scaling, QImage.Format.Format_ARGB32_Premultiplied)
        screen.setDevicePixelRatio(scaling)
        screen.fill(0)
        with QPainter(screen) as scaler:
            scaler.setTransform(turn)
            scaler.drawImage(target, overlay, source)
        words = np.frombuffer(screen.bits(), np.uint32).reshape(screen.height(), screen.width())
        if outlined:
            keep_outlines(words, scaling)
        hatch_rejected(words, scaling)
        painter.setOpacity(min((2 if outlined else 1) * self._canvas.opacity, 1))
        painter.drawImage(QPointF(), screen)
        painter.setOpacity(1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        place: QPointF = event.position()
        self._go_to((place.x() if self._beside else place.y()) / self._thickness)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
