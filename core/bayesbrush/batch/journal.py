"""A line for each finished file, kept beside the results. It lets a run resume, and know which files are its own."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.batch.dependencies import Dependencies
from bayesbrush.batch.outcome import Outcome
from bayesbrush.io.files import file_digest
from bayesbrush.io.project.storing import relative_path
from bayesbrush.io.tables.design import Design
from bayesbrush.project.document import RunChoices
from bayesbrush.tables.change import Change
from bayesbrush.tables.comparison import GroupChecks, Question
from bayesbrush.tables.legend import Legend

NAME = ".bayesbrush-progress.jsonl"
PRIVATE = ".bayesbrush"  # previews, parts of tables, and files that are still being written
OUTDATED = "outdated"

Key = tuple[Path, int | None]  # a file's absolute path, and its series if it has several
Files = dict[str, tuple[int, str]]  # by name: size and digest


class Record(msgspec.Struct, omit_defaults=True):
    """With no source, it only lists files as ours."""

    source: bytes = b""  # relative to the results, so that the two can move together
    series: int | None = None
    stem: str = ""
    model: str = ""  # a digest of all that decides the map; empty once the result is no longer current
    files: Files = {}
    result: Outcome | None = None  # None while its files are put in place, or once it waits to be redone
    choices: RunChoices | None = None  # with no source: those that the tables were written with
    partial: bool = False  # whether those tables were written in haste, and lack some
    # With no source, each of these holds for the whole folder until another is recorded.
    legend: Legend | None = None
    design: Design | None = None
    group_checks: GroupChecks | None = None
    question: Question | None = None  # one more comparison that was made
    change: Change | None = None

    @property
    def dependencies(self) -> Dependencies | None:
        return self.result.dependencies if self.result else None


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.records: dict[Key, Record] = {}  # the latest for each source
        self._written: dict[str, set[tuple[int, str]]] = {}  # every version of each file that a run wrote
        self.choices: RunChoices | None = None  # of the latest run
        self.tables: Record | None = None  # the record of the tables, if they are all there and no result is newer
        self.legend: Legend | None = None
        self.design, self.group_checks = Design(), GroupChecks("")
        self.questions: dict[tuple[str, str], Question] = {}  # the latest for each measure and grouping
        self.change: Change | None = None
        with suppress(OSError), (folder / NAME).open("rb") as lines:
            for line in lines:
                with suppress(msgspec.DecodeError, BayesBrushError):  # a line cut short by a kill
                    self._note(msgspec.json.decode(line, type=Record))

    def add(self, record: Record) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with (self.folder / NAME).open("ab") as file:
                file.write(b"\n" + msgspec.json.encode(record))
        except OSError as error:
            raise BayesBrushError(f"Progress could not be recorded in {self.folder}: {error.strerror}.") from error
        self._note(record)

    def stored_path(self, source: Path) -> bytes:
        return os.fsencode(relative_path(source, self.folder))

    def wrote_one_like(self, path: Path) -> bool:
        """Whether a run here wrote a file of this name and size."""
        with suppress(OSError):
            return any(size == path.stat().st_size for size, _ in self._written.get(path.name, ()))
        return False

    def wrote(self, path: Path) -> bool:
        """Whether a run here wrote this very file, and nobody has changed it since."""
        if not (path.is_file() and self.wrote_one_like(path)):
            return False
        return (path.stat().st_size, file_digest(path)) in self._written[path.name]

    def _note(self, record: Record) -> None:
        for name, version in record.files.items():
            self._written.setdefault(name, set()).add(version)
        if record.choices:
            self.choices, self.tables = record.choices, None if record.partial else record
        self.legend, self.change = record.legend or self.legend, record.change or self.change
        self.design, self.group_checks = record.design or self.design, record.group_checks or self.group_checks
        if record.question:
            self.questions[record.question.measure, record.question.by] = record.question
        if record.source:
            self.tables = None
            path = Path(os.path.normpath(self.folder / os.fsdecode(record.source)))
            self.records[path, record.series] = record
