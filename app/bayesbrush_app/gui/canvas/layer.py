"""A layer of tiles. Drawing never waits: old tiles stand in until new ones replace them."""

import numpy as np
from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QImage, QPainter, QRegion

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.predict.view import ViewTile
from bayesbrush_app.gui.canvas.viewport import Viewport

OPAQUE = np.uint32(0xFF000000)


def packed(rgb: Array) -> Array:
    """(..., 3) uint8 as opaque ARGB words."""
    words = np.empty((*rgb.shape[:-1], 4), np.uint8)
    for channel in range(3):
        words[..., 2 - channel] = rgb[..., channel]
    words[..., 3] = 255
    return words.view("<u4")[..., 0]


def to_qimage(words: Array) -> QImage:
    height, width = words.shape
    picture = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    np.frombuffer(picture.bits(), np.uint32).reshape(height, width)[:] = words
    return picture


class Layer:
    def __init__(self) -> None:
        self.tiles: dict[ViewTile, QImage] = {}  # the newest last
        self._screen, self._screen_key = QImage(), object()

    def put(self, tile: ViewTile, picture: QImage) -> None:
        self.tiles.pop(tile, None)
        self.tiles[tile] = picture

    def keep(self, wanted: list[ViewTile], spare_bytes: int = 0) -> None:
        """Drop other tiles, except for the newest of them up to `spare_bytes`."""
        for tile in reversed([tile for tile in self.tiles if tile not in wanted]):
            spare_bytes -= self.tiles[tile].sizeInBytes()
            if spare_bytes < 0:
                del self.tiles[tile]
        for tile in wanted:
            if tile in self.tiles:
                self.put(tile, self.tiles[tile])

    def draw(self, painter: QPainter, view: Viewport, smooth: bool = False) -> None:
        """The scaled tiles are kept, since most repaints are for the pointer or for another layer."""
        if not self.tiles:
            return
        scaling = painter.device().devicePixelRatioF()
        key = view, scaling, smooth, [(tile, picture.cacheKey()) for tile, picture in self.tiles.items()]
        if key != self._screen_key:
            screen = QImage((view.size * scaling).toSize(), QImage.Format.Format_ARGB32_Premultiplied)
            screen.setDevicePixelRatio(scaling)
            screen.fill(0)
            with QPainter(screen) as scaler:
                self._draw_tiles(scaler, view, smooth)
            self.finish(np.frombuffer(screen.bits(), np.uint32).reshape(screen.height(), screen.width()), scaling)
            self._screen, self._screen_key = screen, key
        painter.drawImage(QPointF(), self._screen)

    def finish(self, screen: Array, scaling: float) -> None:
        """A layer may alter the (h, w) words that its tiles make on screen."""

    def _draw_tiles(self, painter: QPainter, view: Viewport, smooth: bool) -> None:
        visible = view.visible
        uncovered = QRegion(_on_screen(view, visible))
        for (box, step), picture in reversed(self.tiles.items()):
            part = box.clipped(visible)
            if not part.area or not uncovered.intersects(covered := _on_screen(view, part)):
                continue
            # Whole samples only, and only those in view: Qt loses precision on huge rectangles.
            top, left, bottom, right = part.within(box)
            source = Box(top // step, left // step, -(-bottom // step), -(-right // step))
            corner = box.top, box.left
            target = Box(*(origin + step * edge for origin, edge in zip(corner * 2, source, strict=True)))
            painter.save()
            painter.setClipRegion(uncovered, Qt.ClipOperation.IntersectClip)
            painter.setRenderHint(
                QPainter.RenderHint.SmoothPixmapTransform, smooth and view.zoom * step < 1.5 and view.zoom < 1
            )
            painter.drawImage(_on_screen(view, target), picture, QRect(source.left, source.top, *source.shape[::-1]))
            painter.restore()
            uncovered -= QRegion(covered)


def _on_screen(view: Viewport, box: Box) -> QRect:
    """Each edge is rounded by itself, so that neighbours meet exactly."""
    first, last = (
        view.to_screen(box.left, box.top).toPoint(),
        view.to_screen(box.right, box.bottom).toPoint(),
    )
    return QRect(first.x(), first.y(), last.x() - first.x(), last.y() - first.y())
