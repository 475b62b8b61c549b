"""Densities that vote together: the weighted sum of their log-likelihoods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities import Densities


@dataclass(frozen=True, eq=False)
class Expert:
    densities: Densities
    size: int  # it reads this many of the leading features
    flat: float  # the log density of "Something else"
    weight: float = 1.0


def flat_log_density(features: Array, scale: Array) -> float:
    """Even over the range of (n, D) features, or over four times their scale where that is wider."""
    return float(-np.log(np.maximum(np.ptp(features, axis=0), 4 * scale)).sum())


def vote(experts: Sequence[Expert], features: Array, with_flat: bool = False) -> Array:
    """(D, n) features to (K, n) log-likelihoods. Given a pixel's own features alone, the context expert abstains."""
    voters = [expert for expert in experts if expert.size <= len(features)]
    weights = [expert.weight for expert in voters] if len(voters) == len(experts) else [1.0]
    total = voters[0].densities.log_density(features[: voters[0].size])
    if weights[0] != 1:
        total *= np.float32(weights[0])
    for expert, weight in zip(voters[1:], weights[1:], strict=True):
        total += np.float32(weight) * expert.densities.log_density(features[: expert.size])
    if not with_flat:
        return total
    flat = sum(weight * expert.flat for expert, weight in zip(voters, weights, strict=True))
    return np.vstack([total, np.full((1, total.shape[1]), flat, np.float32)])
