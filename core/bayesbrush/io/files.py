"""Writing a file all at once or not at all, and turning a decoder's failure into a sentence."""

import ctypes
import glob
import hashlib
import itertools
import math
import os
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bayesbrush._util.cache import ByteCache
from bayesbrush._util.errors import BayesBrushError, Cancelled
from bayesbrush._util.threads import checkpoint

_HASH_BLOCK = 2**20
_HASHED_BLOCKS = 256
_PARTIAL_STEM = 48
_PAUSES = 0.05, 0.1, 0.2, 0.4, 0.8, 1.0  # seconds
_SETTLED = 2 * 10**9  # nanoseconds. A file changed more lately could change again with no sign in its times
_contents = ByteCache(2**24)
# In order of preference. Excel, Labkit and labelme may all write the last.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is complete and on disk."""
    target = path.resolve()
    partial = target.with_name(f".{target.name[:_PARTIAL_STEM]}.{secrets.token_hex(4)}.partial")
    if is_read_only(target):
        raise BayesBrushError(f"{path} is read-only, so it was left as it is.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, partial)
        replace_file(partial, target)
    except OSError as error:
        raise BayesBrushError(f"{path} could not be written: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def replace_file(source: Path, target: Path) -> None:
    """On Windows, a virus scanner or a sync client may hold either for a moment. That is waited out."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    try:
        source.replace(target)
    except PermissionError as error:
        raise BayesBrushError(
            f"{target} is open in another program, or is protected. Close it, and try again."
        ) from error


def is_read_only(path: Path) -> bool:
    """By its permissions, which replacing a file would otherwise ignore."""
    with suppress(OSError):
        return path.is_file() and not path.stat().st_mode & stat.S_IWUSR
    return False


def hide(path: Path) -> None:
    """Other systems hide a name that begins with a dot. Windows must be told."""
    if sys.platform == "win32":
        with suppress(OSError):
            attributes = path.stat().st_file_attributes | stat.FILE_ATTRIBUTE_HIDDEN
            ctypes.windll.kernel32.SetFileAttributesW(str(path), attributes)


def unused_name(path: Path, remark: str = "") -> Path:
    """The first that is free of "NAME (remark).EXT", "NAME (remark 2).EXT"... With no remark, `path` is first."""
    for number in itertools.count(1):
        addition = f"{remark} {number}".strip() if number > 1 else remark
        candidate = path.with_stem(f"{path.stem} ({addition})") if addition else path
        if not os.path.lexists(candidate):
            break
    return candidate


def move_aside(path: Path) -> str:
    """Keep a file that is in the way under another name, and return a sentence that says so."""
    if is_read_only(path) or path.is_dir():
        raise BayesBrushError(f"{path} is {'a folder' if path.is_dir() else 'read-only'}, so it was left as it is.")
    try:
        kept = path.rename(unused_name(path, "earlier"))
    except OSError as error:
        raise BayesBrushError(f"{path} is in the way, and could not be renamed: {error.strerror}.") from error
    return f"{path} was in the way, so it is now “{kept.name}”."


def with_wildcards_expanded(paths: Sequence[Path]) -> list[Path]:
    """Windows' shells leave * and ? to the program. A pattern that matches nothing stays, and fails by its name."""
    expanded = []
    for path in paths:
        is_pattern = any(mark in str(path) for mark in "*?") and not os.path.lexists(path)
        matches = glob.glob(str(path).replace("[", "[[]")) if is_pattern else []  # noqa: PTH207 - it may be absolute
        expanded += sorted(map(Path, matches)) or [path]
    return expanded


def file_stamp(path: Path) -> tuple[int, int]:
    """A file's size and time of change: a quick sign that it is as it was."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def decoded(path: Path) -> str | None:
    """A file's text, if it is text, in the first encoding that fits. Judging by looks garbles a name such as NF-κB."""
    import charset_normalizer

    valid = charset_normalizer.from_path(path, threshold=math.inf, cp_isolation=_ENCODINGS)
    text = min(valid, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    return None if text is None or "\0" in str(text) else str(text)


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


def content_digest(path: Path) -> str:
    """SHA-256 of every byte of a file, or of the files in a folder. Empty if there is none."""
    checkpoint()
    try:
        if path.is_dir():
            parts = [
                (file.relative_to(path).as_posix(), content_digest(file))
                for file in sorted(path.rglob("*"))
                if file.is_file()
            ]
            return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:32]
        if not path.is_file():
            return ""
        # A rename or a copy can keep a file's size and time of change, but not its inode and its time of status change.
        status = path.stat()
        if time.time_ns() - max(status.st_ctime_ns, status.st_mtime_ns) < _SETTLED:
            return _every_byte(path)
        key = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, path
        return _contents.get(key, lambda: _every_byte(path))
    except OSError:
        return ""


def _every_byte(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(16 * _HASH_BLOCK):
            checkpoint()
            digest.update(block)
    return digest.hexdigest()[:32]


def file_digest(path: Path) -> str:
    """SHA-256 of the file; past 256 MiB, of its length and 256 evenly spaced blocks, so that opening stays quick."""
    if path.is_dir():
        return _folder_digest(path)
    with reading(path, "a file"), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= _HASH_BLOCK * _HASHED_BLOCKS:
            return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256(str(size).encode())
        for block in range(_HASHED_BLOCKS):
            file.seek((size - _HASH_BLOCK) * block // (_HASHED_BLOCKS - 1))
            digest.update(file.read(_HASH_BLOCK))
        return digest.hexdigest()


def _folder_digest(folder: Path) -> str:
    """For an image that is a folder of chunks: every name and size, and the content of an even sample of them."""
    with reading(folder, "a folder"):
        files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
        digest = hashlib.sha256(repr([(name, (folder / name).stat().st_size) for name in files]).encode())
    for name in files[:: len(files) // _HASHED_BLOCKS + 1]:
        digest.update(file_digest(folder / name).encode())
    return digest.hexdigest()
