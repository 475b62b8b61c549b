"""For 8-bit images and per-pixel models: decide each colour when it is first met, and look it up after that."""

from collections.abc import Sequence

import numpy as np

from bayesbrush.arrays import Array
from bayesbrush.cache import Memo
from bayesbrush.decision.loss import LossMatrix
from bayesbrush.engine.decider import Decider
from bayesbrush.ids import NO_DATA
from bayesbrush.image import Image
from bayesbrush.model import Model
from bayesbrush.threads import for_each

_KEYS = 2**24
_SPAN = 2**20
_FEWEST_PIXELS = 100_000


class ColourTable:
    """Threads share one. Two may decide the same colour at once, and then write the same answer."""

    def __init__(self, model: Model, priors: Array) -> None:
        self._model, self.priors = model, priors
        self._met: list[Array] = []  # keys, so that a new loss need not search the image for them
        self._keys_kept = 0
        self._by_loss = Memo[tuple[Array, Decider]]()

    @staticmethod
    def suits(model: Model, image: Image) -> bool:
        return (
            model.per_pixel and image.dtype == np.uint8 and image.shape[2] <= 3 and image.bounds.area >= _FEWEST_PIXELS
        )

    def prepare(self, loss: LossMatrix, strips: Sequence[Array] = ()) -> tuple[Array, Decider]:
        """The action for each key, NO_DATA where the colour has not been met, and what decides the rest.

        A new table meets all the colours of `strips` at once, which is faster than one strip after another.
        """

        def build() -> tuple[Array, Decider]:
            actions, decider = np.zeros(_KEYS, np.uint8), Decider(self._model, self.priors, loss)

            def decide_again(short: Array) -> None:
                actions[short.astype(np.intp)] = decider(self._colours(short))

            def mark(strip: Array) -> None:
                actions[_keys(strip)] = 1

            def decide_marked(start: int) -> None:
                if len(keys := np.flatnonzero(actions[start : start + _SPAN].view(bool))):
                    keys += start
                    self._meet(keys, actions, decider)

            if self._met:
                for_each(decide_again, list(self._met))
            elif strips:
                for_each(mark, strips)
                for_each(decide_marked, range(0, _KEYS, _SPAN))
            return actions, decider

        return self._by_loss.get(loss, build)

    def classify(self, pixels: Array, loss: LossMatrix) -> Array:
        (actions, decider), keys = self.prepare(loss), _keys(pixels)
        found: Array = actions.take(keys, mode="wrap")
        if found.min() == NO_DATA:
            missing = np.flatnonzero(found == NO_DATA)
            found[missing] = self._meet(keys.take(missing, mode="wrap"), actions, decider)
        return found.reshape(pixels.shape[:2])

    def _meet(self, keys: Array, actions: Array, decider: Decider) -> Array:
        short = keys.astype("<u4")
        actions[keys] = decided = decider(self._colours(short))
        if self._keys_kept < _KEYS:
            self._keys_kept += len(short)
            self._met.append(short)
        return decided

    def _colours(self, short: Array) -> Array:
        return short.view(np.uint8).reshape(-1, 4).T[: len(self._model.space.pixel.layout.names)]


def _keys(pixels: Array) -> Array:
    """Each pixel's bytes as one number, by reading four bytes where it starts and masking the rest."""
    size, raw = pixels.shape[2], np.ascontiguousarray(pixels).reshape(-1)
    keys = np.empty(len(raw) // size, np.intp)
    readable = max(len(keys) - 3, 0)
    words = np.ndarray((readable,), "<u4", raw, strides=(size,))
    keys[:readable] = words
    keys &= 2 ** (8 * size) - 1
    keys[readable:] = raw[readable * size :].reshape(-1, size) @ 256 ** np.arange(size)
    return keys
