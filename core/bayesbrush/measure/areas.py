"""How much of an image each action covers."""

from typing import NamedTuple

from bayesbrush._util.arrays import Array
from bayesbrush.data.calibration import PixelSize
from bayesbrush.project.document import Project


class Area(NamedTuple):
    id: int
    name: str
    pixels: int
    share: float | None  # of the pixels that hold data and are not background; None for background
    area: float | None
    unit: str


def areas(project: Project, counts: Array, pixel_size: PixelSize | None) -> list[Area]:
    actions = [project.categories[action_id] for action_id in project.loss.action_ids]
    total = sum(int(counts[action.id]) for action in actions if not action.background)
    return [
        Area(
            action.id,
            action.name,
            pixels := int(counts[action.id]),
            None if action.background or not total else pixels / total,
            pixels * pixel_size.width * pixel_size.height if pixel_size else None,
            f"{pixel_size.unit}²" if pixel_size else "",
        )
        for action in actions
    ]
