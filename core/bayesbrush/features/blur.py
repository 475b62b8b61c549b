"""Gaussian blur as a banded matrix product, several times faster than a sliding kernel."""

import math
from functools import cache

import numpy as np

from bayesbrush.arrays import Array


def radius_of(sigma: float) -> int:
    return math.ceil(3 * sigma)


def blur(planes: Array, sigma: float) -> Array:
    """Blur (..., H, W) float32 planes. The result is smaller by `radius_of(sigma)` on every side."""
    band = _band(sigma)
    block, overlap = len(band), 2 * radius_of(sigma)
    *leading, height, width = planes.shape
    down = np.empty((*leading, height - overlap, width), np.float32)
    for start in range(0, height - overlap, block):
        size = min(block, height - overlap - start)
        rows = planes[..., start : start + size + overlap, :]
        np.matmul(band[:size, : size + overlap], rows, out=down[..., start : start + size, :])
    down = down.reshape(-1, width)
    across = np.empty((len(down), width - overlap), np.float32)
    for start in range(0, width - overlap, block):
        size = min(block, width - overlap - start)
        columns = down[:, start : start + size + overlap]
        np.matmul(columns, band[:size, : size + overlap].T, out=across[:, start : start + size])
    return across.reshape(*leading, height - overlap, width - overlap)


def centre(planes: Array, shape: tuple[int, ...], margin: int = 0) -> Array:
    """The middle of (..., H, W) planes: `shape`, and `margin` more on every side."""
    top, left = ((have - want) // 2 - margin for have, want in zip(planes.shape[-2:], shape, strict=True))
    return planes[..., top : planes.shape[-2] - top, left : planes.shape[-1] - left]


@cache
def _band(sigma: float) -> Array:
    radius = radius_of(sigma)
    block = 16 if radius < 24 else 32
    offsets = np.arange(block + 2 * radius) - np.arange(block)[:, None] - radius
    weights = np.exp(-(offsets**2) / (2 * sigma**2)) * (np.abs(offsets) <= radius)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
