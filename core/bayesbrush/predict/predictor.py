"""A model applied to one image, a tile at a time."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import for_each, parallel_map, part_of_progress
from bayesbrush.data.image import Block, Image
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.decision.risk import decide, least_risk
from bayesbrush.model.decision.smoothing import DEPTH_REACH, Votes
from bayesbrush.model.features.lattice import LatticePatch
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitted import Model
from bayesbrush.predict.class_map import count_actions
from bayesbrush.predict.colour_table import ColourTable
from bayesbrush.predict.decider import Decider
from bayesbrush.predict.estimates import Estimates, estimate

_STRIP_PIXELS = 2**18


class Posteriors(NamedTuple):
    planes: Array  # (K, h, w) float32; zero where there is no data
    valid: Array | None

    def actions(self, loss: LossMatrix) -> Array:
        return _masked(decide(self.planes, loss), self.valid)

    def risk(self, loss: LossMatrix) -> Array:
        return least_risk(self.planes, loss)


class Predictor:
    def __init__(
        self,
        model: Model,
        image: Image,
        store: FeatureStore | None = None,
        table: ColourTable | None = None,
        estimates: Estimates | None = None,
    ) -> None:
        """An earlier predictor of the same model can lend its `table`, and for the same image its `estimates`."""
        self.model, self.image, self.store = model, image, store or FeatureStore()
        self.estimates = estimates or self._estimate()
        self.priors, self._lighting = self.estimates.priors, self.estimates.lighting
        # What the features are measured on, and what reads them. Without `adapt` they are the image and the model.
        self.corrected_image, self.adapted_model = self.estimates.corrected(model, image), self.estimates.adapted(model)
        self.table = None
        if ColourTable.suits(model, image):
            self.table = (
                table if table and np.array_equal(table.priors, self.priors) else ColourTable(model, self.priors)
            )

    def _estimate(self) -> Estimates:
        compute = partial(estimate, self.model, self.image, self.store)
        return self.store.remember(self._key, compute) if self.model.space.in_depth else compute()

    @property
    def _key(self) -> tuple[object, ...]:
        return self.model, self.image.token, self.image.metadata.pixel_size

    @cached_property
    def _decider(self) -> Decider:
        return Decider(self.model, self.priors)

    def posteriors(self, tile: Box, step: int = 1) -> Posteriors:
        """Of a cell of the grid, or with a step, of several. A per-pixel model takes any window."""
        if self.model.per_pixel:
            return self.pixel_posteriors(self.image.read(tile, step))
        patch = self.store.patch(self.corrected_image, self.model.space, tile, step)
        if isinstance(patch, LatticePatch) and self._neighbours:
            around = [(other._votes(tile, step), distance) for other, distance in self._neighbours]
            planes = self.adapted_model.voter(self.priors).posteriors(patch, self._votes(tile, step, patch), around)
        else:
            planes = self.adapted_model.patch_posteriors(patch, self.priors, step)
        (top, left, _, _), (height, width) = tile.within(patch.region), tile.strided_shape(step)
        where = slice(top // step, top // step + height), slice(left // step, left // step + width)
        valid = None if patch.valid is None else patch.valid[where]
        return Posteriors(_masked(np.ascontiguousarray(planes[:, *where]), valid), valid)

    @cached_property
    def _neighbours(self) -> list[tuple["Predictor", float]]:
        """Of the planes that smoothing reaches, with their distances. Each has its own estimates."""
        if not (self.model.space.in_depth and self.model.smoothing):
            return []
        around = self.model.space.neighbours(self.image, DEPTH_REACH)
        return [(Predictor(self.model, image, self.store), distance) for image, distance in around]

    def _votes(self, tile: Box, step: int, patch: LatticePatch | None = None) -> Votes:
        def compute() -> Votes:
            found = patch or self.store.patch(self.corrected_image, self.model.space, tile, step)
            assert isinstance(found, LatticePatch)
            return self.adapted_model.voter(self.priors).votes(found)

        return self.store.remember((*self._key, tile, step), compute)

    def pixel_posteriors(self, block: Block) -> Posteriors:
        """From each pixel's own values: the answer of a per-pixel model, and a quick preview of any other."""
        flat = self.adapted_model.pixel_posteriors(self._lighting.on_block(block).columns(), self.priors)
        if block.valid is None:
            return Posteriors(flat.reshape(-1, *block.pixels.shape[:2]), None)
        planes = np.zeros((len(flat), *block.valid.shape), np.float32)
        planes[:, block.valid] = flat
        return Posteriors(planes, block.valid)

    def actions(self, tile: Box, loss: LossMatrix) -> Array:
        if not self.model.per_pixel:
            return self.posteriors(tile).actions(loss)
        block = self.corrected_image.read(tile)
        if self.table:
            return _masked(self.table.classify(block.pixels, loss), block.valid)
        found = self._decider.actions(block.columns(), loss)
        if block.valid is None:
            return found.reshape(tile.shape)
        actions = np.zeros(tile.shape, np.uint8)
        actions[block.valid] = found
        return actions

    def boxes(self) -> list[Box]:
        """A cover of the image. Where any will do, strips, since they are contiguous in memory."""
        height, width = self.image.shape[:2]
        if not (self.model.per_pixel and self.image.in_memory):
            return self.image.bounds.tiles(CELL)
        rows = max(1, _STRIP_PIXELS // width)
        return [Box(top, 0, min(top + rows, height), width) for top in range(0, height, rows)]

    def whole_map(self, loss: LossMatrix) -> Array:
        actions, boxes = np.empty(self.image.shape[:2], np.uint8), self.boxes()
        if self.table and self.image.in_memory:
            with part_of_progress(0, 0):
                self.table.prepare(loss, [self.corrected_image.read(box).pixels for box in boxes])

        def fill(box: Box) -> None:
            actions[box.slices()] = self.actions(box, loss)

        for_each(fill, boxes)
        return actions

    def counts(self, loss: LossMatrix) -> Array:
        """(256,) pixels by action id, without holding the map."""
        parts = parallel_map(lambda box: count_actions(self.actions(box, loss)), self.boxes())
        return sum(parts, np.zeros(256, np.int64))

    def whole_posteriors(self) -> Array:
        """(H, W, K)."""
        posteriors = np.empty((*self.image.shape[:2], len(self.model.outcome_ids)), np.float32)

        def fill(box: Box) -> None:
            posteriors[box.slices()] = self.posteriors(box).planes.transpose(1, 2, 0)

        for_each(fill, self.boxes())
        return posteriors


def _masked(values: Array, valid: Array | None) -> Array:
    return values if valid is None else np.asarray(values * valid)
