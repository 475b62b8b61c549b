"""Marks that show on any background."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from bayesbrush_app.gui.canvas.viewport import Viewport


def ring(painter: QPainter, middle: QPointF, radius: float, colour: str) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for ink, width in (("black", 3.2), (colour, 1.6)):
        painter.setPen(QPen(QColor(ink), width))
        painter.drawEllipse(middle, radius, radius)


def dots(painter: QPainter, view: Viewport, pixels: Sequence[tuple[int, int]], colour: str) -> None:
    points = QPolygonF([view.to_screen(x + 0.5, y + 0.5) for x, y in pixels])
    for ink, width in (("black", 8), (colour, 5)):
        pen = QPen(QColor(ink), width)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setPen(pen)
        painter.drawPoints(points)
