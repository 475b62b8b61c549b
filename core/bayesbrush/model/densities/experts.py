"""Densities that vote together: the weighted sum of their log-likelihoods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities import Densities
from bayesbrush.model.features.recipe import FeatureBlock, rows_of


@dataclass(frozen=True, eq=False)
class Expert:
    densities: Densities
    blocks: tuple[FeatureBlock, ...]  # the features that it reads
    log_uniform: float  # the log of the uniform density that stands for "Something else"
    weight: float = 1.0

    @cached_property
    def rows(self) -> slice | Array:
        """Where its blocks lie in (D, n) features."""
        return rows_of(self.blocks)

    @property
    def size(self) -> int:
        return sum(len(block.features) for block in self.blocks)

    def can_read(self, features: Array) -> bool:
        """(D, n) features hold either every block of their space, or a pixel's own block alone."""
        return all(block.stop <= len(features) for block in self.blocks)


def uniform_log_density(features: Array, scale: Array) -> float:
    """Even over the range of (n, D) features, or over four times their scale where that is wider."""
    return float(-np.log(np.maximum(np.ptp(features, axis=0), 4 * scale)).sum())


def vote(experts: Sequence[Expert], features: Array, something_else: bool = False) -> Array:
    """(D, n) features to (K, n) log-likelihoods, and with `something_else` one more row for it.

    An expert whose blocks are missing abstains. The first then votes alone, as the plain density that it is.
    """
    if all(expert.can_read(features) for expert in experts):
        voters = [(expert, expert.weight) for expert in experts]
    else:
        voters = [(experts[0], 1.0)]
    total, *others = (_weighted_log_density(expert, weight, features) for expert, weight in voters)
    for other in others:
        total += other
    if not something_else:
        return total
    log_uniform = sum(weight * expert.log_uniform for expert, weight in voters)
    return np.vstack([total, np.full((1, total.shape[1]), log_uniform, np.float32)])


def _weighted_log_density(expert: Expert, weight: float, features: Array) -> Array:
    log_density = expert.densities.log_density(features[expert.rows])
    if weight != 1:
        log_density *= np.float32(weight)
    return log_density


def share_in_plane(experts: Sequence[Expert]) -> float:
    """Of the weight that `auto` gives to context, how much the plane's own has. The rest is the depth expert's."""
    shares = [expert.weight * expert.size**0.5 for expert in experts[1:]]
    return float(shares[0] / sum(shares))


def without_depth(experts: Sequence[Expert]) -> tuple[Expert, ...]:
    """For a plane that has no neighbours: the context expert takes back the share of the depth expert."""
    return experts[0], replace(experts[1], weight=experts[1].weight / share_in_plane(experts))
