"""Reading any window of one TIFF page, strip by strip or tile by tile."""

import itertools
import math
from functools import partial
from typing import Any

import imagecodecs
import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.threads import checkpoint
from bayesbrush.io.images.pixels import require_decodable
from bayesbrush.io.images.stamps import FileStamp
from bayesbrush.io.images.strip_spool import StripSpool
from bayesbrush.io.images.tiff_metadata import no_data_value

# Holds a band of strips as tall as a tile with its halo, so that the tiles across it decode each strip once.
_decoded_strips = ByteCache(96 * 2**20)
_decoded_tiles = ByteCache(32 * 2**20)
_tokens = itertools.count()
_JPEG, _LERC = 7, 34887
_BAND_ROWS = 768  # a tile and its halo
_LONGEST_SINGLE_READ = 2**13  # bytes in a row, up to which reading whole rows beats a seek for each


def spool_for(key: Any, channel_pages: int) -> StripSpool | None:
    """One for a series whose band of strips, in all its channels, would not fit in memory."""
    planes, _, height, width, samples = key.shaped
    strips = planes * channel_pages
    row_bytes = strips * width * samples * key.dtype.itemsize
    if key.is_tiled or min(height, _BAND_ROWS + key.rowsperstrip) * row_bytes <= _decoded_strips.limit // 2:
        return None
    # Two bands, as some threads start on the next while others finish this one.
    return StripSpool(strips * (2 * _BAND_ROWS // key.rowsperstrip + 3), (key.rowsperstrip, width, samples), key.dtype)


def _fill_of(key: Any) -> float:
    """What a tile that was left out holds. tifffile gives 0 for a no-data value near the end of a float's range."""
    stated = no_data_value(key)
    is_float = key.dtype.kind == "f" and stated is not None and math.isfinite(stated)
    return float(np.clip(stated or 0, np.finfo(key.dtype).min, np.finfo(key.dtype).max)) if is_float else key.nodata


class PageReader:
    """Keeps no file open, so any number of threads can use it and there is nothing to close."""

    def __init__(self, page: Any, stamp: FileStamp, data_offset: int | None, spool: StripSpool | None) -> None:
        """`data_offset` is where the page's pixels start, if they lie raw and in order."""
        key = page.keyframe
        self._stamp, self._spool = stamp, spool
        self._token = next(_tokens)
        self._planes, _, self.height, self.width, self._samples = key.shaped
        self.dtype = key.dtype
        self._stored_dtype = np.dtype(page.parent.byteorder + key.dtype.char)
        self._data_offset = page.dataoffsets[0] if data_offset is None and _lies_raw(page) else data_offset
        pixel_bytes = self._samples * self.dtype.itemsize
        if self._data_offset is not None:
            end = self._data_offset + self._planes * self.height * self.width * pixel_bytes
        else:
            self._segment = (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, self.width)
            require_decodable(stamp.path, *self._segment, pixel_bytes)
            self._grid = -(-self.height // self._segment[0]), -(-self.width // self._segment[1])
            self._offsets, self._lengths = page.dataoffsets, page.databytecounts
            if len(self._offsets) < self._planes * self._grid[0] * self._grid[1]:
                raise ValueError("its header claims more pixels than it holds")
            self._decode, self._tables, self._fill = key.decode, page.jpegtables, _fill_of(key)
            self._jpeg_header, self._compression = key.jpegheader, key.compression
            end = max(map(sum, zip(self._offsets, self._lengths, strict=True)))
        if end > stamp.size:
            raise ValueError("it is cut short")

    def read(self, box: Box, step: int) -> Array:
        """(h, w, samples), in the machine's byte order."""
        out = np.empty((*box.strided_shape(step), self._planes, self._samples), self.dtype)
        with self._stamp.unchanged(), self._stamp.path.open("rb", buffering=0) as file:
            for plane in range(self._planes):
                read = self._read_segments if self._data_offset is None else self._read_rows
                read(file, plane, box, step, out[:, :, plane])
        return out.reshape(*out.shape[:2], -1)

    def _read_rows(self, file: Any, plane: int, box: Box, step: int, out: Array) -> None:
        pixel_bytes = self._samples * self.dtype.itemsize
        if step == 1 and self.width * pixel_bytes <= _LONGEST_SINGLE_READ:
            file.seek(self._data_offset + (plane * self.height + box.top) * self.width * pixel_bytes)
            rows = np.frombuffer(file.read(len(out) * self.width * pixel_bytes), self._stored_dtype)
            out[:] = rows.reshape(len(out), self.width, self._samples)[:, box.left : box.right]
            return
        for row, y in enumerate(range(box.top, box.bottom, step)):
            file.seek(self._data_offset + ((plane * self.height + y) * self.width + box.left) * pixel_bytes)
            line = np.frombuffer(file.read(box.shape[1] * pixel_bytes), self._stored_dtype)
            out[row] = line.reshape(-1, self._samples)[::step]

    def _read_segments(self, file: Any, plane: int, box: Box, step: int, out: Array) -> None:
        rows = _spans(box.top, box.bottom, step, self._segment[0])
        columns = _spans(box.left, box.right, step, self._segment[1])
        for (row, from_rows, to_rows), (column, from_columns, to_columns) in itertools.product(rows, columns):
            checkpoint()
            index = (plane * self._grid[0] + row) * self._grid[1] + column
            key, decode = (self._token, index), partial(self._decoded, file, index)
            if self._spool and box.shape[1] < self.width:
                out[to_rows, to_columns] = self._spool.part(key, decode, from_rows, from_columns)
            else:
                cache = _decoded_strips if self._grid[1] == 1 else _decoded_tiles
                out[to_rows, to_columns] = cache.get(key, decode)[from_rows, from_columns]

    def _decoded(self, file: Any, index: int) -> Array:
        if not self._lengths[index]:
            return np.full((*self._segment, self._samples), self._fill, self.dtype)
        file.seek(self._offsets[index])
        data = file.read(self._lengths[index])
        if self._compression == _LERC:
            return _lerc_decoded(data, self._samples)
        if self._compression == _JPEG and self._planes > 1:
            # Each band is a grey JPEG, whatever the colour model of the whole.
            return np.atleast_3d(imagecodecs.jpeg8_decode(data, tables=self._tables))
        return np.asarray(self._decode(data, index, jpegtables=self._tables, jpegheader=self._jpeg_header)[0][0])


def _lerc_decoded(data: bytes, samples: int) -> Array:
    """LERC keeps NaN, and an alpha band of only 0 and 255, in a mask of its own, which tifffile drops."""
    values, shown = imagecodecs.lerc_decode(data, masks=True)
    if shown is not None and shown.ndim == 3:
        values, shown = np.moveaxis(values, 0, 2), np.moveaxis(shown, 0, 2)
    values = np.atleast_3d(values)
    shown = np.ones((*values.shape[:2], 1), bool) if shown is None else np.atleast_3d(shown)
    if values.shape[2] == samples - 1:
        return np.dstack([values, shown * np.uint8(255)])
    return np.asarray(np.where(shown, values, np.nan) if values.dtype.kind == "f" else values)


def _lies_raw(page: Any) -> bool:
    """A later page shares the first one's encoding, but its strips may lie anywhere."""
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    return page.keyframe.is_final and all(end == start for end, start in zip(ends, page.dataoffsets[1:], strict=False))


def _spans(start: int, stop: int, step: int, size: int) -> list[tuple[int, slice, slice]]:
    """Along one axis, each segment that the stride touches: its number, the part to take, and where that goes."""
    spans, position, done = [], start, 0
    while position < stop:
        segment = position // size
        end = min((segment + 1) * size, stop)
        count = len(range(position, end, step))
        spans.append((segment, slice(position % size, end - segment * size, step), slice(done, done + count)))
        position, done = position + count * step, done + count
    return spans
