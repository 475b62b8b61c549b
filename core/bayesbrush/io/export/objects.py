"""Objects as files: their table, the numbered map, and their outlines. Each is streamed, as there may be millions."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.threads import checkpoint, part_of_progress
from bayesbrush.io.export.rasters import Raster, write_map
from bayesbrush.io.export.render import kind_palette
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.measure.objects.columns import Column
from bayesbrush.measure.objects.outlines import outlines
from bayesbrush.measure.objects.table import Objects
from bayesbrush.project.document import Category, Project
from bayesbrush.project.kinds import outcomes

if TYPE_CHECKING:
    from bayesbrush.io.labels.geojson import Feature

_ROWS_AT_ONCE = 10_000


def object_header(objects: Objects) -> list[str]:
    number, class_id, pixels, size, *rest = objects.columns
    return ["image", "region", number, class_id, "name", pixels, size, "unit", *rest]


def object_rows(project: Project, image_name: str, objects: Objects) -> Iterator[Sequence[object]]:
    """The rows under `object_header`. An object in two regions has a row for each."""
    unit, region_names = objects.columns[objects.size_name].unit, [*objects.region_names, ""]
    for start in range(0, len(objects.row_numbers), _ROWS_AT_ONCE):
        checkpoint(start / len(objects.row_numbers))
        part = slice(start, start + _ROWS_AT_ONCE)
        numbers, class_ids, pixels, sizes, *rest = _plain_columns(objects, objects.row_numbers[part])
        regions = (region_names[region] for region in objects.row_regions[part].tolist())
        names = project.names(tuple(class_ids))
        yield from zip(repeat(image_name), regions, numbers, class_ids, names, pixels, sizes, repeat(unit), *rest)


def write_object_table(path: Path, project: Project, image_name: str, objects: Objects) -> None:
    write_csv(path, chain([object_header(objects)], object_rows(project, image_name, objects)))


def write_numbered_map(path: Path, found: Sequence[Objects]) -> list[Path]:
    """Each pixel's object number, and 0 for none. Several planes, or time points, make one hyperstack.

    Returns the files written beside it for GIS programs.
    """
    planes = [(each.stack.images[z], partial(each.read, plane=z)) for each in found for z in each.stack.bounds.planes]
    return write_map(Raster(path, numbered=max(map(len, found)), stack=len(planes) > 1), planes)


def write_kind_map(path: Path, project: Project, found: Sequence[Objects]) -> list[Path]:
    """Likewise, with the id of each object's kind."""

    def kinds_in(objects: Objects, plane: int, box: Box) -> Array:
        return objects.column("kind", objects.read(box, plane))

    planes = [(each.stack.images[z], partial(kinds_in, each, z)) for each in found for z in each.stack.bounds.planes]
    colours, names = kind_palette(project), {kind.id: kind.name for kind in outcomes(project).values()}
    return write_map(
        Raster(path, palette=colours, band_names=["Kind"], class_names=names, stack=len(planes) > 1), planes
    )


def write_outlines(path: Path, project: Project, objects: Objects) -> None:
    """GeoJSON with a feature for each object, or in 3D for each of its sections."""
    from bayesbrush.io.labels.geojson import write_geojson

    write_geojson(path, _features(project, objects), objects.stack.images[0].metadata.georeference)


def _features(project: Project, objects: Objects) -> Iterator["Feature"]:
    from bayesbrush.io.labels.geojson import Feature

    bounds, unit = objects.stack.bounds, objects.columns[objects.size_name].unit
    bottoms = objects.extents(np.arange(len(objects) + 1))[1][:, 1]
    classes = {entry.id: _classification(entry) for entry in project.classes}
    kinds = {kind.name: _classification(kind) for kind in outcomes(project).values()}
    for plane in bounds.planes:
        position = objects.stack.images[plane].plane
        traced = outlines(partial(objects.read, plane=plane), bounds.box, bottoms)
        while True:
            with part_of_progress(plane / bounds.back, 1 / bounds.back):
                batch = dict(islice(traced, _ROWS_AT_ONCE))
            if not batch:
                break
            rows = zip(*_plain_columns(objects, np.array(list(batch))), strict=True)
            for outline, (number, class_id, *values) in zip(batch.values(), rows, strict=True):
                measurements = dict(zip(list(objects.columns)[2:], values, strict=True))
                kind = measurements.pop("kind")
                measurements = {name: value for name, value in measurements.items() if value is not None}
                # QuPath reads its own nested fields, and a GIS the plain ones.
                properties: dict[str, Any] = {
                    "objectType": "detection",
                    "name": str(number),
                    "classification": kinds.get(kind, classes[class_id]),
                }
                properties |= {"object": number, "class": classes[class_id]["name"], "unit": unit}
                properties |= {"kind": kind} if kind else {}
                yield Feature(outline, properties | measurements | {"measurements": measurements}, position)


def _classification(category: Category) -> dict[str, object]:
    return {"name": category.name, "color": list(bytes.fromhex(category.colour[1:]))}


def _plain_columns(objects: Objects, numbers: Array) -> list[list[Any]]:
    return [_plain(column, numbers) for column in objects.columns.values()]


def _plain(column: Column, numbers: Array) -> list[Any]:
    """As Python's own values, with 0 and 1 for no and yes, and None where there is none."""
    values = column.values(numbers)
    if column.names:
        return [column.names[key] for key in values.tolist()]
    if values.dtype.kind == "f" and np.isnan(values).any():
        values = np.where(np.isnan(values), np.array(None), values)
    return list((values.astype(int) if values.dtype == bool else values).tolist())
