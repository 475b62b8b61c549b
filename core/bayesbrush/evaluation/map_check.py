"""Unbiased accuracy and areas from random points, stratified by mapped action (Olofsson et al. 2014)."""

import hashlib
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
    answered = check.strata[~np.isin(check.answers, [UNANSWERED, SKIPPED])]
    lacking = [action for action in project.loss.action_ids if check.mapped_counts[action] and action not in answered]
    raise BayesBrushError(
        f"The estimate needs an answer at some point mapped as {listed(project.names(tuple(lacking)))}."
    )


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
    painted, counts = np.zeros(len(check.indices), bool), check.mapped_counts
    for entry in project.images:
        places = [n for n, at in enumerate(check.places) if (at.path, at.plane) == (entry.path, entry.plane)]
        if places or entry.check is check:
            here = np.isin(check.members, places) if check.members is not None else True
            for labels in filter(None, (entry.labels if project.settings.model == "auto" else None, entry.touch_ups)):
                painted |= here & np.isin(check.indices, labels.indices)
                counts = np.maximum(counts - labels.counts, 0)
    if not painted.any() or check.map_signature != map_signature(project):
        return None
    rest = {name: getattr(check, name)[~painted] for name in ("indices", "strata", "answers")}
    return replace(check, **rest, mapped_counts=counts, scope=f"the unpainted part of {check.scope or 'the map'}")


def _estimate(check: MapCheck, project: Project) -> CheckEstimate | None:
    loss, class_ids = project.loss, project.class_ids
    answered = (check.answers != UNANSWERED) & (check.answers != SKIPPED)
    points = Confusion.of(check.strata[answered], check.answers[answered], loss, "").counts
    sizes = check.mapped_counts[list(loss.action_ids)].astype(np.float64)
    if (points.sum(axis=1)[sizes > 0] == 0).any():
        return None
    expected = sizes[:, None] * points / np.maximum(points.sum(axis=1, keepdims=True), 1)
    confusion = Confusion(
        expected, loss, f"Estimated for {check.scope or 'the whole map'} from {answered.sum():,} random points"
    )
    size, rng = len(class_ids), np.random.default_rng(0)
    # Skipped points may be like the rest of their stratum, or of no class at all. The intervals span both.
    skipped = np.bincount(check.strata[check.answers == SKIPPED], minlength=256)[list(loss.action_ids)]
    answerable = sizes * points.sum(axis=1) / np.maximum(points.sum(axis=1) + skipped, 1)
    areas = np.array([sizes, answerable])[:, None]
    pixels, right, precision = np.zeros((2, _DRAWS, size)), np.zeros((2, _DRAWS, size)), {}
    for row in np.flatnonzero(sizes):
        priors = _PSEUDO_POINTS / size, _NO_POINTS
        mixes = np.array([rng.dirichlet(points[row, :size] + prior, _DRAWS) for prior in priors])
        drawn = areas[..., row, None] * mixes
        pixels += drawn
        if row < size:
            right[..., row] = drawn[..., row]
            precision[class_ids[row]] = _interval(points[row, row] / points[row].sum(), mixes[..., row])
    totals = expected.sum(axis=0)[:size]
    counted = np.array([not category.background for category in project.classes])
    shares = pixels / np.maximum(pixels[..., counted].sum(axis=-1, keepdims=True), 1e-12)
    recalls = right / np.maximum(pixels, 1e-12)
    return CheckEstimate(
        confusion,
        {class_id: _interval(totals[column], pixels[..., column]) for column, class_id in enumerate(class_ids)},
        {
            class_ids[column]: _interval(totals[column] / max(totals[counted].sum(), 1e-12), shares[..., column])
            for column in np.flatnonzero(counted)
        },
        None
        if confusion.accuracy is None
        else _interval(confusion.accuracy, right.sum(axis=-1) / areas[..., :size].sum(axis=-1)),
        precision,
        {
            class_ids[column]: _interval(expected[column, column] / totals[column], recalls[..., column])
            for column in np.flatnonzero(totals)
        },
        points,
    )


def _interval(value: float, draws: Array) -> Interval:
    """From a row of draws for each prior."""
    lows, highs = np.percentile(draws, [2.5, 97.5], axis=1)
    return Interval(float(value), float(min(*lows, value)), float(max(*highs, value)))
