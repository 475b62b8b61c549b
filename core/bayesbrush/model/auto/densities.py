"""Each class's density: a few Student-t's, one on each cluster of its pixels.

A cluster's covariance C is shrunk toward the pooled one P, and then widened:

    Σ = (1 − s) C + s P + ridge + stroke scatter

A stroke's pixels are near copies, so a class is known only as well as its few strokes tell. The last term widens it
in the directions in which they differ, such as uneven light, and leaves it narrow in what they have in common.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.samples import Samples
from bayesbrush.model.auto.constants import Constants, Ridge
from bayesbrush.model.auto.experts import Expert, Experts
from bayesbrush.model.auto.training_set import AutoTrainingSet
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.densities.kmeans import memberships, split_clusters
from bayesbrush.model.densities.spread import uniform_log_density

_SAMPLES_PER_COMPONENT = 10
_SAMPLES_PER_EXTRA_COMPONENT = 30
_MOST_CLUSTERED = 700  # painted pixels a class
_LONGEST_STROKE = 64  # in pixels; a longer one counts as several


@dataclass(frozen=True, eq=False)
class Units:
    """Each feature's mean and standard deviation over typical pixels, and the features' covariance in those units."""

    centre: Array
    scale: Array
    covariance: Array

    @classmethod
    def of(cls, typical: Array) -> "Units":
        """From (m, D) features."""
        centre = typical.mean(axis=0, dtype=np.float64)
        centred = typical - centre
        covariance = centred.T @ centred / len(typical)
        scale = np.sqrt(covariance.diagonal() + 1e-4)
        return cls(centre, scale, covariance / np.outer(scale, scale))

    def standard(self, features: Array, rows: slice = slice(None)) -> Array:
        """(n, d) features, which are these rows of the D."""
        return np.asarray((features - self.centre[rows].astype(np.float32)) / self.scale[rows].astype(np.float32))


@dataclass(frozen=True, eq=False)
class DensityFitter:
    training: AutoTrainingSet
    typical: Array  # (m, D) features, which set the units and the range of "Something else"
    constants: Constants
    share_in_depth: float = 0.5

    @cached_property
    def units(self) -> Units:
        return Units.of(self.typical)

    @cached_property
    def count(self) -> float:
        """The samples a class, as a harmonic mean, which follows the smallest class."""
        return _harmonic_mean(np.unique(self.training.samples.class_ids, return_counts=True)[1])

    def fit(self, adopted: Sequence[Array] = ()) -> Experts:
        """`adopted` has each class's (n, D) unlabelled pixels, if it has any."""
        checkpoint()
        training, constants, context = self.training, self.constants, self.training.usable_context
        own = slice(0, training.features.shape[1])
        colour = self._expert(own, training.features, training.samples, adopted, constants.colour_ridge)
        if context is None:
            return Experts(colour)
        samples, features, texture = training.samples[context.known], context.features[context.known], context.texture

        def of_context(rows: slice, widening: Array | float = 0.0, linear: bool = False) -> Expert:
            expert = self._expert(rows, features[:, rows], samples, adopted, constants.context_ridge, widening, linear)
            return replace(expert, weight=constants.context_weight / expert.say)

        colour = replace(colour, weight=constants.colour_weight.at(self.count))
        in_plane = of_context(texture.context_rows, constants.stroke_widening * self._stroke_scatter)
        if not texture.in_depth:
            return Experts(colour, in_plane)
        # A blur across an edge mixes its two sides. One cluster a class, all of one shape, puts the edge halfway.
        in_depth = of_context(texture.depth_rows, linear=True)
        halves = (replace(expert, weight=expert.weight / 2) for expert in (in_plane, in_depth))
        return Experts(colour, *halves).with_share_in_depth(self.share_in_depth)

    @cached_property
    def _stroke_scatter(self) -> Array:
        context = self.training.usable_context
        assert context
        rows = context.texture.context_rows
        points = self.units.standard(context.features[context.known, rows], rows)
        return stroke_scatter(points, self.training.samples[context.known])

    def _expert(
        self,
        rows: slice,
        features: Array,
        samples: Samples,
        adopted: Sequence[Array],
        ridge: Ridge,
        widening: Array | float = 0.0,
        linear: bool = False,
    ) -> Expert:
        constants, units, mixtures = self.constants, self.units, []
        for row, class_id in enumerate(samples.classes):
            painted = features[samples.class_ids == class_id]
            # The pixels of a stroke are near copies, so a few can stand for all.
            stride = -(-len(painted) // _MOST_CLUSTERED) if self.training.context else 1
            painted = painted[::stride]
            points = units.standard(np.concatenate([painted, adopted[row][:, rows]]) if adopted else painted, rows)
            weights = np.where(np.arange(len(points)) < len(painted), stride, constants.adopted_weight.at(self.count))
            count = 1 if linear else self._cluster_count(len(points))
            mixtures.append(clustered(points, weights, count, constants.degrees_of_freedom))

        image, scale = units.covariance[rows, rows], units.scale[rows]
        identity = (ridge.identity + ridge.identity_over_n / self.count) * np.eye(len(image))
        added = identity + ridge.image_over_n / self.count * image + widening
        mixtures = shrink_covariances(mixtures, 1.0 if linear else constants.pooled_share.at(self.count), added)
        densities = Mixtures(tuple(mixture.marginal(np.diag(scale), units.centre[rows]) for mixture in mixtures))

        # "Something else" is any colour, in a context typical of the image. Uniform over every context, it would
        # rarely win. The Cholesky diagonal is each feature's spread given those before it, and colour comes first.
        colours = self.training.features.shape[1]
        deviations = (np.linalg.cholesky(image + identity).diagonal() * scale)[colours:]
        log_uniform = uniform_log_density(self.typical[:, :colours], units.scale[:colours])
        return Expert(densities, rows, log_uniform - float(np.log(constants.unknown_context_width * deviations).sum()))

    def _cluster_count(self, samples: int) -> int:
        count = min(max(samples // _SAMPLES_PER_COMPONENT, 1), self.constants.components)
        if self.training.context:
            return count
        return max(count, min(samples // _SAMPLES_PER_EXTRA_COMPONENT, self.constants.components_without_context))


def clustered(points: Array, weights: Array, count: int, degrees_of_freedom: float | None) -> Mixture:
    """A component for each of up to `count` clusters of (n, D) points, with its weighted mean and covariance."""
    shares = (memberships(split_clusters(points, weights, count)) * weights).astype(points.dtype)
    totals = shares.sum(axis=1)
    means = shares @ points / totals[:, None]
    scatters = []
    for share, mean in zip(shares, means, strict=True):
        members = np.flatnonzero(share)
        centred = points[members] - mean
        scatters.append(centred.T * share[members] @ centred)
    totals, covariances = totals.astype(np.float64), np.array(scatters, np.float64)
    return Mixture(
        totals / totals.sum(), means.astype(np.float64), covariances / totals[:, None, None], degrees_of_freedom
    )


def shrink_covariances(mixtures: Sequence[Mixture], share: float, added: Array) -> list[Mixture]:
    """Each covariance C becomes (1 − share) C + share P + added, where P is the mean of all. These are (D, D)."""
    pooled = np.mean([np.tensordot(mixture.weights, mixture.covariances, 1) for mixture in mixtures], axis=0)
    return [replace(one, covariances=(1 - share) * one.covariances + share * pooled + added) for one in mixtures]


def stroke_scatter(points: Array, samples: Samples) -> Array:
    """(D, D): the covariance of the strokes' means within a class, over the number of strokes. `points` is (n, D)."""
    covariances, counts = [], []
    for class_id in samples.classes:
        own = samples.class_ids == class_id
        pieces = (
            samples.strokes[own] << 40 | samples.y[own] // _LONGEST_STROKE << 20 | samples.x[own] // _LONGEST_STROKE
        )
        _, numbers, sizes = np.unique(pieces, return_inverse=True, return_counts=True)
        centred = points[own] - points[own].mean(axis=0)
        means = np.array([np.bincount(numbers, column) for column in centred.T]) / sizes
        covariances.append(means * sizes @ means.T / len(numbers))
        counts.append(len(sizes))
    return np.asarray(np.mean(covariances, axis=0) / _harmonic_mean(np.array(counts)))


def _harmonic_mean(counts: Array) -> float:
    return float(len(counts) / (1 / counts).sum())
