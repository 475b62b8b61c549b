"""Turning what scripts pass into the core's own types."""

import os
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.channels import table_channels
from bayesbrush.data.image import ArrayImage, Image, as_array
from bayesbrush.data.reading import Reading
from bayesbrush.data.samples import Samples
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels, checked_class_ids

PathLike = str | os.PathLike[str]

# Where each image that `read_image` gave came from, so that a project can refer to its file.
origins: WeakKeyDictionary[Image, tuple[Path, Reading]] = WeakKeyDictionary()


def label_map(labels: Image | ArrayLike) -> Array:
    found = as_array(labels, "the labels")
    if found.ndim == 3 and found.shape[2] == 1:
        return found[..., 0]
    if isinstance(labels, Image):
        raise BayesBrushError("These labels were read as colours; pass an (H, W) array of class ids.")
    return found


def copied(image: Image) -> Image:
    pixels, valid = image.read(image.bounds)
    return ArrayImage(pixels.copy(), valid, image.metadata)


def with_labels(project: Project, image_id: int, labels: Labels) -> Project:
    return edits.paint(edits.ensure_classes(project, np.flatnonzero(labels.counts).tolist()), image_id, labels)


def with_samples(project: Project, X: ArrayLike, y: ArrayLike, as_test: bool = False) -> Project:
    values, class_ids = as_array(X, "X"), as_array(y, "y")
    if values.ndim == 1:
        values = values[:, None]
    is_table = values.ndim == 2 and values.shape[1] and values.dtype.kind in "uifb"
    if not is_table or class_ids.shape != values.shape[:1]:
        raise BayesBrushError(
            f"X must be (N, C) numbers and y must be (N,), but their shapes are {values.shape} and {class_ids.shape}."
        )
    samples = Samples.without_position(values.astype(np.float64), checked_class_ids(class_ids))
    if not np.isfinite(samples.values).all():
        raise BayesBrushError("Samples must be finite numbers, and X holds NaN or infinity.")
    project = edits.with_channels(project, table_channels(samples.values), "X")
    return edits.add_loose(edits.ensure_classes(project, samples.classes), samples, as_test)


def loss_matrix(loss: LossMatrix | ArrayLike, class_ids: tuple[int, ...], outcome_ids: tuple[int, ...]) -> LossMatrix:
    """An array may have a column for "Something else", which `outcome_ids` includes if it is on."""
    if not isinstance(loss, LossMatrix):
        with_extra = np.shape(np.array(loss, object))[1:] == (len(outcome_ids),)
        loss = LossMatrix(outcome_ids if with_extra else class_ids, loss)
    if not set(class_ids) <= set(loss.class_ids):
        raise BayesBrushError(
            f"The loss matrix is for classes {list(loss.class_ids)}, but the classes are {list(class_ids)}."
        )
    return loss
