"""The features of a tile, of given pixels, or of an image's subsample. All share one grid of cells, and its caches."""

import math
import threading
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import parallel_map
from bayesbrush.data.image import Image
from bayesbrush.model.auto.constants import CONSTANTS
from bayesbrush.model.auto.features.grid import Grid
from bayesbrush.model.auto.features.lattice import Lattice, lattice_at_stride, lattice_under, strided_axes
from bayesbrush.model.auto.features.space import TextureSpace
from bayesbrush.model.auto.features.working import WorkingImage
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.padding import padded
from bayesbrush.model.features.store import FeatureStore

# Each takes about 90 MiB, and a scan that is read by window must stay under 1 GiB however many cores there are.
_strided_at_once = threading.Semaphore(2)
_SPATIAL_REACH = 2 * CONSTANTS.longest_jump + radius_of(CONSTANTS.edge_sigma)  # in working pixels
_WIDEST_PITCH_FOLLOWED = 4  # by the guide's blur and by a stroke's reach, which are paid for at full resolution


class TileFeatures(NamedTuple):
    """Every `step`-th pixel of a tile and of the margin from which strokes reach it, and the lattice under them."""

    region: Box
    step: int
    pitch: float  # how many of the image's pixels a stroke's reach takes for a working pixel
    own: Grid  # (R, h, w)
    guide: Array  # (R, h, w) lightly blurred channels
    valid: Array | None
    lattice: Lattice

    def at(self, indices: Array) -> Array:
        """(D, n) features at flat indices of the region."""
        own, down, across = self.own
        rows, columns = np.divmod(indices, across.size)
        features = self.lattice.at(down.positions[rows], across.positions[columns])
        features[: len(own)] = own[:, rows, columns]
        return features

    def slices_of(self, tile: Box) -> tuple[slice, slice]:
        (top, left, _, _), (height, width) = tile.within(self.region), tile.strided_shape(self.step)
        return slice(top // self.step, top // self.step + height), slice(left // self.step, left // self.step + width)

    def cropped(self, tile: Box) -> "TileFeatures":
        where, valid = self.slices_of(tile), self.valid
        own = Grid(self.own.planes[:, *where], *strided_axes(tile, self.step))
        return self._replace(
            region=tile, own=own, guide=self.guide[:, *where], valid=None if valid is None else valid[where]
        )


class Measurer:
    def __init__(self, image: Image, space: TextureSpace, store: FeatureStore) -> None:
        self._image, self._space, self._store = image, space, store
        self.working = WorkingImage(image, space, store.resampled)
        self._key = image.token, image.metadata.pixel_size, space.key

    def has_tile(self, tile: Box, step: int) -> bool:
        return (*self._key, tile, step) in self._store.tiles

    def tile(self, tile: Box, step: int = 1) -> TileFeatures:
        def compute() -> TileFeatures:
            with nullcontext() if step == 1 or self._image.in_memory else _strided_at_once:
                return self._measured_tile(tile, step)

        return self._store.tiles.get((*self._key, tile, step), compute)

    def at(self, indices: Array) -> Array:
        """(D + R, n): the features at flat indices, then the guide. A pixel's own rows are at the working scale."""
        image, size = self._image, self.working.cell_size
        distinct, places = np.unique(indices, return_inverse=True)

        def in_cell(found: tuple[Array, Box, Array, Array]) -> Array:
            members, box, _, _ = found
            cell, wanted = box.tiles(size, image.bounds)[0], distinct[members]
            known, values = self._store.points.get((*self._key, cell), lambda: (np.empty(0, np.int64), np.empty(0)))
            # New strokes only thin out the subsample of old ones, so cells that were not painted in need no work.
            if not np.isin(wanted, known).all():
                known, lattice, (rows, columns) = wanted, self._lattice(cell), np.divmod(wanted, image.shape[1])
                guide = lattice.features._replace(planes=lattice.guide)
                values = np.concatenate([lattice.at(rows, columns), guide.at(rows, columns)])
                self._store.points.put((*self._key, cell), (known, values))
            return np.asarray(values[:, np.searchsorted(known, wanted)])

        cells = image.cells(distinct, size)
        order = np.argsort(np.concatenate([members for members, *_ in cells]))
        return np.concatenate(list(parallel_map(in_cell, cells)), axis=1)[:, order[places]]

    def probe(self) -> Array:
        """(D, n) features of a fixed subsample of the image, without its outliers, in a fixed random order."""
        boxes, step = self.working.probe_boxes()
        pixels = self._space.pixels

        def sample(box: Box) -> tuple[Array, Array]:
            block = self._image.read(box, step)
            planes = self._lattice(box).on(np.arange(box.top, box.bottom, step), np.arange(box.left, box.right, step))
            return planes.reshape(len(planes), -1) if block.valid is None else planes[:, block.valid], block.columns()

        def compute() -> Array:
            parts = zip(*parallel_map(sample, boxes), strict=True)
            features, values = (np.concatenate(part, axis=1) for part in parts)
            features[self._space.colour_rows] = pixels.of_values(values)
            return features.take(np.random.default_rng(0).permutation(np.flatnonzero(pixels.ordinary(values))), axis=1)

        return self._store.points.get((*self._key, "probe"), compute)

    def _lattice(self, box: Box) -> Lattice:
        """A cell's lattice is that of its tile, which the view will want next."""
        if self.working.cell_size == CELL and box == self._image.bounds.cell_at(box.top, box.left):
            return self.tile(box).lattice
        return self._store.tiles.get((*self._key, box), lambda: lattice_under(self.working, box))

    def _measured_tile(self, tile: Box, step: int) -> TileFeatures:
        image, pitch = self._image, min(self.working.pitch)
        followed = min(max(pitch, 1), _WIDEST_PITCH_FOLLOWED)

        def grown(box: Box, pixels: float, multiple: int) -> Box:
            top, left, bottom, right = box.grown(math.ceil(pixels / step) * step).clipped(image.bounds)
            return Box(top // multiple * multiple, left // multiple * multiple, bottom, right)

        region = grown(tile, radius_of(CONSTANTS.stroke_sigma * followed), step)
        if step <= 2 * pitch:
            lattice = lattice_under(self.working, region, _SPATIAL_REACH)
        else:  # The lattice is denser than the pixels that are wanted, so those take its place.
            lattice = lattice_at_stride(self.working, grown(region, _SPATIAL_REACH * pitch, 2 * step), step)

        # The guide is as sharp as the noise allows: edges are found in it.
        sigma = min(max(pitch / 2, 1), _WIDEST_PITCH_FOLLOWED) / step
        samples = Box(region.top // step, region.left // step, -(-region.bottom // step), -(-region.right // step))
        read, bounds = partial(self._space.pixels.read, image, step=step), Box(0, 0, *image.bounds.strided_shape(step))
        channels, _, valid = padded(read, bounds, samples, radius_of(sigma))
        own = Grid(centre(channels, samples.shape).copy(), *strided_axes(region, step))
        return TileFeatures(region, step, followed, own, blur(channels, sigma), valid, lattice)
