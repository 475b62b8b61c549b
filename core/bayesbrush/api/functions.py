"""The functions that `bayesbrush` exports."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.api.classifier import Classifier
from bayesbrush.data.channels import Channels, table_channels
from bayesbrush.data.image import ArrayImage, Image, as_array, as_image
from bayesbrush.data.samples import Samples
from bayesbrush.io.images.opening import open_image
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitting import fit_model, prepare
from bayesbrush.model.settings import make_settings
from bayesbrush.project.labels import Labels, checked_class_ids

_FEATURE_BYTES = 256 * 2**20
_MOST_PIXELS_KEPT = 1_500_000
_MOST_CHANNELS_KEPT = 4


def read_image(path: str | os.PathLike[str]) -> Image:
    """Open an image file. `np.asarray(image)` is (H, W, C) in the file's own dtype, upright and without alpha."""
    return open_image(Path(path))


def fit(image: Image | ArrayLike, labels: ArrayLike, **settings: Any) -> Classifier:
    """Learn from the labelled pixels of an image. `labels` is (H, W): class ids from 1 to 239, and 0 for the rest."""
    picture, label_map = as_image(image), as_array(labels, "the labels")
    if label_map.ndim == 3 and label_map.shape[2] == 1:
        label_map = label_map[..., 0]
    elif isinstance(labels, Image):
        raise BayesBrushError("These labels were read as colours; pass an (H, W) array of class ids.")
    if _is_small(picture):  # its features are kept, so the caller must not be able to change it under them
        pixels, valid = picture.read(picture.bounds)
        picture = ArrayImage(pixels.copy(), valid, picture.metadata)
    samples = Labels.from_map(picture, label_map).samples(1, picture.shape[1])
    return _fitted(samples, picture.channels, {1: picture}, settings)


def fit_samples(X: ArrayLike, y: ArrayLike, **settings: Any) -> Classifier:
    """Learn from (N, C) samples and their (N,) class ids, from 1 to 239."""
    values, class_ids = as_array(X, "X"), as_array(y, "y")
    if values.ndim == 1:
        values = values[:, None]
    if (
        values.ndim != 2
        or not values.shape[1]
        or values.dtype.kind not in "uifb"
        or class_ids.shape != values.shape[:1]
    ):
        raise BayesBrushError(
            f"X must be (N, C) numbers and y must be (N,), but their shapes are {values.shape} and {class_ids.shape}."
        )
    samples = Samples.without_position(values.astype(np.float64), checked_class_ids(class_ids))
    return _fitted(samples, table_channels(samples.values), {}, settings)


class SavedProject:
    """What `load_project` returns."""

    def __init__(self, _path: Path) -> None:
        from bayesbrush.io.project.project_file import read_project

        self._opened = read_project(_path)
        self._classifier: Classifier | None = None

    @property
    def classifier(self) -> Classifier:
        """The saved classifier, which decides by the project's loss matrix. It needs no training image."""
        if self._classifier is None:
            self._classifier = Classifier(self._opened.require_model(), self._opened.project.loss)
        return self._classifier

    @property
    def names(self) -> dict[int, str]:
        """The name of each id that a class map can hold."""
        project = self._opened.project
        return {action_id: project.categories[action_id].name for action_id in project.loss.action_ids}


def load_project(path: str | os.PathLike[str]) -> SavedProject:
    """Open a `.bbrush` file. Nothing in it is ever executed."""
    return SavedProject(Path(path))


def _fitted(samples: Samples, channels: Channels, images: dict[int, Image], given: dict[str, Any]) -> Classifier:
    settings = make_settings(samples.classes, given)
    store = FeatureStore(_FEATURE_BYTES)
    classifier = Classifier(model := fit_model(prepare(samples, channels, settings, images, store), settings))
    if model.space.context and _is_small(images[1]):
        classifier._fitted_on = images[1], store
    return classifier


def _is_small(image: Image) -> bool:
    return image.bounds.area <= _MOST_PIXELS_KEPT and image.shape[2] <= _MOST_CHANNELS_KEPT
