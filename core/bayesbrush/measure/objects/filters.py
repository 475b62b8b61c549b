"""Small filters on (d, h, w) arrays. They shift the flat array, which is several times faster than SciPy's way."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from bayesbrush._util.arrays import Array

_UNITS = 16  # squared distances are whole numbers of 1/16 pixel², so that both ways of finding them agree exactly
_FAR = _UNITS * 45**2  # twice this must fit in 16 bits
_CHUNK = 2**16  # values that stay in the processor's cache
_ROUNDS_BETWEEN_CHECKS = 3


def correlated(values: Array, kernels: Sequence[Sequence[float] | Array]) -> Array:
    """With a symmetric kernel of odd length for each axis. The edges repeat."""

    def weighted(axis: int, shifts: list[Array]) -> Array:
        weights, radius = np.asarray(kernels[axis], values.dtype), len(shifts) // 2
        total = shifts[radius] * weights[radius]
        for offset in range(radius):
            total += (shifts[offset] + shifts[-1 - offset]) * weights[offset]
        return np.asarray(total)

    return _filtered(values, [len(kernel) // 2 for kernel in kernels], weighted)


def blurred(values: Array, sigmas: Array) -> Array:
    """By a Gaussian that ends at three standard deviations."""
    offsets = [np.arange(-(radius := round(3 * sigma)), radius + 1) / (sigma or 1) for sigma in sigmas.tolist()]
    bells = [np.exp(-0.5 * along**2) for along in offsets]
    return correlated(values, [bell / bell.sum() for bell in bells])


def local_maximum(values: Array, radii: Sequence[int]) -> Array:
    return _filtered(values, radii, lambda axis, shifts: reduce(np.maximum, shifts))


def _filtered(values: Array, radii: Sequence[int], combine: Callable[[int, list[Array]], Array]) -> Array:
    """Along each axis in turn, `combine` makes each value from its neighbours. What wraps round ends in the margin."""
    padded = np.pad(values, [(radius, radius) for radius in radii], mode="edge")
    source, target = padded.ravel(), np.zeros(padded.size, padded.dtype)
    for axis, radius in enumerate(radii):
        if radius:
            stride = math.prod(padded.shape[axis + 1 :])
            reach = radius * stride
            for start in range(reach, padded.size - reach, _CHUNK):
                stop = min(start + _CHUNK, padded.size - reach)
                shifts = [source[start + step : stop + step] for step in range(-reach, reach + 1, stride)]
                target[start:stop] = combine(axis, shifts)
            source, target = target, source
    inside = [slice(radius, radius + length) for radius, length in zip(radii, values.shape, strict=True)]
    return source.reshape(padded.shape)[*inside]


def distances(mask: Array, spacing: Array) -> Array:
    """float32 Euclidean distances to the nearest pixel outside a mask, for a spacing of about a pixel or more.

    The array's own edge does not count, and a mask with no outside gives zeros.
    """
    weights = np.maximum(np.rint(_UNITS * spacing**2), 1).astype(np.int64)
    squares = np.pad(mask * np.uint16(_FAR), ((0, 0), (0, 1), (0, 1)), constant_values=_FAR)
    _erode_by_paraboloid(squares, weights.tolist())
    squares = squares[:, :-1, :-1]
    if squares.max() == _FAR:
        squares = _any_squared_distances(mask, weights)
    return np.asarray(np.sqrt(squares.astype(np.float32) / _UNITS))


def _erode_by_paraboloid(squares: Array, weights: list[int]) -> None:
    """In place. k² is the sum of the first k odd numbers, so the kth round passes values on at the kth odd cost.

    Erosions commute, so the axes take turns, and the rounds end at the largest distance. The last row and column of
    `squares` are a wall, which keeps the flat array's lines apart.
    """
    flat, offers = squares.ravel(), np.empty(squares.size, squares.dtype)
    strides = [math.prod(squares.shape[axis + 1 :]) for axis in range(3)]
    for done in range(math.isqrt(_FAR // min(weights)) + 1):
        before = flat.copy() if done % _ROUNDS_BETWEEN_CHECKS == _ROUNDS_BETWEEN_CHECKS - 1 else None
        for stride, weight in zip(strides, weights, strict=True):
            if stride < len(flat) and (cost := (2 * done + 1) * weight) < _FAR:
                np.add(flat, cost, out=offers)
                np.minimum(flat[:-stride], offers[stride:], out=flat[:-stride])
                np.minimum(flat[stride:], offers[:-stride], out=flat[stride:])
                squares[:, -1] = squares[:, :, -1] = _FAR
        if before is not None and np.array_equal(flat, before):
            return


def _any_squared_distances(mask: Array, weights: Array) -> Array:
    from scipy.ndimage import distance_transform_edt

    squares = np.zeros(mask.shape, np.int64)
    if not mask.all():
        # SciPy's own distances would take 48 bytes more for each voxel.
        nearest = distance_transform_edt(mask, np.sqrt(weights), return_distances=False, return_indices=True)
        for axis, here in enumerate(np.ogrid[*map(slice, mask.shape)]):
            squares += (nearest[axis] - here) ** 2 * weights[axis]
    return squares
