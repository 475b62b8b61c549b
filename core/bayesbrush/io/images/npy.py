"""NumPy's own file of one array."""

import math
from pathlib import Path

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.reading import Reading
from bayesbrush.io.images.series import Series
from bayesbrush.io.images.stamps import FileStamp

_USUAL_MOST_BANDS = 16


def read_npy(path: Path, reading: Reading) -> Series:
    array = _MappedArray(path)
    shape, note = array.shape, ""
    if len(shape) < 2 or (len(shape) > 3 and not reading.axes):
        raise BayesBrushError(
            f"{path.name} has shape {shape}, and an image is (H, W) or (H, W, C). If it is a stack, give its axes."
        )
    if len(shape) == 3 and 1 < shape[0] <= _USUAL_MOST_BANDS < min(shape[1:]):
        note = f"The array of shape {shape} is read as (y, x, band). If it is (band, y, x), give the axes CYX."
    return Series(array, "YX" if len(shape) == 2 else "YXC".rjust(len(shape), "P"), axes_note=note)


def _require_whole(path: Path) -> None:
    """Mapping it would find this out too, but Windows then blames the memory."""
    with path.open("rb") as file:
        read_header = read_array_header_1_0 if read_magic(file) == (1, 0) else read_array_header_2_0
        shape, _, dtype = read_header(file)
        if not dtype.hasobject and file.tell() + math.prod(shape) * dtype.itemsize > path.stat().st_size:
            raise ValueError("it is cut short")


class _MappedArray:
    """Mapped afresh for each read, so that the file is not held open and what was read does not stay in memory."""

    def __init__(self, path: Path) -> None:
        self._stamp = FileStamp.of(path)
        _require_whole(path)
        mapped = self._mapped()
        self.shape: tuple[int, ...] = mapped.shape
        self.dtype = mapped.dtype

    def __getitem__(self, where: tuple[slice, ...]) -> Array:
        with self._stamp.unchanged():
            return np.array(self._mapped()[where])

    def _mapped(self) -> Array:
        mapped: Array = np.load(self._stamp.path, mmap_mode="r", allow_pickle=False)
        return mapped
