"""A cache limited by bytes. Keys hold whatever a value depends on, so nothing is ever invalidated."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class ByteCache:
    """Holds arrays, or tuples of them, and drops the least recently used. Safe to share between threads."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._size = 0
        self._entries: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                found: Value = self._entries[key]
                return found
        value = compute()
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value
                self._size += _bytes_in(value)
            while self._size > self._limit:
                self._size -= _bytes_in(self._entries.popitem(last=False)[1])
        return value


def _bytes_in(value: object) -> int:
    return sum(map(_bytes_in, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)
