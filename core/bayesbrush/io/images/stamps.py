"""Noticing that a file has been replaced since its header was read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bayesbrush._util.errors import BayesBrushError


class FileStamp(NamedTuple):
    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "FileStamp":
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around a read. It is checked afterwards too, since a file can change in the middle of one."""
        self._require_same()
        try:
            yield
        finally:
            self._require_same()

    def _require_same(self) -> None:
        if FileStamp.of(self.path) != self:
            raise BayesBrushError(f"{self.path.name} has changed on disk since it was opened, so open it again.")
