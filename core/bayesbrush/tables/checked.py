"""The columns that a check of the map adds to the counted ones."""

from collections.abc import Iterable
from typing import Any

from bayesbrush.data.axes import depth_axis
from bayesbrush.data.calibration import PixelSize, pixel_area
from bayesbrush.evaluation.map_check import CheckEstimate, as_run, estimate, map_signature, required_estimate
from bayesbrush.measure.areas import Area, areas, volumes
from bayesbrush.measure.survey import Survey
from bayesbrush.project.document import MapCheck, Project
from bayesbrush.tables.definitions import Cells, table
from bayesbrush.tables.records import Measured

_WITH_INTERVALS = ("corrected_share", "corrected_pixels", "corrected_area", "precision", "recall")
_COLUMNS = (
    *(f"{name}{end}" for name in _WITH_INTERVALS for end in ("", "_low", "_high")),
    *("points_mapped_as", "points_truly", "method"),
)


def image_areas(name: str, survey: Survey, check: MapCheck | None = None) -> Iterable[Cells]:
    """The table of areas. Where the map was checked, it is of what the points were drawn over, with their figures."""
    project = survey.project
    if not (check and (found := estimate(check, project))):
        return table("areas", project, [Measured.of(name, [survey])])
    sampled, each = survey.sampled(), _pixel_area(project, survey.pixel_size)
    rows = areas(project, sampled.counts, survey.pixel_size, sampled.weighted)
    cells = ([name, *area, survey.sampled_scope, *_corrected(project, check, found, area.id, each)] for area in rows)
    return [["image", *Area._fields, "counted", *_COLUMNS], *cells]


def stack_volumes(project: Project, stack: Measured, check: MapCheck | None = None) -> Iterable[Cells]:
    """The table of volumes. A stack of one time point that was checked gets the corrected figures too."""
    header, *rows = table("volumes", project, [stack])
    if not (check and len(stack.counted.volumes) == 1 and (found := estimate(check, project))):
        return [header, *rows]
    each = _voxel_volume(checked_voxel(project, check))
    extra = (_corrected(project, check, found, action_id, each) for action_id in project.loss.action_ids)
    return [[*header, *map(_in_depth, _COLUMNS)], *([*row, *more] for row, more in zip(rows, extra, strict=True))]


def check_table(project: Project, check: MapCheck) -> list[list[Any]]:
    """The header and rows for a check of many images or planes."""
    project = as_run(project, check.run_choices)
    found, header = required_estimate(check, project), [*Area._fields, *_COLUMNS]
    if check.of_stack:
        voxel = checked_voxel(project, check)
        rows, each, header = (
            volumes(project, check.mapped_counts, voxel),
            _voxel_volume(voxel),
            [*map(_in_depth, header)],
        )
    else:
        rows, each = areas(project, check.mapped_counts, check.pixel_size), _pixel_area(project, check.pixel_size)
    return [header, *([*area, *_corrected(project, check, found, area.id, each)] for area in rows)]


def checked_voxel(project: Project, check: MapCheck) -> PixelSize | None:
    """The present spacing of the stack that was checked. Several time points do not add up to a volume."""
    place = check.places[0]
    entry = next((entry for entry in project.images if entry.path == place.path), None)
    return project.pixel_size_of(entry) if entry and list(place.plane) == [depth_axis(place.plane)] else None


def _in_depth(column: str) -> str:
    return column.replace("pixels", "voxels").replace("area", "volume")


def _pixel_area(project: Project, size: PixelSize | None) -> float | None:
    return pixel_area(size, project.area_unit)[0] if size else None


def _voxel_volume(size: PixelSize | None) -> float | None:
    return size.area * size.depth if size and size.depth else None


def _corrected(
    project: Project, check: MapCheck, found: CheckEstimate, action_id: int, each: float | None
) -> list[Any]:
    """The cells under _COLUMNS. `each` is the area of one pixel."""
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
