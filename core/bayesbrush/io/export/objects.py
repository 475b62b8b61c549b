"""Objects as files: their table, the numbered map, and their outlines. Each is streamed, as there may be millions."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import checkpoint, parallel_map, part_of_progress, with_progress
from bayesbrush.io.export.rasters import Encoded, Raster
from bayesbrush.io.files import atomic_write
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.io.labels.geojson import Feature, write_geojson
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.measure.objects.outlines import outlines
from bayesbrush.measure.objects.table import Objects
from bayesbrush.project.document import Project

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
    planes = [(objects, plane) for objects in found for plane in objects.stack.bounds.planes]
    image = found[0].stack.images[0]
    raster = Raster(path, numbered=max(map(len, found)), stack=len(planes) > 1)
    raster.require_writable(image)
    jobs = [(objects, plane, cell) for objects, plane in planes for cell in image.bounds.tiles(CELL)]

    def encode(job: tuple[Objects, int, Box]) -> Encoded:
        objects, plane, cell = job
        return raster.encode(objects.read(cell, plane))

    with atomic_write(path) as file, closing(raster.collector(image)) as collector:
        for encoded, (objects, plane, cell) in zip(
            with_progress(parallel_map(encode, jobs), len(jobs)), jobs, strict=True
        ):
            collector.add(cell, encoded, objects.stack.images[plane].plane)
        collector.write(file)
    return write_sidecars(image.metadata, path)


def write_outlines(path: Path, project: Project, objects: Objects) -> None:
    """GeoJSON with a feature for each object, or in 3D for each of its sections."""
    write_geojson(path, _features(project, objects), objects.stack.images[0].metadata.georeference)


def _features(project: Project, objects: Objects) -> Iterator[Feature]:
    bounds, unit = objects.stack.bounds, objects.columns[objects.size_name].unit
    bottoms = objects.extents(np.arange(len(objects) + 1))[1][:, 1]
    classes = {
        entry.id: {"name": entry.name, "color": list(bytes.fromhex(entry.colour[1:]))} for entry in project.classes
    }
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
                # QuPath reads its own nested fields, and a GIS the plain ones.
                properties: dict[str, Any] = {
                    "objectType": "detection",
                    "name": str(number),
                    "classification": classes[class_id],
                }
                properties |= {"object": number, "class": classes[class_id]["name"], "unit": unit}
                yield Feature(outline, properties | measurements | {"measurements": measurements}, position)


def _plain_columns(objects: Objects, numbers: Array) -> list[list[Any]]:
    """As Python's own numbers, with 0 and 1 for no and yes."""
    columns = (objects.column(name, numbers) for name in objects.columns)
    return [(values.astype(int) if values.dtype == bool else values).tolist() for values in columns]
