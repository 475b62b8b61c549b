"""The least-risk rule."""

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush.model.decision.loss import LossMatrix

# Equal risks are summed in different orders, so they can differ by a few roundings.
_TIE = np.float32(1e-6)


def decide(posteriors: Array, loss: LossMatrix) -> Array:
    """(K, ...) posteriors to the uint8 id of the action of least risk. Ties go to the first."""
    costs = loss.costs.astype(np.float32)
    ids = np.array(loss.action_ids, np.uint8)[:, None]

    def decide_chunk(chunk: Array) -> Array:
        risks = costs @ chunk
        least = risks.min(axis=0)
        least += np.abs(least) * _TIE
        # Ids ascend, so with every loser's id raised to 255 the least is the first winner's. This is
        # several times faster than the plain `ids[risks.argmin(axis=0)]` over so short an axis.
        marks = np.greater(risks, least).view(np.uint8)
        np.negative(marks, out=marks)
        marks |= ids
        return np.asarray(marks.min(axis=0))

    columns = posteriors.reshape(len(posteriors), -1)
    return in_chunks(decide_chunk, columns, 2 * len(costs)).reshape(posteriors.shape[1:])


def least_risk(posteriors: Array, loss: LossMatrix) -> Array:
    """(K, ...) posteriors to the expected loss of the action taken."""
    costs = loss.costs.astype(np.float32)
    columns = posteriors.reshape(len(posteriors), -1)
    return in_chunks(lambda chunk: (costs @ chunk).min(axis=0), columns, 2 * len(costs)).reshape(posteriors.shape[1:])


def hopeless_actions(loss: LossMatrix) -> list[int]:
    """The actions that no posterior makes the single best, found by one linear program each."""
    size = len(loss.class_ids)
    if size == 0:
        return []
    costs = loss.costs / (np.abs(loss.costs).max() or 1)
    hopeless = []
    for row, action_id in enumerate(loss.action_ids):
        excess = costs[row] - costs
        # A later twin takes nothing from this action, since ties go to the first.
        excess = excess[excess.any(axis=1) | (np.arange(len(costs)) < row)]
        # The usual matrices are settled by looking, which spares the window SciPy's slow import.
        if (excess < 0).all(axis=0).any() or (excess.mean(axis=1) < -1e-12).all():
            continue
        if (excess >= 0).all(axis=1).any():
            hopeless.append(action_id)
            continue
        from scipy.optimize import linprog

        # Maximise the margin by which the action beats every other.
        best = linprog(
            [0] * size + [-1],
            A_ub=np.hstack([excess, np.ones((len(excess), 1))]),
            b_ub=np.zeros(len(excess)),
            A_eq=[[1] * size + [0]],
            b_eq=[1],
            bounds=[(0, 1)] * size + [(None, None)],
        )
        if -best.fun <= 1e-12:
            hopeless.append(action_id)
    return hopeless
