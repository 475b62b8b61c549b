"""Actions straight from pixel values, for a per-pixel model. They come sooner than by the plain equivalent,

    decide(model.pixel_posteriors(values), loss)

and are the same. For Gaussians most of the time goes into exponentials, so an approximate one is tried first. It
settles every pixel where one action wins by more than its error, and the few others are redone the plain way.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.decision.risk import decide
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.model import Model

# The integer _BITS_OF_ONE + x × _BITS_PER_NAT, read as a float32, is exp(x) or up to 6.2% more (Schraudolph 1999).
_BITS_OF_ONE, _BITS_PER_NAT = 127 * 2**23, 2**23 / np.log(2)
_MARGIN = np.float32(1.08)
_LARGEST_EXPANDED_TERM = 20_000  # the rounding of the quadratic forms then fits in the rest of the margin
_LOWEST_EXPONENT, _HIGHEST_EXPONENT = -60, 70  # no denormal below, and no overflow above
_LEAST_TRUSTED_RISK = np.float32(np.exp(_LOWEST_EXPONENT + 16))  # a smaller one may owe its value to that limit
_COMMON_COST = 1e-4  # added to all, so that what the exact rule calls a tie is never clear here
_UNCLEAR = 0  # in place of an action's id


class Decider:
    def __init__(self, model: Model) -> None:
        self._model, self._approximate, densities = model, None, model.densities
        # With many channels, exponentials are a small part of the work, and often out of the approximation's range.
        if isinstance(densities, Mixtures) and densities.gaussian and densities.forms.expands:
            self._approximate = _ApproximateJoints(densities, model.outcome_priors(model.priors), model.log_uniform)

    def scores(self, values: Array) -> Array:
        """(C, n) channel values to (K, n), in proportion to the posteriors: the work that no loss changes."""
        return in_chunks(self._chunk_scores, values, self._model.densities.rows_used)

    def actions(self, values: Array, loss: LossMatrix, scores: Array | None = None) -> Array:
        """(C, n) channel values, and their `scores` if those are at hand, to (n,) action ids."""
        rule = partial(decide, loss=loss) if self._approximate is None else _clear_winners(loss)
        if scores is None:
            actions = in_chunks(lambda chunk: rule(self._chunk_scores(chunk)), values, self._model.densities.rows_used)
        else:
            actions = in_chunks(rule, scores, 2 * len(loss.costs))
        unclear = np.flatnonzero(actions == _UNCLEAR)
        if len(unclear):
            actions[unclear] = decide(self._model.pixel_posteriors(values[:, unclear]), loss)
        return actions

    def _chunk_scores(self, values: Array) -> Array:
        features = self._model.space.of_values(values)
        if self._approximate:
            return self._approximate(features)
        return self._model.chunk_posteriors(features)


class _ApproximateJoints:
    """Each outcome's density times its prior, up to one common factor and to within the margin."""

    def __init__(self, densities: Mixtures, priors: Array, log_uniform: float) -> None:
        self._shape = classes, slots = densities.shape
        with np.errstate(divide="ignore"):
            log_priors = np.log(priors).clip(-1e4)
        slot_priors = np.repeat(log_priors[:classes], slots)[:, None]
        something_else = log_priors[classes:] + log_uniform  # empty where it is off
        # The common factor puts the highest peak at the top of the range, which leaves most room below.
        lift = _HIGHEST_EXPONENT - np.append(densities.log_heights + slot_priors, something_else).max()
        offsets = _BITS_OF_ONE + (slot_priors + lift) * _BITS_PER_NAT
        self._bits = densities.make_forms(_LARGEST_EXPANDED_TERM).rescaled(_BITS_PER_NAT, offsets)
        self._something_else = np.exp((something_else + lift).clip(_LOWEST_EXPONENT)).astype(np.float32)

    def __call__(self, features: Array) -> Array:
        """(D, n) features to a row for each outcome."""
        bits, count = self._bits(features), features.shape[1]
        # NumPy's maximum is quicker with a row than with a number.
        lowest = np.full(count, _BITS_OF_ONE + _LOWEST_EXPONENT * _BITS_PER_NAT, np.float32)
        joints: Array = np.maximum(bits, lowest, out=bits).astype(np.int32).view(np.float32)
        if self._shape[1] > 1:
            joints = joints.reshape(*self._shape, count).sum(axis=1)
        if len(self._something_else):
            joints = np.vstack([joints, self._something_else.repeat(count)])
        return joints


def _clear_winners(loss: LossMatrix) -> Callable[[Array], Array]:
    """A rule from (K, n) joints to the id of the action of least risk, or _UNCLEAR where another is near it."""
    # A relative margin needs costs that are not negative. Shifting a column changes no decision.
    regrets = (loss.costs - loss.costs.min(axis=0)) / (np.abs(loss.costs).max() or 1)
    costs = (regrets + _COMMON_COST).astype(np.float32)
    ids = np.array(loss.action_ids, np.uint8)[:, None]

    def rule(joints: Array) -> Array:
        risks = costs @ joints
        limit = risks.min(axis=0)
        limit *= _MARGIN
        limit += _LEAST_TRUSTED_RISK
        # Each action's id where it is within the limit, and 0 elsewhere. There is one such action just where the
        # highest and lowest of those ids agree, which is several times faster to find than an argmin and a count.
        contenders = np.less_equal(risks, limit).view(np.uint8)
        contenders *= ids
        highest = contenders.max(axis=0)
        contenders -= 1  # the zeros wrap round to 255, out of the minimum's way
        lowest = contenders.min(axis=0) + 1
        highest *= lowest == highest
        return np.asarray(highest)

    return rule
