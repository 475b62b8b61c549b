"""A model seen along one or two directions of its feature space."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities import Densities
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.densities.experts import Expert, uniform_log_density
from bayesbrush.model.densities.histogram import Histograms
from bayesbrush.model.densities.spread import feature_scale
from bayesbrush.model.features.recipe import OWN, FeatureBlock
from bayesbrush.model.fitted import Model
from bayesbrush.model.fitting import TrainingSet


@dataclass(frozen=True, eq=False)
class Projection:
    matrix: Array  # (1 or 2, D), applied to the features that a pixel has by itself
    offset: Array
    names: tuple[str, ...]
    model: Model  # over the projected features, with the unseen directions integrated out
    points: Array  # (n, 1 or 2): the training samples
    caption: str

    def __call__(self, features: Array) -> Array:
        return np.asarray(features @ self.matrix.T + self.offset)


def project_model(model: Model, training: TrainingSet, axes: tuple[int, ...] | None) -> Projection:
    """Along the given features, or with None, the samples' first two principal components."""
    expert, space = model.experts[0], model.space
    features = training.own_features
    names: tuple[str, ...]
    if axes is None and isinstance(expert.densities, Histograms):
        axes = (0, 1)  # a grid of counts can only be summed along its own axes
    if axes is None and expert.size > 1:
        mean = features.mean(axis=0)
        matrix = np.linalg.eigh((features - mean).T @ (features - mean))[1][:, :-3:-1].T
        matrix = matrix * np.where(matrix.sum(axis=1, keepdims=True) < 0, -1, 1)
        offset, names = -matrix @ mean, ("Principal component 1", "Principal component 2")
        chosen: list[int] = []
    else:
        chosen = list(dict.fromkeys(min(axis, expert.size - 1) for axis in axes or (0,)))
        matrix, offset = np.eye(expert.size)[chosen], np.zeros(len(chosen))
        names = tuple(space.names[axis] for axis in chosen)
        if space.standardised and space.basis.axes is None:
            matrix, offset = matrix * space.basis.scale, space.basis.offset[chosen]
    points = features @ matrix.T + offset
    log_uniform = uniform_log_density(points, feature_scale([points]))
    seen = Expert(_marginal(expert.densities, matrix, offset, chosen), (FeatureBlock(OWN, names),), log_uniform)
    hidden = len(space.pixel.names) - len(matrix)
    caption = f"{hidden} unseen dimension{'s are' if hidden > 1 else ' is'} integrated out" if hidden else ""
    if space.context:
        caption = "; ".join(filter(None, [caption, "the map also uses texture"]))
    caption = f"{caption[0].upper()}{caption[1:]}." if caption else "Every dimension is shown."
    return Projection(matrix, offset, names, replace(model, experts=(seen,)), points, caption)


def _marginal(densities: Densities, matrix: Array, offset: Array, axes: list[int]) -> Densities:
    if isinstance(densities, Histograms):
        counts = np.einsum(densities.counts, range(densities.counts.ndim), [0, *(axis + 1 for axis in axes)])
        return Histograms(densities.low[axes], densities.high[axes], counts)
    assert isinstance(densities, Mixtures)
    return Mixtures(tuple(mixture.marginal(matrix, offset) for mixture in densities.classes))
