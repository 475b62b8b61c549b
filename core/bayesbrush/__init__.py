"""Bayesian pixel classification. The names in `__all__` are the whole API; the modules beneath are internal."""

from importlib import import_module
from typing import TYPE_CHECKING

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.version import __version__

__all__ = [
    "BayesBrushError",
    "BayesClassifier",
    "Classifier",
    "LossMatrix",
    "Project",
    "__version__",
    "fit",
    "fit_samples",
    "load_project",
    "read_image",
]

if TYPE_CHECKING:
    from bayesbrush.api.classifier import Classifier
    from bayesbrush.api.estimator import BayesClassifier
    from bayesbrush.api.functions import fit, fit_samples, load_project, read_image
    from bayesbrush.api.project import Project
    from bayesbrush.model.decision.loss import LossMatrix
else:
    # The API loads on first use. The window needs none of it, and must be able to report a library that fails to load.
    _HOMES = {
        "BayesClassifier": "api.estimator",
        "Classifier": "api.classifier",
        "LossMatrix": "model.decision.loss",
        "Project": "api.project",
        **dict.fromkeys(("fit", "fit_samples", "load_project", "read_image"), "api.functions"),
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
