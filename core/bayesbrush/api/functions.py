"""The functions that `bayesbrush` exports."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from bayesbrush.analysis import Analysis
from bayesbrush.api import arguments
from bayesbrush.api.classifier import Classifier
from bayesbrush.api.project import Project
from bayesbrush.data.image import Image, as_image
from bayesbrush.io.files import file_digest
from bayesbrush.io.geo.recognition import product_files, recognise_bands
from bayesbrush.io.images.opening import open_image
from bayesbrush.options import reading_from
from bayesbrush.project import document, edits
from bayesbrush.project.labels import Labels

_MOST_PIXELS_KEPT = 1_500_000
_MOST_CHANNELS_KEPT = 4


def read_image(path: str | os.PathLike[str], **reading: Any) -> Image:
    """Open an image file.

    Parameters
    ----------
    path : path
        A file in any format that BayesBrush reads, or the folder of a scene's bands. A stack gives its first plane.
    **reading
        How to read it, where the file is silent or wrong. Each is optional.

        - series : int. Which of the file's separate images, counted from 1.
        - axes : str. The stored axes, such as "CYX".
        - alpha : "mask" or "channel". What a band marked as alpha is.
        - pixel_size : str. Such as "0.5 µm", or "0.5 x 0.5 x 2 µm" with the Z spacing.
        - no_data : float. A value that means no data.
        - bands : list of str. One file a band, as patterns such as "*_B1.TIF".
        - mask : path or int. A mask file, or the number of a quality band.
        - hide : str. The mask's values that mean no data: "0", "2-4,255", "nonzero" or "bits 3,4".
        - as_stored : bool. Apply no declared scale or offset, and hide no fill or data bar.

    Returns
    -------
    image
        It has a ``shape`` and a ``dtype``, and ``np.asarray(image)`` is (H, W, C), upright and without alpha. The dtype
        is the file's own, or a float if it declares a scale. Pass the image itself on, to keep its mask and its place
        on the map, and to read it in pieces.

    Examples
    --------
    >>> read_image("cells.tif", axes="CYX", pixel_size="0.5 µm").shape
    (1024, 1024, 3)
    """
    scene = recognise_bands(product_files(Path(path))) if Path(path).is_dir() else None
    chosen = reading_from(reading, scene[1] if scene else None)
    image = open_image(Path(path), reading=chosen)
    arguments.origins[image] = Path(path).absolute(), chosen
    return image


def fit(image: Image | ArrayLike, labels: ArrayLike, **settings: Any) -> Classifier:
    """Learn from the labelled pixels of one image.

    Parameters
    ----------
    image : image, or array of shape (H, W) or (H, W, C)
        In an array, NaN or a masked value is no data.
    labels : array of shape (H, W)
        Class ids from 1 to 239, and 0 where a pixel is unlabelled.
    **settings
        Any setting of `Project.set_settings`, such as ``model="gaussian"`` or ``adapt=False``.

    Returns
    -------
    Classifier

    Examples
    --------
    >>> classifier = fit(image, labels, priors="image")
    >>> class_map = classifier.classify(image)
    """
    label_map = arguments.label_map(labels)
    picture = as_image(image, size=label_map.shape)
    origin = arguments.origins.get(picture)
    is_small = picture.bounds.area <= _MOST_PIXELS_KEPT and picture.shape[2] <= _MOST_CHANNELS_KEPT
    if is_small and not origin:  # it is kept, so the caller must not be able to change it
        picture = arguments.copied(picture)
    project = edits.add_image(document.Project(), picture, Path("Array"))
    project = arguments.with_labels(project, 1, Labels.from_map(picture, label_map))
    analysis = Analysis(edits.set_keywords(project, settings))
    classifier = Classifier._of(analysis)
    (entry,) = analysis.project.images
    if is_small:
        classifier._fitted_on = analysis.image(entry), analysis.features
    if origin and origin[0].exists():
        path, reading = origin
        size = picture.metadata.pixel_size
        entry = replace(entry, path=path, digest=file_digest(path), reading=reading, pixel_size=size, embedded=None)
    elif not is_small:
        entry = replace(entry, embedded=None)
    classifier._project = replace(analysis.project, images=(entry,), reading=entry.reading)
    return classifier


def fit_samples(X: ArrayLike, y: ArrayLike, **settings: Any) -> Classifier:
    """Learn from a table of samples, which have no position and so no texture.

    Parameters
    ----------
    X : array of shape (N, C) or (N,)
        Each sample's channel values.
    y : array of shape (N,)
        Class ids from 1 to 239. `BayesClassifier` takes any labels.
    **settings
        Any setting of `Project.set_settings`.

    Returns
    -------
    Classifier

    Examples
    --------
    >>> classifier = fit_samples(X, y, model="mixture", components=2)
    >>> decisions = classifier.classify(X[None])[0]
    """
    project = arguments.with_samples(document.Project(), X, y)
    return Classifier._of(Analysis(edits.set_keywords(project, settings)))


def load_project(path: str | os.PathLike[str]) -> Project:
    """Open a project that the window, the command line or a script saved. Nothing in it is ever executed.

    Parameters
    ----------
    path : path
        A ``.bbrush`` file. It classifies, and can be fitted again, without its images.

    Returns
    -------
    Project

    Examples
    --------
    >>> load_project("leaf.bbrush").classifier.classify(image)
    """
    return Project._opened(Path(path))
