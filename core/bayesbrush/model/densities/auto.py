"""The default model: a colour expert and a context expert, each a small mixture of Student-t's per class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks, rank_within
from bayesbrush._util.threads import checkpoint
from bayesbrush.model.decision.calibration import fit_temperature
from bayesbrush.model.decision.priors import estimate_priors, posteriors_from
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.densities.experts import Expert, flat_log_density, vote
from bayesbrush.model.densities.kmeans import kmeans, memberships
from bayesbrush.model.features.context import WIDE_FEATURES
from bayesbrush.model.settings import Settings

MOST_SAMPLES = 2000  # a class
DEFAULT_SMOOTHING = 2.0
_DOF = 5.0
_COMPONENTS = 4
_COMPONENTS_WITHOUT_CONTEXT = 16
_SAMPLES_PER_COMPONENT = 10
_SAMPLES_PER_EXTRA_COMPONENT = 30
_WIDE_IN_CLUSTERING = 0.3  # at full weight, wide features give each stroke a cluster of its own
_CONTEXT_WEIGHT = 1.6  # over the root of the feature count, since the features repeat each other
_UNLABELLED = 6000
_SELF_TRAINING_ROUNDS = 2
_MOST_ADOPTED = 2000  # a class
_SURE = 0.7
_UNKNOWN_CONTEXT_WIDTH = 6.0  # in standard deviations; narrower rejects ordinary edges, wider misses new colours
_MOST_CALIBRATED = 400  # samples a class

# Each of these runs from its first value, for ample samples, to its second, for none.
_HALFWAY_SAMPLES = 5
_POOLED_SHARE = (0.1, 1.0)
_COLOUR_WEIGHT = (0.2, 0.7)
_ADOPTED_WEIGHT = (2.0, 0.0)  # against a painted pixel, which is a near copy of its neighbours
_ADOPTION_SHRINK = (0.15, 0.85)  # toward equal priors, or the class with the most clicks takes over the image


@dataclass(frozen=True)
class _Caution:
    """What is added to every covariance, in units of the image's variance. The last two fade as 1 / samples."""

    ridge: float
    ridge_when_few: float
    image_when_few: float


_COLOUR, _CONTEXT = _Caution(0.0005, 0.01, 0.5), _Caution(0.002, 0.3, 0.0)


class HeldOut(NamedTuple):
    """What calibration needs."""

    folds: Array  # each sample's
    strokes: int
    smoothed: bool  # whether the posteriors will be


def fit_auto(
    features: Array, rows: Array, unlabelled: Array, channels: int, held_out: HeldOut | None, settings: Settings
) -> tuple[Expert, ...]:
    """The experts for (n, D) features, of which the first `channels` are the pixel's own.

    `rows` numbers each sample's class from 0. A sample with no position has NaN for context. `unlabelled` is
    (m, D) from the same images, and empty where there are none.
    """
    rng = np.random.default_rng(settings.seed)
    unlabelled = unlabelled[rng.permutation(len(unlabelled))[:_UNLABELLED]].astype(np.float64)
    complete = ~np.isnan(features[:, -1])
    fitter = _Fitter(unlabelled if len(unlabelled) else features[complete], channels, np.bincount(rows), settings.seed)
    classes = [features[rows == row] for row in range(rows.max() + 1)]
    experts = fitter.experts(classes)
    if settings.something_else and len(unlabelled):
        # Once adopted, a colour that was never sampled could no longer be rejected.
        colour = experts[0]
        unlabelled = unlabelled[_votes([replace(colour, weight=1.0)], unlabelled).max(axis=0) > colour.flat]
    for _ in range(_SELF_TRAINING_ROUNDS if len(unlabelled) else 0):
        experts = fitter.experts(classes, _adopted(experts, unlabelled, fitter.by_samples(_ADOPTION_SHRINK)))
    if held_out is None:
        return experts
    temperature = _temperature(fitter, features, rows, held_out, rng)
    return tuple(replace(expert, weight=expert.weight / temperature) for expert in experts)


def _temperature(fitter: "_Fitter", features: Array, rows: Array, held_out: HeldOut, rng: np.random.Generator) -> float:
    """From fits that each miss one fold. They skip self-training, which would triple the time."""
    complete = ~np.isnan(features[:, -1])
    # With context, samples are strokes of near copies, and a few of them tell as much as all.
    if features.shape[1] > fitter.channels:
        chosen = rank_within(2 * rows + complete, rng.random(len(rows))) < _MOST_CALIBRATED
        held_out = held_out._replace(folds=held_out.folds[chosen])
        features, rows, complete = features[chosen], rows[chosen], complete[chosen]
    votes = np.empty((rows.max() + 1, len(rows)), np.float32)
    for fold in np.unique(held_out.folds):
        kept = [features[(rows == row) & (held_out.folds != fold)] for row in range(len(votes))]
        if any(np.isnan(members[:, -1]).all() for members in kept):
            return 1.0
        tested = complete & (held_out.folds == fold)
        votes[:, tested] = _votes(fitter.experts(kept), features[tested])
    return fit_temperature(votes[:, complete], rows[complete], held_out.strokes, held_out.smoothed)


def _votes(experts: Sequence[Expert], features: Array) -> Array:
    return in_chunks(lambda chunk: vote(experts, chunk), features.T, experts[-1].densities.rows_used)


def _adopted(experts: Sequence[Expert], unlabelled: Array, shrink: float) -> list[Array]:
    """For each class, unlabelled pixels that surely belong to it. They show it beyond where it was painted."""
    votes = _votes(experts, unlabelled)
    posteriors = posteriors_from(votes, estimate_priors(votes, shrink))
    return [unlabelled[plane > _SURE][:_MOST_ADOPTED] for plane in posteriors]


class _Fitter:
    def __init__(self, typical: Array, channels: int, counts: Array, seed: int) -> None:
        self.centre, self.scale = typical.mean(axis=0), np.sqrt(typical.var(axis=0) + 1e-4)
        standard = (typical - self.centre) / self.scale
        self.spread = standard.T @ standard / len(typical)
        self.flat = flat_log_density(typical[:, :channels], self.scale[:channels])
        self.channels, self.seed = channels, seed
        self.count = float(len(counts) / (1 / counts).sum())

    def by_samples(self, ends: tuple[float, float]) -> float:
        ample, none = ends
        return ample + (none - ample) * _HALFWAY_SAMPLES / (self.count + _HALFWAY_SAMPLES)

    def experts(self, classes: list[Array], adopted: list[Array] | None = None) -> tuple[Expert, ...]:
        checkpoint()
        adopted = adopted or [members[:0] for members in classes]
        colour, size = self._expert(classes, adopted, self.channels, _COLOUR), len(self.centre)
        if size == self.channels:
            return (colour,)
        context = self._expert([members[~np.isnan(members[:, -1])] for members in classes], adopted, size, _CONTEXT)
        return (
            replace(colour, weight=self.by_samples(_COLOUR_WEIGHT)),
            replace(context, weight=_CONTEXT_WEIGHT / size**0.5),
        )

    def _expert(self, classes: list[Array], adopted: list[Array], size: int, caution: _Caution) -> Expert:
        centre, scale = self.centre[:size], self.scale[:size]
        fits = [
            self._clusters((np.concatenate([own[:, :size], extra[:, :size]]) - centre) / scale, len(own))
            for own, extra in zip(classes, adopted, strict=True)
        ]
        pooled = np.mean([np.tensordot(fit.weights, fit.covariances, 1) for fit in fits], axis=0)
        share = self.by_samples(_POOLED_SHARE)
        ridge = caution.ridge + caution.ridge_when_few / self.count
        added = share * pooled + ridge * np.eye(size) + caution.image_when_few / self.count * self.spread[:size, :size]
        mixtures = (replace(fit, covariances=(1 - share) * fit.covariances + added) for fit in fits)
        densities = Mixtures(tuple(mixture.marginal(np.diag(scale), centre) for mixture in mixtures))
        return Expert(densities, size, self._flat(size, ridge))

    def _flat(self, size: int, ridge: float) -> float:
        """Something else: any colour, in a context typical of the image. Flat over context, it would rarely win."""
        spread = self.spread[:size, :size] + ridge * np.eye(size)
        deviations = (np.linalg.cholesky(spread).diagonal() * self.scale[:size])[self.channels :]
        return self.flat - float(np.log(_UNKNOWN_CONTEXT_WIDTH * deviations).sum())

    def _clusters(self, points: Array, painted: int) -> Mixture:
        """k-means clusters of one class. The first `painted` points are its own, and the rest adopted."""
        count = min(max(len(points) // _SAMPLES_PER_COMPONENT, 1), _COMPONENTS)
        if len(self.centre) == self.channels:
            count = max(count, min(len(points) // _SAMPLES_PER_EXTRA_COMPONENT, _COMPONENTS_WITHOUT_CONTEXT))
        emphasis = np.ones(points.shape[1])
        if len(emphasis) > self.channels:
            emphasis[-WIDE_FEATURES:] = _WIDE_IN_CLUSTERING
        shares = memberships(kmeans(points * emphasis, count, np.random.default_rng(self.seed), rounds=3))
        shares[:, painted:] *= self.by_samples(_ADOPTED_WEIGHT)
        totals = shares.sum(axis=1)
        means = shares @ points / totals[:, None]
        scatters = []
        for share, mean in zip(shares, means, strict=True):
            members = np.flatnonzero(share)
            centred = points[members] - mean
            scatters.append(centred.T * share[members] @ centred)
        return Mixture(totals / totals.sum(), means, np.array(scatters) / totals[:, None, None], _DOF)
