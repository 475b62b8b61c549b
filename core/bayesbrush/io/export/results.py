"""Labels, confusion matrices and areas as files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL
from bayesbrush._util.threads import with_progress
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.calibration import PixelSize, pixel_area
from bayesbrush.data.image import Image
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.map_check import CheckEstimate, estimate, map_signature, required_estimate
from bayesbrush.io.export.maps import action_names
from bayesbrush.io.export.rasters import Raster
from bayesbrush.io.export.render import palette
from bayesbrush.io.files import atomic_write
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.io.tables.losses import CORNER
from bayesbrush.measure.areas import Area, areas, volumes
from bayesbrush.measure.survey import Survey
from bayesbrush.project.document import MapCheck, Project
from bayesbrush.project.labels import Labels

AREA_COLUMNS = Area._fields
INTENSITY_COLUMNS = ("image", "id", "name", "pixels", "channel", "mean")
VOLUME_COLUMNS = ("image", "id", "name", "voxels", "share", "volume", "unit")
_WITH_INTERVALS = ("corrected_share", "corrected_pixels", "corrected_area", "precision", "recall")
_CHECK_COLUMNS = (
    *(f"{name}{end}" for name in _WITH_INTERVALS for end in ("", "_low", "_high")),
    *("points_mapped_as", "points_truly", "method"),
)
_LONGEST_NAME_IN_FILE = 40


def write_labels(path: Path, project: Project, image: Image, labels: Labels) -> None:
    """The strokes as a palette image, with 0 for unlabelled."""
    raster, cells = Raster(path, palette=palette(project), class_names=action_names(project)), image.bounds.tiles(CELL)
    raster.require_writable(image)
    with atomic_write(path) as file, closing(raster.collector(image)) as collector:
        for cell in with_progress(cells, len(cells)):
            collector.add(cell, raster.encode(labels.raster(cell, image.shape[1])))
        collector.write(file)
    write_sidecars(image.metadata, path, raster.class_names)


def write_confusion(path: Path, project: Project, confusion: Confusion) -> None:
    loss = confusion.loss
    rows = zip(project.names(loss.action_ids), confusion.counts.tolist(), strict=True)
    write_csv(path, [[CORNER, *project.names(loss.class_ids)], *([name, *counts] for name, counts in rows)])


def confusion_figures(project: Project, confusion: Confusion) -> dict[str, Any]:
    """In plain values, as for JSON."""
    names = {"classes": project.names(confusion.loss.class_ids), "actions": project.names(confusion.loss.action_ids)}
    keys = "accuracy", "reject_rate", "mean_loss", "method", "coverage", "kappa", "precision", "recall"
    return names | {"confusion": confusion.counts.tolist()} | {key: getattr(confusion, key) for key in keys}


def write_areas(path: Path, name: str, survey: Survey, check: MapCheck | None = None) -> None:
    """As a batch's `areas.csv`. Where the map was checked, the corrected figures follow the counted ones."""
    project = survey.project
    found = estimate(check, project) if check else None
    # The points were drawn inside the regions, so the counts beside them must be of the regions too.
    rows = survey.areas_inside if found else survey.areas
    remark = survey.scope if found else survey.sieve_remark
    header = ["image", *AREA_COLUMNS, *(["counted"] if remark else []), *(_CHECK_COLUMNS if found else [])]
    table: list[list[object]] = [[name, *area, *([remark] if remark else [])] for area in rows]
    if found and check:
        for cells, area in zip(table, rows, strict=True):
            cells += _corrected(project, check, found, area.id, _each(project, survey.pixel_size))
    write_csv(path, [header, *table])


def check_table(project: Project, check: MapCheck) -> list[list[Any]]:
    """The header and rows for a check of many images or planes."""
    found, header = required_estimate(check, project), [*AREA_COLUMNS, *_CHECK_COLUMNS]
    if check.of_stack:
        voxel = checked_voxel(project, check)
        rows, each = volumes(project, check.mapped_counts, voxel), None
        if voxel and voxel.depth:
            each = voxel.area * voxel.depth
        header = [name.replace("pixels", "voxels").replace("area", "volume") for name in header]
    else:
        rows, each = areas(project, check.mapped_counts, check.pixel_size), _each(project, check.pixel_size)
    return [header, *([*area, *_corrected(project, check, found, area.id, each)] for area in rows)]


def checked_voxel(project: Project, check: MapCheck) -> PixelSize | None:
    """The present spacing of the stack that was checked. Several time points do not add up to a volume."""
    place = check.places[0]
    entry = next((entry for entry in project.images if entry.path == place.path), None)
    return project.pixel_size_of(entry) if entry and list(place.plane) == [depth_axis(place.plane)] else None


def write_check(path: Path, project: Project, check: MapCheck) -> None:
    write_csv(path, check_table(project, check))


def _each(project: Project, size: PixelSize | None) -> float | None:
    return pixel_area(size, project.area_unit)[0] if size else None


def _corrected(
    project: Project, check: MapCheck, found: CheckEstimate, action_id: int, each: float | None
) -> list[Any]:
    """The cells under _CHECK_COLUMNS. `each` is the area of one pixel."""
    unknown, pixels = (None, None, None), found.pixels.get(action_id)
    row = project.loss.action_ids.index(action_id)
    return [
        *found.shares.get(action_id, unknown),
        *(pixels or unknown),
        *([each * end for end in pixels] if pixels and each else unknown),
        *found.precision.get(action_id, unknown),
        *found.recall.get(action_id, unknown),
        int(found.points[row].sum()),
        int(found.points[:, row].sum()) if pixels else None,
        found.confusion.method + ("" if check.map_signature == map_signature(project) else ", on an earlier map"),
    ]


def intensity_rows(
    project: Project, counts: Array, sums: Array, channel_names: Sequence[str]
) -> Iterator[list[object]]:
    """Id, name, pixels, channel and mean, from (256,) counts and (256, C) sums by action id."""
    for action_id, name in action_names(project).items():
        pixels = int(counts[action_id])
        for channel, total in zip(channel_names, sums[action_id].tolist(), strict=True):
            yield [action_id, name, pixels, channel, total / pixels if pixels else None]


def name_in_file(name: str) -> str:
    """A user's text as part of a file name, on any system."""
    return re.sub(r"[^\w-]+", "_", name).strip("_")[:_LONGEST_NAME_IN_FILE]
