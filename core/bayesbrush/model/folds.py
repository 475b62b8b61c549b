"""Splitting samples so that none is tested on a model that saw its neighbours."""

from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.samples import Samples
from bayesbrush.model.densities.kmeans import kmeans

FOLDS = 4
NEVER_HELD_OUT = -1
_FEWEST_STROKES = 3
_FEWEST_FOR_BLOCKS = 24
_MOST_IMAGE_FOLDS = 8
SLABS, _COLUMNS = "runs of neighbouring planes", "columns through the planes"
_BETWEEN_IMAGES = 1e6  # in pixels: so far that a spatial block spans images only when it must


class Folds(NamedTuple):
    numbers: Array  # each sample's fold, or NEVER_HELD_OUT
    unit: str  # what is held out whole: "strokes", "spatial blocks", "images", "rows", and so on
    untested: tuple[int, ...] = ()  # the classes too small to hold out, which stay in every training fold

    @property
    def tested(self) -> Array:
        """(n,) whether each sample is held out in some fold."""
        return np.asarray(self.numbers != NEVER_HELD_OUT)

    @property
    def turns(self) -> list[int]:
        """The number of each fold that is held out."""
        return [int(number) for number in np.unique(self.numbers[self.tested])]


def make_folds(samples: Samples, seed: int) -> Folds | None:
    """Folds that each leave every class something to train on, or None where no class has enough to test."""
    if samples.slabs and (whole := image_folds(samples)) and not whole.untested:
        return whole
    numbers = np.full(len(samples), NEVER_HELD_OUT)
    unit = "strokes" if samples.positioned.any() else "rows"
    priority = samples.priority(seed)
    places = np.column_stack([samples.x, samples.y, samples.image_numbers * _BETWEEN_IMAGES])
    for turn, class_id in enumerate(samples.classes):
        members = np.flatnonzero(samples.class_ids == class_id)
        _, firsts, strokes, sizes = np.unique(
            samples.strokes[members], return_index=True, return_inverse=True, return_counts=True
        )
        if np.isin(samples.image_ids[members], list(samples.slabs)).any():
            # A stroke has near copies above and below it, so a block is a column through all the planes.
            blocks = min(FOLDS, len(np.unique(places[members], axis=0)))
            numbers[members], unit = kmeans(places[members], blocks, np.random.default_rng(seed)), _COLUMNS
        elif len(members) >= _FEWEST_FOR_BLOCKS and (len(sizes) < FOLDS or sizes.max() > len(members) / 2):
            numbers[members], unit = kmeans(places[members], FOLDS, np.random.default_rng(seed)), "spatial blocks"
        elif len(sizes) >= _FEWEST_STROKES:
            # Strokes are dealt out like cards, the largest first, and each class starts at another fold.
            ranks = np.argsort(np.lexsort((priority[members[firsts]], -sizes)))
            numbers[members] = (ranks[strokes] + turn) % FOLDS
    return _testable(samples, numbers, unit)


def image_folds(samples: Samples) -> Folds | None:
    """Whole images in turn, or None where no class is in two images. Samples with no position count as one image."""
    images = samples.image_numbers
    fold_of_image = np.arange(images.max() + 1) % _MOST_IMAGE_FOLDS
    for class_id in samples.classes:
        # With more images than folds, all of a class's images can fall in one fold. One of them then moves on.
        own = np.unique(images[samples.class_ids == class_id])
        if len(own) > 1 and np.ptp(fold_of_image[own]) == 0:
            fold_of_image[own[-1]] = (fold_of_image[own[-1]] + 1) % _MOST_IMAGE_FOLDS
    return _testable(samples, fold_of_image[images], SLABS if samples.slabs else "images")


def _testable(samples: Samples, numbers: Array, unit: str) -> Folds | None:
    """Holding out the only fold of a class would leave nothing to learn it from."""
    untested = tuple(class_id for class_id in samples.classes if np.ptp(numbers[samples.class_ids == class_id]) == 0)
    if untested == samples.classes:
        return None
    return Folds(np.where(np.isin(samples.class_ids, untested), NEVER_HELD_OUT, numbers), unit, untested)
