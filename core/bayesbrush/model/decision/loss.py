"""What each mistake costs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.ids import ADDED_ACTION_IDS, CLASS_IDS, REJECT, SOMETHING_ELSE

LARGEST_COST = 1e12


class LossMatrix:
    """The cost of each action (a row) when the truth is each class (a column). It never changes.

    Parameters
    ----------
    class_ids : sequence of K ints
        The columns' classes, ascending, from 1 to 239.
    costs : array of shape (K + 1 + added actions, K)
        Finite numbers. The rows are one action for each class, then up to 15 added actions, then Reject.
    action_ids : sequence of ints, optional
        The id of every row, as it appears in maps. By default added actions count from 240. Reject is 255.

    Attributes
    ----------
    class_ids, action_ids : tuple of ints
    costs : read-only array of float64

    Examples
    --------
    Missing class 2 costs ten times as much as a false alarm, and rejecting costs half of one:

    >>> LossMatrix([1, 2], [[0, 10], [1, 0], [0.5, 0.5]]).action_ids
    (1, 2, 255)
    """

    def __init__(self, class_ids: Sequence[int], costs: ArrayLike, action_ids: Sequence[int] | None = None) -> None:
        self.class_ids = tuple(int(class_id) for class_id in class_ids)
        own_actions = tuple(class_id for class_id in self.class_ids if class_id != SOMETHING_ELSE)
        if list(self.class_ids) != sorted(set(self.class_ids)) or not set(own_actions) <= set(CLASS_IDS):
            raise BayesBrushError(f"Class ids must ascend, from 1 to 239, and these are {list(self.class_ids)}.")
        try:
            self.costs = np.array(costs, np.float64)
        except (TypeError, ValueError) as error:
            raise BayesBrushError("A loss matrix must be a table of numbers.") from error
        self.costs.flags.writeable = False
        added_count = (len(self.costs) if self.costs.ndim else 0) - len(own_actions) - 1
        if self.costs.shape[1:] != (len(self.class_ids),) or not 0 <= added_count <= len(ADDED_ACTION_IDS):
            raise BayesBrushError(
                f"The loss matrix has shape {self.costs.shape}, but {len(self.class_ids)} classes need "
                f"({len(own_actions) + 1}, {len(self.class_ids)}): a row for each action with Reject last, "
                "and a column for each class."
            )
        if not (np.abs(self.costs) <= LARGEST_COST).all():
            raise BayesBrushError(f"Every cost must be a finite number, no larger than {LARGEST_COST:g}.")
        added = (
            ADDED_ACTION_IDS[:added_count] if action_ids is None else sorted(set(action_ids) & set(ADDED_ACTION_IDS))
        )
        self.action_ids = (*own_actions, *map(int, added), REJECT)
        if len(added) != added_count or (action_ids is not None and tuple(action_ids) != self.action_ids):
            raise BayesBrushError("action_ids must list the classes, then added actions from 240 to 254, then 255.")

    @classmethod
    def zero_one(cls, class_ids: Sequence[int], reject_cost: float = 1.0) -> "LossMatrix":
        """The matrix in which every mistake costs 1.

        Parameters
        ----------
        class_ids : sequence of ints
            Ascending.
        reject_cost : float, default 1
            A pixel is rejected where its top posterior is below 1 - `reject_cost`, so by default never.

        Returns
        -------
        LossMatrix
        """
        actions = [*(class_id for class_id in class_ids if class_id != SOMETHING_ELSE), REJECT]
        return cls(class_ids, [[_usual_cost(a, c, reject_cost) for c in class_ids] for a in actions])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LossMatrix) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"LossMatrix({list(self.class_ids)}, {self.costs.tolist()}, {list(self.action_ids)})"

    def _identity(self) -> tuple[object, ...]:
        return self.class_ids, self.action_ids, self.costs.tobytes()


def _usual_cost(action_id: int, class_id: int, reject_cost: float) -> float:
    if action_id == REJECT:
        return 0.0 if class_id == SOMETHING_ELSE else reject_cost
    return float(action_id != class_id)


def reject_cost_of(loss: LossMatrix) -> float:
    """The Reject row's typical entry."""
    row = loss.costs[-1, np.array(loss.class_ids) != SOMETHING_ELSE]
    return float(np.median(row)) if len(row) else 1.0


def with_reject_cost(loss: LossMatrix, cost: float) -> LossMatrix:
    costs = loss.costs.copy()
    costs[-1, np.array(loss.class_ids) != SOMETHING_ELSE] = cost
    return LossMatrix(loss.class_ids, costs, loss.action_ids)


def with_costs(loss: LossMatrix, changes: dict[tuple[int, int], float]) -> LossMatrix:
    """`changes` maps (action id, class id) to a new cost."""
    costs = loss.costs.copy()
    for (action_id, class_id), cost in changes.items():
        costs[loss.action_ids.index(action_id), loss.class_ids.index(class_id)] = cost
    return LossMatrix(loss.class_ids, costs, loss.action_ids)


def for_classes(loss: LossMatrix, class_ids: Sequence[int], added: Sequence[int] | None = None) -> LossMatrix:
    """The matrix for another set of classes and added actions. Entries stay with their ids; new ones are zero-one."""
    if added is None:
        added = [action_id for action_id in loss.action_ids if action_id in ADDED_ACTION_IDS]
    actions = (*(class_id for class_id in class_ids if class_id != SOMETHING_ELSE), *added, REJECT)
    if (tuple(class_ids), actions) == (loss.class_ids, loss.action_ids):
        return loss
    known = {
        (action_id, class_id): cost
        for action_id, row in zip(loss.action_ids, loss.costs.tolist(), strict=True)
        for class_id, cost in zip(loss.class_ids, row, strict=True)
    }
    reject_cost = reject_cost_of(loss)
    costs = [[known.get((a, c), _usual_cost(a, c, reject_cost)) for c in class_ids] for a in actions]
    return LossMatrix(class_ids, costs, actions)


def never_miss(loss: LossMatrix, class_id: int, cost: float = 10.0) -> LossMatrix:
    """Calling this class any other class, or rejecting it, costs much more than other mistakes."""
    others = [action_id for action_id in loss.action_ids if action_id in CLASS_IDS and action_id != class_id]
    changes = {(action_id, class_id): cost for action_id in others}
    return with_costs(loss, changes | {(REJECT, class_id): cost * reject_cost_of(loss)})
