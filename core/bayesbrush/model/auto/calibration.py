"""The last two steps before the decision: making posteriors as sure as they turn out to be right, and Bayes' rule.

    P(k | x) ∝ p(k | x)^(1 / temperature) × prior(k)

Nothing comes after the priors, so a loss of 9 and a prior of 9 to 1 give one map.
"""

import numpy as np

from bayesbrush._util.arrays import Array

_TEMPERATURES = np.geomspace(0.25, 8, 31)
# Few samples move the temperature only part of the way from 1.
_PULL_TOWARD_ONE = 16.0
_LEAST_POSTERIOR = np.float32(1e-30)


def calibrated(posteriors: Array, temperature: float, priors: Array) -> Array:
    """(K, ...) float32 posteriors under equal priors, which are overwritten. A last, extra row has no prior."""
    if temperature != 1:
        np.log(posteriors.clip(_LEAST_POSTERIOR, np.float32(1), out=posteriors), out=posteriors)
        posteriors *= np.float32(1 / temperature)
        np.exp(posteriors, out=posteriors)
    if priors.min() < priors.max():
        for plane, prior in zip(posteriors, priors, strict=False):
            plane *= np.float32(prior * len(priors))
    posteriors /= posteriors.sum(axis=0)
    return posteriors


def fit_temperature(scores: Array, truth: Array, stroke_count: int) -> float:
    """The divisor of (K, n) held-out scores that predicts the true rows best, each class counting alike."""
    penalised = stroke_count * _log_losses(scores, truth) + _PULL_TOWARD_ONE * np.log(_TEMPERATURES) ** 2
    return float(_TEMPERATURES[penalised.argmin()])


def least_log_loss(scores: Array, truth: Array) -> float:
    """How well (K, n) scores predict the true rows, at the temperature that suits them."""
    return float(_log_losses(scores, truth).min())


def _log_losses(scores: Array, truth: Array) -> Array:
    """At each of the temperatures."""
    weights = 1 / np.bincount(truth)[truth]
    weights /= weights.sum()
    margins = scores - scores.max(axis=0)

    def loss(temperature: float) -> float:
        shares = np.exp(np.maximum(margins / np.float32(temperature), -60))
        right = shares[truth, np.arange(len(truth))] / shares.sum(axis=0)
        # The floor keeps one mislabelled stroke from flattening every posterior.
        return float(-weights @ np.log(right + 0.01))

    return np.array([loss(temperature) for temperature in _TEMPERATURES])
