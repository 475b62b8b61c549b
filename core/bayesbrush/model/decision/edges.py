"""Making the colour changes that tell classes apart count as edges, however faint they are in the image.

Without this, smoothing washes out rust spots on a leaf: next to leaf against paper, they hardly differ.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayesbrush._util.arrays import Array

_FULL_EDGE = 3.6  # in standard deviations of the image: the contrast lent to a change between well-separated classes
_HALF_SEPARATED = 10.0  # a squared Mahalanobis distance; classes that only texture separates lie far below it
_USUAL_PAIRS = 10  # with more, their sum would make an edge of everything


def edge_emphasis(classes: Sequence[tuple[Array, Array]]) -> Array:
    """The (R, R) map for smoothing's guide, from each class's mean and covariance over the R channels."""
    size, pairs = len(classes[0][0]), list(combinations(classes, 2))
    added = np.zeros((size, size))
    for (mean_a, covariance_a), (mean_b, covariance_b) in pairs:
        direction = np.linalg.solve((covariance_a + covariance_b) / 2, mean_a - mean_b)
        distance = direction @ (mean_a - mean_b)
        slope = _FULL_EDGE * direction * distance / (distance + _HALF_SEPARATED) ** 2
        added += size * np.outer(slope, slope)
    metric = np.eye(size) + added / max(1, len(pairs) / _USUAL_PAIRS)
    return np.asarray(np.linalg.cholesky(metric).T, np.float32)
