"""The cells of a raster, kept on disk until they are written in the order that a file wants."""

import tempfile
from collections.abc import Hashable
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import checkpoint


def pack(cell: Array) -> bytes:
    import imagecodecs

    return bytes(imagecodecs.zstd_encode(np.ascontiguousarray(cell), level=1))


class TileStore:
    """Holds any number of layers of one (H, W). A layer's level n has every 2ⁿ-th pixel."""

    def __init__(self, folder: Path, bounds: Box, dtype: np.dtype[Any], samples: tuple[int, ...]) -> None:
        """`folder` is the result's own, since the system's temporary folder may be small, or lie in memory."""
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - `close` ends its life
        self._bounds, self._dtype, self._samples = bounds, dtype, samples
        self._places: dict[tuple[Hashable, int, int, int], tuple[int, int]] = {}
        self._lock = Lock()
        self.size = 0

    def bounds(self, level: int) -> Box:
        return Box(0, 0, *self._bounds.strided_shape(2**level))

    def put(self, layer: Hashable, cell: Box, packed: bytes, level: int = 0) -> None:
        with self._lock:
            self._file.seek(self.size)
            self._places[layer, level, cell.top, cell.left] = self.size, self._file.write(packed)
            self.size += len(packed)

    def read(self, layer: Hashable, box: Box, level: int = 0) -> Array:
        """A window made of whole cells. One that was never put is zero."""
        import imagecodecs

        pixels = np.zeros((*box.shape, *self._samples), self._dtype)
        for cell in box.tiles(CELL):
            checkpoint()
            if (key := (layer, level, cell.top, cell.left)) not in self._places:
                continue
            start, length = self._places[key]
            with self._lock:
                self._file.seek(start)
                packed = self._file.read(length)
            values = np.frombuffer(imagecodecs.zstd_decode(packed), self._dtype)
            pixels[cell.within(box).slices()] = values.reshape(*cell.shape, *self._samples)
        return pixels

    def add_level(self, layer: Hashable, level: int) -> None:
        """From the level below. Pixels are picked, since an average of class ids would be another class."""
        for cell in self.bounds(level).tiles(CELL):
            finer = Box(*(2 * side for side in cell)).clipped(self.bounds(level - 1))
            self.put(layer, cell, pack(self.read(layer, finer, level - 1)[::2, ::2]), level)

    def close(self) -> None:
        self._file.close()
