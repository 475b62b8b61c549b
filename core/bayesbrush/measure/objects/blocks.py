"""Boxes that reach through planes. An image is a stack of one plane, so that 2D and 3D share their code."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box

Shape = tuple[int, int, int]  # planes, rows, columns
Spacing = tuple[float, float, float]  # the size of a voxel, in the same order


class Cuboid(NamedTuple):
    """A box on the planes from `front` to `back`, the end excluded."""

    front: int
    back: int
    box: Box

    @classmethod
    def between(cls, start: Sequence[int] | Array, stop: Sequence[int] | Array) -> "Cuboid":
        (front, top, left), (back, bottom, right) = map(int, start), map(int, stop)
        return cls(front, back, Box(top, left, bottom, right))

    @property
    def start(self) -> Shape:
        return self.front, self.box.top, self.box.left

    @property
    def shape(self) -> Shape:
        return self.back - self.front, *self.box.shape

    @property
    def size(self) -> int:
        return (self.back - self.front) * self.box.area

    @property
    def planes(self) -> range:
        return range(self.front, self.back)

    def slices_in(self, outer: "Cuboid") -> tuple[slice, slice, slice]:
        """Where this lies in an array that holds `outer`."""
        return slice(self.front - outer.front, self.back - outer.front), *self.box.within(outer.box).slices()

    def grown(self, margins: Shape) -> "Cuboid":
        start = np.array(self.start)
        return Cuboid.between(start - margins, start + self.shape + margins)

    def clipped(self, bounds: "Cuboid") -> "Cuboid":
        front = max(self.front, bounds.front)
        return Cuboid(front, max(front, min(self.back, bounds.back)), self.box.clipped(bounds.box))

    def tiles(self, shape: Shape, bounds: "Cuboid") -> list["Cuboid"]:
        """The blocks of a grid anchored at the origin that touch this one, cut to `bounds`, in reading order."""
        depth, side, _ = shape
        return [
            Cuboid(front, min(front + depth, bounds.back), box)
            for front in range(self.front // depth * depth, self.back, depth)
            for box in self.box.tiles(side, bounds.box)
        ]


Reader = Callable[[Cuboid], Array]  # gives the (d, h, w) values of a window inside the stack


def read_padded(read: Reader, window: Cuboid, bounds: Cuboid) -> Array:
    """A window that may reach past the stack, with zeros there."""
    inside = window.clipped(bounds)
    values = read(inside)
    if inside == window:
        return values
    padded = np.zeros(window.shape, values.dtype)
    padded[inside.slices_in(window)] = values
    return padded


def reach(bounds: Cuboid) -> Shape:
    """How far a voxel's neighbours lie along each axis."""
    return int(bounds.shape[0] > 1), 1, 1


def neighbours(bounds: Cuboid, diagonal: bool = True) -> list[Shape]:
    """The steps to those neighbours of a voxel that come after it in reading order. The rest are their opposites."""
    steps = product((0, 1) if reach(bounds)[0] else (0,), (-1, 0, 1), (-1, 0, 1))
    return [(z, y, x) for z, y, x in steps if (z, y, x) > (0, 0, 0) and (diagonal or abs(z) + abs(y) + abs(x) == 1)]


class Runs(NamedTuple):
    """The unbroken stretches of one label along the rows of an array, in reading order, leaving out label 0."""

    labels: Array  # (n,)
    starts: Array  # (3, n) plane, row and column
    lengths: Array  # (n,)

    @classmethod
    def of(cls, labels: Array) -> "Runs":
        begins = np.ones(labels.shape, bool)
        np.not_equal(labels[..., 1:], labels[..., :-1], out=begins[..., 1:])
        places = np.flatnonzero(begins)
        lengths, found = np.diff(places, append=labels.size), labels.ravel()[places]
        kept = found > 0
        return cls(found[kept], np.array(np.unravel_index(places[kept], labels.shape)), lengths[kept])

    def extents(self, count: int) -> tuple[Array, Array]:
        """The (count + 1, 3) starts and stops of the box around each label."""
        stops = self.starts + 1
        stops[2] += self.lengths - 1
        return joined_extents(self.labels, self.starts.T, stops.T, count)


def joined_extents(labels: Array, starts: Array, stops: Array, count: int) -> tuple[Array, Array]:
    """The (count + 1, 3) starts and stops of the box around all the (n, 3) boxes of each label."""
    low, high = np.full((3, count + 1), np.iinfo(np.int32).max, np.int32), np.zeros((3, count + 1), np.int32)
    for axis in range(3):
        np.minimum.at(low[axis], labels, starts[:, axis].astype(np.int32))
        np.maximum.at(high[axis], labels, stops[:, axis].astype(np.int32))
    return low.T, high.T
