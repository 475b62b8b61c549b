"""How much of an image, a region or a stack each action covers."""

from typing import NamedTuple

from bayesbrush._util.arrays import Array
from bayesbrush.data.calibration import PixelSize, pixel_area
from bayesbrush.data.ids import NO_DATA
from bayesbrush.project.document import Project


class Area(NamedTuple):
    """With `volumes`, `pixels` counts voxels and `area` is a volume."""

    id: int
    name: str
    pixels: int
    share: float | None  # of what holds data and is not background; None for background
    area: float | None
    unit: str


def areas(project: Project, counts: Array, pixel_size: PixelSize | None, weighted: Array | None = None) -> list[Area]:
    """From (256,) pixels by action id. Where pixels differ in ground area, `weighted` counts them by that area."""
    each, unit = pixel_area(pixel_size, project.area_unit) if pixel_size else (None, "")
    return _rows(project, counts, counts if weighted is None else weighted, each, unit)


def hidden_area(
    project: Project, counts: Array, pixel_size: PixelSize | None, weighted: Array | None = None
) -> list[Area]:
    """A row for the pixels with no data, if there are any, so that the parts add up to the image."""
    each, unit = pixel_area(pixel_size, project.area_unit) if pixel_size else (None, "")
    area = None if each is None else float((counts if weighted is None else weighted)[NO_DATA]) * each
    return [Area(NO_DATA, "No data", int(counts[NO_DATA]), None, area, unit)] if counts[NO_DATA] else []


def volumes(project: Project, counts: Array, pixel_size: PixelSize | None) -> list[Area]:
    """From (256,) voxels by action id. Without a Z spacing there is no volume."""
    if pixel_size is None or pixel_size.depth is None:
        return _rows(project, counts, counts, None, "")
    return _rows(project, counts, counts, pixel_size.area * pixel_size.depth, f"{pixel_size.unit}³")


def _rows(project: Project, counts: Array, weighted: Array, each: float | None, unit: str) -> list[Area]:
    actions = [project.categories[action_id] for action_id in project.loss.action_ids]
    total = sum(float(weighted[action.id]) for action in actions if not action.background)
    return [
        Area(
            action.id,
            action.name,
            int(counts[action.id]),
            None if action.background or not total else float(weighted[action.id]) / total,
            None if each is None else float(weighted[action.id]) * each,
            unit,
        )
        for action in actions
    ]
