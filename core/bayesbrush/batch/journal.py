"""A line for each finished file, kept beside the results, so that a run can resume."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.batch.job import Outcome

NAME = ".bayesbrush-progress.jsonl"


class _Line(msgspec.Struct):
    source: bytes
    stem: str
    stamp: str  # of the source file, the classifier and the options
    outcome: Outcome


class Journal:
    def __init__(self, folder: Path, signature: str) -> None:
        self._folder, self._signature = folder, signature
        self._lines: dict[Path, _Line] = {}
        self.own_files: set[str] = set()
        for text in (folder / NAME).read_bytes().splitlines() if (folder / NAME).is_file() else []:
            with suppress(msgspec.DecodeError):  # a line cut short by a kill
                line = msgspec.json.decode(text, type=_Line)
                self._lines[Path(os.fsdecode(line.source))] = line
                self.own_files.update(name for plane in line.outcome.planes for name in plane.files)

    @property
    def stems(self) -> dict[Path, str]:
        return {source: line.stem for source, line in self._lines.items()}

    def finished(self, source: Path) -> Outcome | None:
        """What an earlier run made of this file, if nothing has changed and its results are still there."""
        line = self._lines.get(source)
        with suppress(OSError):
            if line and line.stamp == self._stamp(source):
                sizes = (item for plane in line.outcome.planes for item in plane.files.items())
                if all((self._folder / name).stat().st_size == size for name, size in sizes):
                    return line.outcome
        return None

    def record(self, source: Path, stem: str, outcome: Outcome) -> None:
        try:
            line = msgspec.json.encode(_Line(os.fsencode(source), stem, self._stamp(source), outcome))
            with (self._folder / NAME).open("ab") as file:
                file.write(b"\n" + line)
        except OSError as error:
            raise BayesBrushError(f"Progress could not be recorded in {self._folder}: {error.strerror}.") from error

    def _stamp(self, source: Path) -> str:
        status = source.stat()
        return f"{self._signature} {status.st_size} {status.st_mtime_ns}"
