"""The columns of a study's tables, as values that can be compared between its images."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.headings import as_heading
from bayesbrush._util.threads import with_progress
from bayesbrush._util.words import listed
from bayesbrush.batch import tables
from bayesbrush.batch.study import Row, Study
from bayesbrush.project.document import Project
from bayesbrush.project.kinds import outcomes
from bayesbrush.project.quantities import PIXEL_UNIT, POWERS, conversion
from bayesbrush.tables import definitions
from bayesbrush.tables.definitions import DIAMETERS, TABLES, Cells

_OF = " of "
_NOT_MEASURES = {"image", "region", "object", "id", "name", "kind", "unit", "counted", "warnings", "review_rank"}
_NOT_MEASURES |= {"density_unit", "smallest_unit", "channel", "x", "y", "z"}
_LENGTHS = {"perimeter", "major_axis", "middle_axis", "minor_axis", "diameter", "feret_max", "feret_min", "nearest"}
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
    """By the name under which each is asked for. Where tables share a column, that of the coarser is meant."""
    found: dict[str, Measure] = {}
    counted = project.names(project.objects.class_ids)
    subjects = {"objects": [*(("name", name) for name in counted), *(("kind", kind.name) for kind in project.kinds)]}
    subjects |= {"sizes": [("name", name) for name in counted]}
    subjects |= {"regions": [("name", name) for name in project.names(project.class_ids)]}
    for table in ("summary", "sizes", "objects", "pieces", "regions"):
        rows = [row for row in study.rows if _applies(table, row)]
        header = next(_rows(project, table, rows)) if rows else ()
        own = header[: len(header) - len(study.conditions)]
        for column in (str(column) for column in own if column not in _NOT_MEASURES):
            name = f"piece_{column}" if table == "pieces" and column == "area" else column
            if table in ("summary", "pieces") or (table != "regions" and len(counted) == 1):
                found.setdefault(name if name not in found else f"{name} of a region", Measure(table, column))
            for key, subject in subjects.get(table, ()):
                if len(counted) > 1 or key == "kind" or table == "regions":
                    ending = " in a region" if table == "regions" else ""
                    found.setdefault(f"{column}{_OF}{subject}{ending}", Measure(table, column, ((key, subject),)))
    for channel in dict.fromkeys(name for row in study.rows for name in row.channel_names):
        for name in project.names(project.class_ids):
            found.setdefault(
                f"{channel} in {name}", Measure("intensities", "mean", (("channel", channel), ("name", name)))
            )
    return found


def find_measure(project: Project, study: Study, wanted: str) -> tuple[str, Measure]:
    """Whatever its letter case, and with spaces for underscores."""
    found, only = measures_of(project, study), project.names(project.objects.class_ids)
    plain = as_heading(wanted).removesuffix(_OF + as_heading(only[0])) if len(only) == 1 else as_heading(wanted)
    if name := next(
        (name for asked in (as_heading(wanted), plain) for name in found if as_heading(name) == asked), None
    ):
        return name, found[name]
    if choices := [name for name in found if as_heading(name).startswith(as_heading(wanted) + _OF)]:
        raise BayesBrushError(f"Several classes have “{wanted}”, so say which: {listed(choices)}.")
    raise BayesBrushError(f"No table has the column “{wanted}”. These can be compared: {', '.join(found)}.")


def totals_of(project: Project, study: Study, measure: Measure) -> Totals:
    """In the unit of the first image. An object in two regions counts once."""
    sums, counts, unit = [0.0] * len(study.rows), [0] * len(study.rows), None
    for place, row in enumerate(with_progress(study.rows, len(study.rows))):
        for value, own_unit in _values(project, row, measure):
            unit = own_unit if unit is None else unit
            if (factor := _conversion(own_unit, unit)) is None:
                raise BayesBrushError(
                    f"{row.name} has {measure.column} in {own_unit}, and other images in {unit}. "
                    "Give every image a pixel size, and classify again."
                )
            sums[place] += value * factor
            counts[place] += 1
    return Totals(sums, counts, unit or "")


def _conversion(unit: str, to: str) -> float | None:
    if unit.startswith("per ") and to.startswith("per "):
        return conversion(to.removeprefix("per "), unit.removeprefix("per "))
    return conversion(unit, to)


def _values(project: Project, row: Row, measure: Measure) -> Iterator[tuple[float, str]]:
    if not _applies(measure.table, row):
        return
    rows, seen = _rows(project, measure.table, [row]), set()
    header = [str(name) for name in next(rows)]
    if measure.column not in header:
        # A column of the summary is there only if some image needs it, as for a kind that no object of this one has.
        is_count = measure.table == "summary" and measure.column in _kind_columns(project)
        yield from (
            [(0.0, "")]
            if is_count and any(any(each.kinds.get("", {}).values()) for each in row.counted.populations)
            else []
        )
        return
    for cells in (dict(zip(header, cells, strict=True)) for cells in rows):
        if measure.table == "objects" and cells["region"]:
            if (identity := (cells["image"], cells["object"])) in seen:
                continue
            seen.add(identity)
        if cells[measure.column] not in (None, "") and all(cells[key] == text for key, text in measure.where):
            yield float(str(cells[measure.column])), _unit_of(measure, cells)


def _kind_columns(project: Project) -> list[str]:
    return [f"{kind.name}_{what}" for kind in outcomes(project).values() for what in ("count", "fraction")]


def _unit_of(measure: Measure, cells: dict[str, object]) -> str:
    column, unit = measure.column, str(cells.get("unit") or PIXEL_UNIT)
    if f"{column}_unit" in cells:
        return str(cells[f"{column}_unit"])
    if measure.table == "objects" and column in (*_LENGTHS, "surface"):
        return unit[:-1] + POWERS[1 if column in _LENGTHS else 2]
    return unit if column in DIAMETERS or column.rpartition("_")[2] in ("area", "volume") else ""


def _applies(table: str, row: Row) -> bool:
    return bool(row.result.object_files if table == "objects" else table == "summary" or TABLES[table].applies(row))


def _rows(project: Project, table: str, rows: Sequence[Row]) -> Iterator[Cells]:
    if table == "summary":
        return tables.summary_table(project, rows)
    return tables.object_table(project, rows) if table == "objects" else definitions.table(table, project, rows)
