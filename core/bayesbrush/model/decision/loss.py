"""What each mistake costs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bayesbrush._util.arrays import Array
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

    def with_miss_cost(self, class_id: int, times: float) -> "LossMatrix":
        """A matrix in which missing this class is `times` as bad as an ordinary mistake, which costs 1.

        The class grows on the map. A confidence that `with_confidence` set is kept.

        Parameters
        ----------
        class_id : int
            The class whose column is filled: calling it any other class costs `times`.
        times : float
            Above 0.

        Examples
        --------
        >>> LossMatrix.zero_one([1, 2]).with_miss_cost(2, 5).costs.tolist()
        [[0.0, 5.0], [1.0, 0.0], [1.0, 1.0]]
        """
        if class_id not in CLASS_IDS or class_id not in self.class_ids:
            raise BayesBrushError(f"There is no class {class_id!r}; the classes are {list(self.class_ids)}.")
        if not times > 0:
            raise BayesBrushError(f"The cost of missing a class must be above 0, and it is {times:g}.")
        others = [action_id for action_id in self.action_ids if action_id in CLASS_IDS and action_id != class_id]
        changed = with_costs(self, {(action_id, class_id): times for action_id in others})
        return changed.with_confidence(confidence_of(self)) if _follows_confidence(self) else changed

    def with_confidence(self, least: float) -> "LossMatrix":
        """A matrix that gives a pixel a class only when at least this sure of it, and otherwise rejects it.

        Where mistakes cost the same, the threshold is exactly `least`. To rule out a class that is dearer to miss
        takes more certainty still.

        Parameters
        ----------
        least : float
            The posterior probability that a decision needs, from 0 to 1. At 0 doubt rejects nothing.

        Examples
        --------
        >>> LossMatrix.zero_one([1, 2]).with_confidence(0.9).costs[-1].tolist()
        [0.1, 0.1]
        """
        if not 0 <= least <= 1:
            raise BayesBrushError(f"A confidence is a probability from 0 to 1, such as 0.9, and this is {least:g}.")
        square = _class_costs(self)
        if not square.size:
            return self
        if least == 0:  # some class never costs more than this, and ties go to it
            return with_reject_cost(self, float(square.max(axis=1).min()))
        # A class with posterior p risks at least (1 - p) times the cheapest mistake more than the right answer.
        costs = self.costs.copy()
        costs[-1, : len(square)] = square.diagonal() + float(f"{(1 - least) * _cheapest_mistake(self):.12g}")
        return LossMatrix(self.class_ids, costs, self.action_ids)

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


def _class_costs(loss: LossMatrix) -> Array:
    """(K, K) the costs of deciding each class, without added actions, Reject or "Something else"."""
    size = sum(class_id != SOMETHING_ELSE for class_id in loss.class_ids)
    return loss.costs[:size, :size]


def _mistakes(loss: LossMatrix) -> Array:
    """(K * (K - 1),) how much more each wrong class costs than the right one."""
    square = _class_costs(loss)
    return np.asarray((square - square.diagonal())[~np.eye(len(square), dtype=bool)])


def _cheapest_mistake(loss: LossMatrix) -> float:
    """A confusion that costs nothing is no mistake."""
    mistakes = _mistakes(loss)
    return float(mistakes[mistakes > 0].min()) if (mistakes > 0).any() else 1.0


def mistakes_are_equal(loss: LossMatrix) -> bool:
    """Whether the costs favour no class, so that the most probable one is chosen."""
    return len(np.unique(_mistakes(loss))) <= 1


def miss_cost_of(loss: LossMatrix, class_id: int) -> float | None:
    """What it costs to call this class another, or None if that depends on which."""
    place = loss.class_ids.index(class_id)
    costs = np.unique(np.delete(_class_costs(loss)[:, place], place))
    return float(costs[0]) if len(costs) == 1 else None


def confidence_of(loss: LossMatrix) -> float:
    """The posterior that any decision needs at the least: the inverse of `with_confidence`."""
    square = _class_costs(loss)
    if not square.size:
        return 0.0
    dearest_reject = (loss.costs[-1, : len(square)] - square.diagonal()).max()
    return round(float(np.clip(1 - dearest_reject / _cheapest_mistake(loss), 0, 1)), 12)


def confidence_needed(loss: LossMatrix) -> tuple[float, float] | None:
    """No class is given below the first posterior, and one always can be above the second.

    None unless the Reject row is one that `with_confidence` gives, and every confusion of two classes costs something.
    """
    least, mistakes = confidence_of(loss), _mistakes(loss)
    if (loss.costs[:-1] <= loss.costs[-1]).all(axis=1).any():  # some action is never dearer than Reject
        return 0.0, 0.0
    if not (mistakes.size and (mistakes > 0).all() and _follows_confidence(loss)):
        return None
    return least, float(1 - (1 - least) * mistakes.min() / mistakes.max())


def _follows_confidence(loss: LossMatrix) -> bool:
    return np.allclose(loss.costs[-1], loss.with_confidence(confidence_of(loss)).costs[-1], rtol=1e-9, atol=0)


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
