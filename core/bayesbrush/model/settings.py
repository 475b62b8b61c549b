"""Everything that shapes a fit, under the names shared by keywords, flags and saved projects."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayesbrush._util.errors import BayesBrushError

MODELS = ("auto", "naive", "gaussian", "mixture", "bayesian", "histogram")
COVARIANCES = ("full", "diagonal", "spherical")
COLOUR_SPACES = ("rgb", "lab", "hsv")
PRIOR_RULES = ("equal", "samples", "image")
BY_BIC = "bic"
MOST_COMPONENTS = 64
MOST_BINS = 256
MOST_RESTARTS = 100
MOST_SMOOTHING = 16.0

Rows = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Settings:
    model: str = "auto"
    components: int | str | dict[int, int] = BY_BIC  # classes missing from a dict go by BIC
    covariance: str = "full"
    bins: int = 16
    channels: tuple[int, ...] | None = None  # counted from 1, in the chosen colour space
    colour_space: str = "rgb"
    priors: str | dict[int, float] = "equal"
    smoothing: float | None = None  # None leaves it to the model
    seed: int = 0
    something_else: float = 0.0  # its prior; 0 turns the class off
    tolerance: float = 1e-4
    restarts: int = 1
    start_means: dict[int, Rows] = field(default_factory=dict)
    prior_alpha: float = 1.0
    prior_mean: tuple[float, ...] | None = None
    prior_beta: float = 0.01
    prior_nu: float | None = None
    prior_scatter: Rows | None = None  # W⁻¹: the matrix, one row for its diagonal, or one number

    def __post_init__(self) -> None:
        _require_choice("model", self.model, MODELS)
        _require_choice("covariance", self.covariance, COVARIANCES)
        _require_choice("colour_space", self.colour_space, COLOUR_SPACES)
        if self.components != BY_BIC:
            for count in self.components.values() if isinstance(self.components, dict) else [self.components]:
                _require_number("components", count, 1, MOST_COMPONENTS, whole=True)
        _require_number("bins", self.bins, 1, MOST_BINS, whole=True)
        _require_number("seed", self.seed, 0, 2**32 - 1, whole=True)
        _require_number("restarts", self.restarts, 1, MOST_RESTARTS, whole=True)
        _require_number("tolerance", self.tolerance, 0, 1)
        _require_number("something_else", self.something_else, 0, 0.99)
        _require_number("prior_alpha", self.prior_alpha, 0, 1e12)
        _require_number("prior_beta", self.prior_beta, 1e-12, 1e12)
        if self.prior_nu is not None:
            _require_number("prior_nu", self.prior_nu, 0, 1e12)
        if self.smoothing is not None:
            _require_number("smoothing", self.smoothing, 0, MOST_SMOOTHING)
        if self.channels is not None:
            if not all(isinstance(channel, Integral) and channel >= 1 for channel in self.channels):
                raise BayesBrushError(f"channels are whole numbers counted from 1, not {list(self.channels)}.")
            if not self.channels or len(set(self.channels)) < len(self.channels):
                raise BayesBrushError("channels must name at least one channel, and none twice.")
        if isinstance(self.priors, str):
            _require_choice("priors", self.priors, PRIOR_RULES)
        elif not all(0 <= prior < math.inf for prior in self.priors.values()) or not sum(self.priors.values()):
            raise BayesBrushError("priors must be numbers that are not negative, and not all zero.")
        self._use_plain_numbers()

    def _use_plain_numbers(self) -> None:
        """Equal settings then print alike, before and after a save, and NumPy's numbers can be saved."""
        for name, value in list(vars(self).items()):
            if value is not None and name in _PLAIN_FORMS:
                try:
                    object.__setattr__(self, name, _PLAIN_FORMS[name](value))
                except ValueError as error:
                    raise BayesBrushError(f"{name} must be finite numbers, in rows of equal length.") from error

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        usual = vars(Settings())
        return {name: value for name, value in vars(self).items() if value != usual[name]}

    def components_for(self, class_id: int) -> int | None:
        """A class's typed component count, or None to choose it by BIC."""
        if isinstance(self.components, dict):
            return self.components.get(class_id)
        return None if isinstance(self.components, str) else self.components


def make_settings(class_ids: Sequence[int], given: Mapping[str, Any]) -> Settings:
    """Settings from keywords as users write them: lists in class order, arrays, any letter case."""
    known = [setting.name for setting in fields(Settings)]
    if unknown := sorted(set(given) - set(known)):
        raise TypeError(f"There is no setting called {unknown[0]!r}; the settings are {', '.join(known)}.")
    values = {}
    for name, value in given.items():
        try:
            if value is not None:
                values[name] = _normalised(name, value, class_ids)
        except BayesBrushError:
            raise
        except (TypeError, ValueError) as error:
            raise BayesBrushError(f"{value!r} cannot be used as {name}.") from error
    return Settings(**values)


def _normalised(name: str, value: Any, class_ids: Sequence[int]) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if name == "channels":
        return tuple(np.atleast_1d(value).tolist())
    if name == "prior_mean":
        return _rows(value)[0]
    if name == "prior_scatter":
        return _rows(value)
    if name == "start_means":
        return {key: _rows(rows) for key, rows in _by_class(name, value, class_ids).items()}
    if isinstance(value, str):
        return value.strip().lower()
    if name == "priors":
        return {key: float(prior) for key, prior in _by_class(name, value, class_ids, every=True).items()}
    if name == "components" and not isinstance(value, Real):
        return {key: np.asarray(count).item() for key, count in _by_class(name, value, class_ids).items()}
    return value


def _rows(value: Any) -> Rows:
    rows = np.atleast_2d(np.asarray(value, np.float64))
    if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
        raise ValueError(value)
    return tuple(map(tuple, rows.tolist()))


_PLAIN_FORMS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("smoothing", "something_else", "tolerance", "prior_alpha", "prior_beta", "prior_nu"), float),
    "components": lambda counts: dict(sorted(counts.items())) if isinstance(counts, dict) else counts,
    "channels": lambda channels: tuple(map(int, channels)),
    "priors": lambda rule: rule if isinstance(rule, str) else {int(key): float(rule[key]) for key in sorted(rule)},
    "start_means": lambda means: {int(key): _rows(means[key]) for key in sorted(means) if len(means[key])},
    "prior_mean": lambda mean: _rows(mean)[0],
    "prior_scatter": _rows,
}


def _by_class(name: str, value: Any, class_ids: Sequence[int], every: bool = False) -> dict[int, Any]:
    if (every or not isinstance(value, Mapping)) and len(value) != len(class_ids):
        raise BayesBrushError(f"{name} has {len(value)} entries, but there are {len(class_ids)} classes.")
    if not isinstance(value, Mapping):
        return dict(zip(class_ids, value, strict=True))
    if strangers := [key for key in value if key not in class_ids]:
        raise BayesBrushError(f"{name} names class {strangers[0]!r}, but the classes are {list(class_ids)}.")
    return {int(key): entry for key, entry in value.items()}


def _require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise BayesBrushError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def _require_number(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    if not isinstance(value, int if whole else int | float) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        raise BayesBrushError(f"{name} must be {kind} from {low:.10g} to {high:.10g}, not {value!r}.")
