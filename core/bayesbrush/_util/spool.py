"""Bytes that are kept in memory while they are few, and in a temporary file after that."""

import tempfile
import threading
import weakref

_MOST_BYTES_IN_MEMORY = 32 * 2**20

Place = tuple[int, int]  # start and length


class Spool:
    """It only grows. Safe to share between threads."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115 - closed with this object
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()

    def put(self, packed: bytes) -> Place:
        with self._lock:
            return self._file.seek(0, 2), self._file.write(packed)

    def get(self, place: Place) -> bytes:
        start, length = place
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)
