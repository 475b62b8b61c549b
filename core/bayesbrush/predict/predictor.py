"""A model applied to one image, a tile at a time."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import for_each, parallel_map, part_of_progress, single_threaded_blas
from bayesbrush.data.image import Block, Image
from bayesbrush.data.painting import HandWork
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.decision.risk import decide, least_risk
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.model import Model
from bayesbrush.predict.class_map import count_actions
from bayesbrush.predict.colour_table import ColourTable
from bayesbrush.predict.decider import Decider

_STRIP_PIXELS = 2**18


class Posteriors(NamedTuple):
    planes: Array  # (K, h, w) float32; zero where there is no data
    valid: Array | None
    painted: Array | None = None  # (h, w) the class id of each pixel that the user settled, and 0 elsewhere

    def actions(self, loss: LossMatrix) -> Array:
        return _finished(decide(self.planes, loss), self.valid, self.painted)

    def risk(self, loss: LossMatrix) -> Array:
        return least_risk(self.planes, loss)


class Predictor:
    def __init__(
        self,
        model: Model,
        image: Image,
        store: FeatureStore | None = None,
        hand_work: HandWork | None = None,
        table: ColourTable | None = None,
        adapted: Model | None = None,
    ) -> None:
        """An earlier predictor of the same model can lend its `table`, and for the same image its `adapted` model."""
        self.model, self.image, self.store = model, image, store or FeatureStore()
        self.hand_work = hand_work or HandWork()
        with single_threaded_blas:
            # What the features are measured on, and what reads them.
            self.corrected_image, self._lighting = model.in_painted_light(image), model.lighting_of(image)
            self.adapted = adapted or model.for_image(self.corrected_image, self.store)
        self.table = None
        if ColourTable.suits(model, image):
            is_same = table and np.array_equal(table.priors, self.adapted.priors)
            self.table = table if is_same else ColourTable(self.adapted)

    def with_store(self, store: FeatureStore) -> "Predictor":
        return Predictor(self.model, self.image, store, self.hand_work, self.table, self.adapted)

    def without_hand_work(self) -> "Predictor":
        return Predictor(self.model, self.image, self.store, None, self.table, self.adapted)

    def posteriors(self, tile: Box, step: int = 1) -> Posteriors:
        """At every `step`-th pixel of a tile. The map, its exports and the held-out figures all come from here."""
        if self.model.per_pixel:
            return self.settled(self.pixel_posteriors(self.image.read(tile, step)), tile, step)
        planes, valid = self.adapted.tile_posteriors(
            self.corrected_image, self.store, tile, step, self.hand_work.strokes
        )
        planes = np.ascontiguousarray(planes if valid is None else planes * valid)
        return self.settled(Posteriors(planes, valid), tile, step)

    def settled(self, found: Posteriors, tile: Box, step: int) -> Posteriors:
        """A painted pixel is certain. If its class has no samples it has no plane, and all its posteriors are zero."""
        if (painted := self.hand_work.raster(tile, step)) is None:
            return found
        where = painted > 0 if found.valid is None else (painted > 0) & found.valid
        found.planes[:, where] = np.array(self.model.outcome_ids)[:, None] == painted[where]
        return found._replace(painted=painted)

    def pixel_posteriors(self, block: Block) -> Posteriors:
        """From each pixel's own values: the answer of a per-pixel model, and a quick preview of any other."""
        flat = self.adapted.pixel_posteriors(self._lighting.on_block(block).columns())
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
            actions = self.table.classify(block.pixels, loss)
        elif block.valid is None:
            actions = self._decider.actions(block.columns(), loss).reshape(tile.shape)
        else:
            actions = np.zeros(tile.shape, np.uint8)
            actions[block.valid] = self._decider.actions(block.columns(), loss)
        return _finished(actions, block.valid, self.hand_work.raster(tile))

    @cached_property
    def _decider(self) -> Decider:
        return Decider(self.adapted)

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


def _finished(actions: Array, valid: Array | None, painted: Array | None) -> Array:
    if painted is not None:
        actions = np.where(painted, painted, actions)
    return actions if valid is None else np.asarray(actions * valid)
