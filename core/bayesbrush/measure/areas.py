"""How much of an image each action covers."""

from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush.data.calibration import PixelSize
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.predict.class_map import count_actions
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project


class Area(NamedTuple):
    id: int
    name: str
    pixels: int
    share: float | None  # of the pixels that hold data and are not background; None for background
    area: float | None
    unit: str


def count_map(predictor: Predictor, loss: LossMatrix) -> Array:
    """Pixels by action id, without ever holding the map."""
    boxes = predictor.boxes()
    counts = parallel_map(lambda box: count_actions(predictor.actions(box, loss)), boxes)
    return np.asarray(sum(with_progress(counts, len(boxes))))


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
