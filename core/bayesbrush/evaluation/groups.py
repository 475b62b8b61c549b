"""Comparing groups by their replicates: Welch's test, with each group's map corrected for its own errors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.evaluation.map_check import drawn_pixels


class Bias(NamedTuple):
    """What a check found of one group's map. `amount` is to be added to its mean."""

    amount: float
    variance: float
    points: int


class Group(NamedTuple):
    name: str
    values: Array  # (n,) one for each replicate
    bias: Bias | None = None

    @property
    def mean(self) -> float:
        return float(self.values.mean()) + (self.bias.amount if self.bias else 0)

    def variances(self) -> list[tuple[float, int]]:
        """The parts of its mean's variance, each with its degrees of freedom."""
        between = float(self.values.var(ddof=1)) / len(self.values), len(self.values) - 1
        return [between, *([(self.bias.variance, max(self.bias.points - 1, 1))] if self.bias else [])]


class Contrast(NamedTuple):
    """A group less the reference. With no spread to go by there is no interval and no p."""

    difference: float
    low: float | None = None  # the ends of its 95% interval
    high: float | None = None
    p: float | None = None  # adjusted for the number of groups
    p_alone: float | None = None


def true_share(weights: Array, mapped: Array, answers: Array, counted: Array, place: int) -> tuple[float, float] | None:
    """One class's share of a group, and that estimate's variance. None until every mapped action has an answer.

    Each of the (n,) images has a weight for its pixels, which are (n, A) by action. `answers` has its (n, A, K + 1)
    points by action and true class, the skipped ones last. The share is of the (K,) `counted` classes, for the one at
    `place`.

    Points fell on every pixel alike, so where the weights differ they are worth fewer than their number (Kish 1965).
    """
    sizes, weighted = weights @ mapped, np.tensordot(weights, answers, 1)
    if not weighted[sizes > 0, :-1].any(axis=1).all():
        return None
    worth = weighted.sum(axis=1) / np.maximum(weights**2 @ answers.sum(axis=2), 1e-300)
    points, skipped = weighted[:, :-1] * worth[:, None], weighted[:, -1] * worth
    expected = sizes @ (points / np.maximum(points.sum(axis=1, keepdims=True), 1e-300))
    draws = np.asarray(sum(drawn for _, drawn in drawn_pixels(points, sizes, skipped)))
    shares = draws[..., place] / np.maximum(draws[..., counted].sum(axis=-1), 1e-300)
    return float(expected[place] / max(expected[counted].sum(), 1e-300)), float(shares.var(axis=1).max())


def contrasts(groups: Sequence[Group], reference: Group) -> list[Contrast]:
    """Of each of the other `groups`. Their p are adjusted by Holm's method."""
    found = [welch(group, reference) for group in groups]
    tested = sorted((each.p, place) for place, each in enumerate(found) if each.p is not None)
    adjusted = np.maximum.accumulate([min(p * (len(tested) - rank), 1) for rank, (p, _) in enumerate(tested)])
    for (_, place), p in zip(tested, adjusted.tolist(), strict=True):
        found[place] = found[place]._replace(p=p)
    return found


def welch(group: Group, reference: Group) -> Contrast:
    from scipy.stats import t

    difference = group.mean - reference.mean
    if min(len(group.values), len(reference.values)) < 2:
        return Contrast(difference)
    parts = [*group.variances(), *reference.variances()]
    error = math.sqrt(variance := sum(part for part, _ in parts))
    if error <= 1e-12 * max(abs(group.mean), abs(reference.mean)):
        return Contrast(difference)
    freedom = 1 / sum((part / variance) ** 2 / own for part, own in parts)  # Satterthwaite's
    reach, p = float(t.ppf(0.975, freedom)) * error, float(2 * t.sf(abs(difference) / error, freedom))
    return Contrast(difference, difference - reach, difference + reach, p, p)
