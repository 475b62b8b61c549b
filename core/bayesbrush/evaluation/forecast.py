"""What to expect of a map, by its own calibrated posteriors.

Of the pixels given action i, the share that is truly class j is expected to be their mean P(j | x). The textbook models
are too sure of themselves for that, so their decisions are judged by the posteriors of `auto`, fitted to the same
samples. A map that is confidently wrong cannot be found out this way; only a check shows it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import parallel_map
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.sample_maps import MOST_PIXELS_CACHED
from bayesbrush.evaluation.validation import Tested
from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.model.decision.risk import decide
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.predict.class_map import count_actions
from bayesbrush.predict.predictor import Predictor

_MOST_CELLS = 12
_MOST_VALUES = 200_000  # pixels × classes, so that a loss edit is followed at once
_FEWEST_UNPAINTED = 0.01  # of the image


@dataclass(frozen=True, eq=False)
class Forecast:
    """A sample of the pixels that the model decides, which leaves out those that the user painted."""

    posteriors: Array  # (K, n), which decide the actions
    beliefs: Array  # (K, n) how probable each class truly is
    outcome_ids: tuple[int, ...]
    method: str
    pixels: float  # how many the sample stands for
    painted: Array  # (256,) the map's other pixels, by class id

    @classmethod
    def of_samples(cls, tested: Tested) -> "Forecast":
        """For a project with no image, where the tested samples are all there is."""
        truth = np.equal.outer(tested.outcome_ids, tested.samples.class_ids).astype(np.float32)
        return cls(tested.posteriors, truth, tested.outcome_ids, tested.method, len(tested.samples), np.zeros(256))

    @property
    def unpainted_share(self) -> float:
        return float(self.pixels / max(self.pixels + self.painted.sum(), 1))

    def confusion(self, loss: LossMatrix, counts: Array | None = None) -> Confusion:
        """In pixels. Each row adds up to the map's (256,) `counts` of its action, or else to the sample's estimate.

        Painted pixels are taken to be wrong as often as the others that have their action.
        """
        actions = decide(self.posteriors, for_classes(loss, self.outcome_ids))
        if counts is None:
            counts = count_actions(actions) * self.pixels / max(len(actions), 1) + self.painted
        rows = list(loss.action_ids)
        sums = np.array([np.bincount(actions, belief, 256)[rows] for belief in self.beliefs]).T
        # An action that the sample lacks is judged by the pixels that come nearest to getting it.
        for row in np.flatnonzero(sums.sum(axis=1) == 0):
            is_class = np.equal(self.outcome_ids, rows[row])
            nearness = self.posteriors[is_class.argmax()] if is_class.any() else np.ones(len(actions), np.float32)
            sums[row] = self.beliefs @ nearness + 1e-30
        shares = sums / sums.sum(axis=1, keepdims=True) @ np.equal.outer(self.outcome_ids, loss.class_ids)
        return Confusion(counts[rows, None] * shares, loss, self.method)


def forecast(predictor: Predictor, judge: Predictor, name: str) -> Forecast:
    """`judge` has the calibrated model, on the same image. It may be `predictor` itself."""
    image, outcome_ids = predictor.image, predictor.model.outcome_ids
    paintings = list(filter(None, predictor.hand_work))
    if sum(len(painting.indices) for painting in paintings) > (1 - _FEWEST_UNPAINTED) * image.bounds.area:
        predictor, judge = predictor.without_hand_work(), judge.without_hand_work()
    cells = _spread(image.bounds.tiles(CELL))
    share = min(_MOST_VALUES / len(outcome_ids) / sum(cell.area for cell in cells), 1)

    def sample(cell: Box) -> tuple[Array, Array, Array]:
        store = None if image.bounds.area <= MOST_PIXELS_CACHED else FeatureStore()
        found = (predictor.with_store(store) if store else predictor).posteriors(cell)
        beliefs = found if judge is predictor else (judge.with_store(store) if store else judge).posteriors(cell)
        valid = np.ones(cell.shape, bool) if found.valid is None else found.valid
        painted = np.zeros(cell.shape, np.uint8) if found.painted is None else found.painted * valid
        free = np.flatnonzero(valid & (painted == 0))
        rng = np.random.default_rng([cell.top, cell.left])
        chosen = free[rng.random(len(free)) < share]
        counts = count_actions(painted)
        counts[0] = len(free)
        own, believed = (one.planes.reshape(len(outcome_ids), -1)[:, chosen] for one in (found, beliefs))
        return own, believed, counts

    posteriors, beliefs, counts = zip(*parallel_map(sample, cells), strict=True)
    totals = np.sum(counts, axis=0) * image.bounds.area / sum(cell.area for cell in cells)
    pixels, totals[0] = float(totals[0]), 0
    method = f"Expected of the map of {name}, by {'its own' if judge is predictor else 'calibrated'} posteriors"
    return Forecast(np.hstack(posteriors), np.hstack(beliefs), outcome_ids, method, pixels, totals)


def _spread(cells: Sequence[Box]) -> list[Box]:
    """Steps of the golden ratio cover a grid evenly, whatever its width."""
    if len(cells) <= _MOST_CELLS:
        return list(cells)
    places = (np.arange(_MOST_CELLS) + np.arange(_MOST_CELLS) * (5**0.5 - 1) / 2 % 1) * len(cells) / _MOST_CELLS
    return [cells[place] for place in np.unique(places.astype(int))]
