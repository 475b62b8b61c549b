"""A channel's histogram, with the two ends of its displayed range to drag."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPalette, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from bayesbrush.io.export.render import Histogram

_MARGIN = 6
_HANDLE = 4


class HistogramView(QWidget):
    dragged = Signal(float, float, object)  # the two ends, and something that stands for this one drag

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Histogram")
        self.setToolTip(
            "The channel's values, on a log scale. Drag the lines to set what is black and what is brightest."
        )
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self._histogram: Histogram | None = None
        self._colour, self._limits, self._span = QColor(), (0.0, 1.0), (0.0, 1.0)
        self._drag: tuple[int, object] | None = None  # which end is held, and the gesture

    def sizeHint(self) -> QSize:
        return QSize(160, 4 * self.fontMetrics().height())

    def display(self, histogram: Histogram, limits: tuple[float, float], colour: str) -> None:
        if self._drag is None:  # The axis stays still under the pointer.
            self._limits, self._span = limits, (min(histogram.low, limits[0]), max(histogram.high, limits[1]))
        self._histogram, self._colour = histogram, QColor(colour)
        self.update()

    def x_of(self, value: float) -> float:
        low, high = self._span
        return _MARGIN + (value - low) / (high - low) * (self.width() - 2 * _MARGIN)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            # Dark in either theme, as behind the picture itself, so that white and yellow show.
            painter.fillRect(self.rect(), QColor("#202020"))
            if self._histogram is None:
                return
            counts, low, high = self._histogram
            heights = np.log1p(counts) / np.log1p(max(counts.max(), 1)) * (self.height() - _MARGIN)
            edges = [round(self.x_of(edge)) for edge in np.linspace(low, high, len(counts) + 1).tolist()]
            bars = QColor.fromHsv(self._colour.hue(), min(self._colour.saturation(), 170), 235)
            for left, right, height in zip(edges, edges[1:], heights.tolist(), strict=False):
                painter.fillRect(QRectF(left, self.height() - height, max(right - left, 1), height), bars)
            start, end = map(self.x_of, self._limits)
            for outside in QRectF(0, 0, start, self.height()), QRectF(end, 0, self.width(), self.height()):
                painter.fillRect(outside, QColor(32, 32, 32, 150))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor("#ffffff"), 1.5))
            painter.setBrush(self.palette().color(QPalette.ColorRole.Highlight))
            for x in start, end:
                painter.drawLine(QPointF(x, 0), QPointF(x, self.height()))
                painter.drawEllipse(QPointF(x, self.height() / 2), _HANDLE, _HANDLE)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._histogram is not None and event.button() == Qt.MouseButton.LeftButton:
            is_upper = event.position().x() > self.x_of(sum(self._limits) / 2)
            self._drag = int(is_upper), object()
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag is None:
            return
        (end, gesture), (low, high) = self._drag, self._limits
        step = (self._span[1] - self._span[0]) / (self.width() - 2 * _MARGIN)
        value = float(np.clip(self._span[0] + (event.position().x() - _MARGIN) * step, *self._span))
        self._limits = (low, max(value, low + step)) if end else (min(value, high - step), high)
        self.update()
        self.dragged.emit(*self._limits, gesture)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag = None
