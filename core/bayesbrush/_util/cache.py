"""Caches. Keys hold whatever a value depends on, so nothing is ever invalidated."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class ByteCache:
    """Holds arrays, or tuples of them, and drops the least recently used. Safe to share between threads."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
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
        self.put(key, value)
        return value

    def put(self, key: Hashable, value: object) -> None:
        with self._lock:
            if key in self._entries:
                self._size -= _bytes_in(self._entries.pop(key))
            self._entries[key] = value
            self._size += _bytes_in(value)
            while self._size > self.limit:
                self._size -= _bytes_in(self._entries.popitem(last=False)[1])


class ReadOnlyCache(ByteCache):
    """Gives what another cache holds, and adds nothing to it."""

    def __init__(self, source: ByteCache) -> None:
        super().__init__(0)
        self._source = source

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        return self._source.get(key, compute) if key in self._source else compute()


class Memo(Generic[Value]):
    """The last value computed, under a key that need only compare equal. A second caller waits for the first."""

    def __init__(self) -> None:
        self._entry: tuple[object, Value] | None = None
        self._lock = threading.Lock()

    def get(self, key: object, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if self._entry is None or self._entry[0] != key:
                self._entry = key, compute()
            return self._entry[1]

    def peek(self, key: object) -> Value | None:
        """The value if it is there, without waiting for one."""
        entry = self._entry
        return entry[1] if entry and entry[0] == key else None


def _bytes_in(value: object) -> int:
    return sum(map(_bytes_in, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 8)
