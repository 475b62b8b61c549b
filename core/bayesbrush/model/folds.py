"""Splitting samples so that none is tested on a model that saw its neighbours."""

from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.samples import Samples
from bayesbrush.model.densities.kmeans import kmeans

FOLDS = 4
_FEWEST_STROKES = 3
_FEWEST_FOR_BLOCKS = 24
_MOST_IMAGE_FOLDS = 8


class Folds(NamedTuple):
    numbers: Array  # each sample's fold
    unit: str  # what is held out whole: "strokes", "spatial blocks", "images" or "rows"


def make_folds(samples: Samples, seed: int) -> Folds | None:
    """Folds that each leave every class something to train on, or None where a class has too little."""
    numbers, unit = np.zeros(len(samples), np.intp), "strokes" if samples.positioned.any() else "rows"
    priority = samples.priority(seed)
    for turn, class_id in enumerate(samples.classes):
        members = np.flatnonzero(samples.class_ids == class_id)
        _, firsts, strokes, sizes = np.unique(samples.strokes[members], True, True, True)
        if len(members) >= _FEWEST_FOR_BLOCKS and (len(sizes) < FOLDS or sizes.max() > len(members) / 2):
            places = np.column_stack([samples.x, samples.y, samples.image_ids * 1e6])[members]
            numbers[members], unit = kmeans(places, FOLDS, np.random.default_rng(seed)), "spatial blocks"
        elif len(sizes) >= _FEWEST_STROKES:
            places = np.argsort(np.lexsort((priority[members[firsts]], -sizes)))
            numbers[members] = (places[strokes] + turn) % FOLDS
        else:
            return None
    return Folds(numbers, unit)


def image_folds(samples: Samples) -> Folds | None:
    """Whole images in turn, or None unless every class appears in two folds."""
    numbers = np.unique(samples.image_ids, return_inverse=True)[1] % _MOST_IMAGE_FOLDS
    if any(np.ptp(numbers[samples.class_ids == class_id]) == 0 for class_id in samples.classes):
        return None
    return Folds(numbers, "images")
