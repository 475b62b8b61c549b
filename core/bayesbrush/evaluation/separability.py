"""How far apart each pair of classes lies."""

from itertools import combinations

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.gaussian import fit_gaussians
from bayesbrush.model.densities.spread import feature_scale
from bayesbrush.model.fitting import TrainingSet

HARD_TO_TELL_APART = 1.0


def separability(training: TrainingSet) -> dict[tuple[int, int], float]:
    """The Jeffries-Matusita distance between each pair's Gaussians: 0 for identical classes, up to 2."""
    complete = training.complete
    class_ids = training.samples.classes
    classes = [training.features[complete & (training.samples.class_ids == class_id)] for class_id in class_ids]
    scale = feature_scale(classes)
    moments = [fit_gaussians([members / scale], np.ones_like(scale))[0].moments() for members in classes]
    pairs = combinations(zip(class_ids, moments, strict=True), 2)
    return {(a, b): jeffries_matusita(*first, *second) for (a, first), (b, second) in pairs}


def jeffries_matusita(mean_a: Array, covariance_a: Array, mean_b: Array, covariance_b: Array) -> float:
    between, offset = (covariance_a + covariance_b) / 2, mean_a - mean_b
    volume, volume_a, volume_b = np.linalg.slogdet(np.array([between, covariance_a, covariance_b]))[1]
    bhattacharyya = offset @ np.linalg.solve(between, offset) / 8 + (volume - (volume_a + volume_b) / 2) / 2
    return float(-2 * np.expm1(-max(bhattacharyya, 0)))
