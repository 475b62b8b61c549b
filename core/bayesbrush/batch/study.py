"""The current results in a folder, as rows: least trustworthy first by rank, and in the order of their names."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bayesbrush._util.digest import digest
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable, listed
from bayesbrush.batch.dependencies import Present
from bayesbrush.batch.folder import ResultsFolder, private_folder
from bayesbrush.batch.journal import Key, Record
from bayesbrush.batch.options import Options
from bayesbrush.batch.outcome import ImageResult, Outcome
from bayesbrush.data.calibration import PixelSize, length_unit
from bayesbrush.io.images.listing import Source
from bayesbrush.io.tables.design import Design, assign
from bayesbrush.io.tables.image_names import common_folder
from bayesbrush.mapper import Mapper
from bayesbrush.project.document import Place, Project, RunChoices
from bayesbrush.tables.comparison import GroupChecks, Question
from bayesbrush.tables.legend import Legend
from bayesbrush.tables.records import Measured, PlaneRecord, Tally


@dataclass(frozen=True, eq=False)
class Row(Measured):
    """Its `file_name` is relative to the folder that holds all the study's images, with any series."""

    key: Key
    record: Record
    outcome: Outcome
    result: ImageResult
    private: Path  # the folder of its preview and its objects
    rank: int = 0

    @property
    def preview(self) -> Path:
        return self.private / self.result.preview_file

    @property
    def labels(self) -> list[str]:
        """What may follow its file's name: its series, and then its plane."""
        return [name.rpartition(self.key[0].name)[2].strip() for name in (self.file_name, self.name)]

    @property
    def warnings(self) -> list[str]:
        return [*self.result.review.warnings, *(note.rstrip(".") for note in self.result.notes)]

    def frame(self, plane: PlaneRecord) -> Tally:
        """What a check's points are drawn over."""
        return plane.whole if self.result.frame_is_whole else plane.inside

    def place(self, plane: int = 0) -> Place:
        outcome = self.outcome
        return Place(
            self.key[0], outcome.size, self.result.planes[plane].plane, outcome.reading, outcome.georeference, self.name
        )


@dataclass(frozen=True, eq=False)
class Study:
    folder: Path
    root: Path  # the folder that holds all its images
    rows: list[Row]
    model: str  # the digest of what decided its maps
    choices: RunChoices | None  # those that its tables were written with
    legend: Legend | None  # likewise; None while a run is unfinished
    design: Design
    design_notes: list[str]
    checks: GroupChecks
    questions: list[Question]  # the comparisons that have been made

    @classmethod
    def read(cls, path: Path) -> "Study":
        return cls.of(ResultsFolder(path))

    @classmethod
    def of(cls, folder: ResultsFolder) -> "Study":
        """From the records alone, so no row is lost because an output was opened, changed or deleted."""
        complete = {key: record for key, record in folder.journal.records.items() if record.result}
        root, rows = common_folder([path for path, _ in complete]), []
        several = _files_with_several(list(complete))
        for key, record in sorted(complete.items(), key=lambda item: (item[0][0].parts, item[0][1] or 0)):
            name = key[0].relative_to(root).as_posix() if key[0].is_relative_to(root) else key[0].as_posix()
            if outcome := record.result:
                name += f" {outcome.series_name or f'S{key[1]}'}" if key[0] in several else ""
                private, measures = (
                    private_folder(folder.path, record.stem),
                    (outcome.pixel_size, outcome.channel_names),
                )
                rows += [
                    Row(name, result, *measures, key, record, outcome, result, private) for result in outcome.images
                ]
        journal, order = folder.journal, sorted(range(len(rows)), key=lambda place: rows[place].result.review.trust)
        assigned = assign(journal.design, [(row.key[0], row.labels) for row in rows], [row.name for row in rows])
        for rank, place in enumerate(order, 1):
            rows[place] = replace(rows[place], rank=rank, conditions=assigned.conditions[place])
        return cls(
            folder.path,
            root,
            rows,
            next((record.model for record in complete.values()), ""),
            journal.choices,
            journal.legend if journal.tables else None,
            journal.design,
            [*assigned.problems, *assigned.notes],
            journal.group_checks,
            list(journal.questions.values()),
        )

    @property
    def named(self) -> Project:
        """A project with the names that its tables were written with."""
        if self.legend is None:
            raise BayesBrushError(
                f"The run in {self.folder} is unfinished or of an earlier release, so classify again."
            )
        return self.legend.project

    @property
    def conditions(self) -> list[str]:
        return self.design.columns

    def condition(self, wanted: str) -> str:
        """A column of the design, as that spells it."""
        if found := [name for name in self.conditions if comparable(name) == comparable(wanted)]:
            return found[0]
        if not self.conditions:
            raise BayesBrushError(
                "The study has no groups yet, so give classify a --design table or a --names pattern."
            )
        raise BayesBrushError(f"The design has no column “{wanted}”. It has {listed(self.conditions)}.")

    def groups(self, by: str) -> dict[str, list[Row]]:
        """By their value in a column of the design, which is empty for those that have none."""
        found: dict[str, list[Row]] = {}
        for row in self.rows:
            found.setdefault(row.conditions[by], []).append(row)
        return found

    def is_checked_within(self, groups: Iterable[Sequence[Row]]) -> bool:
        """Whether points were drawn over these very maps, within each of these groups."""
        return self.checks.signature == self.signature and set(map(group_key, groups)) <= set(self.checks.groups)

    @property
    def signature(self) -> str:
        """Equal between two studies whose maps have the same counts, where a check's points may fall."""
        planes = ((row, plane) for row in self.rows for plane in row.result.planes)
        return digest([(row.name, row.pixel_size, row.frame(plane).pixels) for row, plane in planes])

    def is_current(self, mapper: Mapper) -> bool:
        """Whether running its images again, with the options that they had, would change nothing."""
        present = Present(mapper, Options())
        for key, earlier in {row.key: row.outcome.dependencies for row in self.rows}.items():
            if earlier is None or earlier.model != mapper.digest:
                return False
            if os.path.lexists(key[0]) and present.like(Source(*key), earlier, own_options=False) != earlier:
                return False
        return True

    @property
    def ranked(self) -> list[Row]:
        return sorted(self.rows, key=lambda row: row.rank)


def _files_with_several(keys: list[Key]) -> set[Path]:
    counts = Counter(path for path, _ in keys)
    return {path for path, count in counts.items() if count > 1}


def group_key(rows: Sequence[Row]) -> str:
    """A group is its images, whatever it is called."""
    return digest(sorted(row.name for row in rows))


def common_size(rows: Sequence[Row]) -> tuple[PixelSize | None, list[float]]:
    """The first row's pixel size, and each row's pixel in multiples of it. If any is unknown, all count alike."""
    sizes = [row.pixel_size for row in rows]
    known = [size for size in sizes if size and length_unit(size.unit)]
    if len(known) < len(sizes):
        return (sizes[0] if len(set(sizes)) == 1 else None), [1.0] * len(sizes)
    return known[0], [size.to(known[0].unit).area / known[0].area for size in known]
