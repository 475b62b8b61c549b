"""The decided map of one image. It is held compressed, so that a gigapixel map can be measured by window."""

import itertools
import zlib
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.spool import Spool

_unpacked = ByteCache(96 * 2**20)
_tokens = itertools.count()
_FULL_POSTERIOR = 2**16 - 1
_ACTIONS, _POSTERIORS = 0, 1


def count_actions(actions: Array) -> Array:
    """(256,) pixels by action id."""
    return np.bincount(actions.ravel(), minlength=256)


def own_posteriors(planes: Array, actions: Array, outcome_ids: tuple[int, ...]) -> Array:
    """From (K, h, w) posteriors, that of the class which each pixel was given: (h, w), and 0 for other actions."""
    rows = np.searchsorted(outcome_ids, actions).clip(max=len(outcome_ids) - 1)
    return np.asarray(np.take_along_axis(planes, rows[None], axis=0)[0] * (np.take(outcome_ids, rows) == actions))


class PackedCell(NamedTuple):
    """One cell of a map, small enough to send between machines."""

    counts: Array  # pixels by action id
    layers: tuple[bytes, ...]  # its actions, then their posteriors if those are kept


def pack_cell(actions: Array, posteriors: Array | None = None) -> PackedCell:
    """From (h, w) action ids, and the (h, w) posterior of the class that each pixel was given."""
    layers = [np.ascontiguousarray(actions, np.uint8)]
    if posteriors is not None:
        layers.append(np.rint(posteriors * _FULL_POSTERIOR).astype(np.uint16))
    return PackedCell(count_actions(actions), tuple(zlib.compress(layer.tobytes(), 1) for layer in layers))


class ClassMap:
    """One thread fills it with `add`, a cell of the shared grid at a time. Any number may then read it."""

    def __init__(self, bounds: Box, spool: Spool | None = None) -> None:
        """The maps of a stack's planes share one `spool`."""
        self.bounds = bounds
        self.counts = np.zeros(256, np.int64)  # pixels by action id
        self._spool, self._token = spool or Spool(), next(_tokens)
        self._places: dict[Box, list[tuple[int, int]]] = {}  # where each layer is in the spool

    @classmethod
    def of(cls, actions: Array, posteriors: Array | None = None) -> "ClassMap":
        """From whole (H, W) arrays."""
        class_map = cls(Box(0, 0, actions.shape[0], actions.shape[1]))
        for cell in class_map.bounds.tiles(CELL):
            where = cell.slices()
            class_map.add(cell, pack_cell(actions[where], None if posteriors is None else posteriors[where]))
        return class_map

    def add(self, cell: Box, packed: PackedCell) -> None:
        self._places[cell] = [self._spool.put(layer) for layer in packed.layers]
        self.counts += packed.counts

    def read(self, box: Box) -> Array:
        """(h, w) uint8 action ids."""
        return self._read(box, _ACTIONS, np.uint8)

    def strided(self, step: int) -> Array:
        """Every `step`-th action of the whole map."""
        actions = np.empty(self.bounds.strided_shape(step), np.uint8)
        for cell in self.bounds.tiles(CELL):
            where = tuple(slice(-(-part.start // step), -(-part.stop // step)) for part in cell.slices())
            actions[where] = self.read(cell)[-cell.top % step :: step, -cell.left % step :: step]
        return actions

    def posteriors(self, box: Box) -> Array:
        """(h, w) float32: the posterior of each pixel's own class. Only a map that was made with them has them."""
        return np.asarray(self._read(box, _POSTERIORS, np.uint16) / np.float32(_FULL_POSTERIOR))

    def _read(self, box: Box, layer: int, dtype: type[np.unsignedinteger]) -> Array:
        values = np.empty(box.shape, dtype)
        for cell in box.tiles(CELL, self.bounds):
            shared = cell.clipped(box)
            values[shared.within(box).slices()] = self._cell(cell, layer, dtype)[shared.within(cell).slices()]
        return values

    def _cell(self, cell: Box, layer: int, dtype: type[np.unsignedinteger]) -> Array:
        def unpack() -> Array:
            packed = self._spool.get(self._places[cell][layer])
            return np.frombuffer(zlib.decompress(packed), dtype).reshape(cell.shape)

        return _unpacked.get((self._token, cell, layer), unpack)
