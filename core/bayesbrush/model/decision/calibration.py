"""Making posteriors as sure as they turn out to be right."""

import numpy as np

from bayesbrush._util.arrays import Array

_TEMPERATURES = np.geomspace(0.25, 8, 31)
# Strokes are few and lie where their class is plain, so they move the temperature only part of the way from 1.
_PULL_TOWARD_ONE = 16.0
# Smoothing averages posteriors, which leaves them less sure than they deserve.
_BEFORE_SMOOTHING = 0.7


def fit_temperature(log_likelihoods: Array, truth: Array, stroke_count: int, smoothed: bool = False) -> float:
    """The divisor of (K, n) held-out log-likelihoods that predicts the true rows best, each class counting alike."""
    weights = 1 / np.bincount(truth)[truth]
    weights /= weights.sum()
    margins = log_likelihoods - log_likelihoods.max(axis=0)

    def penalised_loss(temperature: float) -> float:
        shares = np.exp(np.maximum(margins / np.float32(temperature), -60))
        right = shares[truth, np.arange(len(truth))] / shares.sum(axis=0)
        # The floor keeps one mislabelled stroke from flattening every posterior.
        surprise = -weights @ np.log(right + 0.01)
        return float(stroke_count * surprise + _PULL_TOWARD_ONE * np.log(temperature) ** 2)

    best = float(min(_TEMPERATURES, key=penalised_loss))
    return best * _BEFORE_SMOOTHING if smoothed else best
