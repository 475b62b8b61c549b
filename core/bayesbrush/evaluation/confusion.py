"""The confusion matrix, with the rows and columns of the loss matrix, and the figures that follow from it."""

from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.model.decision.loss import LossMatrix


@dataclass(frozen=True, eq=False)
class Confusion:
    """A figure with nothing to count is None."""

    counts: Array  # a row for each action, and a column for each true class
    loss: LossMatrix
    method: str

    @classmethod
    def of(cls, actions: Array, truth: Array, loss: LossMatrix, method: str) -> "Confusion":
        pairs = np.bincount(actions.astype(np.intp) * 257 + truth, minlength=256 * 257).reshape(256, 257)
        return cls(pairs[np.ix_(loss.action_ids, loss.class_ids)], loss, method)

    @property
    def _accepted(self) -> Array:
        """The square of samples that were given a class."""
        size = sum(class_id in CLASS_IDS for class_id in self.loss.class_ids)
        return self.counts[:size, :size]

    @property
    def accuracy(self) -> float | None:
        return _ratio(self._accepted.trace(), self._accepted.sum())

    @property
    def coverage(self) -> float | None:
        return _ratio(self._accepted.sum(), self.counts.sum())

    @property
    def reject_rate(self) -> float | None:
        return _ratio(self.counts[-1].sum(), self.counts.sum())

    @property
    def mean_loss(self) -> float | None:
        return _ratio((self.counts * self.loss.costs).sum(), self.counts.sum())

    @property
    def precision(self) -> list[float | None]:
        return list(map(_ratio, self._accepted.diagonal(), self._accepted.sum(axis=1)))

    @property
    def recall(self) -> list[float | None]:
        """A rejected sample counts as missed."""
        return list(map(_ratio, self._accepted.diagonal(), self.counts.sum(axis=0)))

    @property
    def balanced_accuracy(self) -> float | None:
        """The mean over classes of the accuracy on their accepted samples."""
        rates = map(_ratio, self._accepted.diagonal(), self._accepted.sum(axis=0))
        known = [rate for rate in rates if rate is not None]
        return _ratio(sum(known), len(known))

    @property
    def kappa(self) -> float | None:
        if self.accuracy is None:
            return None
        shares = self._accepted / self._accepted.sum()
        chance = float(shares.sum(axis=0) @ shares.sum(axis=1))
        return _ratio(self.accuracy - chance, 1 - chance)


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 1e-12 else None
