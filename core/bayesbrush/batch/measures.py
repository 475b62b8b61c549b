"""The columns of a study's tables, as values that can be compared between its images."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any, NamedTuple

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.headings import as_heading
from bayesbrush._util.threads import with_progress
from bayesbrush._util.words import listed
from bayesbrush.batch import tables
from bayesbrush.batch.study import Row, Study
from bayesbrush.project.document import Project
from bayesbrush.project.quantities import conversion
from bayesbrush.tables import definitions
from bayesbrush.tables.definitions import DIAMETERS, TABLES, Cells

Line = dict[str, Any]  # a row of a table, by column

_NOT_MEASURES = {"image", "region", "object", "id", "name", "kind", "unit", "counted", "warnings", "review_rank"}
_NOT_MEASURES |= {"density_unit", "smallest_unit", "channel", "x", "y", "z"}
_MOST_OFFERED = 8
_ROWS = {"summary": "image", "sizes": "image", "intensities": "image", "pieces": "region", "regions": "region"}


class Measure(NamedTuple):
    table: str
    column: str
    where: tuple[tuple[str, str], ...] = ()  # only the rows with this text in this column

    @property
    def of_rows(self) -> str:
        return _ROWS.get(self.table, "object")


class Totals(NamedTuple):
    """Of each of a study's rows."""

    sums: list[float]
    counts: list[int]
    unit: str


def measures_of(project: Project, study: Study) -> dict[str, Measure]:
    """By the name under which each is asked for. Where two tables share a name, the first here is meant."""
    counted, found = project.names(project.objects.class_ids), dict[str, Measure]()

    def offer(table: str, wording: str = "{column}", **where: str) -> None:
        for column in columns[table]:
            name = wording.format(column=column, **where)
            found.setdefault(name, Measure(table, column, tuple(where.items())))

    columns = {table: _columns(project, study, table) for table in ("summary", "sizes", "objects", "pieces", "regions")}
    offer("summary")
    for background in (category for category in project.classes if category.background):
        found.pop(f"{background.name}_share", None)
    for table in ("sizes", "objects"):
        for name in counted:
            offer(table, "{column} of {name}" if len(counted) > 1 else "{column}", name=name)
    for kind in project.kinds:
        offer("objects", "{column} of {kind}", kind=kind.name)
    for column in columns["pieces"]:
        found[f"{column} of a piece" if column in (*found, "area") else column] = Measure("pieces", column)
    for name in project.names(project.class_ids):
        offer("regions", "{column} of {name} in a region", name=name)
        for channel in dict.fromkeys(channel for row in study.rows for channel in row.channel_names):
            found[f"{channel} in {name}"] = Measure("intensities", "mean", (("channel", channel), ("name", name)))
    return found


def _columns(project: Project, study: Study, table: str) -> list[str]:
    """Those that hold measurements."""
    rows = [row for row in study.rows if _applies(table, row)]
    header = next(_rows(project, table, rows)) if rows else ()
    return [str(name) for name in header[: len(header) - len(study.conditions)] if name not in _NOT_MEASURES]


def find_measure(project: Project, study: Study, wanted: str) -> tuple[str, Measure]:
    """Whatever its letter case, and with spaces for underscores."""
    found, counted, asked = measures_of(project, study), project.names(project.objects.class_ids), as_heading(wanted)
    names = {as_heading(name): name for name in found}
    if asked not in names and len(counted) == 1:  # the only class need not be named, but may be
        asked = asked.removesuffix(f" of {as_heading(counted[0])}")
    if asked in names:
        return names[asked], found[names[asked]]
    if choices := [name for key, name in names.items() if key.startswith(f"{asked} of ")]:
        raise BayesBrushError(f"“{wanted}” could mean several things, so say which: {listed(choices)}.")
    near = [names[key] for key in get_close_matches(asked, names, _MOST_OFFERED, 0)]
    raise BayesBrushError(f"No table has the column “{wanted}”. The nearest are: {', '.join(near)}.")


def totals_of(project: Project, study: Study, measure: Measure) -> Totals:
    """In the unit of the first image."""
    sums, counts, unit = [0.0] * len(study.rows), [0] * len(study.rows), None
    parts = with_progress(_parts(project, study, measure.table), len(study.rows))
    for place, (row, lines) in enumerate(zip(study.rows, parts, strict=True)):
        for cells in _chosen(lines, measure):
            own_unit = _unit_of(measure, row, cells)
            unit = own_unit if unit is None else unit
            if (factor := _conversion(own_unit, unit)) is None:
                raise BayesBrushError(
                    f"{row.name} has {measure.column} in {own_unit}, and other images in {unit}. "
                    "Give every image a pixel size, and keep flat images apart from stacks."
                )
            sums[place] += float(cells[measure.column]) * factor
            counts[place] += 1
    return Totals(sums, counts, unit or "")


def _conversion(unit: str, to: str) -> float | None:
    if unit.startswith("per ") and to.startswith("per "):
        return conversion(to.removeprefix("per "), unit.removeprefix("per "))
    return conversion(unit, to)


def _parts(project: Project, study: Study, table: str) -> Iterator[Iterable[Line]]:
    """For each of the study's rows, its lines in a table."""
    if table == "summary":  # its columns depend on all the images, and it has a line for each time point
        lines = _lines(_rows(project, table, study.rows))
        return (list(islice(lines, row.counted.moments)) for row in study.rows)
    return (_lines(_rows(project, table, [row])) if _applies(table, row) else () for row in study.rows)


def _lines(rows: Iterator[Cells]) -> Iterator[Line]:
    header = list(map(str, next(rows)))
    return (dict(zip(header, cells, strict=True)) for cells in rows)


def _chosen(lines: Iterable[Line], measure: Measure) -> Iterator[Line]:
    """Those that the measure is of, and that have a value. An object in two regions counts once."""
    seen = set()
    for cells in lines:
        if measure.table == "objects" and cells["region"]:
            if (identity := (cells["image"], cells["object"])) in seen:
                continue
            seen.add(identity)
        if cells.get(measure.column) not in (None, "") and all(cells[key] == text for key, text in measure.where):
            yield cells


def _unit_of(measure: Measure, row: Row, cells: Line) -> str:
    column = measure.column
    if measure.table == "objects":
        return row.counted.populations[0].units.get(column, "")
    if column in DIAMETERS or column.rpartition("_")[2] in ("area", "volume"):
        return str(cells["unit"] or "pixels")
    return str(cells.get(f"{column}_unit", ""))


def _applies(table: str, row: Row) -> bool:
    return bool(row.result.object_files if table == "objects" else table == "summary" or TABLES[table].applies(row))


def _rows(project: Project, table: str, rows: Sequence[Row]) -> Iterator[Cells]:
    if table == "summary":
        return tables.summary_table(project, rows)
    return tables.object_table(project, rows) if table == "objects" else definitions.table(table, project, rows)
