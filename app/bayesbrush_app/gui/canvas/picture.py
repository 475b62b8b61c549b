"""The layers that need no model: the image itself, and its strokes."""

from collections.abc import Callable

import numpy as np
from PySide6.QtGui import QImage

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint, parallel_map
from bayesbrush.io.export.render import Stretch, palette
from bayesbrush.predict.view import ViewTile
from bayesbrush.project.labels import Labels
from bayesbrush_app.gui.canvas.layer import OPAQUE, Layer, packed, to_qimage
from bayesbrush_app.gui.state.worker import publish
from bayesbrush_app.gui.state.workspace import Workspace

Clicks = dict[str, list[tuple[int, int]]]  # by colour: lone pixels, which are too small to see unmarked

_SPARE_BYTES = 32 * 2**20
_MOST_CLICKS_MARKED = 400  # more are an imported scatter, which dots would only clutter
_MOST_LABELS_SEARCHED = 500_000


class PictureLayer(Layer):
    def __init__(self, workspace: Workspace, repaint: Callable[[], None]) -> None:
        super().__init__()
        self._workspace, self._repaint, self._lane = workspace, repaint, workspace.workers.lane()
        self._key: object = None
        self._wanted: list[ViewTile] = []
        self._fresh: set[ViewTile] = set()

    def refresh(self, tiles: list[ViewTile]) -> None:
        image, display, store = (
            self._workspace.image,
            self._workspace.project.display,
            self._workspace.analysis.features,
        )
        if (image, display) != self._key:
            self._fresh.clear()
        elif set(tiles) == set(self._wanted):
            return
        self._key, self._wanted = (image, display), tiles
        self._fresh &= set(self.tiles)
        missing = [tile for tile in tiles if tile not in self._fresh]
        self.keep(tiles, _SPARE_BYTES)
        if image is None or not missing:
            self._lane.cancel()
            return

        def work() -> None:
            stretch = Stretch.of(image, display)

            def draw(tile: ViewTile) -> tuple[ViewTile, QImage]:
                block = image.read_for_display(*tile) if image.has_pyramid else store.block(image, *tile)
                words = packed(stretch(block))
                return tile, to_qimage(words if block.valid is None else words * block.valid)

            for drawn in parallel_map(draw, missing):
                publish(self._arrived, drawn)

        self._lane.submit(work, failed=self._workspace.said.emit)

    def _arrived(self, drawn: tuple[ViewTile, QImage]) -> None:
        self.put(*drawn)
        self._fresh.add(drawn[0])
        self._repaint()


class StrokeLayer(Layer):
    def __init__(self, workspace: Workspace, caught_up: Callable[[], None]) -> None:
        super().__init__()
        self._workspace, self._caught_up, self.lane = workspace, caught_up, workspace.workers.lane()
        self._key: object = None
        self.clicks: Clicks = {}

    def refresh(self, tiles: list[ViewTile]) -> None:
        project, entry = self._workspace.project, self._workspace.entry
        key = entry and (entry.labels, entry.touch_ups), project.classes, set(tiles)
        if entry is None or key == self._key:
            if not self.lane.busy:
                self._caught_up()
            return
        self._key = key
        shown = [category.id for category in project.classes if category.visible]

        def work() -> tuple[dict[ViewTile, QImage], Clicks]:
            colours = packed(palette(project)) * np.isin(np.arange(257), shown)
            pictures, painted, filled = {}, entry.labels[~entry.labels.filled], entry.labels[entry.labels.filled]
            for tile in tiles:
                checkpoint()
                cells, regions = (part.raster(tile.box, entry.size[1], tile.step) for part in (painted, filled))
                touched = (entry.touch_ups or painted.emptied).raster(tile.box, entry.size[1], tile.step)
                if cells.any() or regions.any() or touched.any():
                    faint = colours >> 2 & 0x3F3F3F3F  # a quarter opaque, so that the image shows through a fill
                    words = np.where(cells, _outlined(cells, colours), faint.take(regions))
                    if touched.any():  # a white rim, which tells a touch-up from a stroke
                        words = np.where(
                            touched, np.where(_rim(touched), np.uint32(0xFFFFFFFF), faint.take(touched)), words
                        )
                    pictures[tile] = to_qimage(words)
            clicks: Clicks = {}
            for x, y, class_id in _lone_pixels(painted, entry.size[1]).tolist():
                if class_id in shown:
                    clicks.setdefault(project.categories[class_id].colour, []).append((x, y))
            return pictures, clicks

        self.lane.submit(work, self._arrived)

    def _arrived(self, drawn: tuple[dict[ViewTile, QImage], Clicks]) -> None:
        self.tiles, self.clicks = drawn
        self._caught_up()


def _outlined(cells: Array, colours: Array) -> Array:
    """A darker rim sets a stroke off from an overlay of its own colour."""
    darker = colours & OPAQUE | (colours >> 1 & 0x7F7F7F) + (colours >> 3 & 0x1F1F1F)
    return np.asarray(np.where(_rim(cells), darker.take(cells), colours.take(cells)))


def _rim(cells: Array) -> Array:
    around = np.pad(cells, 1, "edge")
    rim = (around[:-2, 1:-1] != cells) | (around[2:, 1:-1] != cells)
    return np.asarray(rim | (around[1:-1, :-2] != cells) | (around[1:-1, 2:] != cells))


def _lone_pixels(labels: Labels, width: int) -> Array:
    if len(labels) > _MOST_LABELS_SEARCHED:
        return np.empty((0, 3), int)
    gaps = np.diff(labels.indices, prepend=-2, append=2**62) > 1
    lone = labels[gaps[:-1] & gaps[1:]]
    around = lone.indices[:, None] + [row + column for row in (-width, width) for column in (-1, 0, 1)]
    lone = lone[np.flatnonzero(~np.isin(around, labels.indices).any(axis=1))]
    places = np.column_stack([lone.indices % width, lone.indices // width, lone.class_ids])
    return places if len(places) <= _MOST_CLICKS_MARKED else places[:0]
