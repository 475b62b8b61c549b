"""How much of an image each action covers."""

from typing import NamedTuple

import numpy as np

from bayesbrush.arrays import Array
from bayesbrush.decision.loss import LossMatrix
from bayesbrush.engine.predictor import Predictor
from bayesbrush.image import PixelSize
from bayesbrush.project.document import Project
from bayesbrush.threads import parallel_map, with_progress


class Area(NamedTuple):
    id: int
    name: str
    pixels: int
    share: float | None  # of the pixels that hold data and are not background; None for background
    area: float | None
    unit: str


def count_actions(actions: Array) -> Array:
    return np.bincount(actions.ravel(), minlength=256)


def count_map(predictor: Predictor, loss: LossMatrix) -> Array:
    """Pixels by action id, without ever holding the map."""
    windows = predictor.windows()
    counts = parallel_map(lambda window: count_actions(predictor.actions(window, loss)), windows)
    return np.asarray(sum(with_progress(counts, len(windows))))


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
