"""The labelling tools."""

import math
from collections.abc import Callable
from enum import StrEnum, auto
from functools import partial
from itertools import pairwise

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.predict.view import ViewTile
from bayesbrush.project import edits
from bayesbrush.project.shapes import Point, brush_segment, flood, merged, polygon
from bayesbrush_app.gui.canvas.layer import Layer, to_qimage
from bayesbrush_app.gui.canvas.marks import ring
from bayesbrush_app.gui.canvas.tool import CornerTool, Tool
from bayesbrush_app.gui.canvas.viewport import Viewport
from bayesbrush_app.gui.state.workspace import Workspace

Drawing = Callable[[QPainter, Viewport], None]

LARGEST_BRUSH = 500
_STRIPES = 80
_SLIP = 3  # screen pixels
_ERASER_COLOUR = "#a0ffffff"


class Mode(StrEnum):
    SAMPLE = auto()
    BRUSH = auto()
    TOUCH_UP = auto()
    ERASER = auto()
    FILL = auto()
    POLYGON = auto()
    PAN = auto()


class Tools:
    """A tool for each mode, and what they share."""

    def __init__(self, workspace: Workspace, repaint: Callable[[], None]) -> None:
        self.workspace, self.repaint = workspace, repaint
        self.mode = Mode.SAMPLE  # the last one chosen
        self.diameter = 5
        self.tolerance = 0.1
        self.committed: list[Drawing] = []  # shown at once, while the real pixels catch up
        self.of: dict[Mode, Tool] = {
            Mode.SAMPLE: _Sample(self),
            Mode.BRUSH: _Brush(self),
            Mode.TOUCH_UP: _Brush(self, only_here=True),
            Mode.ERASER: _Brush(self, erases=True),
            Mode.FILL: _Fill(self),
            Mode.POLYGON: _Polygon(self),
            Mode.PAN: Tool(),  # the canvas pans by itself
        }

    @property
    def colour(self) -> str:
        class_id = self.workspace.class_id
        return self.workspace.project.categories[class_id].colour if class_id else "#ffffff"

    def show_class(self) -> None:
        """Nobody should paint unseen."""
        class_id = self.workspace.class_id
        if class_id and not (category := self.workspace.project.categories[class_id]).visible:
            self.workspace.edit("change of class", partial(edits.change_category, category_id=class_id, visible=True))
            self.workspace.said.emit(f"“{category.name}” was hidden, and is shown again as you label it.")


class _Brush(Tool):
    def __init__(self, tools: Tools, erases: bool = False, only_here: bool = False) -> None:
        self._tools, self._erases, self._only_here = tools, erases, only_here
        self._points: list[Point] = []

    def press(self, point: Point, view: Viewport) -> None:
        if not self._erases:
            self._tools.show_class()
        self._points = [point]

    def move(self, point: Point, view: Viewport) -> None:
        if self._points and np.floor(point).tolist() != np.floor(self._points[-1]).tolist():
            self._points.append(point)

    def release(self) -> None:
        tools, image, diameter = self._tools, self._tools.workspace.image, self._tools.diameter
        if not (self._points and image):
            return
        segments = list(pairwise([self._points[0], *self._points]))
        size = sum((math.dist(*segment) + diameter) * diameter + 200 for segment in segments)

        def pixels() -> Array:
            return merged([brush_segment(*segment, diameter, image.bounds) for segment in segments])

        tools.committed.append(self._sketch())
        self._points = []
        name = "erasing" if self._erases else "touch-up" if self._only_here else "stroke"
        tools.workspace.label(name, pixels, size, self._erases, only_here=self._only_here)

    def abort(self) -> None:
        self._points = []

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        if self._points:
            self._sketch()(painter, view)
        if pointer:
            middle = view.to_screen(math.floor(pointer[0]) + 0.5, math.floor(pointer[1]) + 0.5)
            radius = max(self._tools.diameter * view.zoom / 2, 2)
            ring(painter, middle, radius, "white" if self._erases else self._tools.colour)

    def _sketch(self) -> Drawing:
        colour = _ERASER_COLOUR if self._erases else self._tools.colour
        return partial(_draw_stroke, self._points, self._tools.diameter, colour)


class _Sample(_Brush):
    """A click is one sample, and a drag paints."""

    _reach = 0.0  # in the image's pixels: a hand that clicks may slip this far

    def press(self, point: Point, view: Viewport) -> None:
        self._reach = _SLIP / view.zoom
        super().press(point, view)

    def release(self) -> None:
        if self._is_click and (image := self._tools.workspace.image):
            point, self._points = self._points[0], []
            if image.bounds.holds(math.floor(point[1]), math.floor(point[0])):
                self._tools.workspace.label("sample", lambda: brush_segment(point, point, 1, image.bounds), 1)
        super().release()

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        if self._points and not self._is_click:
            super().draw(painter, view, pointer)

    @property
    def _is_click(self) -> bool:
        return bool(self._points) and all(math.dist(point, self._points[0]) <= self._reach for point in self._points)


class _Polygon(CornerTool):
    def __init__(self, tools: Tools) -> None:
        super().__init__()
        self._tools = tools

    def closed(self, corners: list[Point]) -> None:
        tools = self._tools
        if image := tools.workspace.image:
            tools.show_class()
            tools.committed.append(partial(_draw_polygon, corners, tools.colour))
            tools.workspace.label("polygon", lambda: polygon(corners, image.bounds), math.inf, filled=True)

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        if self.corners:
            _draw_polygon([*self.corners, pointer or self.corners[-1]], self._tools.colour, painter, view)


class _Fill(Tool):
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._preview, self._previewing = Layer(), tools.workspace.workers.lane()

    def press(self, point: Point, view: Viewport) -> None:
        image, tolerance = self._tools.workspace.image, self._tools.tolerance
        if image and view.holds(*point):
            self._tools.show_class()
            self._tools.workspace.label("fill", lambda: flood(image, point, tolerance), math.inf, filled=True)

    def move(self, point: Point, view: Viewport) -> None:
        tools = self._tools
        image, tolerance, colour = tools.workspace.image, tools.tolerance, QColor(tools.colour).rgb()
        if image is None or not view.holds(*point):
            self.abort()
            return

        def work() -> Layer:
            layer, (rows, columns) = Layer(), np.divmod(flood(image, point, tolerance), image.shape[1])
            if len(rows):
                box = Box(int(rows[0]), int(columns.min()), int(rows[-1]) + 1, int(columns.max()) + 1)
                stripe = max(box.shape) // _STRIPES + 1  # hatched, to show even on an overlay of its own colour
                words = np.zeros(box.shape, np.uint32)
                words[rows - box.top, columns - box.left] = np.where((rows + columns) // stripe % 2, colour, 0xFFFFFFFF)
                layer.put(ViewTile(box, 1), to_qimage(words))
            return layer

        def done(layer: Layer) -> None:
            self._preview = layer
            tools.repaint()

        self._previewing.submit(work, done, tools.workspace.said.emit, patient=True)

    def leave(self) -> None:
        self.abort()

    def abort(self) -> None:
        self._previewing.cancel()
        self._preview.tiles = {}

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setOpacity(0.8)
        self._preview.draw(painter, view)


def _draw_stroke(points: list[Point], diameter: float, colour: str, painter: QPainter, view: Viewport) -> None:
    centres = QPolygonF([view.to_screen(math.floor(x) + 0.5, math.floor(y) + 0.5) for x, y in points])
    pen = QPen(QColor(colour), max(diameter * view.zoom, 1))
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    painter.setPen(pen)
    painter.drawPoint(centres.at(0))
    painter.drawPolyline(centres)


def _draw_polygon(corners: list[Point], colour: str, painter: QPainter, view: Viewport) -> None:
    inside = QColor(colour)
    inside.setAlpha(110)
    painter.setPen(QPen(QColor(colour), 2))
    painter.setBrush(inside)
    painter.drawPolygon(QPolygonF([view.to_screen(*corner) for corner in corners]))
