"""Naive Bayes: an independent Gaussian per feature."""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.components import Mixture
from bayesbrush.model.densities.spread import VARIANCE_FLOOR, sample_covariance


def fit_naive(samples: Array, scale: Array) -> Mixture:
    variances = np.diag(sample_covariance(samples, scale, needed=2))
    return Mixture.single(samples.mean(axis=0), np.diag(np.maximum(variances, VARIANCE_FLOOR * scale**2)))
