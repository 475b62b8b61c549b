"""Densities that allow for how an image's classes differ from the painted ones: a paler stain, a coarser texture.

Each class's mean has moved in some direction. Whatever moves one class is poor evidence between any, so all densities
are widened along all those directions. Moving the densities themselves would let one class drift onto another.
"""

from dataclasses import replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.densities.experts import Expert
from bayesbrush.model.fitted import Model

_MOST_PIXELS = 3000
_ROUNDS = 3
_PRIOR_PIXELS = 50  # a class with few pixels in the image is taken to have hardly moved


def class_shifts(model: Model, painted: Array, features: Array) -> Array:
    """(K, D): how far each class's mean lies from its mean in the painted images. Both inputs are (D, n)."""
    features = features[:, np.random.default_rng(0).permutation(features.shape[1])[:_MOST_PIXELS]]
    sums, counts = _class_sums(model, painted)
    means, current = sums / (counts + 1e-12), model
    seen = counts / (counts + 1)
    for _ in range(_ROUNDS):
        sums, counts = _class_sums(current, features)
        shifts = seen * (sums - counts * means) / (counts + _PRIOR_PIXELS)
        current = widened(model, shifts)
    return np.asarray(shifts)


def widened(model: Model, shifts: Array) -> Model:
    scatter = 2 * shifts.T @ shifts / len(shifts)
    return replace(model, experts=tuple(_widened(expert, scatter) for expert in model.experts))


def _widened(expert: Expert, scatter: Array) -> Expert:
    assert isinstance(expert.densities, Mixtures)
    added = scatter[expert.rows][:, expert.rows]
    classes = tuple(replace(mixture, covariances=mixture.covariances + added) for mixture in expert.densities.classes)
    return replace(expert, densities=Mixtures(classes))


def _class_sums(model: Model, features: Array) -> tuple[Array, Array]:
    """The (K, D) sum and (K, 1) count of each class's pixels, weighted by their posteriors."""
    weights = model.posteriors(features)[: len(model.class_ids)].astype(np.float64)
    return weights @ features.T, weights.sum(axis=1, keepdims=True)
