"""The tools that draw and edit regions."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPolygonF

from bayesbrush.project.regions import Region, Shape, free_region_name
from bayesbrush.project.shapes import Point
from bayesbrush_app.gui.canvas.region_layer import RegionLayer, draw_outline, path_of
from bayesbrush_app.gui.canvas.tool import GRIP, CornerTool, Tool
from bayesbrush_app.gui.canvas.viewport import Viewport
from bayesbrush_app.gui.state.regions import Regions

_LEAST_DRAG = 3  # screen pixels; less is a click
_MOST_HANDLES = 400


def _snapped(point: Point, view: Viewport) -> Point:
    """The nearest corner of a pixel of the image."""
    return float(min(max(round(point[0]), 0), view.bounds.right)), float(
        min(max(round(point[1]), 0), view.bounds.bottom)
    )


def _has_pixels(region: Region, view: Viewport) -> bool:
    return region.runs(view.bounds).pixels > 0


class BoxTool(Tool):
    """Drags out a rectangle or an ellipse."""

    def __init__(self, regions: Regions, shape: Shape) -> None:
        self._regions, self._shape = regions, shape
        self._start: Point | None = None
        self._staged: Region | None = None

    def press(self, point: Point, view: Viewport) -> None:
        self._start = _snapped(point, view)

    def move(self, point: Point, view: Viewport) -> None:
        if self._start:
            end, name = _snapped(point, view), free_region_name(self._regions.listed)
            is_dragged = np.abs(np.subtract(end, self._start)).min() * view.zoom >= _LEAST_DRAG
            self._staged = Region.between(name, self._shape, self._start, end) if is_dragged else None

    def release(self) -> None:
        if self._staged:
            self._regions.add([self._staged], "new region")
        self.abort()

    def delete(self) -> None:
        self._regions.delete_selected()

    def abort(self) -> None:
        self._start = self._staged = None

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        if self._staged:
            draw_outline(painter, view, path_of(self._staged), selected=True)


class PolygonTool(CornerTool):
    def __init__(self, regions: Regions) -> None:
        super().__init__()
        self._regions = regions

    def press(self, point: Point, view: Viewport) -> None:
        super().press(_snapped(point, view), view)

    def closed(self, corners: list[Point]) -> None:
        self._regions.add([Region.of_polygons(free_region_name(self._regions.listed), [[corners]])], "new region")

    def delete(self) -> None:
        if self.corners:
            super().delete()
        else:
            self._regions.delete_selected()

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        if self.corners:
            path = QPainterPath()
            path.addPolygon(QPolygonF([QPointF(*corner) for corner in (*self.corners, pointer or self.corners[-1])]))
            draw_outline(painter, view, path, selected=True)
            _draw_handles(painter, view, self.corners)


class EditTool(Tool):
    """Selects a region, moves it, or drags one of its corners. A double click adds a polygon's corner or removes it."""

    cursor = Qt.CursorShape.ArrowCursor

    def __init__(self, regions: Regions, layer: RegionLayer) -> None:
        self._regions, self._layer = regions, layer
        self._held: Region | None = None
        self._start: Point = (0, 0)
        self._corner: tuple[int, int] | None = None  # its ring, and its place in that
        self._staged: Region | None = None

    def press(self, point: Point, view: Viewport) -> None:
        self._corner = self._corner_at(point, view)
        if self._corner is None:
            self._regions.select(self._layer.region_at(*point))
        self._held, self._start = self._regions.editable, point

    def double_click(self, point: Point, view: Viewport) -> None:
        region = self._regions.editable
        if region is None or region.shape != "polygon":
            self.press(point, view)
        elif corner := self._corner_at(point, view):
            self._regions.exchange(region, region.without_corner(*corner), "removal of a corner")
        else:
            self._regions.exchange(region, region.with_new_corner(_snapped(point, view)), "new corner")

    def move(self, point: Point, view: Viewport) -> None:
        right, down = np.subtract(point, self._start).tolist()
        if self._held is None or (self._staged is None and max(abs(right), abs(down)) * view.zoom < _LEAST_DRAG):
            return
        if self._corner:
            changed = self._held.with_corner(*self._corner, _snapped(point, view))
        else:
            changed = self._held.moved(round(right), round(down))
        if _has_pixels(changed, view):
            self._staged, self._layer.lifted = changed, self._held

    def release(self) -> None:
        if self._held and self._staged:
            self._regions.exchange(self._held, self._staged, "change of a region")
        self.abort()

    def delete(self) -> None:
        self.abort()
        self._regions.delete_selected()

    def abort(self) -> None:
        self._held = self._staged = self._layer.lifted = None

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        if self._staged:
            draw_outline(painter, view, path_of(self._staged), selected=True)
        if region := self._staged or self._regions.editable:
            _draw_handles(painter, view, list(_handles(region, view).values()))

    def _corner_at(self, point: Point, view: Viewport) -> tuple[int, int] | None:
        if (region := self._regions.editable) is None or not (handles := _handles(region, view)):
            return None
        distances = np.linalg.norm(np.subtract(list(handles.values()), point), axis=1) * view.zoom
        return list(handles)[int(distances.argmin())] if distances.min() <= GRIP else None


def _handles(region: Region, view: Viewport) -> dict[tuple[int, int], Point]:
    """The corners in view, by ring and place. A detailed outline shows them only from close up."""
    top, left, bottom, right = view.visible
    handles = {
        (ring, place): (x, y)
        for ring, corners in enumerate(region.rings)
        for place, (x, y) in enumerate(corners)
        if left <= x <= right and top <= y <= bottom
    }
    return handles if len(handles) <= _MOST_HANDLES else {}


def _draw_handles(painter: QPainter, view: Viewport, corners: list[Point]) -> None:
    painter.setPen(QColor("black"))
    painter.setBrush(QColor("white"))
    for corner in corners:
        painter.drawRect(QRectF(-3.5, -3.5, 7, 7).translated(view.to_screen(*corner)))
