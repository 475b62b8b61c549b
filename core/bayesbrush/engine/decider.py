"""Actions straight from pixel values, for a per-pixel model. They equal those from its posteriors, but come sooner."""

import numpy as np

from bayesbrush.arrays import Array, in_chunks
from bayesbrush.decision.loss import LossMatrix
from bayesbrush.decision.risk import decide
from bayesbrush.densities.components import Mixtures
from bayesbrush.densities.kernel import Kernel
from bayesbrush.model import Model

# The integer _ONE + x × _NAT, read as a float32, is exp(x) or up to 6.2% more (Schraudolph 1999).
_ONE, _NAT = 127 * 2**23, 2**23 / np.log(2)
_MARGIN = np.float32(1.07)
_LOWEST, _PEAK = -60, 70  # exponents: no denormal below, and no overflow above
_LIMITS = np.float32(_ONE + _LOWEST * _NAT), np.float32(_ONE + (_PEAK + 1) * _NAT)
_FAINTEST = np.exp(_LOWEST + 16)  # a risk this small may owe its value to the lower limit
_COMMON_COST = 1e-4  # added to all, so that what the exact rule calls a tie is never clear here
_UNCLEAR = 0


class Decider:
    def __init__(self, model: Model, priors: Array, loss: LossMatrix) -> None:
        self._model, self._priors, self._loss = model, priors, loss
        expert, self._screen = model.experts[0], None
        kernel = expert.densities.kernel if isinstance(expert.densities, Mixtures) else None
        # With many channels, the exponentials are a small part of the work, and often out of the screen's range.
        if kernel and kernel.expanded and kernel.powers is None:
            self._screen = _Screen(kernel, model.outcome_priors(priors), expert.flat, loss)

    def __call__(self, values: Array) -> Array:
        """(C, n) channel values to (n,) action ids."""
        if (screen := self._screen) is None:
            return self._exactly(values)
        space = self._model.space
        actions = in_chunks(lambda chunk: screen(space.of_values(chunk)), values, self._model.pixel_rows_used)
        if len(unclear := np.flatnonzero(actions == _UNCLEAR)):
            actions[unclear] = self._exactly(values[:, unclear])
        return actions

    def _exactly(self, values: Array) -> Array:
        model = self._model

        def decide_chunk(chunk: Array) -> Array:
            return decide(model.chunk_posteriors(model.space.of_values(chunk), self._priors), self._loss)

        return in_chunks(decide_chunk, values, model.pixel_rows_used)


class _Screen:
    """Risks for Gaussians from a rough exponential. They settle every pixel where one action wins by a margin."""

    def __init__(self, kernel: Kernel, priors: Array, flat: float, loss: LossMatrix) -> None:
        classes, slots = kernel.shape
        with np.errstate(divide="ignore"):
            log_priors = np.log(priors).clip(-1e4)
        offsets = np.repeat(log_priors[:classes], slots)[:, None]
        others = log_priors[classes:] + flat - kernel.peak  # of "Something else", if it is on
        lift = _PEAK - np.append(kernel.heights + offsets, others).max()
        self._kernel = kernel.with_exponents_mapped(_NAT, _ONE + (offsets + lift) * _NAT)
        costs = (loss.costs - loss.costs.min(axis=0)) / (np.abs(loss.costs).max() or 1) + _COMMON_COST
        self._costs = np.repeat(costs[:, :classes], slots, axis=1).astype(np.float32)
        self._constant = (costs[:, classes:] @ np.exp(others + lift)).astype(np.float32) if len(others) else None
        self._ids = np.array(loss.action_ids, np.uint8)[:, None]

    def __call__(self, features: Array) -> Array:
        bits = self._kernel.exponents(features)
        risks = self._costs @ bits.clip(*_LIMITS, out=bits).astype(np.int32).view(np.float32)
        if self._constant is not None:
            risks += self._constant[:, None]
        bar = risks.min(axis=0)
        bar *= _MARGIN
        bar += np.float32(_FAINTEST)
        contenders = np.less_equal(risks, bar).view(np.uint8)
        contenders *= self._ids
        last = contenders.max(axis=0)
        contenders -= 1  # the others wrap round to the top
        last *= contenders.min(axis=0) == last - 1
        return np.asarray(last)
