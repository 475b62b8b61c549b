"""For 8-bit images and per-pixel models: decide each colour when it is first met, and look it up after that."""

import threading

import numpy as np

from bayesbrush.arrays import Array
from bayesbrush.cache import Memo
from bayesbrush.decision.loss import LossMatrix
from bayesbrush.decision.risk import decide
from bayesbrush.ids import NO_DATA
from bayesbrush.image import Image
from bayesbrush.model import Model
from bayesbrush.threads import parallel_map

_KEYS = 2**24
_BATCH = 192 * 960
_FEWEST_PIXELS = 100_000
_MOST_BYTES_KEPT = 96 * 2**20


class ColourTable:
    """Threads share one. Two may decide the same colour at once, and then write the same answer."""

    def __init__(self, model: Model, priors: Array) -> None:
        self._model, self.priors = model, priors
        # The colours met and their posteriors, so that a new loss only decides again. Untouched pages cost nothing.
        room = _MOST_BYTES_KEPT // (8 + 4 * len(model.outcome_ids))
        self._keys, self._posteriors = np.empty(room, np.intp), np.empty((len(model.outcome_ids), room), np.float32)
        self._kept, self._keeping = 0, threading.Lock()
        self._actions = Memo[Array]()

    @staticmethod
    def suits(model: Model, image: Image) -> bool:
        return (
            model.per_pixel and image.dtype == np.uint8 and image.shape[2] <= 3 and image.bounds.area >= _FEWEST_PIXELS
        )

    def prepare(self, loss: LossMatrix) -> Array:
        """The action for each key, NO_DATA where the colour has not been met."""

        def decide_again() -> Array:
            actions = np.zeros(_KEYS, np.uint8)

            def fill(part: slice) -> None:
                actions[self._keys[part]] = decide(self._posteriors[:, part], loss)

            kept = self._kept
            list(parallel_map(fill, [slice(start, min(start + _BATCH, kept)) for start in range(0, kept, _BATCH)]))
            return actions

        return self._actions.get(loss, decide_again)

    def classify(self, pixels: Array, loss: LossMatrix) -> Array:
        actions, keys = self.prepare(loss), _keys(pixels)
        found: Array = actions.take(keys, mode="wrap")
        if len(missing := np.flatnonzero(found == NO_DATA)):
            new = keys.take(missing, mode="wrap")
            colours = new.astype("<i8", copy=False).view(np.uint8).reshape(-1, 8).T[: pixels.shape[2]]
            posteriors = self._model.pixel_posteriors(colours, self.priors)
            actions[new] = found[missing] = decide(posteriors, loss)
            self._keep(new, posteriors)
        return found.reshape(pixels.shape[:2])

    def _keep(self, keys: Array, posteriors: Array) -> None:
        with self._keeping:
            part = slice(self._kept, self._kept + len(keys))
            if part.stop <= len(self._keys):
                self._keys[part], self._posteriors[:, part] = keys, posteriors
                self._kept = part.stop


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
