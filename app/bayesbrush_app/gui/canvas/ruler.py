"""Drawing a line along something of known length."""

import math
from collections.abc import Callable

from PySide6.QtCore import QLineF, QRect
from PySide6.QtGui import QColor, QPainter, QPen

from bayesbrush.project.shapes import Point
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.captions import draw_caption
from bayesbrush_app.gui.canvas.tool import GRIP, Tool
from bayesbrush_app.gui.canvas.viewport import Viewport

_TICK = 6
_HINT = "Drag along something of known length, such as a ruler or a scale bar. Esc cancels."


class Ruler(Tool):
    """`measured` hears the line's length in the image's pixels."""

    def __init__(self, canvas: Canvas, measured: Callable[[float], object]) -> None:
        self._canvas, self._measured = canvas, measured
        self._ends: list[Point] = []
        self._leaving = False

    def press(self, point: Point, view: Viewport) -> None:
        self._ends = [point, point]

    def move(self, point: Point, view: Viewport) -> None:
        if self._ends:
            self._ends[1] = point

    def release(self) -> None:
        length, self._ends = math.dist(*self._ends) if self._ends else 0, []
        if length * self._canvas.view.zoom >= GRIP:  # less is a slip of the hand
            self._canvas.put_down(self)
            self._measured(length)

    def abort(self) -> None:
        self._ends = []
        if not self._leaving:  # putting a tool down aborts it once more
            self._leaving = True
            self._canvas.put_down(self)
            self._leaving = False

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        size = view.size.toSize()
        draw_caption(painter, QRect(0, size.height() - 7 * painter.fontMetrics().height(), size.width(), 100), _HINT)
        if not self._ends or self._ends[0] == self._ends[1]:
            return
        line = QLineF(view.to_screen(*self._ends[0]), view.to_screen(*self._ends[1]))
        normal = line.normalVector().unitVector()
        across = (normal.p2() - normal.p1()) * _TICK
        for ink, width in (("black", 3.5), ("yellow", 1.5)):
            painter.setPen(QPen(QColor(ink), width))
            painter.drawLines([line, *(QLineF(end - across, end + across) for end in (line.p1(), line.p2()))])
