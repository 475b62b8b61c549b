"""Writing a file all at once or not at all, and turning a decoder's failure into a sentence."""

import glob
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bayesbrush._util.errors import BayesBrushError, Cancelled

_HASH_BLOCK = 2**20
_HASHED_BLOCKS = 256
_PARTIAL_STEM = 48


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is complete and on disk."""
    target = path.resolve()
    partial = target.with_name(f".{_partial_stem(target)}.{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise BayesBrushError(f"{path} could not be written: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _partial_stem(path: Path) -> str:
    """Short enough for any file system, yet never shared by two long names that begin alike."""
    if len(path.name) <= _PARTIAL_STEM:
        return path.name
    return path.name[:_PARTIAL_STEM] + hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]


def remove_partial_files(path: Path) -> None:
    """Clear what a killed process left of its attempts at `path`."""
    for partial in path.parent.glob(f".{glob.escape(_partial_stem(path))}.{'?' * 8}.partial"):
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with atomic_write(path) as file:
        file.write(text.encode(encoding, errors="replace"))


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Decoders fail on damaged files in countless ways, and each becomes one sentence here."""
    try:
        yield
    except (BayesBrushError, Cancelled):
        raise
    except FileNotFoundError as error:
        raise BayesBrushError(f"{path} does not exist.") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split()).rstrip(".") or "it is damaged"
        raise BayesBrushError(f"{path.name} could not be read as {kind}: {cause[:200]}.") from error


def file_digest(path: Path) -> str:
    """SHA-256 of the file; past 256 MiB, of its length and 256 evenly spaced blocks, so that opening stays quick."""
    with reading(path, "a file"), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= _HASH_BLOCK * _HASHED_BLOCKS:
            return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256(str(size).encode())
        for block in range(_HASHED_BLOCKS):
            file.seek((size - _HASH_BLOCK) * block // (_HASHED_BLOCKS - 1))
            digest.update(file.read(_HASH_BLOCK))
        return digest.hexdigest()
