"""Features on the one grid that fitting, the view and export share. They never depend on strokes, so they keep."""

import copy
import threading
from collections.abc import Callable, Hashable
from contextlib import nullcontext

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.cache import ByteCache, ReadOnlyCache, Value
from bayesbrush._util.threads import checkpoint, parallel_map
from bayesbrush.data.image import Block, Image
from bayesbrush.model.features.lattice import Lattice, LatticePatch, lattice_patch, lattice_under
from bayesbrush.model.features.patches import FeatureSpace, Patch
from bayesbrush.model.features.working import WorkingImage

# Each takes about 90 MiB, and a scan that is read by window must stay under 1 GiB however many cores there are.
_strided_at_once = threading.Semaphore(2)
_WORKING_BYTES = 48 * 2**20  # kept whatever the limit, or a halo would be resampled for every tile that it touches
_DEPTH_BYTES = 256 * 2**20  # the planes in reach of a 2,048² plane, in four channels, so that each is read once
_SHARED_BYTES = 128 * 2**20


class FeatureStore:
    def __init__(self, limit: int = 0) -> None:
        self._patches = ByteCache(limit)
        self._points = ByteCache(limit // 8)
        self._shared = ByteCache(_SHARED_BYTES)
        self._working_blocks = ByteCache(_WORKING_BYTES)

    def allow(self, limit: int) -> None:
        self._patches.limit = limit

    def keeping_no_patches(self) -> "FeatureStore":
        """For a pass over more cells than fit, which would only fill memory and push out the view's own."""
        if isinstance(self._patches, ReadOnlyCache):
            return self
        passing = copy.copy(self)
        passing._patches = ReadOnlyCache(self._patches)
        return passing

    def block(self, image: Image, box: Box, step: int) -> Block:
        if image.in_memory:
            return image.read(box, step)
        return self._points.get((image.token, box, step), lambda: image.read(box, step))

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """For what a plane works out that its neighbours will want too."""
        return self._shared.get(key, compute)

    def has_patch(self, image: Image, space: FeatureSpace, tile: Box, step: int) -> bool:
        return (*_key(image, space), tile, step) in self._patches

    def patch(self, image: Image, space: FeatureSpace, tile: Box, step: int = 1) -> Patch | LatticePatch:
        """Every `step`-th pixel of a tile, and the margin that smoothing sees."""
        if space.on_lattice:
            return self._lattice_patch(self._working(image, space), tile, step)
        return self._dense_patch(image, space, tile, step)

    def _working(self, image: Image, space: FeatureSpace) -> WorkingImage:
        if space.in_depth:
            self._working_blocks.limit = _DEPTH_BYTES
        return WorkingImage(image, space, self._working_blocks)

    def _lattice_patch(self, working: WorkingImage, tile: Box, step: int) -> LatticePatch:
        def compute() -> LatticePatch:
            with nullcontext() if step == 1 or working.image.in_memory else _strided_at_once:
                return lattice_patch(working, tile, step)

        return self._patches.get((*_key(working.image, working.space), tile, step), compute)

    def _lattice(self, working: WorkingImage, box: Box) -> Lattice:
        """A cell's lattice is that of its patch, which the view will want next."""
        if not working.is_resampled and box == working.bounds.cell_at(box.top, box.left):
            return self._lattice_patch(working, box, 1).lattice
        return self._patches.get((*_key(working.image, working.space), box), lambda: lattice_under(working, box))

    def _dense_patch(self, image: Image, space: FeatureSpace, tile: Box, step: int = 1) -> Patch:
        """With a step, the tile's cells are computed in full and then strided."""
        pair = 2 * step  # regions start on an even sample, so that all tiles share one lattice
        region = tile.grown((space.recipe.smoother.reach + 1) // pair * pair).clipped(image.bounds)
        region = region._replace(top=region.top // pair * pair, left=region.left // pair * pair)

        def compute() -> Patch:
            if step == 1:
                return space.patch(image, region)
            with nullcontext() if image.in_memory else _strided_at_once:
                return self._strided(image, space, tile, region, step)

        return self._patches.get((*_key(image, space), tile, step), compute)

    def at(self, image: Image, space: FeatureSpace, indices: Array) -> Array:
        """(D, n) features at distinct flat indices, of which there is at least one.

        On a lattice, a pixel's own block holds its values at the working scale.
        """
        working = self._working(image, space)
        size = working.cell_size

        def measured(cell: Box, places: Array) -> Array:
            rows, columns = np.divmod(places, image.shape[1])
            if space.on_lattice:
                return self._lattice(working, cell).at(rows, columns)
            patch = self._dense_patch(image, space, cell)
            return np.asarray(patch.features[:, rows - patch.region.top, columns - patch.region.left])

        def in_cell(found: tuple[Array, Box, Array, Array]) -> Array:
            members, box, _, _ = found
            cell, wanted = box.tiles(size, image.bounds)[0], indices[members]
            key = *_key(image, space), cell
            known, features = self._points.get(key, lambda: (np.empty(0, np.int64), np.empty(0)))
            # New strokes only thin out the subsample of old ones, so cells that were not painted in need no work.
            if not np.isin(wanted, known).all():
                known = np.sort(wanted)
                features = measured(cell, known)
                self._points.put(key, (known, features))
            return np.asarray(features[:, np.searchsorted(known, wanted)])

        cells = image.cells(indices, size)
        order = np.argsort(np.concatenate([members for members, *_ in cells]))
        return np.concatenate(list(parallel_map(in_cell, cells)), axis=1)[:, order]

    def probe(self, image: Image, space: FeatureSpace) -> Array:
        """(D, n) features of a fixed subsample of the image, without its outliers."""
        if not space.context:
            return space.of_values(image.probe[:, space.ordinary(image.probe)])
        working = self._working(image, space)
        boxes, step = working.probe_boxes()
        on_grid = boxes[0][:2] == (0, 0) and boxes == image.bounds.tiles(CELL)

        def sample(box: Box) -> tuple[Array, Array]:
            block = image.read(box, step)
            if space.on_lattice:
                rows, columns = np.arange(box.top, box.bottom, step), np.arange(box.left, box.right, step)
                planes = self._lattice(working, box).on(rows, columns)
            else:
                patch = self._dense_patch(image, space, box) if on_grid else space.patch(image, box)
                planes = patch.features[:, *box.within(patch.region).slices(step)]
            return Patch(box, planes, None, block.valid).columns(), block.columns()

        def sampled() -> Array:
            parts = zip(*parallel_map(sample, boxes), strict=True)
            features, values = (np.concatenate(part, axis=1) for part in parts)
            features[: space.own.stop] = space.of_values(values)
            return np.asarray(features[:, space.ordinary(values)])

        return self._points.get((*_key(image, space), "probe"), sampled)

    def _strided(self, image: Image, space: FeatureSpace, tile: Box, region: Box, step: int) -> Patch:
        shape = region.strided_shape(step)
        stacks: list[Array] = []
        valid = np.ones(shape, bool)
        for cell in tile.tiles(CELL):
            checkpoint()
            # Cells that are not kept already are not stored, or they would push the whole view out.
            kept = self.has_patch(image, space, cell, 1)
            patch = (self if kept else FeatureStore())._dense_patch(image, space, cell)
            assert patch.guide is not None
            parts = patch.features, patch.guide
            stacks = stacks or [np.empty((len(part), *shape), part.dtype) for part in parts]
            shared = patch.region.clipped(region)
            shared = shared._replace(top=shared.top + -shared.top % step, left=shared.left + -shared.left % step)
            source = shared.within(patch.region).slices(step)
            target = tuple(slice(s.start // step, -(-s.stop // step)) for s in shared.within(region).slices())
            for stack, part in zip(stacks, parts, strict=True):
                stack[:, *target] = part[:, *source]
            if patch.valid is not None:
                valid[target] = patch.valid[source]
            del patch, parts, part  # or two cells' features would be held at once
        return Patch(region, stacks[0], stacks[1], None if valid.all() else valid)


def _key(image: Image, space: FeatureSpace) -> tuple[object, ...]:
    return image.token, image.metadata.pixel_size, space.key
