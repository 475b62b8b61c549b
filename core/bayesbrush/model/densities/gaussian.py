"""One Gaussian with full covariance."""

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.components import Mixture
from bayesbrush.model.densities.spread import floored, sample_covariance


def fit_gaussian(samples: Array, scale: Array) -> Mixture:
    covariance = sample_covariance(samples, scale, needed=samples.shape[1] + 1)
    return Mixture.single(samples.mean(axis=0), floored(covariance, scale))
