"""Which part of the image is on screen, and how large."""

import math
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF, QSizeF

from bayesbrush._util.boxes import Box

_MOST_ZOOM = 64.0
_EDGE_MARGIN = 24  # screen pixels: room for a ring around a pixel on the edge
_MOST_ZOOM_TO_FIT = 32.0


@dataclass(frozen=True)
class Viewport:
    bounds: Box
    size: QSizeF  # of one pane
    zoom: float = 1.0
    x: float = 0.0  # the image point in the middle of the pane
    y: float = 0.0
    fitting: bool = True  # it follows the pane's size until the user zooms or pans

    def fitted(self) -> "Viewport":
        return replace(self, zoom=self._zoom_to_fit(), x=self.bounds.right / 2, y=self.bounds.bottom / 2, fitting=True)

    def resized(self, size: QSizeF) -> "Viewport":
        resized = replace(self, size=size)
        return resized.fitted() if self.fitting else resized

    def centred(self, x: float, y: float, zoom: float | None = None) -> "Viewport":
        x, y = min(max(x, 0), self.bounds.right), min(max(y, 0), self.bounds.bottom)
        return replace(self, x=x, y=y, zoom=zoom or self.zoom, fitting=False)

    def showing(self, x: float, y: float, zoom: float) -> "Viewport":
        """As near to centred on a point as keeps the pane filled."""

        def along(place: float, length: int, pane: float) -> float:
            reach = min((pane / 2 - _EDGE_MARGIN) / zoom, length / 2)
            return min(max(place, reach), length - reach)

        return self.centred(
            along(x, self.bounds.right, self.size.width()), along(y, self.bounds.bottom, self.size.height()), zoom
        )

    def panned(self, by: QPointF) -> "Viewport":
        return self.centred(self.x - by.x() / self.zoom, self.y - by.y() / self.zoom)

    def zoomed(self, factor: float, at: QPointF | None = None) -> "Viewport":
        """The image point under `at` stays there."""
        zoom = min(max(self.zoom * factor, min(self._zoom_to_fit() / 2, 1)), _MOST_ZOOM)
        x, y = (self.x, self.y) if at is None else self.to_image(at)
        return self.centred(x + (self.x - x) * self.zoom / zoom, y + (self.y - y) * self.zoom / zoom, zoom)

    def to_image(self, point: QPointF) -> tuple[float, float]:
        return (
            self.x + (point.x() - self.size.width() / 2) / self.zoom,
            self.y + (point.y() - self.size.height() / 2) / self.zoom,
        )

    def to_screen(self, x: float, y: float) -> QPointF:
        return QPointF(
            (x - self.x) * self.zoom + self.size.width() / 2, (y - self.y) * self.zoom + self.size.height() / 2
        )

    def rectangle(self, box: Box) -> QRectF:
        return QRectF(self.to_screen(box.left, box.top), self.to_screen(box.right, box.bottom))

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x < self.bounds.right and 0 <= y < self.bounds.bottom

    @property
    def visible(self) -> Box:
        (left, top), (right, bottom) = (
            self.to_image(QPointF()),
            self.to_image(QPointF(self.size.width(), self.size.height())),
        )
        return Box(math.floor(top), math.floor(left), math.ceil(bottom), math.ceil(right)).clipped(self.bounds)

    def _zoom_to_fit(self) -> float:
        across, down = max(self.size.width(), 32) / self.bounds.right, max(self.size.height(), 32) / self.bounds.bottom
        return min(0.98 * across, 0.98 * down, _MOST_ZOOM_TO_FIT)
