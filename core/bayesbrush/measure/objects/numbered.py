"""A numbered map of any size, held compressed."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.spool import Place, Spool
from bayesbrush.measure.objects.blocks import Cuboid


class Patch(NamedTuple):
    """Part of one cell of one plane."""

    plane: int
    box: Box
    place: Place
    dtype: np.dtype[np.unsignedinteger]


class NumberedMap:
    """It is built from overlapping windows, in which 0 is transparent. A later window covers an earlier one."""

    def __init__(self, bounds: Cuboid) -> None:
        self.bounds, self._spool = bounds, Spool()
        self._cells: dict[tuple[int, Box], tuple[tuple[Patch, Array], ...]] = defaultdict(tuple)

    def copy(self) -> "NumberedMap":
        """One that can be added to without changing this."""
        copy = NumberedMap(self.bounds)
        copy._spool, copy._cells = self._spool, self._cells.copy()
        return copy

    def pack(self, window: Cuboid, labels: Array) -> list[Patch]:
        """The part of adding a (d, h, w) window that threads may do at once."""
        from imagecodecs import zstd_encode

        patches, dtype = [], np.min_scalar_type(int(labels.max(initial=0)))
        for cell in window.tiles((1, CELL, CELL), self.bounds):
            part = cell.clipped(window)
            if (values := labels[part.slices_in(window)]).any():
                place = self._spool.put(zstd_encode(values.astype(dtype), level=1))
                patches.append(Patch(part.front, part.box, place, dtype))
        return patches

    def add(self, patches: list[Patch], numbers: Array) -> None:
        """`numbers` has the number that each of the window's labels stands for."""
        for patch in patches:
            self._cells[patch.plane, self.bounds.box.cell_at(patch.box.top, patch.box.left)] += ((patch, numbers),)

    def read(self, window: Cuboid) -> Array:
        """(d, h, w) int32."""
        from imagecodecs import zstd_decode

        found = np.zeros(window.shape, np.int32)
        for cell in window.tiles((1, CELL, CELL), self.bounds):
            for patch, numbers in self._cells.get((cell.front, cell.box), ()):
                if (shared := patch.box.clipped(window.box)).area:
                    labels = np.frombuffer(zstd_decode(self._spool.get(patch.place)), patch.dtype)
                    labels = labels.reshape(patch.box.shape)[shared.within(patch.box).slices()]
                    target = found[cell.front - window.front][shared.within(window.box).slices()]
                    np.copyto(target, numbers.take(labels), where=labels > 0)
        return found
