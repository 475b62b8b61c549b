"""One Gaussian with full covariance."""

from collections.abc import Sequence

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.components import Mixture
from bayesbrush.model.densities.spread import floored, pooled_covariance


def fit_gaussians(classes: Sequence[Array], scale: Array) -> list[Mixture]:
    """For each class's (n, D) samples, with one covariance that these classes share."""
    covariance = floored(pooled_covariance(classes, scale, needed=len(scale) + 1), scale)
    return [Mixture.single(samples.mean(axis=0), covariance) for samples in classes]
