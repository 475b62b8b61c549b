"""For 8-bit images and per-pixel models: decide each colour when it is first met, and look it up after that.

The plain equivalent is `Decider.actions` on every pixel. A colour's key is its bytes read as one number.
"""

from collections.abc import Sequence

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.cache import Memo
from bayesbrush._util.threads import for_each
from bayesbrush.data.ids import NO_DATA
from bayesbrush.data.image import Image
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.model import Model
from bayesbrush.predict.decider import Decider

_KEYS = 2**24
_KEYS_PER_TASK = 2**20
_FEWEST_PIXELS = 100_000
_MOST_BYTES_KEPT = 96 * 2**20


class ColourTable:
    """Threads share one. Two may decide the same colour at once, and then write the same answer."""

    def __init__(self, model: Model) -> None:
        self.priors, self._decider = model.priors, Decider(model)
        self._channels = len(model.space.pixel.channels.names)
        self._scored: list[tuple[Array, Array]] = []  # packed keys and scores, so a new loss only decides again
        self._bytes_kept = 0
        self._actions = Memo[Array]()

    @staticmethod
    def suits(model: Model, image: Image) -> bool:
        return (
            model.per_pixel and image.dtype == np.uint8 and image.shape[2] <= 3 and image.bounds.area >= _FEWEST_PIXELS
        )

    def prepare(self, loss: LossMatrix, strips: Sequence[Array] = ()) -> Array:
        """The action for each key, NO_DATA where the colour has not been met.

        A new table decides all the colours of `strips` at once, which is faster than one strip after another.
        """

        def build() -> Array:
            actions = np.zeros(_KEYS, np.uint8)

            def decide_again(scored: tuple[Array, Array]) -> None:
                packed, scores = scored
                actions[packed.astype(np.intp)] = self._decider.actions(self._colours(packed), loss, scores)

            def mark(strip: Array) -> None:
                actions[_keys(strip)] = True  # until it is decided, below

            def decide_marked(start: int) -> None:
                if len(keys := np.flatnonzero(actions[start : start + _KEYS_PER_TASK].view(bool))):
                    keys += start
                    self._decide_new(keys, actions, loss)

            if self._scored:
                for_each(decide_again, list(self._scored))
            elif strips:
                for_each(mark, strips)
                for_each(decide_marked, range(0, _KEYS, _KEYS_PER_TASK))
            return actions

        return self._actions.get(loss, build)

    def classify(self, pixels: Array, loss: LossMatrix) -> Array:
        actions, keys = self.prepare(loss), _keys(pixels)
        found: Array = actions.take(keys, mode="wrap")  # no key is out of range, and this mode checks fastest
        if found.min() == NO_DATA:
            missing = np.flatnonzero(found == NO_DATA)
            found[missing] = self._decide_new(keys.take(missing, mode="wrap"), actions, loss)
        return found.reshape(pixels.shape[:2])

    def _decide_new(self, keys: Array, actions: Array, loss: LossMatrix) -> Array:
        packed, scores = keys.astype("<u4"), None
        if self._bytes_kept < _MOST_BYTES_KEPT:
            scores = self._decider.scores(self._colours(packed))
            self._bytes_kept += packed.nbytes + scores.nbytes
            self._scored.append((packed, scores))
        actions[keys] = decided = self._decider.actions(self._colours(packed), loss, scores)
        return decided

    def _colours(self, packed: Array) -> Array:
        """(n,) little-endian uint32 keys back to (C, n) channel values."""
        return packed.view(np.uint8).reshape(-1, 4).T[: self._channels]


def _keys(pixels: Array) -> Array:
    """Each pixel's bytes as one number, by reading four bytes where it starts and masking the rest.

    The plain equivalent is what the last pixels get.
    """
    size, raw = pixels.shape[2], np.ascontiguousarray(pixels).reshape(-1)
    keys = np.empty(len(raw) // size, np.intp)
    readable = max(len(keys) - 3, 0)  # four bytes from the last pixels would pass the end
    words = np.ndarray((readable,), "<u4", raw, strides=(size,))
    keys[:readable] = words
    keys &= 2 ** (8 * size) - 1
    keys[readable:] = raw[readable * size :].reshape(-1, size) @ 256 ** np.arange(size)
    return keys
