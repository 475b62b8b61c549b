"""Selecting, labelling and cutting objects on the image."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPainter, QPen, QPolygonF

from bayesbrush.project.shapes import Point
from bayesbrush_app.gui.canvas.tool import Tool
from bayesbrush_app.gui.canvas.viewport import Viewport
from bayesbrush_app.gui.state.kinds import KindLabelling
from bayesbrush_app.gui.state.objects import ObjectEditor

_ADDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


class SelectTool(Tool):
    cursor = Qt.CursorShape.ArrowCursor

    def __init__(self, editor: ObjectEditor) -> None:
        self._editor = editor

    def press(self, point: Point, view: Viewport) -> None:
        self._editor.select_at(point, toggle=bool(QGuiApplication.keyboardModifiers() & _ADDING))

    def delete(self) -> None:
        self._editor.delete()


class KindTool(Tool):
    cursor = Qt.CursorShape.PointingHandCursor

    def __init__(self, labelling: KindLabelling) -> None:
        self._labelling = labelling

    def press(self, point: Point, view: Viewport) -> None:
        self._labelling.label_at(point)

    def double_click(self, point: Point, view: Viewport) -> None:
        """Its first click has labelled the object, and the second must not take that back."""


class CutTool(Tool):
    def __init__(self, editor: ObjectEditor) -> None:
        self._editor = editor
        self._points: list[Point] = []

    def press(self, point: Point, view: Viewport) -> None:
        self._points = [point]

    def move(self, point: Point, view: Viewport) -> None:
        if self._points and math.dist(point, self._points[-1]) >= 1:
            self._points.append(point)

    def release(self) -> None:
        points, self._points = self._points, []
        if len(points) > 1:
            self._editor.cut(points)

    def abort(self) -> None:
        self._points = []

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        line = QPolygonF([view.to_screen(*point) for point in self._points])
        for ink, width in (("black", 3.2), ("white", 1.6)):
            painter.setPen(QPen(QColor(ink), width))
            painter.drawPolyline(line)
