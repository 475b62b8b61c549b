"""A study's tables, as rows under their headers."""

import csv
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from bayesbrush.batch.outcome import Outcome
from bayesbrush.batch.study import Row, Study
from bayesbrush.io.export.results import AREA_COLUMNS, INTENSITY_COLUMNS, VOLUME_COLUMNS, intensity_rows
from bayesbrush.io.tables.grid import as_written
from bayesbrush.measure.areas import areas, volumes
from bayesbrush.project.document import Project

Rows = Iterator[Sequence[object]]


def area_table(project: Project, outcomes: Sequence[tuple[str, Outcome]]) -> Rows:
    """Of one run's files, by the names that it was given. It gains a column only where a map was sieved."""
    sieved = any(outcome.sieve for _, outcome in outcomes)
    yield ["image", *AREA_COLUMNS, *(["counted"] if sieved else [])]
    for name, outcome in outcomes:
        remark = [outcome.sieve or "with no sieve"] if sieved else []
        for tally in (plane.whole for image in outcome.images for plane in image.planes):
            for area in areas(project, tally.counts, outcome.pixel_size, tally.weighted):
                yield [f"{name} {tally.name}".strip(), *area, *remark]


def summary_table(project: Project, study: Study) -> Rows:
    counted = {class_id for row in study.rows for class_id in row.result.objects}
    size = "volume" if study.rows and all(row.result.volumes for row in study.rows) else "area"
    header = ["image", "review_rank", "warnings"]
    for action_id, name in zip(project.loss.action_ids, project.names(project.loss.action_ids), strict=True):
        header += [f"{name}_share", f"{name}_{size}", *([f"{name}_objects"] if action_id in counted else [])]
    yield [*header, "unit", "pixels", "counted"]
    for row in study.rows:
        found = row.areas(project)
        cells: list[object] = [row.name, row.rank, "; ".join(row.warnings)]
        for area in found:
            cells += [area.share, area.pixels if area.area is None else area.area]
            cells += [row.result.objects.get(area.id)] if area.id in counted else []
        unit = found[0].unit or ("voxels" if row.result.volumes else "pixels")
        yield [*cells, unit, sum(area.pixels for area in found), row.result.scope]


def region_table(project: Project, study: Study) -> Rows:
    """Through a whole stack, a drawn region has voxels and a volume. Pieces of the map stay with their planes."""
    sieved = any(row.outcome.sieve for row in study.rows)
    yield ["image", "region", *AREA_COLUMNS, "objects", *(["counted"] if sieved else [])]
    for row in study.rows:
        remark = [row.outcome.sieve or "with no sieve"] if sieved else []
        through = row.result.volume_regions
        for moment, regions in zip(row.result.volumes, through, strict=False):
            for region in regions:
                for volume in volumes(project, region.counts, row.outcome.pixel_size):
                    yield [row.name_of(moment.name), region.name, *volume, region.objects.get(volume.id), *remark]
        for plane in row.result.planes:
            for region in plane.regions[len(through[0]) if through else 0 :]:
                for area in areas(project, region.counts, row.outcome.pixel_size, region.weighted):
                    yield [row.name_of(plane.whole.name), region.name, *area, region.objects.get(area.id), *remark]


def volume_table(project: Project, study: Study) -> Rows:
    yield VOLUME_COLUMNS
    for row in study.rows:
        for tally in row.result.volumes:
            for volume in volumes(project, tally.counts, row.outcome.pixel_size):
                yield [row.name_of(tally.name), *volume]


def intensity_table(project: Project, study: Study) -> Rows:
    yield INTENSITY_COLUMNS
    for row in study.rows:
        if names := row.outcome.channel_names:
            sums = np.zeros((256, len(names)))
            for plane in row.result.planes:
                sums[list(plane.channel_sums)] += np.reshape(list(plane.channel_sums.values()), (-1, len(names)))
            yield from ([row.name, *cells] for cells in intensity_rows(project, row.counts, sums, names))


def object_table(project: Project, study: Study) -> Rows:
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


# Each optional table, and whether a row has anything for it.
OPTIONAL_TABLES: dict[str, tuple[Callable[[Project, Study], Rows], Callable[[Row], object]]] = {
    "regions.csv": (region_table, lambda row: row.result.scope.startswith("inside")),
    "objects.csv": (object_table, lambda row: row.result.object_files),
    "volumes.csv": (volume_table, lambda row: row.result.volumes),
    "intensities.csv": (intensity_table, lambda row: row.outcome.channel_names),
}
