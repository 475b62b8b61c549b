"""Planes sampled more or less densely than an image's pixels, and resampling between the two."""

import math
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array


class Axis(NamedTuple):
    """Evenly spaced points, in the coordinates in which the image's pixels are at 0, 1, 2, ..."""

    first: float
    pitch: float
    size: int

    @property
    def positions(self) -> Array:
        return self.first + self.pitch * np.arange(self.size)

    def between(self, positions: Array) -> tuple[Array, Array, Array]:
        """The point before each position, the point after, and the weight of the latter. The ends extend outward."""
        places = np.clip((positions - self.first) / self.pitch, 0, self.size - 1)
        before = places.astype(np.intp)
        return before, np.minimum(before + 1, self.size - 1), (places - before).astype(np.float32)

    def nearest(self, positions: Array) -> Array:
        before, after, share = self.between(positions)
        return np.where(share > 0.5, after, before)


class Grid(NamedTuple):
    planes: Array  # (P, h, w) float32
    down: Axis
    across: Axis

    def on(self, rows: Array, columns: Array) -> Array:
        """(P, len(rows), len(columns)): bilinear interpolation at every row and column."""
        above, below, lower_share = self.down.between(rows)
        left, right, right_share = self.across.between(columns)
        if len(rows) < self.down.size // 2:  # the order that has less to do
            return _mixed(_mixed(self.planes, above, below, lower_share, 1), left, right, right_share, 2)
        return _mixed(_mixed(self.planes, left, right, right_share, 2), above, below, lower_share, 1)

    def at(self, rows: Array, columns: Array) -> Array:
        """(P, n): bilinear interpolation at n points."""
        above, below, lower_share = self.down.between(rows)
        left, right, right_share = self.across.between(columns)
        flat, width = self.planes.reshape(len(self.planes), -1), self.across.size
        upper, lower = (_mixed(flat, row * width + left, row * width + right, right_share, 1) for row in (above, below))
        lower -= upper
        lower *= lower_share
        lower += upper
        return lower


def _mixed(planes: Array, before: Array, after: Array, share: Array, axis: int) -> Array:
    start: Array = planes.take(before, axis, mode="clip")
    if not share.any():
        return start
    change: Array = planes.take(after, axis, mode="clip")
    change -= start
    change *= share.reshape(-1, *[1] * (planes.ndim - 1 - axis))
    start += change
    return start


def source_span(start: int, stop: int, pitch: float, size: int) -> tuple[int, int]:
    """The pixels, of `size`, that `resampled` reads for these new pixels."""
    reach = 1 if pitch < 1 else 0
    return max(min(math.floor(start * pitch) - reach, size - 1), 0), min(math.ceil(stop * pitch) + reach, size)


def resampled(planes: Array, axis: int, offset: int, start: int, stop: int, pitch: float) -> Array:
    """New pixels `start` to `stop` along an axis of (P, h, w) planes, whose first pixel is the image's `offset`-th.

    Each is `pitch` pixels wide, and is the mean of what it covers. One narrower than a pixel is interpolated.
    """
    size, edges = planes.shape[axis], np.arange(start, stop + 1) * pitch - offset
    if pitch < 1:
        return _mixed(planes, *Axis(0, 1, size).between(edges[:-1] + pitch / 2 - 0.5), axis)
    pixels = np.floor(edges[:-1]).astype(np.intp) + np.arange(math.ceil(pitch) + 1)[:, None]
    overlaps = (np.minimum(pixels + 1, edges[1:]) - np.maximum(pixels, edges[:-1])).clip(0) / pitch
    total = np.zeros((*planes.shape[:axis], stop - start, *planes.shape[axis + 1 :]), np.float32)
    for indices, weights in zip(pixels, overlaps.astype(np.float32), strict=True):
        if weights.any():
            part = planes.take(indices, axis, mode="clip")
            part *= weights.reshape(-1, *[1] * (planes.ndim - 1 - axis))
            total += part
    return total
