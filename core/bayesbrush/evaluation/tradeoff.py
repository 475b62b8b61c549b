"""What rejecting buys, and whether the posteriors mean what they say."""

from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.ids import SOMETHING_ELSE
from bayesbrush.evaluation.forecast import Forecast
from bayesbrush.evaluation.validation import Tested
from bayesbrush.model.decision.loss import LossMatrix, for_classes

_BINS = 10


class RejectCurve(NamedTuple):
    costs: Array  # descending, from one that rejects nothing
    rejected: Array  # the share rejected at each
    errors: Array  # the share wrong among those given a class


class Reliability(NamedTuple):
    confidence: Array  # the mean top posterior in each occupied bin
    accuracy: Array
    counts: Array

    @property
    def calibration_error(self) -> float:
        return float(np.abs(self.confidence - self.accuracy) @ self.counts / self.counts.sum())


def reject_curve(forecast: Forecast, loss: LossMatrix) -> RejectCurve:
    loss, posteriors = for_classes(loss, forecast.outcome_ids), forecast.posteriors
    risks = loss.costs[:-1] @ posteriors
    rows = risks.argmin(axis=0)
    sampled = np.array(loss.class_ids) != SOMETHING_ELSE
    # A pixel is rejected at every cost below its own break-even cost.
    saving = risks.min(axis=0) - loss.costs[-1, ~sampled] @ posteriors[~sampled]
    break_even = saving / np.maximum(posteriors[sampled].sum(axis=0), 1e-12)
    order, classed = np.argsort(break_even), rows < sampled.sum()
    errors = classed * (1 - forecast.beliefs[rows * classed, np.arange(len(rows))])
    wrong, decided = (np.cumsum(np.r_[0, part[order]]) for part in (errors, classed))
    top = max(float(loss.costs[:-1].max()), 1e-9)
    costs = np.array(
        [float(f"{cost:.2g}") for cost in top * np.r_[np.linspace(1, 0.1, 46), np.geomspace(0.09, 1e-3, 30)]]
    )
    kept = np.searchsorted(break_even[order], costs, side="right")
    rejected = (1 - kept / max(len(order), 1)) * forecast.unpainted_share
    return RejectCurve(costs, rejected, wrong[kept] / np.maximum(decided[kept], 1))


def reliability(confidence: Array, correct: Array) -> Reliability:
    """Top posteriors against how often they are right, in ten equal bins."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(bins, minlength=_BINS)
    means = (np.bincount(bins, values, _BINS)[counts > 0] / counts[counts > 0] for values in (confidence, correct))
    return Reliability(next(means), next(means), counts[counts > 0])


def reliability_of(tested: Tested) -> Reliability:
    best = np.array(tested.outcome_ids)[tested.posteriors.argmax(axis=0)]
    return reliability(tested.posteriors.max(axis=0), best == tested.samples.class_ids)
