"""The public face of a fitted model."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image, as_image
from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitted import Model
from bayesbrush.predict.colour_table import ColourTable
from bayesbrush.predict.predictor import Predictor

# The range of a table's rows or of a few pixels says nothing about their scale.
_FEWEST_TO_JUDGE_RANGE = 16


class Classifier:
    """Made by `fit`, `fit_samples` or `load_project`. It never changes, and threads may share it."""

    def __init__(self, _model: Model, _loss: LossMatrix | None = None) -> None:
        self._model = _model
        self._loss = for_classes(_loss or LossMatrix.zero_one(_model.class_ids), _model.outcome_ids)
        self._table: ColourTable | None = None
        # The features that fitting computed, for the first call only: it is usually on the same image.
        self._fitted_on: tuple[Image, FeatureStore] | None = None

    @property
    def class_ids(self) -> tuple[int, ...]:
        """The ids of the classes that have samples, ascending."""
        return self._model.class_ids

    def posteriors(self, image: Image | ArrayLike) -> NDArray[np.float32]:
        """(H, W, K), zero where there is no data. "Something else", if it is on, adds a last plane."""
        return self._predictor(image).whole_posteriors()

    def classify(self, image: Image | ArrayLike, loss: LossMatrix | ArrayLike | None = None) -> NDArray[np.uint8]:
        """(H, W) ids of the least-risk actions: 0 is no data, and 255 is Reject.

        `loss` is a LossMatrix, or a (K + 1, K) array with Reject last. Without it a project's classifier uses the
        project's, and any other uses zero-one loss.
        """
        checked = self._checked(loss)
        return self._predictor(image).whole_map(checked)

    def __repr__(self) -> str:
        return f"<Classifier of classes {list(self.class_ids)} for {self._model.space.pixel.channels.describe()}>"

    def __reduce__(self) -> tuple[type["Classifier"], tuple[Model, LossMatrix]]:
        return Classifier, (self._model, self._loss)

    def _predictor(self, given: Image | ArrayLike) -> Predictor:
        image = as_image(given)
        require_fit(self._model, image, judge_range=min(image.shape[:2]) >= _FEWEST_TO_JUDGE_RANGE)
        fitted_on, self._fitted_on = self._fitted_on, None
        image, store = fitted_on if fitted_on and _same_pixels(image, fitted_on[0]) else (image, None)
        predictor = Predictor(self._model, image, store, self._table)
        self._table = predictor.table or self._table
        return predictor

    def _checked(self, loss: LossMatrix | ArrayLike | None) -> LossMatrix:
        if loss is None:
            return self._loss
        if not isinstance(loss, LossMatrix):
            shape = np.shape(np.array(loss, object))
            with_extra = shape[1:] == (len(self._model.outcome_ids),)
            loss = LossMatrix(self._model.outcome_ids if with_extra else self.class_ids, loss)
        if not set(self.class_ids) <= set(loss.class_ids):
            raise BayesBrushError(
                f"The loss matrix is for classes {list(loss.class_ids)}, but the classes are {list(self.class_ids)}."
            )
        return for_classes(loss, self._model.outcome_ids)


def _same_pixels(first: Image, second: Image) -> bool:
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        return False
    pairs = zip(first.read(first.bounds), second.read(second.bounds), strict=True)
    return all(a is b if a is None or b is None else np.array_equal(a, b) for a, b in pairs)


def require_fit(model: Model, image: Image, subject: str = "The image", judge_range: bool = True) -> None:
    model.space.pixel.channels.require_match(image.channels, subject, judge_range)
