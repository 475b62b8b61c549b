"""Densities for an image whose classes differ from the painted ones: a paler stain, a coarser texture.

Each class's mean has moved in some direction. Whatever moves one class is poor evidence between any, so all densities
are first widened along all those directions. Moving them instead would let one class drift onto another. Each class
then gains components for the pixels that the widened densities are sure of.
"""

from dataclasses import replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.densities.experts import Expert
from bayesbrush.model.densities.kmeans import kmeans, memberships
from bayesbrush.model.fitted import Model

_MOST_PIXELS = 3000
_ROUNDS = 3
_WIDENING = 2.0
_PRIOR_PIXELS = 50  # a class with few pixels in the image is taken to be as it was painted
_SURE = 0.7
_NEW_COMPONENTS = 4
_PIXELS_PER_COMPONENT = 20
_NEW_WEIGHT = 2 / 3
_PAINTED_SHARE = 0.1  # of each new covariance, at least


def subsample(features: Array) -> Array:
    """Enough of (D, n) features to judge an image by."""
    return features[:, np.random.default_rng(0).permutation(features.shape[1])[:_MOST_PIXELS]]


def widened(model: Model, painted: Array, features: Array) -> Model:
    """`painted` and `features` are (D, n) typical pixels of the painted images and of this one."""
    sums, counts = _class_sums(model, painted)
    means, seen, current = sums / (counts + 1e-12), counts / (counts + 1), model
    for _ in range(_ROUNDS):
        checkpoint()
        sums, counts = _class_sums(current, features)
        shifts = seen * (sums - counts * means) / (counts + _PRIOR_PIXELS)
        scatter = _WIDENING * shifts.T @ shifts / len(shifts)
        current = replace(model, experts=tuple(_widened(expert, scatter) for expert in model.experts))
    return current


def refitted(model: Model, painted: Array, features: Array) -> tuple[Expert, ...]:
    posteriors = widened(model, painted, features).posteriors(features)[: len(model.class_ids)]
    spread = features.std(axis=1, dtype=np.float64) + 0.01
    experts = []
    for expert in model.experts:
        points, scale = features[expert.rows].T.astype(np.float64), spread[expert.rows]
        pairs = zip(_classes(expert), posteriors > _SURE, strict=True)
        classes = tuple(_extended(mixture, points[sure], scale) for mixture, sure in pairs)
        experts.append(replace(expert, densities=Mixtures(classes)))
    return tuple(experts)


def _class_sums(model: Model, features: Array) -> tuple[Array, Array]:
    """The (K, D) sum and (K, 1) count of each class's pixels, weighted by their posteriors."""
    weights = model.posteriors(features)[: len(model.class_ids)].astype(np.float64)
    return weights @ features.T, weights.sum(axis=1, keepdims=True)


def _classes(expert: Expert) -> tuple[Mixture, ...]:
    assert isinstance(expert.densities, Mixtures)
    return expert.densities.classes


def _widened(expert: Expert, scatter: Array) -> Expert:
    added = scatter[expert.rows][:, expert.rows]
    classes = tuple(replace(mixture, covariances=mixture.covariances + added) for mixture in _classes(expert))
    return replace(expert, densities=Mixtures(classes))


def _extended(mixture: Mixture, points: Array, scale: Array) -> Mixture:
    """With components for the k-means clusters of (n, D) points."""
    count, size = points.shape
    if count < _PIXELS_PER_COMPONENT:
        return mixture
    clusters = min(count // _PIXELS_PER_COMPONENT, _NEW_COMPONENTS)
    members = memberships(kmeans(points / scale, clusters, np.random.default_rng(0), rounds=3))
    totals = members.sum(axis=1)
    means = members @ points / totals[:, None]
    painted = np.tensordot(mixture.weights, mixture.covariances, 1)
    covariances = []
    for member, mean, total in zip(members, means, totals, strict=True):
        centred = points[member > 0] - mean
        own_share = (1 - _PAINTED_SHARE) * total / (total + size + 10)
        covariances.append(own_share * centred.T @ centred / total + (1 - own_share) * painted)
    new = _NEW_WEIGHT * count / (count + _PRIOR_PIXELS)
    return Mixture(
        np.concatenate([(1 - new) * mixture.weights, new * totals / count]),
        np.concatenate([mixture.means, means]),
        np.concatenate([mixture.covariances, covariances]),
        mixture.dof,
    )
