"""The current results in a folder, as rows: least trustworthy first by rank, and in the order of their names."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.batch.folder import ResultsFolder, private_folder
from bayesbrush.batch.journal import Key
from bayesbrush.batch.outcome import ImageResult, Outcome
from bayesbrush.measure.areas import Area, areas, volumes
from bayesbrush.project.document import Place, Project


@dataclass(frozen=True, eq=False)
class Row:
    key: Key
    file_name: str  # relative to the folder that holds all the study's images, with any series
    outcome: Outcome
    result: ImageResult
    private: Path  # the folder of its preview and its objects
    rank: int = 0

    @property
    def name(self) -> str:
        return self.name_of(self.result.label)

    def name_of(self, label: str) -> str:
        """Of one of its planes, or one of its times."""
        return f"{self.file_name} {label}".strip()

    @property
    def preview(self) -> Path:
        return self.private / self.result.preview_file

    @property
    def warnings(self) -> list[str]:
        return [*self.result.review.warnings, *(note.rstrip(".") for note in self.result.notes)]

    @property
    def counts(self) -> Array:
        """(256,) pixels by action id, inside any regions."""
        return np.asarray(np.sum([plane.inside.counts for plane in self.result.planes], axis=0))

    def areas(self, project: Project) -> list[Area]:
        """Inside any regions. Those of a whole stack are its volumes, if it has one time point."""
        if self.result.volumes:
            return volumes(project, self.counts, self.outcome.pixel_size if len(self.result.volumes) == 1 else None)
        return areas(project, self.counts, self.outcome.pixel_size, self.result.planes[0].inside.weighted)

    def place(self, plane: int = 0) -> Place:
        outcome = self.outcome
        return Place(self.key[0], outcome.size, self.result.planes[plane].plane, outcome.reading, outcome.georeference)


@dataclass(frozen=True, eq=False)
class Study:
    folder: Path
    root: Path  # the folder that holds all its images
    rows: list[Row]
    model: str  # the digest of what decided its maps

    @classmethod
    def read(cls, path: Path) -> "Study":
        folder = ResultsFolder(path)
        complete = {key: record for key, record in folder.journal.records.items() if folder.is_complete(record)}
        root, rows = _common_folder([path for path, _ in complete]), []
        several = _files_with_several(list(complete))
        for key, record in sorted(complete.items(), key=lambda item: (item[0][0].parts, item[0][1] or 0)):
            name = key[0].relative_to(root).as_posix() if key[0].is_relative_to(root) else key[0].as_posix()
            name += f" S{key[1]}" if key[0] in several else ""
            if outcome := record.result:
                private = private_folder(folder.path, record.stem)
                rows += [Row(key, name, outcome, result, private) for result in outcome.images]
        order = sorted(range(len(rows)), key=lambda place: rows[place].result.review.trust)
        for rank, place in enumerate(order, 1):
            rows[place] = replace(rows[place], rank=rank)
        return cls(folder.path, root, rows, next((record.model for record in complete.values()), ""))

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
