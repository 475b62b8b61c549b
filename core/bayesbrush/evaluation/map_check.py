"""Unbiased accuracy and areas from random points, stratified by mapped action (Olofsson et al. 2014)."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array, rank_within, scrambled
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush.data.ids import NO_DATA
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.predict.class_map import count_actions
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import SKIPPED, UNANSWERED, MapCheck, Project

USUAL_POINTS = 50  # a stratum
_DRAWS = 4000
# Shared among the classes in each stratum, so that one with no errors seen still allows for some.
_PSEUDO_POINTS = 1.0
# Those alone would credit a rare class with area in every large stratum, so an interval also spans the case of none.
_NO_POINTS = 1e-3


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class CheckEstimate:
    confusion: Confusion  # in pixels, as estimated for the whole map
    pixels: dict[int, Interval]  # by class id
    shares: dict[int, Interval]  # of the area that is not background
    accuracy: Interval | None


class Truth(NamedTuple):
    """A map scored against a ground-truth mask."""

    confusion: Confusion
    map_signature: str


def map_signature(project: Project) -> str:
    """Changes with anything that can change the map."""
    digest = hashlib.sha256(repr((project.settings.changed(), project.loss)).encode())
    for entry in project.images:
        digest.update(entry.labels.indices.astype("<i8").tobytes() + entry.labels.class_ids.tobytes())
    if project.loose:
        digest.update(project.loose.values.astype("<f8").tobytes() + project.loose.class_ids.tobytes())
    return digest.hexdigest()


def draw_points(predictor: Predictor, loss: LossMatrix, per_stratum: int, seed: int, signature: str) -> MapCheck:
    """Every pixel has a lottery number, and the lowest of each stratum win. They are asked in shuffled order."""
    width = predictor.image.shape[1]

    def winners(indices: Array, strata: Array) -> tuple[Array, Array]:
        kept = rank_within(strata, scrambled(indices, seed)) < per_stratum
        return indices[kept], strata[kept]

    def in_box(box: Box) -> tuple[Array, Array, Array]:
        actions = predictor.actions(box, loss).ravel()
        rows, columns = np.ogrid[box.slices()]
        indices, counts = (rows * width + columns).ravel(), count_actions(actions)
        # Sorting only those with a fair chance is much quicker, and the odds of losing a winner are negligible.
        chance = (4 * per_stratum + 60) / np.maximum(counts, 1)
        likely = (scrambled(indices, seed) / 2.0**64 <= chance[actions]) & (actions != NO_DATA)
        return *winners(indices[likely], actions[likely]), counts

    boxes = predictor.boxes()
    indices, strata, counts = zip(*with_progress(parallel_map(in_box, boxes), len(boxes)), strict=True)
    chosen, mapped = winners(np.concatenate(indices), np.concatenate(strata))
    if not len(chosen):
        raise BayesBrushError("The image holds no data to check.")
    order = np.argsort(scrambled(chosen, seed + 1))
    totals = np.sum(counts, axis=0)
    totals[NO_DATA] = 0
    return MapCheck(chosen[order], mapped[order], np.full(len(chosen), UNANSWERED, np.uint8), totals, signature)


def estimate(check: MapCheck, project: Project) -> CheckEstimate | None:
    """With 95% intervals from a Dirichlet posterior in each stratum. None until every stratum has an answer."""
    loss, class_ids = project.loss, project.class_ids
    answered = (check.answers != UNANSWERED) & (check.answers != SKIPPED)
    points = Confusion.of(check.strata[answered], check.answers[answered], loss, "").counts
    sizes = check.mapped_counts[list(loss.action_ids)].astype(np.float64)
    if (points.sum(axis=1)[sizes > 0] == 0).any():
        return None
    expected = sizes[:, None] * points / np.maximum(points.sum(axis=1, keepdims=True), 1)
    confusion = Confusion(expected, loss, f"Estimated for the whole map from {answered.sum():,} random points")
    size, rng = len(class_ids), np.random.default_rng(0)
    # Skipped points may be like the rest of their stratum, or of no class at all. The intervals span both.
    skipped = np.bincount(check.strata[check.answers == SKIPPED], minlength=256)[list(loss.action_ids)]
    answerable = sizes * points.sum(axis=1) / np.maximum(points.sum(axis=1) + skipped, 1)
    areas = np.array([sizes, answerable])[:, None]
    pixels, right = np.zeros((2, _DRAWS, size)), np.zeros((2, _DRAWS))
    for row in np.flatnonzero(sizes):
        priors = _PSEUDO_POINTS / size, _NO_POINTS
        mixes = np.array([rng.dirichlet(points[row, :size] + prior, _DRAWS) for prior in priors])
        drawn = areas[..., row, None] * mixes
        pixels += drawn
        right += drawn[..., row] if row < size else 0
    totals = expected.sum(axis=0)[:size]
    counted = np.array([not category.background for category in project.classes])
    shares = pixels / np.maximum(pixels[..., counted].sum(axis=-1, keepdims=True), 1e-12)
    return CheckEstimate(
        confusion,
        {class_id: _interval(totals[column], pixels[..., column]) for column, class_id in enumerate(class_ids)},
        {
            class_ids[column]: _interval(totals[column] / max(totals[counted].sum(), 1e-12), shares[..., column])
            for column in np.flatnonzero(counted)
        },
        None if confusion.accuracy is None else _interval(confusion.accuracy, right / areas[..., :size].sum(axis=-1)),
    )


def _interval(value: float, draws: Array) -> Interval:
    """From a row of draws for each prior."""
    lows, highs = np.percentile(draws, [2.5, 97.5], axis=1)
    return Interval(float(value), float(min(*lows, value)), float(max(*highs, value)))
