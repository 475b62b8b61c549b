"""Counts on one grid that all classes share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError

MOST_FEATURES = 4
_MOST_CELLS = 2**24
# The pseudo-count is a share of each class, so an empty cell favours no class for being small.
_PSEUDO_SHARE = 0.01
_EDGE_SLACK = 1e-4  # of a bin: a value on an edge falls the same way in any units


@dataclass(frozen=True, eq=False)
class Histograms:
    low: Array  # (D,)
    high: Array
    counts: Array  # (K, bins, ..., bins)

    @property
    def rows_used(self) -> int:
        return len(self.counts) + 4 * len(self.low)

    @cached_property
    def _log_densities(self) -> Array:
        """(K, cells + 1). The last column is for outside the grid, where no class has evidence."""
        counts = self.counts.reshape(len(self.counts), -1)
        shares = (1 - _PSEUDO_SHARE) * counts / counts.sum(axis=1, keepdims=True) + _PSEUDO_SHARE / counts.shape[1]
        log_cell_volume = np.log((self.high - self.low) / self.counts.shape[1]).sum()
        outside = np.full((len(counts), 1), np.log(shares.min()) - 25)
        return np.asarray(np.hstack([np.log(shares), outside]) - log_cell_volume, np.float32)

    def log_density(self, features: Array) -> Array:
        return np.asarray(self._log_densities.take(_cells(features, self.low, self.high, self.counts.shape[1]), axis=1))


def fit_histograms(classes: Sequence[Array], scale: Array, bins: int) -> Histograms:
    size = len(scale)
    if size > MOST_FEATURES:
        raise BayesBrushError(f"A histogram cannot fill {size} dimensions; choose {MOST_FEATURES} channels or fewer.")
    if len(classes) * bins**size > _MOST_CELLS:
        raise BayesBrushError(f"{bins} bins on each of {size} axes make too many cells; choose fewer bins or channels.")
    samples = np.concatenate(classes)
    low, high = samples.min(axis=0), samples.max(axis=0)
    margin = np.where(high > low, 0, scale / 2)
    low, high = low - margin, high + margin
    counts = [np.bincount(_cells(members.T, low, high, bins), minlength=bins**size) for members in classes]
    return Histograms(low, high, np.array(counts, np.uint32).reshape(-1, *[bins] * size))


def _cells(features: Array, low: Array, high: Array, bins: int) -> Array:
    """The flat cell of each (D, n) column; one past the last cell for those outside."""
    position = (features - low[:, None]) * (bins / (high - low))[:, None] + _EDGE_SLACK
    outside = ((position < 0) | (position > bins + 2 * _EDGE_SLACK)).any(axis=0)
    cells = np.ravel_multi_index(tuple(np.clip(position, 0, bins - 1).astype(np.intp)), [bins] * len(low))
    return np.asarray(np.where(outside, bins ** len(low), cells))
