"""Gaussian blur as a banded matrix product, several times faster than a sliding kernel.

The plain equivalent is `scipy.ndimage.gaussian_filter` with `radius=radius_of(sigma)`, less its border.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from bayesbrush._util.arrays import Array

_BLOCKS = {-2: 16, -1: 32}  # outputs to a product, by axis


def radius_of(sigma: float) -> int:
    return math.ceil(3 * sigma)


def blur(planes: Array, sigma: float) -> Array:
    """Blur (..., H, W) float32 planes. The result is smaller by `radius_of(sigma)` on every side."""
    band, overlap = _band(sigma), 2 * radius_of(sigma)
    *leading, height, width = planes.shape
    down = np.empty((*leading, height - overlap, width), np.float32)
    for source, target, size in _blocks(planes, down, -2, overlap):
        np.matmul(band[:size, : size + overlap], source, out=target)
    across = np.empty((*leading, height - overlap, width - overlap), np.float32)
    for source, target, size in _blocks(down, across, -1, overlap):
        np.matmul(source, band[:size, : size + overlap].T, out=target)
    return across


def _blocks(source: Array, target: Array, axis: int, overlap: int) -> Iterator[tuple[Array, Array, int]]:
    """Views of all the whole blocks along an axis as one stack, and then of the rest. Few calls let threads overlap."""

    def stack(planes: Array, start: int, count: int, length: int) -> Array:
        rest = planes[..., start:] if axis == -1 else planes[..., start:, :]
        block = (planes.shape[-2], length) if axis == -1 else (length, planes.shape[-1])
        strides = *planes.strides[:-2], _BLOCKS[axis] * planes.strides[axis], *planes.strides[-2:]
        return as_strided(rest, (*planes.shape[:-2], count, *block), strides)

    whole, left = divmod(target.shape[axis], _BLOCKS[axis])
    for start, count, size in (0, whole, _BLOCKS[axis]), (target.shape[axis] - left, 1, left):
        if count and size:
            yield stack(source, start, count, size + overlap), stack(target, start, count, size), size


def centre(planes: Array, shape: tuple[int, ...], margin: int = 0) -> Array:
    """The middle of (..., H, W) planes: `shape`, and `margin` more on every side."""
    top, left = ((have - want) // 2 - margin for have, want in zip(planes.shape[-2:], shape, strict=True))
    return planes[..., top : planes.shape[-2] - top, left : planes.shape[-1] - left]


@cache
def _band(sigma: float) -> Array:
    """Row i holds the Gaussian's weights from column i on, so a product with it blurs a block of outputs."""
    radius, size = radius_of(sigma), max(_BLOCKS.values())
    offsets = np.arange(size + 2 * radius) - np.arange(size)[:, None] - radius
    weights = np.exp(-(offsets**2) / (2 * sigma**2)) * (np.abs(offsets) <= radius)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
