"""Sharing posteriors between nearby pixels, but not across edges in the image."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.data.image import Image
from bayesbrush.model.densities import Densities
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.features.blur import blur, radius_of
from bayesbrush.model.features.padding import Window, padded
from bayesbrush.model.features.space import FeatureSpace, all_columns

_LONGEST_JUMP = 16
_CONTRAST_PER_UNIT = 0.2  # in standard deviations of the image, for each unit of the `smoothing` setting
_STRONGEST_EDGE = 5
_FAINTEST_LINK = np.float32(1e-6)
_FULL_EDGE = 3.6  # in standard deviations of the image: the contrast lent to a change between well-separated classes
_HALF_SEPARATED = 10.0  # a squared Mahalanobis distance; classes that only texture separates lie far below it
_USUAL_PAIRS = 10  # with more, their sum would make an edge of everything


def smoothed_tile(
    posteriors_of: Callable[[Array], Array],
    space: FeatureSpace,
    densities: Densities,
    amount: float,
    image: Image,
    tile: Box,
    step: int,
) -> tuple[Array, Array | None]:
    """A tile's (K, h, w) posteriors, and where it holds data, for a model that judges each pixel's (R, n) features."""
    bounds = Box(0, 0, *image.bounds.strided_shape(step))
    wanted = Box(tile.top // step, tile.left // step, -(-tile.bottom // step), -(-tile.right // step))
    region = wanted.grown(2 * _LONGEST_JUMP // step).clipped(bounds)

    def read(box: Box) -> Window:
        """Such a model is misled by a hot pixel, so smoothing must see an edge there."""
        window = space.read(image, box, step)
        return window._replace(measured=window.valid)

    channels, _, valid = padded(read, bounds, region, radius_of(1 / step))
    guide = blur(channels, 1 / step)
    if space.standardised and isinstance(densities, Mixtures):  # only then are they over the guide's own channels
        guide = np.tensordot(edge_emphasis([mixture.moments() for mixture in densities.classes]), guide, 1)
    planes = posteriors_of(space.of_values(all_columns(image, region, step)[0])).reshape(-1, *region.shape)
    where = wanted.within(region).slices()
    return smooth(planes, guide, valid, amount, _LONGEST_JUMP // step)[:, *where], None if valid is None else valid[
        where
    ]


def edge_emphasis(classes: Sequence[tuple[Array, Array]]) -> Array:
    """The (R, R) map from channels to a guide, given each class's mean and covariance over the R channels.

    It makes a change of colour that tells two classes apart count as an edge, however faint it is in the image.
    Without it, smoothing washes out rust spots on a leaf: next to leaf against paper, they hardly differ.
    """
    size, pairs = len(classes[0][0]), list(combinations(classes, 2))
    added = np.zeros((size, size))
    for (mean_a, covariance_a), (mean_b, covariance_b) in pairs:
        direction = np.linalg.solve((covariance_a + covariance_b) / 2, mean_a - mean_b)
        distance = direction @ (mean_a - mean_b)
        slope = _FULL_EDGE * direction * distance / (distance + _HALF_SEPARATED) ** 2
        added += size * np.outer(slope, slope)
    metric = np.eye(size) + added / max(1, len(pairs) / _USUAL_PAIRS)
    return np.asarray(np.linalg.cholesky(metric).T, np.float32)


def smooth(posteriors: Array, guide: Array, valid: Array | None, amount: float, longest: int) -> Array:
    """Smooth (K, h, w) posteriors in place, by jumps that halve from about `longest` pixels down to one.

    Each pass averages a pixel with the two a jump away, weighted by how little the guide changes on the way.
    Plainly, with link weights a and b: p[i] becomes (p[i] + a p[i - jump] + b p[i + jump]) / (1 + a + b).
    """
    jumps = [2**power for power in reversed(range(longest.bit_length()))]
    if not jumps:
        return posteriors
    # Flat, so that both directions are one shift of contiguous memory. Links past a row's end are zero.
    columns, width = posteriors.reshape(len(posteriors), -1), posteriors.shape[2]
    links = [_links(_first_links(guide, valid, amount, axis), (width, 1)[axis], jumps[0]) for axis in (0, 1)]
    total, moved, mixed = np.empty((3, columns.shape[1]), np.float32)
    for jump in jumps:
        for axis, stride in enumerate((width, 1)):
            if jump >= posteriors.shape[1 + axis]:
                continue
            shift = jump * stride
            weight = links[axis][jump][:-shift]
            np.add(links[axis][jump], 1, out=total)
            total[shift:] += weight
            for plane in columns:
                np.multiply(weight, plane[shift:], out=mixed[:-shift])
                mixed[-shift:] = 0
                mixed += plane
                mixed[shift:] += np.multiply(weight, plane[:-shift], out=moved[shift:])
                np.divide(mixed, total, out=plane)
    return columns.reshape(posteriors.shape)


def likeness(change: Array, amount: float) -> Array:
    """Weights from 0 to 1, for an (R, ...) change in the guide."""
    contrast = np.einsum("c...,c...->...", change, change)
    np.sqrt(contrast, out=contrast)
    contrast *= -1 / (len(change) ** 0.5 * max(amount * _CONTRAST_PER_UNIT, 1e-6))
    return np.asarray(np.exp(contrast.clip(np.float32(-_STRONGEST_EDGE), np.float32(0), out=contrast), out=contrast))


def _first_links(guide: Array, valid: Array | None, amount: float, axis: int) -> Array:
    """The weight between each pixel and the next along an axis, as (h × w,)."""
    here, there = (np.s_[:-1, :], np.s_[1:, :]) if axis == 0 else (np.s_[:, :-1], np.s_[:, 1:])
    links = np.zeros(guide.shape[1:], np.float32)
    links[here] = likeness(np.diff(guide, axis=1 + axis), amount)
    if valid is not None:
        links[here] *= valid[here] & valid[there]
    return links.ravel()


def _links(first: Array, stride: int, longest: int) -> dict[int, Array]:
    """The weights for each jump: the product of the links on the way."""
    links, jump = {1: first}, 1
    while jump < longest:
        shift, longer = jump * stride, np.zeros_like(first)
        np.multiply(links[jump][:-shift], links[jump][shift:], out=longer[:-shift])
        longer *= longer > _FAINTEST_LINK
        jump *= 2
        links[jump] = longer
    return links
