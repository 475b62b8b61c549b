"""The folder of results. Files are written out of sight, and only this module puts them in place or takes them away."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import structs

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.batch.journal import OUTDATED, PRIVATE, Files, Journal, Key, Record
from bayesbrush.io.files import file_digest, is_read_only, move_aside
from bayesbrush.io.geo.sidecars import sidecars_of


def staging_folder(folder: Path, stem: str) -> Path:
    """Where one file's results are written."""
    return folder / PRIVATE / "unfinished" / f"_{stem}"


def private_folder(folder: Path, stem: str) -> Path:
    """Where one file's previews and parts of tables are kept."""
    return folder / PRIVATE / f"_{stem}"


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

    def is_complete(self, record: Record) -> bool:
        with suppress(OSError):
            sizes_hold = all((self.path / name).stat().st_size == size for name, (size, _) in record.files.items())
            return record.result is not None and sizes_hold and private_folder(self.path, record.stem).is_dir()
        return False

    def commit(self, key: Key, record: Record) -> None:
        """Put a source's results in place. They replace its earlier ones, of which the rest stay only if still true."""
        staging, earlier = staging_folder(self.path, record.stem), self.journal.records.get(key)
        with _writing_in(self.path):
            files, kept = _described(staging), {}
        if earlier and earlier.model:
            rest = {name: version for name, version in earlier.files.items() if name not in files}
            stamps = earlier.stamp, record.stamp
            if earlier.model == record.model and stamps[0] and stamps[1] and stamps[0].map == stamps[1].map:
                kept = {name: v for name, v in rest.items() if "_objects." not in name and (self.path / name).exists()}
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
    def writing(self, name: str) -> Iterator[Path]:
        """A folder to write files in that belong to no one source. They are put in place when the block ends."""
        staging = emptied(self.path / PRIVATE / "unfinished" / name)
        yield staging
        files = _described(staging)
        self._require_room(files)
        self.journal.add(Record(files=files))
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
                    (self.path / name).replace(target)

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
                (staging / name).replace(target)
                if self.journal.wrote(outdated):
                    outdated.unlink()
                    with suppress(OSError):
                        outdated.parent.rmdir()
            shutil.rmtree(staging)


def _described(staging: Path) -> Files:
    paths = sorted(path for path in staging.iterdir() if path.is_file())
    return {path.name: (path.stat().st_size, file_digest(path)) for path in paths}


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BayesBrushError(f"Results could not be written in {folder}: {error.strerror or error}.") from error
