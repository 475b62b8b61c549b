"""The kinds of value that a setting can take: how each is checked, given as a keyword, typed and shown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.typed_values import Rows
from bayesbrush._util.words import comparable

BY_BIC = "bic"


class Names(NamedTuple):
    """What typed text may refer to."""

    classes: dict[int, str]  # by id
    channels: tuple[str, ...]


class Kind:
    def checked(self, name: str, value: Any) -> Any:
        """The value in plain Python numbers, so that equal settings print and save alike, or else a refusal."""
        raise NotImplementedError

    def from_keyword(self, name: str, value: Any, class_ids: Sequence[int]) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    def from_text(self, text: str, names: Names) -> Any:
        """What was typed, as it would be given as a keyword."""
        return text

    def as_text(self, value: Any, names: Names) -> str:
        return str(value)


@dataclass(frozen=True)
class OneOf(Kind):
    options: dict[Any, str]  # each value, and what the window calls it

    def checked(self, name: str, value: Any) -> Any:
        for option in self.options:
            if str(option) == str(value):
                return option
        raise BayesBrushError(f"{name} must be one of {', '.join(map(str, self.options))}, not {value!r}.")


class Switch(Kind):
    def checked(self, name: str, value: Any) -> bool:
        if value not in (True, False):
            raise BayesBrushError(f"{name} must be True or False, not {value!r}.")
        return bool(value)

    def as_text(self, value: Any, names: Names) -> str:
        return "on" if value else "off"


@dataclass(frozen=True)
class Number(Kind):
    low: float
    high: float
    whole: bool = False

    def checked(self, name: str, value: Any) -> Any:
        if not isinstance(value, int if self.whole else int | float) or not self.low <= value <= self.high:
            kind = "a whole number" if self.whole else "a number"
            raise BayesBrushError(f"{name} must be {kind} from {self.low:.10g} to {self.high:.10g}, not {value!r}.")
        return value if self.whole else float(value)

    def from_text(self, text: str, names: Names) -> Any:
        return typed_values.whole_if_possible(typed_values.number(text))

    def as_text(self, value: Any, names: Names) -> str:
        return f"{value:.10g}"


class ChannelNumbers(Kind):
    def checked(self, name: str, value: Any) -> tuple[int, ...]:
        if not all(isinstance(channel, int | np.integer) and channel >= 1 for channel in value):
            raise BayesBrushError(f"{name} are whole numbers counted from 1, not {list(value)}.")
        if not value or len(set(value)) < len(value):
            raise BayesBrushError(f"{name} must name at least one channel, and none twice.")
        return tuple(map(int, value))

    def from_keyword(self, name: str, value: Any, class_ids: Sequence[int]) -> Any:
        return tuple(np.atleast_1d(value).tolist())

    def from_text(self, text: str, names: Names) -> Any:
        return typed_values.channels(text, names.channels)

    def as_text(self, value: Any, names: Names) -> str:
        return ", ".join(map(str, value))


class Priors(OneOf):
    """A rule, or a number for each class."""

    def checked(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            return super().checked(name, value)
        if not all(0 <= prior < math.inf for prior in value.values()) or not sum(value.values()):
            raise BayesBrushError(f"{name} must be numbers that are not negative, and not all zero.")
        return {int(class_id): float(value[class_id]) for class_id in sorted(value)}

    def from_keyword(self, name: str, value: Any, class_ids: Sequence[int]) -> Any:
        if isinstance(value, str):
            return super().from_keyword(name, value, class_ids)
        return {key: float(prior) for key, prior in _by_class(name, value, class_ids, every=True).items()}

    def from_text(self, text: str, names: Names) -> Any:
        return text if text.isalpha() else typed_values.numbers(text)

    def as_text(self, value: Any, names: Names) -> str:
        if isinstance(value, str):
            return value
        return "; ".join(f"{names.classes[class_id]}: {prior:g}" for class_id, prior in value.items())


class NumberByClass(Number):
    """One number for all, or one for each class."""

    def checked(self, name: str, value: Any) -> Any:
        check = super().checked
        if isinstance(value, dict):
            return {int(class_id): check(name, value[class_id]) for class_id in sorted(value)}
        return check(name, value)

    def from_keyword(self, name: str, value: Any, class_ids: Sequence[int]) -> Any:
        if isinstance(value, str | Real):
            return value
        return {key: float(number) for key, number in _by_class(name, value, class_ids).items()}

    def from_text(self, text: str, names: Names) -> Any:
        numbers = typed_values.numbers(text)
        return numbers if len(numbers) > 1 and len(numbers) == len(names.classes) else super().from_text(text, names)

    def as_text(self, value: Any, names: Names) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{value.get(class_id, 1):.10g}" for class_id in names.classes)
        return super().as_text(value, names)


@dataclass(frozen=True)
class ComponentCounts(Kind):
    """One count, a count by class, or BY_BIC. Classes that are left out go by BIC."""

    most: int

    def checked(self, name: str, value: Any) -> Any:
        count = Number(1, self.most, whole=True)
        if isinstance(value, dict):
            return {class_id: count.checked(name, value[class_id]) for class_id in sorted(value)}
        return value if value == BY_BIC else count.checked(name, value)

    def from_keyword(self, name: str, value: Any, class_ids: Sequence[int]) -> Any:
        if isinstance(value, str | Real):
            return super().from_keyword(name, value, class_ids)
        return {key: np.asarray(count).item() for key, count in _by_class(name, value, class_ids).items()}

    def from_text(self, text: str, names: Names) -> Any:
        if text.isalpha():
            return text
        counts = list(map(typed_values.whole_if_possible, typed_values.numbers(text)))
        return counts if len(counts) > 1 else counts[0]

    def as_text(self, value: Any, names: Names) -> str:
        if isinstance(value, dict):
            return " ".join(str(value.get(class_id, BY_BIC)) for class_id in names.classes)
        return str(value)


class Matrix(Kind):
    def checked(self, name: str, value: Any) -> Any:
        return _rows(name, value)

    def from_text(self, text: str, names: Names) -> Any:
        return typed_values.rows(text)

    def as_text(self, value: Any, names: Names) -> str:
        return typed_values.rows_as_text(value)


class Vector(Matrix):
    def checked(self, name: str, value: Any) -> Any:
        return _rows(name, value)[0]

    def as_text(self, value: Any, names: Names) -> str:
        return typed_values.rows_as_text((value,))


class RowsByClass(Kind):
    """Typed as CLASS=1,2/3,4, with a bar or a new line before the next class."""

    def checked(self, name: str, value: Any) -> dict[int, Rows]:
        return {int(class_id): _rows(name, value[class_id]) for class_id in sorted(value) if len(value[class_id])}

    def from_keyword(self, name: str, value: Any, class_ids: Sequence[int]) -> Any:
        return {class_id: _rows(name, rows) for class_id, rows in _by_class(name, value, class_ids).items()}

    def from_text(self, text: str, names: Names) -> Any:
        ids = {comparable(name): class_id for class_id, name in names.classes.items()}
        found = {}
        for name, rows in typed_values.assignments(text):
            if comparable(name) not in ids:
                raise BayesBrushError(f"The numbers must follow a class and =, and “{name}” is not a class.")
            found[ids[comparable(name)]] = typed_values.rows(rows)
        return found

    def as_text(self, value: Any, names: Names) -> str:
        return " | ".join(f"{names.classes[key]}={typed_values.rows_as_text(rows)}" for key, rows in value.items())


class MatricesByClass(RowsByClass):
    """A lone number stands for every class. Several matrices for one class are held as their rows in turn."""

    def from_keyword(self, name: str, value: Any, class_ids: Sequence[int]) -> Any:
        if isinstance(value, Real):
            value = dict.fromkeys(class_ids, value)
        given = {class_id: np.asarray(entry, float) for class_id, entry in _by_class(name, value, class_ids).items()}
        return {key: _rows(name, np.vstack(list(entry)) if entry.ndim == 3 else entry) for key, entry in given.items()}

    def from_text(self, text: str, names: Names) -> Any:
        return super().from_text(text, names) if "=" in text else typed_values.number(text)


def _rows(name: str, value: Any) -> Rows:
    try:
        rows = np.atleast_2d(np.asarray(value, np.float64))
    except (TypeError, ValueError):
        rows = np.empty(0)
    if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
        raise BayesBrushError(f"{name} must be finite numbers, in rows of equal length.")
    return tuple(map(tuple, rows.tolist()))


def _by_class(name: str, value: Any, class_ids: Sequence[int], every: bool = False) -> dict[int, Any]:
    """From a list in order of id, or a dict by id."""
    if (every or not isinstance(value, Mapping)) and len(value) != len(class_ids):
        raise BayesBrushError(f"{name} has {len(value)} entries, but there are {len(class_ids)} classes.")
    if not isinstance(value, Mapping):
        return dict(zip(class_ids, value, strict=True))
    if strangers := [key for key in value if key not in class_ids]:
        raise BayesBrushError(f"{name} names class {strangers[0]!r}, but the classes are {list(class_ids)}.")
    return {int(key): entry for key, entry in value.items()}
