"""How posteriors and actions look on screen. Hatching and outlines are made in screen pixels, to suit any zoom."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.ids import REJECT
from bayesbrush.io.export.render import HEAT, blended, levels
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.predict.predictor import Posteriors
from bayesbrush_app.gui.canvas.layer import OPAQUE, packed

MODES = {
    "decision": "Decision",
    "outline": "Outlines",
    "posterior": "This class's posterior",
    "blend": "All posteriors, blended",
    "risk": "Risk",
    "none": "No overlay",
}
_REJECTED = OPAQUE  # black, which stands for the hatching until that is drawn
_WHITE = np.uint32(0xFFFFFFFF)
_HATCH_PERIOD = 8


@dataclass(frozen=True)
class Look:
    mode: str
    class_id: int | None
    loss: LossMatrix
    colours: bytes
    hidden: tuple[int, ...]

    def words(self, found: Posteriors, actions: Array) -> Array:
        """(h, w) ARGB."""
        outcome_ids = self.loss.class_ids
        if self.mode == "blend":
            words = packed(blended(found.planes, self._rgb[list(outcome_ids)]))
        elif self.mode == "risk":
            words = packed(HEAT).take(levels(found.risk(self.loss) / worst_risk(self.loss)))
        elif self.mode == "posterior":
            shares = found.planes[np.array(outcome_ids) == self.class_id].sum(axis=0)
            words = packed(HEAT).take(levels(shares))
        else:
            return np.asarray(self._action_words.take(actions, mode="wrap"))
        return np.asarray(words if found.valid is None else words * found.valid)

    @property
    def _rgb(self) -> Array:
        return np.frombuffer(self.colours, np.uint8).reshape(-1, 3)

    @cached_property
    def _action_words(self) -> Array:
        table = packed(self._rgb)
        table[table == _REJECTED] += 1  # an imported class may be black too
        table[REJECT] = _REJECTED
        table[[0, *self.hidden]] = 0
        return table


def worst_risk(loss: LossMatrix) -> float:
    """The top of the risk scale: what the best action costs where the classes are equally likely."""
    return max(float(loss.costs.mean(axis=1).min()), 1e-9)


def hatch_rejected(screen: Array, scaling: float) -> None:
    """In place, on (h, w) words. Plain black would pass for dark tissue."""
    if (rejected := screen == _REJECTED).any():
        np.copyto(screen, _WHITE, where=rejected & _stripes(screen.shape, round(_HATCH_PERIOD * scaling)))


def keep_outlines(screen: Array, scaling: float) -> None:
    """In place, on (h, w) words. Each side of a border keeps a line of its own colour."""
    edges = np.zeros(screen.shape, bool)
    for distance in range(1, round(scaling) + 1):
        for words, marks in (screen, edges), (screen.T, edges.T):
            differs = words[distance:] != words[:-distance]
            marks[distance:] |= differs
            marks[:-distance] |= differs
    screen *= edges


@lru_cache(1)
def _stripes(shape: tuple[int, ...], period: int) -> Array:
    return np.asarray(np.add.outer(np.arange(shape[0]), np.arange(shape[1])) % period < 0.4 * period)
