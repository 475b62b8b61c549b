"""The public face of a fitted model."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.analysis import Analysis
from bayesbrush.api import arguments
from bayesbrush.data.image import Image, as_image
from bayesbrush.io.project.project_file import make_room, write_project
from bayesbrush.mapper import Mapper
from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.model import Model
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project
from bayesbrush.project.training import SavedFit

# The range of a table's rows or of a few pixels says nothing about their scale.
_FEWEST_TO_JUDGE_RANGE = 16


class Classifier:
    """A fitted model, from `fit`, `fit_samples` or `Project.classifier`. It never changes, and threads may share it.

    Examples
    --------
    >>> classifier = fit(image, labels)
    >>> careful = classifier.classify(image, LossMatrix.zero_one(classifier.class_ids, reject_cost=0.1))
    >>> classifier.save("leaf.bbrush")
    """

    def __init__(self, _model: Model, _loss: LossMatrix | None = None) -> None:
        self._mapper = Mapper(Project(loss=_loss or LossMatrix.zero_one(_model.class_ids)), _model)
        self._project: Project | None = None  # with `_fit`, what `save` writes
        self._fit = SavedFit(_model)
        # The features that fitting computed, for the first call only: it is usually on the same image.
        self._fitted_on: tuple[Image, FeatureStore] | None = None

    @classmethod
    def _of(cls, analysis: Analysis) -> "Classifier":
        classifier = cls(analysis.model(), analysis.project.loss)
        classifier._mapper = analysis.mapper()
        classifier._project, classifier._fit = analysis.project, analysis.fit_so_far
        return classifier

    @property
    def class_ids(self) -> tuple[int, ...]:
        """The ids of the classes that have samples, ascending. Every result by class is in this order."""
        return self._mapper.model.class_ids

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The D features that `means`, `covariances` and `components` are over: usually the image's channels."""
        return self._mapper.model.space.names

    @property
    def means(self) -> NDArray[np.float64]:
        """(K, D): each class's fitted mean, in the features' own units."""
        return np.array([mixture.moments()[0] for mixture in self._mixtures()])

    @property
    def covariances(self) -> NDArray[np.float64]:
        """(K, D, D): each class's fitted covariance. For the Student-t's of `bayesian` and `auto`, the scale matrix."""
        return np.array([mixture.moments()[1] for mixture in self._mixtures()])

    def components(self, class_id: int) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """The parts of one class's mixture. For `auto`, that over colour alone.

        Parameters
        ----------
        class_id : int
            One of `class_ids`.

        Returns
        -------
        weights : array of shape (M,)
        means : array of shape (M, D)
        covariances : array of shape (M, D, D)
        """
        if class_id not in self.class_ids:
            raise BayesBrushError(f"There is no class {class_id!r}; the classes are {list(self.class_ids)}.")
        mixture = self._mixtures()[self.class_ids.index(class_id)]
        return mixture.weights.copy(), mixture.means.copy(), mixture.covariances.copy()

    def posteriors(self, image: Image | ArrayLike) -> NDArray[np.float32]:
        """The probability of each class at each pixel.

        Parameters
        ----------
        image : image, or array of shape (H, W) or (H, W, C)
            With the channels and the scale of values that the classifier was fitted on.

        Returns
        -------
        array of shape (H, W, K), float32
            Zero where there is no data. "Something else", if it is on, adds a last plane.
        """
        return self._predictor(image).whole_posteriors()

    def classify(self, image: Image | ArrayLike, loss: LossMatrix | ArrayLike | None = None) -> NDArray[np.uint8]:
        """The action of least risk at each pixel.

        Parameters
        ----------
        image : image, or array of shape (H, W) or (H, W, C)
            With the channels and the scale of values that the classifier was fitted on.
        loss : LossMatrix, or array of shape (K + 1, K), optional
            A row for each action with Reject last, and a column for each true class. By default a project's
            classifier uses the project's, and any other uses zero-one loss.

        Returns
        -------
        array of shape (H, W), uint8
            Class ids; 0 is no data, and 255 is Reject.
        """
        chosen, outcome_ids = self._mapper.loss, self._mapper.model.outcome_ids
        if loss is not None:
            chosen = for_classes(arguments.loss_matrix(loss, self.class_ids, outcome_ids), outcome_ids)
        return self._predictor(image).whole_map(chosen)

    def save(self, path: arguments.PathLike) -> None:
        """Write a project that the window, the command line and `load_project` open.

        Parameters
        ----------
        path : path
            By custom it ends in ``.bbrush``. A file there that no script saved is renamed, with a warning.
        """
        if self._project is None:
            raise BayesBrushError("This classifier has no samples to save with it.")
        if note := make_room(Path(path), "Python"):
            warnings.warn(note, stacklevel=2)
        write_project(Path(path), self._project, self._fit, "Python")

    def __repr__(self) -> str:
        channels = self._mapper.model.space.pixel.channels
        return f"<Classifier of classes {list(self.class_ids)} for {channels.describe()}>"

    def __getstate__(self) -> dict[str, Any]:
        """Without any image's pixels."""
        project = self._project
        if project:
            project = replace(project, images=tuple(replace(entry, embedded=None) for entry in project.images))
        return vars(self) | {"_project": project, "_fitted_on": None}

    def _predictor(self, given: Image | ArrayLike) -> Predictor:
        image = as_image(given, channels=len(self._mapper.model.space.pixel.channels.names))
        fitted_on, self._fitted_on = self._fitted_on, None
        image, store = fitted_on if fitted_on and _same_pixels(image, fitted_on[0]) else (image, None)
        return self._mapper.predictor(image, features=store, judge_range=min(image.shape[:2]) >= _FEWEST_TO_JUDGE_RANGE)

    def _mixtures(self) -> list[Mixture]:
        model = self._mapper.model
        densities, basis = model.densities, model.space.basis
        if not isinstance(densities, Mixtures):
            raise BayesBrushError("A histogram has no means or covariances.")
        if model.space.standardised and basis.axes is None:
            return [mixture.marginal(np.diag(basis.scale), basis.offset) for mixture in densities.classes]
        return list(densities.classes)


def _same_pixels(first: Image, second: Image) -> bool:
    described = [(one.shape, one.dtype, one.metadata.pixel_size, one.channels.names) for one in (first, second)]
    if described[0] != described[1] or first.stack or second.stack:
        return False
    pairs = zip(first.read(first.bounds), second.read(second.bounds), strict=True)
    return all(a is b if a is None or b is None else np.array_equal(a, b) for a, b in pairs)
