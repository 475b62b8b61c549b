"""The labelling tools. Each stages what it draws, then commits it as one undo step or drops it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.predict.view import ViewTile
from bayesbrush.project.shapes import Point, brush_segment, flood, merged, polygon
from bayesbrush_app.gui.canvas.layer import Layer, to_qimage
from bayesbrush_app.gui.canvas.marks import ring
from bayesbrush_app.gui.canvas.viewport import Viewport
from bayesbrush_app.gui.state.workspace import Workspace

LARGEST_BRUSH = 500
_CLOSING_DISTANCE = 8  # screen pixels from a polygon's first corner
_STRIPES = 80
_ERASER_COLOUR = "#a0ffffff"


@dataclass
class Sketch:
    """A stroke or a polygon, drawn at once while the real pixels catch up."""

    colour: str
    diameter: float  # 0 for a polygon
    points: list[Point] = field(default_factory=list)

    def draw(self, painter: QPainter, view: Viewport) -> None:
        if not self.diameter:
            corners = QPolygonF([view.to_screen(*point) for point in self.points])
            inside = QColor(self.colour)
            inside.setAlpha(110)
            painter.setPen(QPen(QColor(self.colour), 2))
            painter.setBrush(inside)
            painter.drawPolygon(corners)
            return
        centres = QPolygonF([view.to_screen(math.floor(x) + 0.5, math.floor(y) + 0.5) for x, y in self.points])
        pen = QPen(QColor(self.colour), max(self.diameter * view.zoom, 1))
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setPen(pen)
        painter.drawPoint(centres.at(0))
        painter.drawPolyline(centres)


class Tools:
    """`name` is sample, brush, eraser, fill, polygon or pan."""

    def __init__(self, workspace: Workspace, repaint: Callable[[], None]) -> None:
        self._workspace, self._repaint = workspace, repaint
        self.name = "brush"
        self.diameter = 5
        self.tolerance = 0.1
        self.staged: Sketch | None = None
        self.committed: list[Sketch] = []
        self._fill_preview, self._previewing = Layer(), workspace.workers.lane()

    def press(self, point: Point, view: Viewport) -> None:
        image, tolerance = self._workspace.image, self.tolerance
        if image is None:
            return
        if self.name in ("brush", "eraser"):
            self.staged = Sketch(_ERASER_COLOUR if self.name == "eraser" else self._colour(), self.diameter, [point])
        elif self.name == "polygon":
            if self.staged is None:
                self.staged = Sketch(self._colour(), 0, [point, point])
            elif (
                len(self.staged.points) > 3 and math.dist(point, self.staged.points[0]) * view.zoom < _CLOSING_DISTANCE
            ):
                self.close_polygon()
            else:
                self.staged.points[-1:] = [point, point]
        elif view.holds(*point) and self.name == "sample":
            self._workspace.label("sample", lambda: brush_segment(point, point, 1, image.bounds), 1)
        elif view.holds(*point) and self.name == "fill":
            self._workspace.label("fill", lambda: flood(image, point, tolerance), math.inf, filled=True)

    def move(self, point: Point) -> None:
        """A polygon's last corner follows the pointer."""
        if self.staged and self.staged.diameter:
            if np.floor(point).tolist() != np.floor(self.staged.points[-1]).tolist():
                self.staged.points.append(point)
        elif self.staged:
            self.staged.points[-1] = point

    def release(self) -> None:
        sketch, image = self.staged, self._workspace.image
        if not (sketch and sketch.diameter and image):
            return
        segments = list(pairwise([sketch.points[0], *sketch.points]))
        size = sum((math.dist(*segment) + sketch.diameter) * sketch.diameter + 200 for segment in segments)

        def pixels() -> Array:
            return merged([brush_segment(*segment, sketch.diameter, image.bounds) for segment in segments])

        self._commit(sketch)
        erase = sketch.colour == _ERASER_COLOUR
        self._workspace.label("erasing" if erase else "stroke", pixels, size, erase)

    def close_polygon(self) -> None:
        sketch, image = self.staged, self._workspace.image
        if sketch and not sketch.diameter and len(sketch.points) > 3 and image:
            sketch.points.pop()
            self._commit(sketch)
            self._workspace.label("polygon", lambda: polygon(sketch.points, image.bounds), math.inf, filled=True)

    def abort(self) -> None:
        self.staged = None
        self.preview_fill(None)

    def preview_fill(self, point: Point | None) -> None:
        image, tolerance, colour = self._workspace.image, self.tolerance, QColor(self._colour()).rgb()
        if point is None or image is None or self.name != "fill":
            self._previewing.cancel()
            self._fill_preview.tiles = {}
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
            self._fill_preview = layer
            self._repaint()

        self._previewing.submit(work, done, self._workspace.said.emit, patient=True)

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        painter.setOpacity(0.8)
        self._fill_preview.draw(painter, view)
        painter.setOpacity(1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for sketch in filter(None, [*self.committed, self.staged]):
            sketch.draw(painter, view)
        if pointer and self.name in ("brush", "eraser"):
            middle = view.to_screen(math.floor(pointer[0]) + 0.5, math.floor(pointer[1]) + 0.5)
            ring(
                painter,
                middle,
                max(self.diameter * view.zoom / 2, 2),
                "white" if self.name == "eraser" else self._colour(),
            )

    def _commit(self, sketch: Sketch) -> None:
        self.staged = None
        self.committed.append(sketch)

    def _colour(self) -> str:
        class_id = self._workspace.class_id
        return self._workspace.project.categories[class_id].colour if class_id else "#ffffff"
