"""Bayesian pixel classification. The names in `__all__` are the whole API; the modules beneath are internal."""

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.version import __version__
from bayesbrush.api.classifier import Classifier
from bayesbrush.api.estimator import BayesClassifier
from bayesbrush.api.functions import fit, fit_samples, load_project, read_image
from bayesbrush.api.project import Project
from bayesbrush.model.decision.loss import LossMatrix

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
