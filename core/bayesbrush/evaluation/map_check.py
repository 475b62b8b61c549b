"""Unbiased accuracy and areas from random points, stratified by mapped action (Olofsson et al. 2014)."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import listed
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.project.document import SKIPPED, UNANSWERED, MapCheck, Project, ProjectImage, RunChoices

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
    precision: dict[int, Interval]  # for each class that is on the map
    recall: dict[int, Interval]  # for each class that some point was
    points: Array  # the answered points, with the rows and columns of `confusion`


class Truth(NamedTuple):
    """A map scored against a ground-truth mask."""

    confusion: Confusion
    pixels: Array  # (256,) the mask's pixels by class id, including the painted ones, which are not scored
    map_signature: str


def map_signature(project: Project) -> str:
    """Changes with anything that can change the map."""
    settings = replace(project.settings, adapt=project.settings.adapts or None)
    digest = hashlib.sha256(repr((settings.changed(), project.loss)).encode())
    for labels in filter(None, (layer for entry in project.images for layer in (entry.labels, entry.touch_ups))):
        digest.update(labels.indices.astype("<i8").tobytes() + labels.class_ids.tobytes())
    if project.loose:
        digest.update(project.loose.values.astype("<f8").tobytes() + project.loose.class_ids.tobytes())
    return digest.hexdigest()


def regions_signature(project: Project, entry: ProjectImage) -> str:
    """Changes with the regions that an image is measured in. It is empty where there are none."""
    outlines = [(region.shape, region.polygons, region.excluded) for region in entry.regions]
    return (
        hashlib.sha256(repr((outlines, project.map_regions)).encode()).hexdigest()
        if outlines or project.map_regions
        else ""
    )


def as_run(project: Project, choices: RunChoices | None) -> Project:
    """With the backgrounds and the unit that a run was given."""
    if choices is None:
        return project
    classes = tuple(replace(category, background=category.id in choices.backgrounds) for category in project.classes)
    return replace(project, classes=classes, area_unit=choices.area_unit)


def required_estimate(check: MapCheck, project: Project) -> CheckEstimate:
    if found := estimate(check, project):
        return found
    lacking = {
        action
        for part in check.by_group()
        for action in project.loss.action_ids
        if part.mapped_counts[action] and action not in part.strata[~np.isin(part.answers, [UNANSWERED, SKIPPED])]
    }
    names, where = listed(project.names(tuple(sorted(lacking)))), "" if check.groups is None else ", in every group"
    raise BayesBrushError(f"The estimate needs an answer at some point mapped as {names}{where}.")


def estimate(check: MapCheck, project: Project) -> CheckEstimate | None:
    """With 95% intervals from a Dirichlet posterior in each stratum. None until every stratum has an answer.

    Areas come from all the points. Accuracy leaves out the pixels that the map has from the user's hand.
    """
    project = as_run(project, check.run_choices)
    found, unpainted = _estimate(check, project), _without_hand_work(check, project)
    if found is None or unpainted is None:
        return found
    if (honest := _estimate(unpainted, project)) is None:
        return replace(found, accuracy=None, precision={}, recall={})
    return replace(honest, pixels=found.pixels, shares=found.shares, points=found.points)


def _without_hand_work(check: MapCheck, project: Project) -> MapCheck | None:
    """None if no point lies on a painted pixel."""
    painted, groups = np.zeros(len(check.indices), bool), 0 * check.indices if check.groups is None else check.groups
    counts = np.array([part.mapped_counts for part in check.by_group()])
    for entry in project.images:
        places = [n for n, at in enumerate(check.places) if (at.path, at.plane) == (entry.path, entry.plane)]
        here = np.full(len(painted), entry.check is check) if check.members is None else np.isin(check.members, places)
        if here.any():
            for labels in filter(None, (entry.labels if project.settings.model == "auto" else None, entry.touch_ups)):
                painted |= here & np.isin(check.indices, labels.indices)
                counts[groups[here][0]] -= labels.counts
    if not painted.any() or check.map_signature != map_signature(project):
        return None
    counts, scope = np.maximum(counts, 0), f"the unpainted part of {check.scope or 'the map'}"
    return replace(check.chosen(~painted), mapped_counts=counts.sum(axis=0), group_counts=counts, scope=scope)


def drawn_pixels(points: Array, sizes: Array, skipped: Array) -> Iterator[tuple[int, Array]]:
    """For each stratum that has any area, its row and (2, draws, K) draws of its pixels that truly are each class.

    `points` is the (S, K) answers, `sizes` the (S,) pixels, and `skipped` the (S,) points with no answer to give.
    Skipped points may be like the rest of their stratum, or of no class at all. The two sets of draws span both.
    """
    rng, priors = np.random.default_rng(0), (_PSEUDO_POINTS / points.shape[1], _NO_POINTS)
    for row in np.flatnonzero(sizes).tolist():
        answered, mixes = points[row].sum(), np.array([rng.dirichlet(points[row] + prior, _DRAWS) for prior in priors])
        yield row, mixes * sizes[row] * np.array([1, answered / (answered + skipped[row])])[:, None, None]


def _estimate(check: MapCheck, project: Project) -> CheckEstimate | None:
    """A stratum is one action in one group."""
    loss, class_ids, parts = project.loss, project.class_ids, check.by_group()
    actions, size = list(loss.action_ids), len(class_ids)
    points = np.concatenate([Confusion.of(part.strata, part.answers, loss, "").counts for part in parts])
    sizes = np.concatenate([part.mapped_counts[actions] for part in parts]).astype(np.float64)
    skipped = np.concatenate([np.bincount(p.strata[p.answers == SKIPPED], minlength=256)[actions] for p in parts])
    if (points.sum(axis=1)[sizes > 0] == 0).any():
        return None
    expected = sizes[:, None] * points / np.maximum(points.sum(axis=1, keepdims=True), 1)
    expected, answers = (each.reshape(len(parts), len(actions), -1).sum(axis=0) for each in (expected, points))
    method = f"Estimated for {check.scope or 'the whole map'} from {points.sum():,} random points"
    confusion, (pixels, right, mapped) = Confusion(expected, loss, method), np.zeros((3, 2, _DRAWS, size))
    for row, drawn in drawn_pixels(points[:, :size], sizes, skipped):
        pixels += drawn
        if (action := row % len(actions)) < size:
            right[..., action] += drawn[..., action]
            mapped[..., action] += drawn.sum(axis=-1)
    totals, precisions = expected.sum(axis=0)[:size], confusion.precision
    counted = np.array([not category.background for category in project.classes])
    shares = pixels / np.maximum(pixels[..., counted].sum(axis=-1, keepdims=True), 1e-12)
    recalls = right / np.maximum(pixels, 1e-12)
    return CheckEstimate(
        confusion,
        {class_id: interval(totals[column], pixels[..., column]) for column, class_id in enumerate(class_ids)},
        {
            class_ids[column]: interval(totals[column] / max(totals[counted].sum(), 1e-12), shares[..., column])
            for column in np.flatnonzero(counted)
        },
        None if confusion.accuracy is None else interval(confusion.accuracy, right.sum(axis=-1) / mapped.sum(axis=-1)),
        {
            class_ids[column]: interval(precision, right[..., column] / mapped[..., column])
            for column, precision in enumerate(precisions)
            if precision is not None
        },
        {
            class_ids[column]: interval(expected[column, column] / totals[column], recalls[..., column])
            for column in np.flatnonzero(totals)
        },
        answers,
    )


def interval(value: float, draws: Array) -> Interval:
    """From a row of draws for each prior."""
    lows, highs = np.percentile(draws, [2.5, 97.5], axis=1)
    return Interval(float(value), float(min(*lows, value)), float(max(*highs, value)))
