"""`auto` on an image whose classes differ from the painted ones: a paler stain, a coarser texture.

Nothing changes unless more of its pixels are unlike the painted images' than chance would give. Then each class's mean
has moved in some direction. Whatever moves one class is poor evidence between any, so all densities are widened along
all those directions; moving them instead would let one class drift onto another. Each class then gains components for
the pixels that the widened densities are sure of. A class that has lost half its contrast to another is not followed,
so a dim signal stays dim.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint
from bayesbrush.model.auto.constants import Constants
from bayesbrush.model.auto.densities import clustered
from bayesbrush.model.auto.experts import Expert, Experts
from bayesbrush.model.decision.priors import posteriors_from
from bayesbrush.model.densities.components import Mixture, Mixtures

MOST_PIXELS = 3000
_ROUNDS = 3
_DISTINCT = 9.0  # the squared Mahalanobis distance from which two classes plainly differ in colour
_PRIOR_PIXELS = 50  # a class with few pixels in the image is taken to be as it was painted
_PIXELS_PER_COMPONENT = 20
_PAINTED_SHARE = 0.1  # of each new covariance, at least


def strangeness(experts: Experts, painted: Array, features: Array, constants: Constants) -> float:
    """From 0 to 1: how far an image's (D, n) features are past being a sample of the painted images' (D, m)."""
    unlike = share_unlike(experts.scores, painted, features, constants.unlike_share)
    return float(np.clip((unlike - constants.unlike_share) / constants.unlike_range, 0, 1))


def share_unlike(scores_of: Callable[[Array], Array], painted: Array, features: Array, quantile: float) -> float:
    """Of the pixels in `features`, those that fit every class worse than all but this share of the painted ones."""
    return float((scores_of(features).max(axis=0) < np.quantile(scores_of(painted).max(axis=0), quantile)).mean())


def adapted_experts(
    experts: Experts, painted: Array, features: Array, strength: float, constants: Constants
) -> Experts:
    """`painted` and `features` are (D, n) typical pixels of the painted images and of this one."""
    lenient, followed = widened(experts, painted, features, constants)
    sure = (_posteriors(lenient, features) > constants.sure) & followed[:, None]
    spread = features.std(axis=1, dtype=np.float64) + 0.01

    def extended(expert: Expert) -> Expert:
        points, scale = features[expert.rows].T.astype(np.float64), spread[expert.rows]
        pairs = zip(expert.densities.classes, sure, strict=True)
        classes = tuple(_extended(mixture, points[chosen], scale, strength, constants) for mixture, chosen in pairs)
        return replace(expert, densities=Mixtures(classes))

    return experts.each(extended)


def widened(experts: Experts, painted: Array, features: Array, constants: Constants) -> tuple[Experts, Array]:
    """Also (K,) whether each class was followed."""
    sums, counts = _class_sums(experts, painted)
    means, seen, current = sums / (counts + 1e-12), counts / (counts + 1), experts

    def widen(expert: Expert) -> Expert:
        added = constants.widening * shifts[:, expert.rows].T @ shifts[:, expert.rows] / len(shifts)
        classes = (replace(mixture, covariances=mixture.covariances + added) for mixture in expert.densities.classes)
        return replace(expert, densities=Mixtures(tuple(classes)))

    for _ in range(_ROUNDS):
        checkpoint()
        sums, counts = _class_sums(current, features)
        moves = seen * (sums - counts * means)
        followed = keep_contrast(experts.colour.densities, (moves / (counts + 1))[:, experts.colour.rows], constants)
        shifts = moves / (counts + _PRIOR_PIXELS) * followed[:, None]
        current = experts.each(widen)
    return current, followed


def keep_contrast(colour: Mixtures, shifts: Array, constants: Constants) -> Array:
    """(K,) false for a class whose (K, R) shift takes it most of the way to a class of plainly another colour."""
    means, covariances = map(np.array, zip(*(mixture.moments() for mixture in colour.classes), strict=True))
    apart = means[:, None] - means
    distances = np.einsum("jkr,rs,jks->jk", apart, np.linalg.inv(covariances.mean(axis=0)), apart)
    # The share of the way that the row's class has gone toward the column's.
    gone = -np.einsum("jr,jkr->jk", shifts, apart) / (np.einsum("jkr,jkr->jk", apart, apart) + 1e-12)
    faded = (distances > _DISTINCT) & (gone + gone.T > 1 - constants.least_contrast) & (gone > gone.T)
    return np.asarray(~faded.any(axis=1))


def _posteriors(experts: Experts, features: Array) -> Array:
    scores = experts.scores(features)
    return posteriors_from(scores, np.ones(len(scores)))


def _class_sums(experts: Experts, features: Array) -> tuple[Array, Array]:
    """The (K, D) sum and (K, 1) count of each class's pixels, weighted by their posteriors."""
    weights = _posteriors(experts, features).astype(np.float64)
    return weights @ features.T, weights.sum(axis=1, keepdims=True)


def _extended(mixture: Mixture, points: Array, scale: Array, strength: float, constants: Constants) -> Mixture:
    """With components for the clusters of (n, D) points."""
    count, size = points.shape
    if count < _PIXELS_PER_COMPONENT:
        return mixture
    clusters = min(count // _PIXELS_PER_COMPONENT, constants.components)
    new = clustered(points / scale, np.ones(count), clusters, mixture.dof).marginal(np.diag(scale), np.zeros(size))
    totals = (new.weights * count)[:, None, None]
    own_share = (1 - _PAINTED_SHARE) * totals / (totals + size + 10)
    covariances = own_share * new.covariances + (1 - own_share) * np.tensordot(mixture.weights, mixture.covariances, 1)
    weight = strength * constants.new_components_weight * count / (count + _PRIOR_PIXELS)
    return Mixture(
        np.concatenate([(1 - weight) * mixture.weights, weight * new.weights]),
        np.concatenate([mixture.means, new.means]),
        np.concatenate([mixture.covariances, covariances]),
        mixture.dof,
    )
