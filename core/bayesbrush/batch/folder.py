"""The folder of results. Files are written out of sight, and only this module puts them in place or takes them away."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import structs

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.batch.journal import NAME, OUTDATED, PRIVATE, Files, Journal, Key, Record
from bayesbrush.io.files import file_digest, hide, is_read_only, move_aside, replace_file
from bayesbrush.io.geo.sidecars import sidecars_of
from bayesbrush.project.document import RunChoices

_OF_OBJECTS = re.compile(r"_(objects|kinds)\.")  # files that can be untrue though the map is the same
_PATIENCE = 2  # seconds
_LONGEST_REPEATED = 40  # letters of a stem. Its files repeat it, and Windows ends a path at 260


def staging_folder(folder: Path, stem: str) -> Path:
    """Where one file's results are written."""
    return folder / PRIVATE / "unfinished" / _short_name(stem)


def private_folder(folder: Path, stem: str) -> Path:
    """Where one file's previews and parts of tables are kept."""
    # Windows drops a space or a dot from the end of a folder's name.
    will_do = len(stem) <= _LONGEST_REPEATED and not stem.endswith((" ", "."))
    return folder / PRIVATE / (f"_{stem}" if will_do else _short_name(stem))


def _short_name(stem: str) -> str:
    return hashlib.sha256(stem.encode(errors="backslashreplace")).hexdigest()[:12]


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BayesBrushError(f"Results could not be written in {folder}: {error.strerror}.") from error
    return folder


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.journal = Journal(self.path)
        self.notes: list[str] = []

    def has_outputs(self, record: Record) -> bool:
        """Whether a result's files are all as they were written. If not it is redone, but it stays in the study."""
        return private_folder(self.path, record.stem).is_dir() and all(self.is_intact(record, n) for n in record.files)

    def has_tables(self) -> bool:
        record = self.journal.tables
        return record is not None and all((self.path / name).is_file() for name in record.files)

    def is_intact(self, record: Record, name: str) -> bool:
        with suppress(OSError, BayesBrushError):
            return ((self.path / name).stat().st_size, file_digest(self.path / name)) == record.files.get(name)
        return False

    def require_free(self, names: Iterable[str]) -> None:
        """Windows cannot replace a file that another program holds open. Moving it onto itself finds that out."""
        with _writing_in(self.path):
            for path in (self.path / name for name in names):
                if path.is_file():
                    replace_file(path, path)

    def forget(self, key: Key) -> None:
        """Take a source's row out of the study, since it is to be measured again. Its files are still true."""
        if (record := self.journal.records.get(key)) and record.result:
            self.journal.add(structs.replace(record, result=None))

    def commit(self, key: Key, record: Record) -> None:
        """Put a source's results in place. They replace its earlier ones, of which the rest stay only if still true."""
        staging, earlier = staging_folder(self.path, record.stem), self.journal.records.get(key)
        with _writing_in(self.path):
            files, kept = _described(staging), {}
        if earlier and earlier.model:
            rest = {name: version for name, version in earlier.files.items() if name not in files}
            # Had its map changed, the run would have retired it.
            kept = {
                name: v for name, v in rest.items() if not _OF_OBJECTS.search(name) and self.is_intact(earlier, name)
            }
            self._move_to_outdated(name for name in rest if name not in kept)
        record = structs.replace(record, source=self.journal.stored_path(key[0]), series=key[1], files=files | kept)
        self._require_room(files)
        # Recorded first, so that the files are known as ours however the run ends. It counts as done only later.
        self.journal.add(structs.replace(record, model="unfinished", result=None))
        with _writing_in(self.path):
            private = private_folder(self.path, record.stem)
            shutil.rmtree(private, ignore_errors=True)
            (staging / PRIVATE).rename(private)
        self._put_in_place(staging, files)
        self.journal.add(record)

    @contextmanager
    def writing(self, name: str, choices: RunChoices | None = None, partial: bool = False) -> Iterator[Path]:
        """A folder to write files in that belong to no one source. They are put in place when the block ends."""
        staging = emptied(self.path / PRIVATE / "unfinished" / name)
        yield staging
        files = _described(staging)
        self._require_room(files)
        self.journal.add(Record(files=files, choices=choices, partial=partial))
        self._put_in_place(staging, files)
        with suppress(OSError):
            staging.parent.rmdir()

    def retire(self, key: Key) -> None:
        """Take a source's results away, as they are no longer current."""
        record = self.journal.records.get(key)
        if record and record.model:
            self._move_to_outdated(record.files)
            self.journal.add(Record(record.source, record.series, record.stem))

    def retire_files(self, names: Iterable[str]) -> None:
        self._move_to_outdated(names)

    def _move_to_outdated(self, names: Iterable[str]) -> None:
        for name in names:
            # A file that the user has changed is theirs, and stays.
            if self.journal.wrote(self.path / name):
                with _writing_in(self.path):
                    target = self.path / OUTDATED / name
                    target.parent.mkdir(exist_ok=True)
                    if target.exists() and not self.journal.wrote(target):
                        self.notes.append(move_aside(target))
                    replace_file(self.path / name, target)

    def _require_room(self, files: Files) -> None:
        for name in files:
            if is_read_only(self.path / name):
                raise BayesBrushError(f"{self.path / name} is read-only, so it was left as it is.")

    def _put_in_place(self, staging: Path, files: Files) -> None:
        with _writing_in(self.path):
            # Such as the overviews that a GIS built, which would go on showing the old map.
            beside = {file for name in files for file in sidecars_of(self.path / name) if file.name not in files}
            self._move_to_outdated(file.name for file in beside)
            self.notes += [move_aside(file) for file in sorted(beside) if file.exists()]
            for name in files:
                target, outdated = self.path / name, self.path / OUTDATED / name
                if target.exists() and not self.journal.wrote(target):
                    self.notes.append(move_aside(target))
                replace_file(staging / name, target)
                if self.journal.wrote(outdated):
                    outdated.unlink()
                    with suppress(OSError):
                        outdated.parent.rmdir()
            shutil.rmtree(staging)


@contextmanager
def locked(path: Path) -> Iterator[ResultsFolder]:
    """The folder, for one writer at a time. The system frees the lock of a process that dies."""
    import filelock

    with _writing_in(path):
        (path / PRIVATE).mkdir(parents=True, exist_ok=True)
        hide(path / PRIVATE)
        lock = filelock.FileLock(path / PRIVATE / "lock")
        try:
            lock.acquire(timeout=_PATIENCE)
        except filelock.Timeout:
            raise BayesBrushError(f"Another run is writing in {path}. Let it end, or choose another folder.") from None
    try:
        yield ResultsFolder(path)
    finally:
        hide(path / NAME)
        lock.release()


def _described(staging: Path) -> Files:
    paths = sorted(path for path in staging.iterdir() if path.is_file())
    return {path.name: (path.stat().st_size, file_digest(path)) for path in paths}


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BayesBrushError(f"Results could not be written in {folder}: {error.strerror or error}.") from error
