"""A model seen along one or two directions of its feature space."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.samples import Samples
from bayesbrush.model.auto.model import texture_of
from bayesbrush.model.densities import Densities
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.densities.histogram import Histograms
from bayesbrush.model.densities.spread import feature_scale, uniform_log_density
from bayesbrush.model.features.space import FeatureSpace
from bayesbrush.model.model import Model
from bayesbrush.model.textbook import em_fits
from bayesbrush.model.training_set import TrainingSet

_WIDEST_RATIO_IN_ONE_UNIT = 10


@dataclass(frozen=True, eq=False)
class Projection:
    matrix: Array  # (1 or 2, D), applied to the features that a pixel has by itself
    offset: Array
    names: tuple[str, ...]
    model: Model  # over the projected features, with the unseen directions integrated out
    samples: Samples  # those of the training set
    points: Array  # (n, 1 or 2): where they lie
    same_unit: bool  # whether a step along one axis means the same as along the other
    caption: str

    def __call__(self, features: Array) -> Array:
        """(n, D) features to (n, 1 or 2)."""
        return np.asarray(features @ self.matrix.T + self.offset)

    def of_values(self, values: Array) -> Array:
        """(n, C) channel values to (n, 1 or 2)."""
        return self(self.model.space.of_values(values.T).T)

    def showing(self, mixtures: Mixtures, caption: str) -> "Projection":
        """The same view of other densities over the model's features."""
        seen = _marginal(mixtures, self.matrix, self.offset, [])
        return replace(self, model=replace(self.model, densities=seen), caption=caption)

    def without_data(self, grid: Array) -> Array:
        """Which of (1 or 2, n) places lie in a histogram's cell that holds no sample, or outside its grid."""
        densities = self.model.densities
        if not isinstance(densities, Histograms):
            return np.zeros(grid.shape[1], bool)
        occupied = np.asarray(densities.counts.any(axis=0))
        shares = (grid - densities.low[:, None]) / (densities.high - densities.low)[:, None]
        cells = (shares * len(occupied)).clip(0, len(occupied) - 1).astype(int)
        return np.asarray(((shares < 0) | (shares > 1)).any(axis=0) | ~occupied[tuple(cells)])


def usual_axes(model: Model) -> tuple[int, ...] | None:
    """The features themselves where there are two, or where they are principal components already."""
    return (0, 1) if len(model.space.names) == 2 or _reduced(model.space) else None


def project_model(model: Model, training: TrainingSet, axes: tuple[int, ...] | None) -> Projection:
    """Along the given features, or with None, the samples' first two principal components."""
    space = model.space
    features, size = training.features, len(space.names)
    # `auto` works in standard deviations, but is shown in the image's own units, as the other models are.
    gain, shift = np.ones(size), np.zeros(size)
    if space.standardised and not _reduced(space):
        gain, shift = space.basis.scale, space.basis.offset
    names: tuple[str, ...]
    if axes is None and isinstance(model.densities, Histograms):
        axes = (0, 1)  # a grid of counts can only be summed along its own axes
    if axes is None and size > 1:
        mean = features.mean(axis=0)
        centred = (features - mean) * gain
        directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :2].T
        matrix = directions * np.where(directions.sum(axis=1, keepdims=True) < 0, -1, 1) * gain
        offset, names = -matrix @ mean, ("Principal component 1", "Principal component 2")
        chosen: list[int] = []
    else:
        chosen = list(dict.fromkeys(min(axis, size - 1) for axis in axes or (0,)))
        matrix, offset = np.diag(gain)[chosen], shift[chosen]
        names = tuple(space.names[axis] for axis in chosen)
    points = features @ matrix.T + offset
    densities = _marginal(model.densities, matrix, offset, chosen)
    seen = replace(model, densities=densities, log_uniform=uniform_log_density(points, feature_scale([points])))
    same_unit = _in_one_unit(model, points)
    return Projection(
        matrix, offset, names, seen, training.samples, points, same_unit, _caption(model, len(names), same_unit)
    )


def _reduced(space: FeatureSpace) -> bool:
    return space.standardised and space.basis.axes is not None


def _in_one_unit(model: Model, points: Array) -> bool:
    """A picture's three colours share a unit, and a spherical covariance takes it that all features do.

    Tables and bands state no units, so there it is judged from the ranges of the (n, 1 or 2) points.
    """
    if points.shape[1] == 1:
        return False
    channels, ranges = model.space.pixel.channels, np.ptp(points, axis=0)
    covariances = [covariance for fit in em_fits(model) for covariance in fit.mixture.covariances]
    spherical = bool(covariances) and all(np.array_equal(one, one[0, 0] * np.eye(len(one))) for one in covariances)
    colours = channels.bits is not None and len(channels.names) == 3
    return spherical or colours or bool(ranges.max() <= _WIDEST_RATIO_IN_ONE_UNIT * ranges.min())


def _caption(model: Model, shown: int, same_unit: bool) -> str:
    remarks = []
    if hidden := len(model.space.names) - shown:
        remarks.append(f"{hidden} unseen dimension{'s are' if hidden > 1 else ' is'} integrated out")
    if texture_of(model):
        remarks.append("the map also uses texture")
    if shown == 2 and not same_unit:
        remarks.append("the axes differ in scale")
    caption = "; ".join(remarks) or "every dimension is shown"
    return f"{caption[0].upper()}{caption[1:]}."


def _marginal(densities: Densities, matrix: Array, offset: Array, axes: list[int]) -> Densities:
    if isinstance(densities, Histograms):
        counts = np.einsum(densities.counts, range(densities.counts.ndim), [0, *(axis + 1 for axis in axes)])
        return Histograms(densities.low[axes], densities.high[axes], counts)
    assert isinstance(densities, Mixtures)
    return Mixtures(tuple(mixture.marginal(matrix, offset) for mixture in densities.classes))
