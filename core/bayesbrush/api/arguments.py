"""Turning what scripts pass into the core's own types."""

import copy
import os
import threading
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from bayesbrush._util import typed_values
from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.analysis import Analysis
from bayesbrush.data.channels import table_channels
from bayesbrush.data.conforming import conformed
from bayesbrush.data.image import ArrayImage, Image, as_array, as_image
from bayesbrush.data.reading import Reading
from bayesbrush.data.samples import Samples
from bayesbrush.data.stacks import planes_of
from bayesbrush.io.labels.reading import read_labels
from bayesbrush.io.project.project_images import pixel_digest
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.options import reading_from
from bayesbrush.project import edits
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.imports import ForeignClass, FoundLabels, LabelImport, LabelOptions
from bayesbrush.project.labels import Labels, checked_class_ids, require_same_size
from bayesbrush.project.marks import Marks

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


def with_image(analysis: Analysis, image: Any, labels: Any, reading: dict[str, Any]) -> Analysis:
    """With an image that is given in any of the ways of `Project.add_image`."""
    if isinstance(image, Image) and image in origins:
        path, chosen = origins[image]
        return analysis.with_images([path], reading_from(reading, chosen))
    paths = image if isinstance(image, list | tuple) else [image]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        added = analysis.with_images(list(map(Path, paths)), options=reading)
        if len(added.project.images) != len(analysis.project.images) + 1:
            raise BayesBrushError("These files are not the bands of one scene, so add each by itself.")
        return added
    size = None if labels is None or isinstance(labels, str | os.PathLike) else label_map(labels).shape
    channels = analysis.project.binding_channels
    picture = copied(as_image(image, size, len(channels.names) if channels else None))
    picture = conformed(picture, channels) if channels else picture
    name = Path(f"Array {len(analysis.project.images) + 1}")
    project = edits.add_image(analysis.project, picture, name, pixel_digest(picture))
    return analysis.of(edits.change_image(project, project.images[-1].id, reading=_of_array(reading)))


def image_for(analysis: Analysis, image: Any, reading: dict[str, Any]) -> tuple[Image, Marks, str]:
    """An image to classify, what the user has drawn on it, and its name."""
    mapper = analysis.mapper()
    if isinstance(image, str | os.PathLike):
        path = Path(image)
        return mapper.open(path, mapper.reading(path, reading)), mapper.marks(path), path.name
    if isinstance(image, Image) and image in origins:
        path, chosen = origins[image]
        if reading or image.metadata.pixel_size is None:
            image = mapper.open(path, reading_from(reading, chosen))
        return image, mapper.marks(path), path.name
    picture = copy.copy(as_image(image, channels=len(mapper.model.space.pixel.channels.names)))
    project = analysis.project
    size = _of_array(reading).pixel_size or project.reading.pixel_size or project.usual_pixel_size
    picture.metadata = replace(picture.metadata, pixel_size=size or picture.metadata.pixel_size)
    return picture, Marks(), "The image"


def _of_array(reading: dict[str, Any]) -> Reading:
    chosen = reading_from(reading)
    if chosen != Reading(pixel_size=chosen.pixel_size):
        raise BayesBrushError("Of the options for reading a file, an array takes only pixel_size.")
    return chosen


def with_any_labels(
    analysis: Analysis, entry: ProjectImage, labels: Any, options: LabelOptions, only_here: bool
) -> Analysis:
    found = found_labels(labels, analysis.image(entry), entry.path.name, options)
    if not isinstance(labels, str | os.PathLike):
        analysis = analysis.of(edits.ensure_classes(analysis.project, [each.id or 0 for each in found.classes]))
    return analysis.with_found_labels(entry, _by_own_names(analysis.project, labels, found), only_here)


def _by_own_names(project: Project, labels: Any, found: FoundLabels) -> FoundLabels:
    """In an array a value is always the class of that id, whatever the classes are called."""
    if isinstance(labels, str | os.PathLike):
        return found
    classes = [ForeignClass(project.categories[each.id or 0].name) for each in found.classes]
    return replace(found, classes=classes, planes=[replace(plane, classes=classes) for plane in found.planes])


def found_labels(labels: Any, image: Image, image_name: str, options: LabelOptions) -> FoundLabels:
    """From a file, or from an array of class ids."""
    if isinstance(labels, str | os.PathLike):
        found = read_labels(Path(labels), image, options, image_name=image_name)
        warn(found.notes)
        return found
    values, axes = label_map(labels), image.metadata.plane_axes
    is_stack = bool(axes) and values.shape[:-2] == tuple(axes.values())
    flat = values.reshape(-1, *values.shape[-2:]) if is_stack else values[None]
    require_same_size(image, flat.shape[1:])
    flat = flat.reshape(len(flat), -1)
    labelled = np.ones(flat.shape, bool) if options.zero_is_class else flat != 0
    if options.void is not None:
        labelled &= flat != typed_values.number(str(options.void))
    chosen = flat[labelled].astype(np.float64) + 1 if options.zero_is_class else flat[labelled]
    class_ids, members = np.unique(checked_class_ids(chosen), return_inverse=True)
    classes, size = [ForeignClass(id=class_id) for class_id in class_ids.tolist()], image.shape[:2]
    by_plane = zip(labelled, np.split(members, np.cumsum(labelled.sum(axis=1))[:-1]), strict=True)
    planes = [
        LabelImport(size, np.flatnonzero(mask), own, classes, plane=plane)
        for plane, (mask, own) in zip(planes_of(image) if is_stack else [image.plane], by_plane, strict=True)
        if len(own)
    ]
    return FoundLabels(size, classes, planes)


def warn(sentences: Iterable[str]) -> None:
    for sentence in filter(None, sentences):
        warnings.warn(sentence, stacklevel=3)


def rising(progress: Callable[[float], object]) -> Callable[[float], None]:
    """A script's progress bar is told only of gains, and by one thread at a time."""
    highest, lock = 0.0, threading.Lock()

    def report(share: float) -> None:
        nonlocal highest
        with lock:
            if highest < share < 1:
                highest = share
                progress(share)

    return report
