"""How common each class is taken to be, and Bayes' rule."""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.model.settings import Settings

_LEAST_EXPONENT = np.float32(-60)  # keeps later products clear of slow denormals
_IMPOSSIBLE = -1e30
_EM_STEPS = 20
_SHRINK_TOWARD_EQUAL = 0.2


def class_priors(class_ids: tuple[int, ...], counts: Array, settings: Settings) -> Array:
    """(K,) priors. Those of the rule "image" start equal, and wait for an image."""
    weights = np.ones(len(class_ids))
    if isinstance(settings.priors, dict):
        weights = np.array([settings.priors.get(class_id, 0.0) for class_id in class_ids])
        if not weights.sum():
            raise BayesBrushError("Every class that has samples has a prior of zero.")
    elif settings.priors == "samples":
        weights = counts + np.array(settings.alphas(class_ids))
    return np.asarray(weights / weights.sum())


def posteriors_from(log_likelihoods: Array, priors: Array) -> Array:
    """Bayes' rule on (K, n) float32 log-likelihoods, which are overwritten."""
    scores = log_likelihoods
    if priors.min() < priors.max():
        scores += np.log(priors, where=priors > 0, out=np.full(len(priors), _IMPOSSIBLE)).astype(np.float32)[:, None]
    scores -= scores.max(axis=0)
    scores.clip(_LEAST_EXPONENT, np.float32(0), out=scores)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores


def with_flat_row(log_likelihoods: Array, log_uniform: float) -> Array:
    """(K, n) to (K + 1, n), where the last row is that of "Something else"."""
    return np.vstack([log_likelihoods, np.full((1, log_likelihoods.shape[1]), log_uniform, np.float32)])


def estimate_priors(log_likelihoods: Array, shrink: float = _SHRINK_TOWARD_EQUAL) -> Array:
    """The classes' shares of unlabelled pixels, by EM (Saerens, Latinne and Decaestecker 2002)."""
    equal = np.full(len(log_likelihoods), 1 / len(log_likelihoods))
    if not log_likelihoods.size:
        return equal
    likelihoods = posteriors_from(log_likelihoods.copy(), equal).astype(np.float64)
    priors = equal
    for _ in range(_EM_STEPS):
        priors = priors * (likelihoods @ (1 / (priors @ likelihoods))) / likelihoods.shape[1]
    return np.asarray((1 - shrink) * priors + shrink * equal)
