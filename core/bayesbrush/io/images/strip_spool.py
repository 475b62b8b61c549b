"""Decoded strips that are too wide to keep in memory."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property
from typing import IO

import numpy as np

from bayesbrush._util.arrays import Array


class StripSpool:
    """Keeps the latest strips in a temporary file, so that the tiles along a wide image decode each strip once."""

    def __init__(self, slots: int, shape: tuple[int, int, int], dtype: np.dtype[np.generic]) -> None:
        """A strip is (rows, width, samples)."""
        self._slots, self._shape, self._dtype = slots, shape, dtype
        self._pixel_bytes = shape[2] * dtype.itemsize
        self._slot_of: dict[Hashable, int] = {}  # the oldest first
        self._written = 0
        self._lock = threading.Lock()

    def part(self, key: Hashable, decode: Callable[[], Array], rows: slice, columns: slice) -> Array:
        with self._lock:
            if key in self._slot_of:
                return self._read(self._slot_of[key], rows, columns)
        strip = decode()
        with self._lock, suppress(OSError):  # A full disk only makes reading slower.
            if key not in self._slot_of:
                self._write(key, strip)
        return strip[rows, columns]

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the spool
        weakref.finalize(self, file.close)
        return file

    def _seek(self, slot: int, row: int, column: int) -> None:
        self._file.seek(((slot * self._shape[0] + row) * self._shape[1] + column) * self._pixel_bytes)

    def _write(self, key: Hashable, strip: Array) -> None:
        if len(self._slot_of) == self._slots:
            del self._slot_of[next(iter(self._slot_of))]
        slot, data = self._written % self._slots, strip.astype(self._dtype, copy=False).tobytes()
        self._seek(slot, 0, 0)
        if self._file.write(data) == len(data):
            self._slot_of[key] = slot
            self._written += 1

    def _read(self, slot: int, rows: slice, columns: slice) -> Array:
        width, lines = columns.stop - columns.start, []
        for row in range(rows.start, rows.stop, rows.step):
            self._seek(slot, row, columns.start)
            lines.append(self._file.read(width * self._pixel_bytes))
        return np.frombuffer(b"".join(lines), self._dtype).reshape(len(lines), width, -1)[:, :: columns.step]
