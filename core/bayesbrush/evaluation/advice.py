"""Where to label next, and which strokes look wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.validation import Tested
from bayesbrush.predict.predictor import Predictor
from bayesbrush.predict.view import overview

_OVERVIEW_SIDE = 400
_REGION = 0.008  # of the image's longer side: uncertainty is averaged this far
_SPREAD = 0.08  # of the same: a place this near to an earlier one counts for less
_TOO_NEAR = 0.3  # of that spread: a last resort
_STEEPNESS = 4
_CONTRADICTED_BELOW = 0.15
_FARTHER, _LEAST_DISTANCE = 4, 0.2  # the second is in standard deviations
_FEWEST_TO_COMPARE, _MOST_COMPARED = 30, 500  # samples
_MOST_DOUBTED = 50


class DoubtfulStroke(NamedTuple):
    """A stroke's middle, and the class that the other strokes take it for."""

    image_id: int
    x: int
    y: int
    class_id: int
    looks_like: int


def suggest(predictor: Predictor, labelled: Samples, visited: Sequence[tuple[int, int]] = ()) -> tuple[int, int]:
    """The (x, y) where a label should help most, given this image's samples and the places already suggested."""
    from scipy.ndimage import distance_transform_edt, gaussian_filter, minimum_filter

    (planes, valid, _), step = overview(predictor, _OVERVIEW_SIDE)
    side, present = max(planes.shape[1:]), planes.any(axis=0)
    # Every edge has a thin line of doubt, and a click on its mixed pixels teaches little.
    broad_doubt = minimum_filter((1 - planes.max(axis=0)) * present, 3)
    uncertainty = gaussian_filter(broad_doubt, _REGION * side) + 1e-9
    untouched = np.ones(uncertainty.shape, bool)
    untouched[labelled.y // step, labelled.x // step] = False
    for x, y in visited:
        untouched[y // step, x // step] = False
    if not untouched.all():
        apart = np.minimum(distance_transform_edt(untouched) / (_SPREAD * side), 1)
        uncertainty *= np.where(apart < _TOO_NEAR, apart * 1e-3, apart)
    # The very worst place is often an oddity or a mixed pixel, so one is drawn, the uncertain ones far more often.
    # The greatest log-odds plus Gumbel noise is such a draw.
    noise = np.random.default_rng(len(labelled) + len(visited)).gumbel(size=uncertainty.shape)
    scores = _STEEPNESS * np.log(uncertainty + 1e-30) + noise
    row, column = np.unravel_index(
        np.argmax(scores if valid is None else np.where(valid, scores, -np.inf)), noise.shape
    )
    return int(column) * step, int(row) * step


def doubtful_strokes(tested: Tested) -> list[DoubtfulStroke]:
    """Strokes that a model trained without them firmly gives to another class, and whose colours say so too.

    A stroke can be right and still be the only one of its colour, or lie where two classes look alike. Neither is odd.
    The worst come first.
    """
    if not tested.held_out:
        return []
    samples = tested.samples
    _, strokes, sizes = np.unique(samples.strokes, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(strokes, plane) / sizes for plane in tested.posteriors])
    middles = np.argsort(strokes, kind="stable")[np.cumsum(sizes) - 1 - sizes // 2]
    middle = samples[middles]
    own = means[np.searchsorted(tested.outcome_ids, middle.class_ids).clip(max=len(means) - 1), np.arange(len(sizes))]
    flagged, others = (
        np.flatnonzero((own < _CONTRADICTED_BELOW) & middle.positioned),
        np.array(tested.outcome_ids)[means.argmax(axis=0)],
    )
    flagged = flagged[np.argsort(own[flagged])][:_MOST_DOUBTED]
    flagged = flagged[[_is_among(samples, strokes == stroke, others[stroke]) for stroke in flagged]]
    columns = np.column_stack([middle.image_ids, middle.x, middle.y, middle.class_ids, others])
    return [DoubtfulStroke(*row) for row in columns[flagged].tolist()]


def _is_among(samples: Samples, stroke: Array, other_id: int) -> bool:
    """Whether the colours of these (n,) samples lie within another class's, and far from the rest of their own."""
    from scipy.spatial.distance import cdist

    own = samples.class_ids == samples.class_ids[stroke][0]
    parts = (
        samples.values[chosen].astype(np.float64) for chosen in (stroke, own & ~stroke, samples.class_ids == other_id)
    )
    colours, rest, other = (values[:: len(values) // _MOST_COMPARED + 1] for values in parts)
    if min(len(rest), len(other)) < _FEWEST_TO_COMPARE:
        return False
    scale = samples.values.std(axis=0, dtype=np.float64) + 1e-12
    to_own, to_other = (np.median(cdist(colours / scale, values / scale).min(axis=1)) for values in (rest, other))
    return bool(to_own > _FARTHER * to_other + _LEAST_DISTANCE)
