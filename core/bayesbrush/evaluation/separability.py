"""How well each pair of classes is told apart."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.ids import SOMETHING_ELSE
from bayesbrush.evaluation.validation import Tested
from bayesbrush.model.densities.gaussian import fit_gaussians
from bayesbrush.model.densities.spread import feature_scale
from bayesbrush.model.training_set import TrainingSet

HARD_TO_TELL_APART = 0.2  # the share mistaken


class Mistaken(NamedTuple):
    class_id: int
    taken_for: int
    share: float  # of that class's samples


def mistaken_pairs(tested: Tested) -> list[Mistaken]:
    """For each pair of classes, the worse of its two directions. The worst pair comes first.

    A sample counts as mistaken if it finds the other class likelier than its own, whatever a third class gets.
    A tie counts half. No shape is assumed of the classes, and held-out samples cannot flatter.
    """
    class_ids = [class_id for class_id in tested.outcome_ids if class_id != SOMETHING_ELSE]
    worst: dict[frozenset[int], Mistaken] = {}
    for row, class_id in enumerate(class_ids):
        posteriors = tested.posteriors[: len(class_ids), tested.samples.class_ids == class_id]
        if not posteriors.size:
            continue
        shares = (posteriors > posteriors[row]).mean(axis=1) + (posteriors == posteriors[row]).mean(axis=1) / 2
        for other, share in zip(class_ids, shares.tolist(), strict=True):
            pair = frozenset((class_id, other))
            if other != class_id and (pair not in worst or share > worst[pair].share):
                worst[pair] = Mistaken(class_id, other, share)
    return sorted(worst.values(), key=lambda found: -found.share)


def separability(training: TrainingSet) -> dict[tuple[int, int], float]:
    """The Jeffries-Matusita distance between Gaussians fitted to each pair's own values: from 0 for twins up to 2.

    Texture is left out. It hardly changes along a stroke, so in it any two strokes lie far apart.
    """
    class_ids = training.samples.classes
    classes = [training.features[training.samples.class_ids == class_id] for class_id in class_ids]
    scale = feature_scale(classes)
    moments = [fit_gaussians([members / scale], np.ones_like(scale))[0].moments() for members in classes]
    pairs = combinations(zip(class_ids, moments, strict=True), 2)
    return {(a, b): jeffries_matusita(*first, *second) for (a, first), (b, second) in pairs}


def jeffries_matusita(mean_a: Array, covariance_a: Array, mean_b: Array, covariance_b: Array) -> float:
    between, offset = (covariance_a + covariance_b) / 2, mean_a - mean_b
    volume, volume_a, volume_b = np.linalg.slogdet(np.array([between, covariance_a, covariance_b]))[1]
    bhattacharyya = offset @ np.linalg.solve(between, offset) / 8 + (volume - (volume_a + volume_b) / 2) / 2
    return float(-2 * np.expm1(-max(bhattacharyya, 0)))
