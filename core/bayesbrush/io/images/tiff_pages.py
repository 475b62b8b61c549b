"""The pages of a TIFF series as one array."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.io.images.stamps import FileStamp
from bayesbrush.io.images.tiff_segments import PageReader, spool_for


class PagedArray:
    """Its leading axes run across pages, and the others within one. It needs the file open only while it is made."""

    def __init__(self, series: Any) -> None:
        self._key = series.keyframe
        self._leading, self.axes = _axes_of(series)
        self.shape: tuple[int, ...] = (*self._leading, *self._key.shape)
        self.dtype: np.dtype[Any] = self._key.dtype
        # ImageJ's largest stacks describe only their first page, and the others follow it.
        self._start = None if series.is_multifile else series.dataoffset
        self._pages = [self._key] if self._start is not None else list(series.pages)
        keys = {id(page.keyframe): page.keyframe for page in self._pages if page is not None}.values()
        self._stamps = {key.parent.filehandle.path: FileStamp.of(Path(key.parent.filehandle.path)) for key in keys}
        for key in keys:
            _prepare_decoder(key)
        self._readers: dict[int, PageReader] = {}
        channels = (size for axis, size in zip(self.axes, self._leading, strict=False) if axis in "CEQ")
        self._spool = spool_for(self._key, math.prod(channels))

    def __getitem__(self, where: tuple[slice, ...]) -> Array:
        count = len(self._leading)
        across = [range(size)[part] for size, part in zip(self._leading, where, strict=False)]
        within: dict[str, slice] = dict(zip(self._key.axes, where[count:], strict=True))
        rows, columns = range(self._key.imagelength)[within["Y"]], range(self._key.imagewidth)[within["X"]]
        step = math.gcd(rows.step, columns.step)
        box = Box(rows.start, columns.start, rows.stop, columns.stop)
        parts = []
        for place in itertools.product(*across):
            samples = self._reader(int(np.ravel_multi_index(place, self._leading)) if place else 0).read(box, step)
            samples = samples[:: rows.step // step, :: columns.step // step, within.get("S", slice(None))]
            parts.append(np.moveaxis(samples, 2, self._key.axes.index("S")) if "S" in within else samples[..., 0])
        stacked = parts[0] if len(parts) == 1 else np.stack(parts)
        return stacked.reshape(*map(len, across), *parts[0].shape)

    def _reader(self, number: int) -> PageReader:
        if number not in self._readers:
            if self._start is not None:
                page, offset = self._key, self._start + number * self._key.nbytes
            elif number < len(self._pages) and self._pages[number] is not None:
                page, offset = self._pages[number], None
            else:
                raise ValueError("some of its planes are missing, or in files that are missing")
            self._readers[number] = PageReader(page, self._stamps[page.parent.filehandle.path], offset, self._spool)
        return self._readers[number]


def _prepare_decoder(key: Any) -> None:
    """tifffile makes a page's decoder on first use, and reads the file to do so."""
    handle = key.parent.filehandle
    was_closed = handle.closed
    handle.open()
    _ = key.decode
    if was_closed:
        handle.close()


def _axes_of(series: Any) -> tuple[tuple[int, ...], str]:
    """The lengths of the axes that run across pages, and tifffile's letters for those and for a page's own."""
    key = series.keyframe
    if key.imagedepth > 1:
        raise ValueError("volumes stored as three-dimensional tiles are not supported")
    shape, axes = tuple(series.shape), series.axes
    # An array saved as (H, W, 1) has pages of (H, W).
    while shape[-len(key.shape) :] != key.shape and shape[-1:] == (1,):
        shape, axes = shape[:-1], axes[:-1]
    count = len(shape) - len(key.shape)
    if shape[count:] == key.shape and axes.count("Y") == axes.count("X") == 1:
        return shape[:count], axes
    return (math.prod(shape) // key.size,), "I" + key.axes
