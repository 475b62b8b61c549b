"""Bayesian pixel classification. The names in `__all__` are the whole API; the modules beneath are internal."""

from bayesbrush.api import fit, fit_samples, load_project, read_image
from bayesbrush.classifier import Classifier
from bayesbrush.decision.loss import LossMatrix
from bayesbrush.errors import BayesBrushError
from bayesbrush.version import __version__

__all__ = [
    "BayesBrushError",
    "Classifier",
    "LossMatrix",
    "__version__",
    "fit",
    "fit_samples",
    "load_project",
    "read_image",
]
