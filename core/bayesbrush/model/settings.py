"""Everything that shapes a fit. One declaration gives a setting's keyword, flag, saved field and window control."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.typed_values import Rows
from bayesbrush.data.image import MOST_CHANNELS
from bayesbrush.model import setting_kinds as kinds

_MODELS = {
    "auto": "auto: colour and texture",
    "naive": "naive: independent channels",
    "gaussian": "gaussian: one bell a class",
    "mixture": "mixture: several bells, by EM",
    "bayesian": "bayesian: allows for few samples",
    "histogram": "histogram: counts on a grid",
}
_PRIOR_RULES = {
    "equal": "Equally common",
    "image": "As common as in this image",
    "samples": "As common as their samples",
}
_COLOUR_SPACES = {"rgb": "As in the file", "lab": "Lab", "hsv": "HSV"}

MODELS, PRIOR_RULES, COLOUR_SPACES = tuple(_MODELS), tuple(_PRIOR_RULES), tuple(_COLOUR_SPACES)
COVARIANCES = ("full", "diagonal", "spherical")


@dataclass(frozen=True)
class Declaration:
    kind: kinds.Kind
    label: str  # in the window
    help: str
    models: tuple[str, ...] = MODELS  # those that use it
    advanced: bool = False  # the window folds it away
    unset: str = ""  # in words, what a default that is no plain number means
    in_feature_units: bool = False  # it is reset when other features are chosen


def _setting(default: Any, *declaration: Any, **more: Any) -> Any:
    metadata = {"declaration": Declaration(*declaration, **more)}
    return (
        field(default_factory=dict, metadata=metadata) if default == {} else field(default=default, metadata=metadata)
    )


_NAMED = tuple(model for model in MODELS if model != "auto")
_MIXTURE, _BAYESIAN = ("mixture",), ("bayesian",)


@dataclass(frozen=True)
class Settings:
    """A project file holds these by name. A new one needs a default that leaves older projects as they were."""

    model: str = _setting("auto", kinds.OneOf(_MODELS), "Model", "How each class's pixels are described")
    components: int | str | dict[int, int] = _setting(
        kinds.BY_BIC,
        kinds.ComponentCounts(64),
        "Components",
        "One count, one for each class as 2,3,2, or bic",
        _MIXTURE,
        unset="chosen by BIC",
    )
    covariance: str = _setting(
        "full", kinds.OneOf({name: name for name in COVARIANCES}), "Covariance", "The shape of each component", _MIXTURE
    )
    pooled: bool = _setting(
        False,
        kinds.Switch(),
        "Pooled covariance",
        "All classes share one covariance, which suits many bands and few samples",
        ("naive", "gaussian", "bayesian"),
    )
    principal_components: int | None = _setting(
        None,
        kinds.Number(1, MOST_CHANNELS, whole=True),
        "Principal components",
        "Reduce the channels to this many principal components of the samples",
        _NAMED,
        advanced=True,
        unset="no reduction",
    )
    bins: int = _setting(16, kinds.Number(1, 256, whole=True), "Bins", "Bins on each axis", ("histogram",))
    channels: tuple[int, ...] | None = _setting(
        None,
        kinds.ChannelNumbers(),
        "Channels",
        "Names, or numbers counted from 1, such as R,G or 1-7",
        advanced=True,
        unset="all",
    )
    colour_space: str = _setting(
        "rgb", kinds.OneOf(_COLOUR_SPACES), "Colour space", "Lab and HSV need three channels", advanced=True
    )
    priors: str | dict[int, float] = _setting(
        "equal", kinds.Priors(_PRIOR_RULES), "Classes are", "The priors: a rule, or a number for each class"
    )
    smoothing: float | None = _setting(
        None,
        kinds.Number(0, 16),
        "Smoothing",
        "From 0 to 16: how freely neighbours share their posteriors",
        unset="the model's own",
    )
    scale: int | str = _setting(
        "auto",
        kinds.OneOf({"auto": "From the strokes", 1: "1", 2: "2", 4: "4", 8: "8"}),
        "Texture scale",
        "How many times the image is reduced to measure texture; edges keep their full resolution",
        ("auto",),
        advanced=True,
    )
    adapt: bool | None = _setting(
        None,
        kinds.Switch(),
        "Adapt to each image",
        "Allow for each image's exposure, white balance and stain",
        unset="on for auto, and off for the other models",
    )
    seed: int = _setting(0, kinds.Number(0, 2**32 - 1, whole=True), "Seed", "For everything random", advanced=True)
    something_else: float = _setting(
        0.0, kinds.Number(0, 0.99), "Something else", "The prior of a class unlike all samples, such as 0.01"
    )
    tolerance: float = _setting(
        1e-4,
        kinds.Number(0, 1),
        "Tolerance",
        "EM stops when the mean log-likelihood gains less",
        _MIXTURE,
        advanced=True,
    )
    restarts: int = _setting(
        1, kinds.Number(1, 100, whole=True), "Restarts", "Keep the best of this many starts", _MIXTURE, advanced=True
    )
    start_means: dict[int, Rows] = _setting(
        {},
        kinds.RowsByClass(),
        "Starting means",
        "Where EM starts, as CLASS=1,2/3,4",
        _MIXTURE,
        advanced=True,
        unset="from k-means",
        in_feature_units=True,
    )
    start_covariances: dict[int, Rows] = _setting(
        {},
        kinds.MatricesByClass(),
        "Starting covariances",
        "One variance for all, or as CLASS=4, CLASS=4,9 or CLASS=4,1/1,9",
        _MIXTURE,
        advanced=True,
        unset="from the samples",
        in_feature_units=True,
    )
    prior_alpha: float | dict[int, float] = _setting(
        1.0,
        kinds.NumberByClass(0, 1e12),
        "Prior count α",
        "Added to each class's count where priors follow the samples: one number, or one for each class as 1; 5; 2",
        advanced=True,
    )
    prior_mean: tuple[float, ...] | None = _setting(
        None,
        kinds.Vector(),
        "Prior mean m",
        "A number for each feature",
        _BAYESIAN,
        advanced=True,
        unset="the samples' mean",
        in_feature_units=True,
    )
    prior_beta: float = _setting(
        0.01,
        kinds.Number(1e-12, 1e12),
        "Prior weight β",
        "How many samples the prior mean is worth",
        _BAYESIAN,
        advanced=True,
    )
    prior_nu: float | None = _setting(
        None,
        kinds.Number(0, 1e12),
        "Prior freedom ν",
        "Above the feature count less one",
        _BAYESIAN,
        advanced=True,
        unset="features + 2",
        in_feature_units=True,
    )
    prior_scatter: Rows | None = _setting(
        None,
        kinds.Matrix(),
        "Prior scatter W⁻¹",
        "One number, a diagonal, or rows as 4,0/0,4",
        _BAYESIAN,
        advanced=True,
        unset="scaled to the data",
        in_feature_units=True,
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.default is not None:
                object.__setattr__(self, setting.name, DECLARATIONS[setting.name].kind.checked(setting.name, value))

    @property
    def adapts(self) -> bool:
        return self.model == "auto" if self.adapt is None else self.adapt

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        usual = vars(Settings())
        return {name: value for name, value in vars(self).items() if value != usual[name]}

    def uses(self, name: str) -> bool:
        """Whether a setting has any effect, given the others."""
        return self.model in DECLARATIONS[name].models and (name != "prior_alpha" or self.priors == "samples")

    def alphas(self, class_ids: Sequence[int]) -> list[float]:
        """The Dirichlet prior's count for each class. One that was given none has 1."""
        alpha = self.prior_alpha
        return [alpha.get(class_id, 1.0) if isinstance(alpha, dict) else alpha for class_id in class_ids]

    def components_for(self, class_id: int) -> int | None:
        """A class's typed component count, or None to choose it by BIC."""
        if isinstance(self.components, dict):
            return self.components.get(class_id)
        return None if isinstance(self.components, str) else self.components


DECLARATIONS: dict[str, Declaration] = {setting.name: setting.metadata["declaration"] for setting in fields(Settings)}


def make_settings(class_ids: Sequence[int], given: Mapping[str, Any]) -> Settings:
    """From keywords as users write them: lists in class order, arrays, any letter case. None is the default."""
    if unknown := sorted(set(given) - set(DECLARATIONS)):
        raise TypeError(f"There is no setting called {unknown[0]!r}; the settings are {', '.join(DECLARATIONS)}.")
    values = {}
    for name, value in given.items():
        plain = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        try:
            if plain is not None:
                values[name] = DECLARATIONS[name].kind.from_keyword(name, plain, class_ids)
        except BayesBrushError:
            raise
        except (TypeError, ValueError) as error:
            raise BayesBrushError(f"{value!r} cannot be used as {name}.") from error
    return Settings(**values)
