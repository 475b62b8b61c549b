"""The current results in a folder, as rows: least trustworthy first by rank, and in the order of their names."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from bayesbrush.batch.dependencies import Present, digest
from bayesbrush.batch.folder import ResultsFolder, private_folder
from bayesbrush.batch.journal import Key, Record
from bayesbrush.batch.options import Options
from bayesbrush.batch.outcome import ImageResult, Outcome
from bayesbrush.io.images.listing import Source
from bayesbrush.mapper import Mapper
from bayesbrush.project.document import Place, RunChoices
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
    def warnings(self) -> list[str]:
        return [*self.result.review.warnings, *(note.rstrip(".") for note in self.result.notes)]

    def frame(self, plane: PlaneRecord) -> Tally:
        """What a check's points are drawn over."""
        return plane.whole if self.result.frame_is_whole else plane.inside

    def place(self, plane: int = 0) -> Place:
        outcome = self.outcome
        return Place(self.key[0], outcome.size, self.result.planes[plane].plane, outcome.reading, outcome.georeference)


@dataclass(frozen=True, eq=False)
class Study:
    folder: Path
    root: Path  # the folder that holds all its images
    rows: list[Row]
    model: str  # the digest of what decided its maps
    choices: RunChoices | None  # those that its tables were written with

    @classmethod
    def read(cls, path: Path) -> "Study":
        return cls.of(ResultsFolder(path))

    @classmethod
    def of(cls, folder: ResultsFolder) -> "Study":
        """From the records alone, so no row is lost because an output was opened, changed or deleted."""
        complete = {key: record for key, record in folder.journal.records.items() if record.result}
        root, rows = _common_folder([path for path, _ in complete]), []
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
        order = sorted(range(len(rows)), key=lambda place: rows[place].result.review.trust)
        for rank, place in enumerate(order, 1):
            rows[place] = replace(rows[place], rank=rank)
        return cls(
            folder.path, root, rows, next((record.model for record in complete.values()), ""), folder.journal.choices
        )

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


def _common_folder(paths: list[Path]) -> Path:
    try:
        return Path(os.path.commonpath([path.parent for path in paths]))
    except ValueError:  # there are none, or they are on several Windows drives
        return Path()
