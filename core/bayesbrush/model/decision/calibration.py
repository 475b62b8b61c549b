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
    penalised = stroke_count * _log_losses(log_likelihoods, truth) + _PULL_TOWARD_ONE * np.log(_TEMPERATURES) ** 2
    best = float(_TEMPERATURES[penalised.argmin()])
    return best * _BEFORE_SMOOTHING if smoothed else best


def least_log_loss(log_likelihoods: Array, truth: Array) -> float:
    """How well (K, n) log-likelihoods predict the true rows, at the temperature that suits them."""
    return float(_log_losses(log_likelihoods, truth).min())


def _log_losses(log_likelihoods: Array, truth: Array) -> Array:
    """At each of the temperatures."""
    weights = 1 / np.bincount(truth)[truth]
    weights /= weights.sum()
    margins = log_likelihoods - log_likelihoods.max(axis=0)

    def loss(temperature: float) -> float:
        shares = np.exp(np.maximum(margins / np.float32(temperature), -60))
        right = shares[truth, np.arange(len(truth))] / shares.sum(axis=0)
        # The floor keeps one mislabelled stroke from flattening every posterior.
        return float(-weights @ np.log(right + 0.01))

    return np.array([loss(temperature) for temperature in _TEMPERATURES])
