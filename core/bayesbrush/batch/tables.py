"""Which tables a study has, the one that is joined from parts, and writing them again for another design."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from bayesbrush.batch.folder import ResultsFolder, locked
from bayesbrush.batch.journal import Record
from bayesbrush.batch.study import Row, Study
from bayesbrush.io.tables.design import Design
from bayesbrush.io.tables.grid import as_written, write_csv
from bayesbrush.project.document import Project
from bayesbrush.tables import definitions
from bayesbrush.tables.definitions import TABLES, Rows

OBJECTS, CHECKED, REVIEW = "objects.csv", "checked.csv", "review.html"
COMPARISON, FIGURES = "comparison.csv", ("comparison.png", "comparison.svg")
COMPARED = (COMPARISON, *FIGURES)
FILE_NAMES = ("summary.csv", *(f"{name}.csv" for name in TABLES), OBJECTS, CHECKED, REVIEW, *COMPARED)


def study_tables(project: Project, rows: Sequence[Row]) -> dict[str, Rows]:
    """By file name. Each is made as it is read."""
    wanted = (name for name, table in TABLES.items() if any(map(table.applies, rows)))
    tables = {f"{name}.csv": definitions.table(name, project, rows) for name in wanted}
    objects = {OBJECTS: object_table(project, rows)} if any(row.result.object_files for row in rows) else {}
    return {"summary.csv": summary_table(project, rows)} | tables | objects


def summary_table(project: Project, rows: Sequence[Row], each_time: bool = True) -> Rows:
    reviews = [(row.rank, "; ".join(row.warnings)) for row in rows]
    return definitions.summary_table(project, rows, reviews, [row.result.objects for row in rows], each_time)


def object_table(project: Project, rows: Sequence[Row]) -> Rows:
    """Each image's part, under the union of their headers: channels may differ, and so do 2D and 3D."""
    parts = [(row, row.private / name) for row in rows for name in row.result.object_files]
    header = list(dict.fromkeys(name for _, path in parts for name in next(_rows_in(path))))
    names, conditions = {str(each.id): each.name for each in project.classes}, definitions.condition_names(rows)
    yield definitions.with_conditions(header, conditions)
    for row, path in parts:
        lines, last = _rows_in(path), definitions.condition_cells(row, conditions)
        own = next(lines)
        image, class_id, name = map(own.index, ("image", "id", "name"))
        places = [own.index(column) if column in own else None for column in header]
        for cells in lines:
            values = [_value(cell) if cell[:1] in "-'" else cell for cell in cells]
            values[image], values[name] = row.name_of(cells[image]), names.get(cells[class_id], values[name])
            yield [*(values if own == header else (None if n is None else values[n] for n in places)), *last]


def set_design(path: Path, design: Design) -> Study:
    """Give the results in a folder other conditions. Only the tables are written again."""
    with locked(path) as folder:
        project = Study.of(folder).named
        folder.require_free(FILE_NAMES)
        record_design(folder, design)
        study = Study.of(folder)
        with folder.writing("tables", study.choices) as staging:
            for name, rows in study_tables(project, study.rows).items():
                write_csv(staging / name, rows)
    return study


def record_design(folder: ResultsFolder, design: Design) -> None:
    if design != folder.journal.design:
        folder.retire_files(name for name in FILE_NAMES if name not in (CHECKED, REVIEW))
        folder.journal.add(Record(design=design))


def _rows_in(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.reader(file)


def _value(cell: str) -> object:
    """Text in a part starts with a minus only after its guard, so what does is a number, and needs no guard."""
    return float(cell) if cell.startswith("-") else as_written(cell)
