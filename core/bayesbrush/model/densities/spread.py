"""Covariances that stay usable on one click or a flat colour, whatever the units of the data."""

from collections.abc import Sequence

import numpy as np

from bayesbrush._util.arrays import Array

# Both are in units of the data's own variance.
VARIANCE_FLOOR = 1e-6
ASSUMED_VARIANCE = 0.05

_FEW_SAMPLES = 30


def feature_scale(classes: Sequence[Array]) -> Array:
    """(D,) positive spread of each feature over all classes' (n, D) samples."""
    samples = np.concatenate(classes)
    size = np.abs(samples).max(axis=0)
    scale = samples.std(axis=0)
    scale[scale <= 1e-12 * size] = 0
    typical = np.sqrt(np.mean(scale**2)) or size.max() or 1.0
    if len(samples) < _FEW_SAMPLES:
        # A few clicks can agree in one channel by chance, which must not make that channel decisive.
        scale = np.maximum(scale, 0.1 * np.minimum(typical, size))
    return np.where(scale > 0, scale, typical)


def uniform_log_density(features: Array, scale: Array) -> float:
    """Even over the range of (n, D) features, or over four times their scale where that is wider."""
    return float(-np.log(np.maximum(np.ptp(features, axis=0), 4 * scale)).sum())


def coarse_scale(classes: Sequence[Array], scale: Array) -> Array:
    """`scale` to within a factor of √2, so that most strokes leave it as it was. It still follows the data's units."""
    size = max(float(np.abs(samples).max()) for samples in classes) or 1.0
    return np.asarray(size * np.exp2(np.round(np.log2(scale / size) + 0.01)))  # the nudge keeps exact ratios off ties


def floored(covariances: Array, scale: Array) -> Array:
    """(..., D, D) covariances with no eigenvalue below the floor. Sound ones come back untouched."""
    units = np.outer(scale, scale)
    values, vectors = np.linalg.eigh(covariances / units)
    if values.min() >= VARIANCE_FLOOR:
        return covariances
    return np.asarray((vectors * np.maximum(values, VARIANCE_FLOOR)[..., None, :]) @ vectors.mT * units)


def typed_covariance(rows: Array, scale: Array) -> Array | None:
    """The (D, D) matrix meant by one number, one row for a diagonal, or D rows. None unless positive definite."""
    size = len(scale)
    matrix = rows * np.eye(size) if rows.shape in ((1, 1), (1, size)) else rows
    if matrix.shape != (size, size):
        return None
    standard = matrix / np.outer(scale, scale)
    return matrix if np.allclose(standard, standard.T) and np.linalg.eigvalsh(standard)[0] > 0 else None


def sample_covariance(samples: Array, scale: Array, needed: int) -> Array:
    """The covariance over n - 1. Each sample short of `needed` is made up with an assumed spread."""
    return pooled_covariance([samples], scale, needed)


def pooled_covariance(classes: Sequence[Array], scale: Array, needed: int) -> Array:
    """The scatter of K classes' (n, D) samples about their own means, over N - K.

    One class alone would need `needed` samples. What is lacking of that is made up with an assumed spread.
    """
    centred = np.concatenate([samples - samples.mean(axis=0) for samples in classes])
    freedom = len(centred) - len(classes)
    missing = max(needed - 1 - freedom, 0)
    scatter = centred.T @ centred + missing * ASSUMED_VARIANCE * np.diag(scale**2)
    return np.asarray(scatter / (freedom + missing))
