"""The default model: a colour expert and a context expert, each a small mixture of Student-t's per class.
In a volume, a third expert reads the channels blurred in three dimensions.

A fit has three steps. Each class is clustered by k-means, and the clusters' covariances are regularised. Unlabelled
pixels that surely belong to a class are adopted by it, and it is clustered again (self-training). Last, the experts'
weights are divided by the temperature that predicts held-out strokes best (calibration).
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks, rank_within
from bayesbrush._util.threads import checkpoint, parallel_map
from bayesbrush.model.decision.calibration import fit_temperature, least_log_loss
from bayesbrush.model.decision.priors import estimate_priors, posteriors_from
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.densities.experts import Expert, uniform_log_density, vote
from bayesbrush.model.densities.kmeans import kmeans, memberships
from bayesbrush.model.features.context import WIDE_TEXTURE
from bayesbrush.model.features.depth import DEPTH
from bayesbrush.model.features.recipe import FeatureBlock, rows_of
from bayesbrush.model.folds import Folds
from bayesbrush.model.settings import Settings
from bayesbrush.model.training_set import TrainingSet

MOST_SAMPLES = 2000  # a class
MOST_UNLABELLED = 6000
_DOF = 5.0
_COMPONENTS = 4
_COMPONENTS_WITHOUT_CONTEXT = 16
_SAMPLES_PER_COMPONENT = 10
_SAMPLES_PER_EXTRA_COMPONENT = 30
# By block, and otherwise 1. At full weight, wide features give each stroke a cluster of its own.
_WEIGHT_IN_CLUSTERING = {WIDE_TEXTURE: 0.3}
_CONTEXT_WEIGHT = 1.6  # over the root of the feature count, since the features repeat each other
_DEPTH_SHARES = (0.02, 0.15, 0.3, 0.5, 0.7, 0.85, 0.98)  # of that weight, for the expert on 3D blurs
_USUAL_DEPTH_SHARE = 0.7
# In nats a sample. Strokes keep away from edges, so they flatter blurs, and a small gain on them is none.
_LEAST_DEPTH_GAIN = 0.01
_SAME_LOSS = 0.003  # in nats a sample
_SELF_TRAINING_ROUNDS = 2
_LEAST_POSTERIOR_ADOPTED = 0.7
_COLOUR_TOLERANCE = 1.5  # in nats: how much less likely than in another class a colour can be without objection
_OBJECTION_WEIGHT = 2.0
_UNKNOWN_CONTEXT_WIDTH = 6.0  # in standard deviations; narrower rejects ordinary edges, wider misses new colours
_MOST_CALIBRATED = 400  # samples a class
_HALFWAY_SAMPLES = 5


@dataclass(frozen=True)
class _BySampleCount:
    """A value that slides between two ends as the classes gain samples."""

    ample: float
    none: float

    def at(self, count: float) -> float:
        return self.ample + (self.none - self.ample) * _HALFWAY_SAMPLES / (count + _HALFWAY_SAMPLES)


_POOLED_SHARE = _BySampleCount(ample=0.1, none=1.0)
_COLOUR_WEIGHT = _BySampleCount(ample=0.2, none=0.7)
# Against a painted pixel, which is a near copy of its neighbours.
_ADOPTED_WEIGHT = _BySampleCount(ample=2.0, none=0.0)
# Toward equal priors, or the class with the most clicks takes over the image.
_ADOPTION_SHRINKAGE = _BySampleCount(ample=0.15, none=0.85)


@dataclass(frozen=True)
class _Regularisation:
    """What is added to every covariance, in units of the image's variance, given n samples a class."""

    ridge: float  # times the identity
    ridge_over_n: float  # times the identity, over n
    image_over_n: float  # times the image's own covariance, over n


_COLOUR_REGULARISATION = _Regularisation(ridge=0.0005, ridge_over_n=0.01, image_over_n=0.5)
_CONTEXT_REGULARISATION = _Regularisation(ridge=0.002, ridge_over_n=0.3, image_over_n=0.0)


def fit_auto(training: TrainingSet, settings: Settings, folds: Folds | None, smoothed: bool) -> tuple[Expert, ...]:
    """The colour expert, then those on context and depth where the space has them. `folds` are for calibration."""
    rng = np.random.default_rng(settings.seed)
    unlabelled = training.unlabelled
    if len(unlabelled) > MOST_UNLABELLED:
        unlabelled = unlabelled[rng.permutation(len(unlabelled))[:MOST_UNLABELLED]]
    unlabelled = unlabelled.astype(np.float64)
    fitter = _Fitter(training, unlabelled if len(unlabelled) else training.features[training.complete], settings.seed)
    if folds is None:
        return _self_trained(fitter, training, unlabelled, settings)
    steps: list[Callable[[], Any]] = [
        partial(_self_trained, fitter, training, unlabelled, settings),
        partial(_held_out_votes, fitter, training, folds, rng),
    ]
    if training.space.in_depth:
        # Self-training must know how far each expert is to be trusted, so it waits.
        if held_out := steps[1]():
            held_out = fitter.weigh_depth(held_out)
        experts = steps[0]()
    else:
        experts, held_out = parallel_map(operator.call, steps)
    if held_out is None:
        return tuple(experts)
    stroke_count = len(np.unique(training.samples.strokes[folds.tested]))
    temperature = fit_temperature(held_out.votes.sum(axis=0), held_out.truth, stroke_count, smoothed)
    return tuple(replace(expert, weight=expert.weight / temperature) for expert in experts)


def _self_trained(
    fitter: "_Fitter", training: TrainingSet, unlabelled: Array, settings: Settings
) -> tuple[Expert, ...]:
    """Unlabelled pixels that surely belong to a class show it beyond where it was painted."""
    experts = fitter.experts(training)
    if not len(unlabelled):
        return experts
    colour = _votes([replace(experts[0], weight=1.0)], unlabelled)
    if settings.something_else:
        # Once adopted, a colour that was never sampled could no longer be rejected.
        known = colour.max(axis=0) > experts[0].log_uniform
        unlabelled, colour = unlabelled[known], colour[:, known]
    for _ in range(_SELF_TRAINING_ROUNDS):
        posteriors = _for_adoption(_votes(experts, unlabelled), colour, _ADOPTION_SHRINKAGE.at(fitter.count))
        experts = fitter.experts(training, [unlabelled[row > _LEAST_POSTERIOR_ADOPTED] for row in posteriors])
    return experts


class _HeldOut(NamedTuple):
    votes: Array  # (experts, K, n) weighted log-likelihoods
    truth: Array  # (n,) rows


def _held_out_votes(
    fitter: "_Fitter", training: TrainingSet, folds: Folds, rng: np.random.Generator
) -> _HeldOut | None:
    """From fits that each miss one fold. They skip self-training, which would triple the time."""
    class_ids = training.samples.classes
    if training.space.context:
        # The samples are strokes of near copies, and a few of them tell as much as all.
        groups = 2 * training.samples.class_ids.astype(int) + training.complete
        chosen = rank_within(groups, rng.random(len(groups))) < _MOST_CALIBRATED
        training, folds = training.subset(chosen), folds._replace(numbers=folds.numbers[chosen])
    scored = training.complete & folds.tested
    if not scored.any():
        return None
    votes = np.empty((1 + training.space.context + training.space.in_depth, len(class_ids), len(scored)), np.float32)
    for fold in folds.turns:
        rest = training.subset(folds.numbers != fold)
        if rest.samples[rest.complete].classes != class_ids:
            return None
        held_out = scored & (folds.numbers == fold)
        votes[:, :, held_out] = [_votes([expert], training.features[held_out]) for expert in fitter.experts(rest)]
    return _HeldOut(votes[:, :, scored], np.searchsorted(class_ids, training.samples.class_ids[scored]))


def _votes(experts: Sequence[Expert], features: Array) -> Array:
    """(n, D) features to (K, n) log-likelihoods."""
    return in_chunks(lambda chunk: vote(experts, chunk), features.T, experts[-1].densities.rows_used)


def _for_adoption(votes: Array, colour: Array, shrinkage: float) -> Array:
    """(K, m) posteriors of unlabelled pixels. `colour` holds the votes of the painted pixels' colours alone.

    Context takes the rim around a small object for the object, and adopting the rim would confirm the mistake. So a
    class is held back from pixels that plainly have the colour of a commoner class.
    """
    priors = estimate_priors(votes, shrinkage)
    order = np.argsort(-priors, kind="stable")
    commoner = np.maximum.accumulate(colour[order])
    votes[order] += _OBJECTION_WEIGHT * np.minimum(colour[order] - commoner + _COLOUR_TOLERANCE, 0)
    return posteriors_from(votes, priors)


class _Fitter:
    """Fits experts to any part of a training set, in units set once by (m, D) typical pixels."""

    def __init__(self, training: TrainingSet, typical: Array, seed: int) -> None:
        self.space, self.seed = training.space, seed
        self.centre, self.scale = typical.mean(axis=0), np.sqrt(typical.var(axis=0) + 1e-4)
        standard = (typical - self.centre) / self.scale
        self.image_covariance = standard.T @ standard / len(typical)
        self.depth_share = _USUAL_DEPTH_SHARE if self.space.in_depth else 0.0
        own = rows_of([self.space.own])
        self.log_uniform_colour = uniform_log_density(typical[:, own], self.scale[own])
        counts = np.unique(training.samples.class_ids, return_counts=True)[1]
        self.count = float(len(counts) / (1 / counts).sum())  # the harmonic mean, which follows the smallest class

    def experts(self, training: TrainingSet, adopted: list[Array] | None = None) -> tuple[Expert, ...]:
        checkpoint()
        members = [training.samples.class_ids == class_id for class_id in training.samples.classes]
        classes = [training.features[chosen] for chosen in members]
        adopted = adopted or [painted[:0] for painted in classes]
        colour = self._expert((self.space.own,), classes, adopted, _COLOUR_REGULARISATION)
        if not self.space.context:
            return (colour,)
        classes = [training.features[chosen & training.complete] for chosen in members]
        # A recipe with a working scale repeats the pixel's own channels at that scale, in its second block.
        blocks = self.space.blocks[1:] if self.space.on_lattice else self.space.blocks
        parts = [(blocks, 1.0)]
        if self.space.in_depth:
            parts = [(blocks[:-1], 1 - self.depth_share), (blocks[-1:], self.depth_share)]
        experts = [replace(colour, weight=_COLOUR_WEIGHT.at(self.count))]
        for read, share in parts:
            expert = self._expert(read, classes, adopted, _CONTEXT_REGULARISATION)
            experts.append(replace(expert, weight=share * _CONTEXT_WEIGHT / expert.size**0.5))
        return tuple(experts)

    def weigh_depth(self, held_out: _HeldOut) -> _HeldOut:
        """Take the share that predicts held-out strokes best, and give their votes under it.

        Faint things in noise show only in 3D blurs, and classes of one brightness only in their texture.
        """
        usual = self.depth_share

        def under(share: float) -> Array:
            return held_out.votes * np.array([1, (1 - share) / (1 - usual), share / usual], np.float32)[:, None, None]

        losses = np.array([least_log_loss(under(share).sum(axis=0), held_out.truth) for share in _DEPTH_SHARES])
        if losses[0] - losses.min() < _LEAST_DEPTH_GAIN:
            self.depth_share = _DEPTH_SHARES[0]
        else:
            # Of shares that the strokes cannot tell apart, the largest leans most on the simpler expert.
            self.depth_share = _DEPTH_SHARES[np.flatnonzero(losses < losses.min() + _SAME_LOSS)[-1]]
        return held_out._replace(votes=under(self.depth_share))

    def _expert(
        self, blocks: tuple[FeatureBlock, ...], classes: list[Array], adopted: list[Array], added: _Regularisation
    ) -> Expert:
        rows = rows_of(blocks)
        centre, scale, image_covariance = self.centre[rows], self.scale[rows], self.image_covariance[rows][:, rows]
        emphasis = np.array([_WEIGHT_IN_CLUSTERING.get(block.name, 1.0) for block in blocks for _ in block.features])
        # A blur across an edge mixes its two sides. One cluster a class, all of one shape, puts the edge halfway.
        linear = blocks[0].name == DEPTH
        fits = []
        for painted, extra in zip(classes, adopted, strict=True):
            points = (np.concatenate([painted[:, rows], extra[:, rows]]) - centre) / scale
            count = 1 if linear else self._cluster_count(len(points))
            fits.append(self._clusters(points, len(painted), emphasis, count))

        # Each covariance is shrunk toward the one that all classes share, and then widened.
        pooled = np.mean([np.tensordot(fit.weights, fit.covariances, 1) for fit in fits], axis=0)
        share = 1.0 if linear else _POOLED_SHARE.at(self.count)
        ridge = (added.ridge + added.ridge_over_n / self.count) * np.eye(len(scale))
        common = share * pooled + ridge + added.image_over_n / self.count * image_covariance
        mixtures = (replace(fit, covariances=(1 - share) * fit.covariances + common) for fit in fits)
        densities = Mixtures(tuple(mixture.marginal(np.diag(scale), centre) for mixture in mixtures))

        # "Something else" is any colour, in a context typical of the image. Uniform over every context, it would
        # rarely win. The Cholesky diagonal is each feature's spread given those before it, and colour comes first.
        deviations = np.linalg.cholesky(image_covariance + ridge).diagonal() * scale
        log_context_volume = float(np.log(_UNKNOWN_CONTEXT_WIDTH * deviations[self.space.own.stop :]).sum())
        return Expert(densities, blocks, self.log_uniform_colour - log_context_volume)

    def _cluster_count(self, samples: int) -> int:
        count = min(max(samples // _SAMPLES_PER_COMPONENT, 1), _COMPONENTS)
        if self.space.context:
            return count
        return max(count, min(samples // _SAMPLES_PER_EXTRA_COMPONENT, _COMPONENTS_WITHOUT_CONTEXT))

    def _clusters(self, points: Array, painted: int, emphasis: Array, count: int) -> Mixture:
        """k-means clusters of one class's (n, D) points. The first `painted` are its own, and the rest adopted."""
        shares = memberships(kmeans(points * emphasis, count, np.random.default_rng(self.seed), rounds=3))
        shares[:, painted:] *= _ADOPTED_WEIGHT.at(self.count)
        totals = shares.sum(axis=1)
        means = shares @ points / totals[:, None]
        scatters = []
        for share, mean in zip(shares, means, strict=True):
            members = np.flatnonzero(share)
            centred = points[members] - mean
            scatters.append(centred.T * share[members] @ centred)
        return Mixture(totals / totals.sum(), means, np.array(scatters) / totals[:, None, None], _DOF)
