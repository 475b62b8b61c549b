"""The models behind scikit-learn's interface."""

import inspect
import sys
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.api.functions import fit_samples
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.data.image import LARGEST_VALUE, as_array
from bayesbrush.model.settings import DECLARATIONS

_NEED_AN_IMAGE = ("smoothing", "adapt", "scale", "something_else")
_PARAMETERS = tuple(name for name in DECLARATIONS if name not in _NEED_AN_IMAGE)


def _signature() -> inspect.Signature:
    parameter = inspect.Parameter
    first = [parameter("self", parameter.POSITIONAL_OR_KEYWORD)]
    first.append(parameter("model", parameter.POSITIONAL_OR_KEYWORD, default="auto"))
    rest = [parameter(name, parameter.KEYWORD_ONLY, default=None) for name in _PARAMETERS if name != "model"]
    return inspect.Signature([*first, *rest])


class NotFittedError(BayesBrushError, AttributeError):
    """Like scikit-learn's, it is both a ValueError and an AttributeError."""


class DataConversionWarning(UserWarning):
    """Named like scikit-learn's."""


class BayesClassifier:
    """A classifier of tables that works in scikit-learn's pipelines, searches and cross-validation.

    Parameters
    ----------
    model : str, default "auto"
        "auto", "naive", "gaussian", "mixture", "bayesian" or "histogram".
    priors : str, or numbers by class, default "equal"
        "samples" is what scikit-learn's own models do.
    prior_alpha, channels, colour_space, seed, pooled, principal_components, bins
    components, covariance, tolerance, restarts, start_means, start_covariances
    prior_mean, prior_beta, prior_nu, prior_scatter
        As in `Project.set_settings`; None is a setting's default. One that goes by class is a list in the order of
        `classes_`, or a dict by label.

    Attributes
    ----------
    classes_ : array of shape (K,)
        The labels, sorted. They may be strings, or any whole numbers.
    n_features_in_ : int
    classifier_ : Classifier
        The fitted model, with its means and covariances. Its class ids count from 1 in the order of `classes_`.

    Examples
    --------
    >>> BayesClassifier(model="gaussian").fit(X, ["leaf", "leaf", "rust", "rust"]).predict(X)
    array(['leaf', 'leaf', 'rust', 'rust'], dtype='<U4')
    """

    _estimator_type = "classifier"  # scikit-learn before 1.6 reads this in place of the tags

    def __init__(self, model: str = "auto", **settings: Any) -> None:
        if unknown := sorted(set(settings) - set(_PARAMETERS)):
            raise TypeError(f"There is no setting called {unknown[0]!r}; the settings are {', '.join(_PARAMETERS)}.")
        vars(self).update(dict.fromkeys(_PARAMETERS), model=model, **settings)

    # scikit-learn and `help` read the parameters from the signature.
    __init__.__signature__ = _signature()  # type: ignore[attr-defined]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Every setting by name.

        Parameters
        ----------
        deep : bool, default True
            scikit-learn passes it. There are no nested estimators, so it changes nothing.

        Returns
        -------
        dict
            None stands for a setting's default.
        """
        return {name: getattr(self, name) for name in _PARAMETERS}

    def set_params(self, **settings: Any) -> Self:
        """Change settings for the next fit.

        Parameters
        ----------
        **settings
            As for the constructor.

        Returns
        -------
        self
        """
        if unknown := sorted(set(settings) - set(_PARAMETERS)):
            raise BayesBrushError(f"Invalid parameter {unknown[0]!r}; the settings are {', '.join(_PARAMETERS)}.")
        vars(self).update(settings)
        return self

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from labelled samples, and forget any earlier fit.

        Parameters
        ----------
        X : array of shape (N, C)
            Finite numbers.
        y : array of shape (N,)
            Strings or whole numbers, of at most 239 kinds. 0 is a class like any other.

        Returns
        -------
        self
        """
        values, labels = _table(X), _labels(y)
        classes, members = np.unique(labels, return_inverse=True)
        if len(classes) > len(CLASS_IDS):
            raise BayesBrushError(f"y has {len(classes):,} different labels, and at most {len(CLASS_IDS)} classes fit.")
        ids = {label: class_id for class_id, label in enumerate(classes.tolist(), 1)}
        settings = {name: _by_id(name, value, ids) for name, value in self.get_params().items()}
        self.classifier_ = fit_samples(values, members + 1, **settings)
        self.classes_, self.n_features_in_ = classes, values.shape[1]
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The posterior probability of each class.

        Parameters
        ----------
        X : array of shape (N, C)

        Returns
        -------
        array of shape (N, K)
            In the order of `classes_`. Each row sums to 1.
        """
        if not hasattr(self, "classifier_"):
            # Whoever catches scikit-learn's own error has imported it.
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
            raise error("This BayesClassifier is not fitted yet, so call fit first.")
        values = _table(X)
        if values.shape[1] != self.n_features_in_:
            raise BayesBrushError(
                f"X has {values.shape[1]} features, but BayesClassifier is expecting {self.n_features_in_} features "
                "as input."
            )
        posteriors = self.classifier_.posteriors(values[None])[0].astype(np.float64)
        return np.asarray(posteriors / posteriors.sum(axis=1, keepdims=True))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each sample.

        Parameters
        ----------
        X : array of shape (N, C)

        Returns
        -------
        array of shape (N,)
            Labels from `classes_`.
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`.

        Parameters
        ----------
        X : array of shape (N, C)
        y : array of shape (N,)
            The true labels.
        sample_weight : array of shape (N,), optional

        Returns
        -------
        float
            From 0 to 1.
        """
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        return float(np.average(self.predict(X) == np.ravel(y), weights=weights))

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.get_params().items() if value is not None)
        return f"BayesClassifier({', '.join(given)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags  # only scikit-learn itself calls this

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())


def _table(X: ArrayLike) -> NDArray[np.float64]:
    """The messages here and in `_labels` use scikit-learn's words, which its checks look for."""
    from scipy.sparse import issparse

    if issparse(X):
        raise BayesBrushError("X is sparse, which is not supported, so pass X.toarray().")
    if np.iscomplexobj(as_array(X, "X")):
        raise BayesBrushError("Complex data not supported: X must hold real numbers.")
    try:
        values = np.asarray(X, np.float64)
    except ValueError as error:
        raise BayesBrushError(f"X must be a table of numbers: {error}.") from error
    if values.ndim != 2:
        raise BayesBrushError(f"X must have shape (N, C), not {values.shape}. Reshape your data.")
    if not values.size:
        lacking = "feature" if len(values) else "sample"
        raise BayesBrushError(f"X has 0 {lacking}(s) (shape={values.shape}) while a minimum of 1 is required.")
    if not (np.abs(values) <= LARGEST_VALUE).all():
        raise BayesBrushError(f"X holds NaN, infinity or a number beyond {LARGEST_VALUE:g}.")
    return values


def _labels(y: ArrayLike | None) -> NDArray[Any]:
    if y is None:
        raise BayesBrushError("BayesClassifier requires y to be passed, but the target y is None.")
    labels = as_array(y, "y")
    if labels.shape[1:] == (1,):
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=3)
        labels = labels[:, 0]
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == np.round(labels))).all():
        raise BayesBrushError("Unknown label type: y is continuous or holds NaN or infinity, and must name classes.")
    return labels


def _by_id(name: str, value: Any, ids: dict[Any, int]) -> Any:
    """A dict by label as one by class id."""
    if not isinstance(value, Mapping):
        return value
    if strangers := [label for label in value if label not in ids]:
        raise BayesBrushError(f"{name} names class {strangers[0]!r}, but the classes are {list(ids)}.")
    return {ids[label]: entry for label, entry in value.items()}
