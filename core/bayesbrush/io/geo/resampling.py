"""Reading one image on the grid of another, as for a coarser band or a mask."""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.image import Block, Image
from bayesbrush.io.geo.projection import to_pixels

_LEAST_COVER = 0.5


def on_grid_of(image: Image, target: Image, name: str, target_name: str) -> Image:
    """`image` with the pixels of `target`. Each takes the value under its centre, so no new value is made up."""
    places, size = (image.metadata.georeference, target.metadata.georeference), np.array(target.shape[1::-1])
    if places[0] and places[1]:
        scale, origin = _relation(places[0], places[1], size, f"{name} and {target_name}")
    else:
        scale, origin = np.array(image.shape[1::-1]) / size, np.zeros(2)
        factor = round(1 / scale[0])
        if factor < 1 or (np.abs(size / factor - image.shape[1::-1]) >= 1).any():
            raise BayesBrushError(
                f"{name} is {image.shape[1]:,} × {image.shape[0]:,} pixels and {target_name} is {size[0]:,} × "
                f"{size[1]:,}, and no georeference says how they line up."
            )
    columns, rows = (np.floor(origin[k] + (np.arange(size[k]) + 0.5) * scale[k] + 1e-6).astype(int) for k in range(2))
    if np.array_equal(rows, np.arange(image.shape[0])) and np.array_equal(columns, np.arange(image.shape[1])):
        return image
    if _inside(rows, image.shape[0]).mean() * _inside(columns, image.shape[1]).mean() < _LEAST_COVER:
        raise BayesBrushError(f"{name} does not cover the same ground as {target_name}.")
    return _Resampled(image, rows, columns)


def _relation(place: Georeference, target: Georeference, size: Array, pair: str) -> tuple[Array, Array]:
    """The (2,) scale and origin that take the target's columns and rows to the image's."""
    corners = np.array([[0, 0], [1, 1], [1, 0], [0, 1], [0.5, 0.5]]) * size
    found = to_pixels(target.to_map(corners), target.crs, place)
    scale, origin = (found[1] - found[0]) / size, found[0]
    if not np.allclose(origin + corners * scale, found, rtol=0, atol=0.1):
        raise BayesBrushError(f"{pair} are in different projections or at an angle, so warp one to the other's grid.")
    return scale, origin


def _inside(indices: Array, length: int) -> Array:
    return (indices >= 0) & (indices < length)


class _Resampled(Image):
    def __init__(self, source: Image, rows: Array, columns: Array) -> None:
        super().__init__((len(rows), len(columns), source.shape[2]), source.dtype, source.metadata)
        self._source, self._rows, self._columns = source, rows, columns
        self.in_memory, self.has_pyramid = source.in_memory, source.has_pyramid

    def read(self, box: Box, step: int = 1) -> Block:
        pixels = np.empty((*box.strided_shape(step), self.shape[2]), self.dtype)
        valid = np.empty(pixels.shape[:2], bool)
        rows, columns = self._rows[box.top : box.bottom : step], self._columns[box.left : box.right : step]
        # In pieces, because a strided window may span the whole image.
        for part in Box(0, 0, *valid.shape).tiles(max(2 * CELL // step, 1)):
            down, across = part.slices()
            pixels[down, across], valid[down, across] = self._picked(rows[down], columns[across], None)
        return Block(pixels, None if valid.all() else valid)

    def read_for_display(self, box: Box, step: int) -> Block:
        rows, columns = self._rows[box.top : box.bottom : step], self._columns[box.left : box.right : step]
        return Block(*self._picked(rows, columns, max(1, step * self._source.shape[1] // self.shape[1])))

    def _picked(self, rows: Array, columns: Array, display_step: int | None) -> tuple[Array, Array]:
        source, step = self._source, display_step or 1
        valid = np.outer(_inside(rows, source.shape[0]), _inside(columns, source.shape[1]))
        rows, columns = rows.clip(0, source.shape[0] - 1), columns.clip(0, source.shape[1] - 1)
        box = Box(int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1)
        block = source.read_for_display(box, step) if display_step else source.read(box)
        where = np.ix_((rows - box.top) // step, (columns - box.left) // step)
        return block.pixels[where], valid if block.valid is None else valid & block.valid[where]
