"""The default model: a colour expert and a context expert, each a small mixture of Student-t's per class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesbrush.arrays import Array, in_chunks
from bayesbrush.decision.calibration import fit_temperature
from bayesbrush.decision.priors import estimate_priors, posteriors_from
from bayesbrush.densities.components import Mixture, Mixtures
from bayesbrush.densities.experts import Expert, flat_log_density, vote
from bayesbrush.densities.kmeans import kmeans, memberships
from bayesbrush.threads import checkpoint

MOST_SAMPLES = 2000  # a class
DEFAULT_SMOOTHING = 2.0
_DOF = 8.0
_COMPONENTS = 4
_SAMPLES_PER_COMPONENT = 10
_POOLED_SHARE = 0.2
_UNLABELLED = 6000
_SELF_TRAINING_ROUNDS = 2
_MOST_ADOPTED = 1000  # a class
_SURE = 0.7


@dataclass(frozen=True)
class _Caution:
    """What is added to every covariance, in units of the image's variance. The last two fade as 1 / samples."""

    ridge: float
    ridge_when_few: float
    image_when_few: float


_COLOUR, _CONTEXT = _Caution(0.0005, 0.01, 0.5), _Caution(0.002, 0.3, 0.0)
_COLOUR_WEIGHT = 0.35
_CONTEXT_WEIGHT = 1.6  # over the root of the feature count, since the features repeat each other


def fit_auto(
    features: Array, rows: Array, unlabelled: Array, channels: int, folds: Array | None, strokes: int, seed: int
) -> tuple[Expert, ...]:
    """The experts for (n, D) features, of which the first `channels` are the pixel's own.

    `rows` numbers each sample's class from 0. A sample with no position has NaN for context. `unlabelled` is
    (m, D) from the same images, and empty where there are none.
    """
    rng = np.random.default_rng(seed)
    unlabelled = unlabelled[rng.permutation(len(unlabelled))[:_UNLABELLED]].astype(np.float64)
    complete = ~np.isnan(features[:, -1])
    fitter = _Fitter(unlabelled if len(unlabelled) else features[complete], channels, np.bincount(rows), seed)
    classes = [features[rows == row] for row in range(rows.max() + 1)]
    experts = fitter.experts(classes)
    for _ in range(_SELF_TRAINING_ROUNDS if len(unlabelled) else 0):
        experts = fitter.experts(classes, _adopted(experts, unlabelled))
    if folds is None:
        return experts
    held_out = np.empty((len(classes), len(rows)), np.float32)
    for fold in np.unique(folds):
        kept = [features[(rows == row) & (folds != fold)] for row in range(len(classes))]
        if any(np.isnan(members[:, -1]).all() for members in kept):
            return experts
        tested = complete & (folds == fold)
        held_out[:, tested] = _votes(fitter.experts(kept), features[tested])
    temperature = fit_temperature(held_out[:, complete], rows[complete], strokes)
    return tuple(replace(expert, weight=expert.weight / temperature) for expert in experts)


def _votes(experts: Sequence[Expert], features: Array) -> Array:
    return in_chunks(lambda chunk: vote(experts, chunk), features.T, experts[-1].densities.rows_used)


def _adopted(experts: Sequence[Expert], unlabelled: Array) -> list[Array]:
    """For each class, unlabelled pixels that surely belong to it. They show it beyond where it was painted."""
    votes = _votes(experts, unlabelled)
    posteriors = posteriors_from(votes, estimate_priors(votes, shrink=0.02))
    return [unlabelled[plane > _SURE][:_MOST_ADOPTED] for plane in posteriors]


class _Fitter:
    def __init__(self, typical: Array, channels: int, counts: Array, seed: int) -> None:
        self.centre, self.scale = typical.mean(axis=0), np.sqrt(typical.var(axis=0) + 1e-4)
        self.typical = (typical - self.centre) / self.scale
        self.spread = self.typical.T @ self.typical / len(typical)
        self.channels, self.seed = channels, seed
        self.count = float(len(counts) / (1 / counts).sum())

    def experts(self, classes: list[Array], adopted: list[Array] | None = None) -> tuple[Expert, ...]:
        checkpoint()
        adopted = adopted or [members[:0] for members in classes]
        colour, size = self._expert(classes, adopted, self.channels, _COLOUR), len(self.centre)
        if size == self.channels:
            return (colour,)
        context = self._expert([members[~np.isnan(members[:, -1])] for members in classes], adopted, size, _CONTEXT)
        return replace(colour, weight=_COLOUR_WEIGHT), replace(context, weight=_CONTEXT_WEIGHT / size**0.5)

    def _expert(self, classes: list[Array], adopted: list[Array], size: int, caution: _Caution) -> Expert:
        centre, scale = self.centre[:size], self.scale[:size]
        fits = [
            self._clusters((np.concatenate([own[:, :size], extra[:, :size]]) - centre) / scale, len(own))
            for own, extra in zip(classes, adopted, strict=True)
        ]
        pooled = np.mean([np.tensordot(fit.weights, fit.covariances, 1) for fit in fits], axis=0)
        added = (
            _POOLED_SHARE * pooled
            + (caution.ridge + caution.ridge_when_few / self.count) * np.eye(size)
            + caution.image_when_few / self.count * self.spread[:size, :size]
        )
        mixtures = (replace(fit, covariances=(1 - _POOLED_SHARE) * fit.covariances + added) for fit in fits)
        densities = Mixtures(tuple(mixture.marginal(np.diag(scale), centre) for mixture in mixtures))
        return Expert(densities, size, flat_log_density(self.typical[:, :size] * scale, scale))

    def _clusters(self, points: Array, painted: int) -> Mixture:
        """k-means clusters of one class. The first `painted` points are its own, and the rest adopted."""
        count = min(max(len(points) // _SAMPLES_PER_COMPONENT, 1), _COMPONENTS)
        shares = memberships(kmeans(points, count, np.random.default_rng(self.seed), rounds=3))
        shares[:, painted:] *= self.count / (self.count + 5)
        totals = shares.sum(axis=1)
        means = shares @ points / totals[:, None]
        scatters = []
        for share, mean in zip(shares, means, strict=True):
            members = np.flatnonzero(share)
            centred = points[members] - mean
            scatters.append(centred.T * share[members] @ centred)
        return Mixture(totals / totals.sum(), means, np.array(scatters) / totals[:, None, None], _DOF)
