"""Actions straight from pixel values, for a per-pixel model. They equal those from its posteriors, but come sooner."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.decision.risk import decide
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.densities.kernel import Kernel
from bayesbrush.model.fitted import Model

# The integer _ONE + x × _NAT, read as a float32, is exp(x) or up to 6.2% more (Schraudolph 1999).
_ONE, _NAT = 127 * 2**23, 2**23 / np.log(2)
_MARGIN = np.float32(1.08)
_LARGEST_TERM = 20_000  # of the kernel's expansion, whose rounding then fits in the rest of the margin
_LOWEST, _PEAK = -60, 70  # exponents: no denormal below, and no overflow above
_FAINTEST = np.float32(np.exp(_LOWEST + 16))  # a risk this small may owe its value to the lower limit
_COMMON_COST = 1e-4  # added to all, so that what the exact rule calls a tie is never clear here
_UNCLEAR = 0


class Decider:
    """For Gaussians, a rough exponential settles every pixel where one action wins by a margin. The rest are redone."""

    def __init__(self, model: Model, priors: Array) -> None:
        self._model, self._priors = model, priors
        expert, self._rough = model.experts[0], None
        densities = expert.densities
        # With many channels, exponentials are a small part of the work, and often out of the rough one's range.
        if isinstance(densities, Mixtures) and densities.kernel.expanded and densities.kernel.powers is None:
            kernel = Kernel(densities.classes, _LARGEST_TERM)
            self._rough = _RoughJoints(kernel, model.outcome_priors(priors), expert.log_uniform)

    def evidence(self, values: Array) -> Array:
        """Of (C, n) channel values: the part of the work that no loss changes."""
        return in_chunks(self._chunk_evidence, values, self._model.pixel_rows_used)

    def actions(self, values: Array, loss: LossMatrix, evidence: Array | None = None) -> Array:
        rule = partial(decide, loss=loss) if self._rough is None else _clear_winners(loss)
        if evidence is None:
            actions = in_chunks(lambda chunk: rule(self._chunk_evidence(chunk)), values, self._model.pixel_rows_used)
        else:
            actions = in_chunks(rule, evidence, 2 * len(loss.costs))
        if len(unclear := np.flatnonzero(actions == _UNCLEAR)):
            actions[unclear] = decide(self._model.pixel_posteriors(values[:, unclear], self._priors), loss)
        return actions

    def _chunk_evidence(self, values: Array) -> Array:
        features = self._model.space.of_values(values)
        return self._rough(features) if self._rough else self._model.chunk_posteriors(features, self._priors)


class _RoughJoints:
    """Each outcome's density times its prior, up to one factor."""

    def __init__(self, kernel: Kernel, priors: Array, flat: float) -> None:
        classes, slots = kernel.shape
        with np.errstate(divide="ignore"):
            log_priors = np.log(priors).clip(-1e4)
        offsets = np.repeat(log_priors[:classes], slots)[:, None]
        others = log_priors[classes:] + flat  # of "Something else", if it is on
        lift = _PEAK - np.append(kernel.heights + offsets, others).max()
        self._kernel = kernel.with_exponents_mapped(_NAT, _ONE + (offsets + lift) * _NAT)
        self._others = np.exp((others + lift).clip(_LOWEST)).astype(np.float32)

    def __call__(self, features: Array) -> Array:
        bits = self._kernel.exponents(features)
        lowest = np.full(bits.shape[1], _ONE + _LOWEST * _NAT, np.float32)  # NumPy is quicker with a row than a number
        joints: Array = np.maximum(bits, lowest, out=bits).astype(np.int32).view(np.float32)
        if self._kernel.shape[1] > 1:
            joints = joints.reshape(*self._kernel.shape, -1).sum(axis=1)
        return np.vstack([joints, self._others.repeat(joints.shape[1])]) if len(self._others) else joints


def _clear_winners(loss: LossMatrix) -> Callable[[Array], Array]:
    costs = ((loss.costs - loss.costs.min(axis=0)) / (np.abs(loss.costs).max() or 1) + _COMMON_COST).astype(np.float32)
    ids = np.array(loss.action_ids, np.uint8)[:, None]

    def rule(joints: Array) -> Array:
        risks = costs @ joints
        bar = risks.min(axis=0)
        bar *= _MARGIN
        bar += _FAINTEST
        contenders = np.less_equal(risks, bar).view(np.uint8)
        contenders *= ids
        last = contenders.max(axis=0)
        contenders -= 1  # the others wrap round to the top
        last *= contenders.min(axis=0) == last - 1
        return np.asarray(last)

    return rule
