"""Features on the one grid that fitting, the view and export share. They never depend on strokes, so they keep."""

import threading
from contextlib import nullcontext

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.threads import checkpoint, parallel_map
from bayesbrush.data.image import Block, Image
from bayesbrush.model.features.patches import FeatureSpace, Patch

# Each takes about 90 MiB, and a scan that is read by window must stay under 1 GiB however many cores there are.
_strided_at_once = threading.Semaphore(2)


class FeatureStore:
    def __init__(self, limit: int = 0) -> None:
        self._patches = ByteCache(limit)
        self._points = ByteCache(limit // 8)

    def allow(self, limit: int) -> None:
        self._patches.limit = limit

    def block(self, image: Image, box: Box, step: int) -> Block:
        if image.in_memory:
            return image.read(box, step)
        return self._points.get((image.token, box, step), lambda: image.read(box, step))

    def has_patch(self, image: Image, space: FeatureSpace, tile: Box, step: int) -> bool:
        return (image.token, space.key, tile, step) in self._patches

    def patch(self, image: Image, space: FeatureSpace, tile: Box, step: int = 1) -> Patch:
        """A tile and the margin that smoothing sees. With a step, its cells are computed in full and then strided."""
        pair = 2 * step  # regions start on an even sample, so that all tiles share one lattice
        region = tile.grown((space.recipe.smoother.reach + 1) // pair * pair).clipped(image.bounds)
        region = region._replace(top=region.top // pair * pair, left=region.left // pair * pair)

        def compute() -> Patch:
            if step == 1:
                return space.patch(image, region)
            with nullcontext() if image.in_memory else _strided_at_once:
                return self._strided(image, space, tile, region, step)

        return self._patches.get((image.token, space.key, tile, step), compute)

    def at(self, image: Image, space: FeatureSpace, indices: Array) -> Array:
        """(D, n) features at distinct flat indices, of which there is at least one."""

        def in_cell(found: tuple[Array, Box, Array, Array]) -> Array:
            members, box, _, _ = found
            cell, wanted = box.tiles(CELL, image.bounds)[0], indices[members]
            key = image.token, space.key, cell
            known, features = self._points.get(key, lambda: (np.empty(0, np.int64), np.empty(0)))
            # New strokes only thin out the subsample of old ones, so cells that were not painted in need no work.
            if not np.isin(wanted, known).all():
                known, patch = np.sort(wanted), self.patch(image, space, cell)
                rows, columns = np.divmod(known, image.shape[1])
                features = patch.features[:, rows - patch.region.top, columns - patch.region.left]
                self._points.put(key, (known, features))
            return np.asarray(features[:, np.searchsorted(known, wanted)])

        cells = image.cells(indices, CELL)
        order = np.argsort(np.concatenate([members for members, *_ in cells]))
        return np.concatenate(list(parallel_map(in_cell, cells)), axis=1)[:, order]

    def probe(self, image: Image, space: FeatureSpace) -> Array:
        """(D, n) features of the image's fixed subsample."""
        if not space.context:
            return space.of_values(image.probe)
        boxes, step = image.probe_boxes()
        on_grid = boxes[0][:2] == (0, 0) and boxes == image.bounds.tiles(CELL)

        def sample(box: Box) -> Array:
            patch = self.patch(image, space, box) if on_grid else space.patch(image, box)
            where = box.within(patch.region).slices(step)
            valid = None if patch.valid is None else patch.valid[where]
            return Patch(box, patch.features[:, *where], None, valid).columns()

        key = image.token, space.key, "probe"
        return self._points.get(key, lambda: np.concatenate(list(parallel_map(sample, boxes)), axis=1))

    def _strided(self, image: Image, space: FeatureSpace, tile: Box, region: Box, step: int) -> Patch:
        shape = region.strided_shape(step)
        stacks: list[Array] = []
        valid = np.ones(shape, bool)
        for cell in tile.tiles(CELL):
            checkpoint()
            # Cells that are not kept already are not stored, or they would push the whole view out.
            kept = self.has_patch(image, space, cell, 1)
            patch = (self if kept else FeatureStore()).patch(image, space, cell)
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
