"""Naive Bayes: an independent Gaussian per feature."""

from collections.abc import Sequence

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.components import Mixture
from bayesbrush.model.densities.spread import VARIANCE_FLOOR, pooled_covariance


def fit_naive(classes: Sequence[Array], scale: Array) -> list[Mixture]:
    """For each class's (n, D) samples, with variances that these classes share."""
    variances = np.maximum(np.diag(pooled_covariance(classes, scale, needed=2)), VARIANCE_FLOOR * scale**2)
    return [Mixture.single(samples.mean(axis=0), np.diag(variances)) for samples in classes]
