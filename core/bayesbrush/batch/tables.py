"""Which tables a study has, and the one that is joined from parts."""

import csv
from collections.abc import Iterator
from pathlib import Path

from bayesbrush.batch.study import Study
from bayesbrush.io.tables.grid import as_written
from bayesbrush.project.document import Project
from bayesbrush.tables import definitions
from bayesbrush.tables.definitions import TABLES, Rows

OBJECTS, CHECKED, REVIEW = "objects.csv", "checked.csv", "review.html"
FILE_NAMES = ("summary.csv", *(f"{name}.csv" for name in TABLES), OBJECTS, CHECKED, REVIEW)


def study_tables(project: Project, study: Study) -> dict[str, Rows]:
    """By file name. Each is made as it is read."""
    wanted = (name for name, table in TABLES.items() if any(map(table.applies, study.rows)))
    tables = {f"{name}.csv": definitions.table(name, project, study.rows) for name in wanted}
    objects = {OBJECTS: _object_table(project, study)} if any(row.result.object_files for row in study.rows) else {}
    return {"summary.csv": summary_table(project, study)} | tables | objects


def summary_table(project: Project, study: Study, each_time: bool = True) -> Rows:
    reviews = [(row.rank, "; ".join(row.warnings)) for row in study.rows]
    return definitions.summary_table(
        project, study.rows, reviews, [row.result.objects for row in study.rows], each_time
    )


def _object_table(project: Project, study: Study) -> Rows:
    """Each image's part, under the union of their headers: channels may differ, and so do 2D and 3D."""
    parts = [(row, row.private / name) for row in study.rows for name in row.result.object_files]
    header = list(dict.fromkeys(name for _, path in parts for name in next(_rows_in(path))))
    names = {str(category.id): category.name for category in project.classes}
    yield header
    for row, path in parts:
        rows = _rows_in(path)
        own = next(rows)
        for cells in rows:
            found: dict[str, object] = dict(zip(own, map(_value, cells), strict=True))
            found |= {"image": row.name_of(cells[0]), "name": names.get(cells[own.index("id")], found["name"])}
            yield [found.get(name) for name in header]


def _rows_in(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.reader(file)


def _value(cell: str) -> object:
    """Text in a part starts with a minus only after its guard, so what does is a number, and needs no guard."""
    return float(cell) if cell.startswith("-") else as_written(cell)
