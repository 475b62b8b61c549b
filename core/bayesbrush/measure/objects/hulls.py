"""The convex hulls of a million objects at once, and what they give: Feret diameters, and the hull's own size.

As in scikit-image, a hull goes through the middles of the outer pixels' sides.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import parallel_map
from bayesbrush.measure.objects.blocks import Spacing

_TURN = 8  # more than 2π, so that a number times this, plus an angle, sorts by both
_MOST_POINTS_REMEMBERED = 6  # specks have few shapes, and there may be very many of them
_SOLIDS_AT_ONCE = 64


class Hulls(NamedTuple):
    """Each is (n,), in the stack's unit."""

    sizes: Array  # area or volume
    longest: Array  # the Feret diameters: the greatest and least distance between a calliper's jaws
    shortest: Array
    slant: Array  # its perimeter or surface, less what counting crossings along a few directions would make of that


def hull_corners(owners: Array, y: Array, x: Array) -> tuple[Array, Array, Array]:
    """Those of the (n,) whole-number points that are corners of their owner's hull: by owner, and in order round it."""
    order = np.argsort(owners.astype(np.int64) << 32 | y, kind="stable")
    owners, y, x = owners[order], y[order].astype(np.int64), x[order].astype(np.int64)
    rows = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(y, prepend=-1))
    owners, y, left, right = owners[rows], y[rows], np.minimum.reduceat(x, rows), np.maximum.reduceat(x, rows)
    down, up = _convex_side(owners, y, left), _convex_side(owners, y, -right)[::-1]
    up = up[(left < right)[up] | _between_two(owners)[up]]  # a lone point at the top or bottom is on both sides
    places, x = np.concatenate([down, up]), np.concatenate([left[down], right[up]])
    order = np.argsort(owners[places], kind="stable")
    return owners[places[order]], y[places[order]], x[order]


def _between_two(owners: Array) -> Array:
    """(n,) whether a point has one of the same owner before it and after it."""
    same = np.diff(owners, prepend=-1, append=-1) == 0
    return np.asarray(same[:-1] & same[1:])


def _convex_side(owners: Array, y: Array, x: Array) -> Array:
    """The places of the points that bulge towards low x. The others are dropped, round after round."""
    left, kept = np.arange(len(owners)), np.ones(len(owners), bool)
    while len(left):
        own, down, across = owners[left], np.diff(y[left]), np.diff(x[left])
        dents = _between_two(own)
        dents[1:-1] &= across[:-1] * down[1:] >= across[1:] * down[:-1]
        kept[left[dents]] = False
        groups = np.cumsum(np.diff(own, prepend=-1) != 0)
        left = left[~dents & (np.bincount(groups, dents) > 0)[groups]]
    return np.flatnonzero(kept)


def measure_hulls(owners: Array, pixels: Array, spacing: Spacing, crofton: Array) -> tuple[Array, Hulls]:
    """The owners, ascending, and their hulls, from (D, n) pixels that include the corners of each.

    `crofton` is (directions, D): a face adds to the counted boundary the size of its projection on each.
    """
    if len(pixels) == 2:
        return _flat_hulls(owners, pixels, np.array(spacing[1:]), crofton)
    order = np.argsort(owners, kind="stable")
    numbers, firsts = np.unique(owners[order], return_index=True)
    solids = np.split(pixels.T[order], firsts[1:])

    @lru_cache(4096)
    def of_speck(voxels: bytes) -> tuple[float, ...]:
        return _solid_hull(np.frombuffer(voxels, pixels.dtype).reshape(-1, 3), spacing, crofton)

    def of_some(start: int) -> list[tuple[float, ...]]:
        placed = (voxels - voxels.min(axis=0) for voxels in solids[start : start + _SOLIDS_AT_ONCE])
        return [
            of_speck(each.tobytes()) if len(each) <= _MOST_POINTS_REMEMBERED else _solid_hull(each, spacing, crofton)
            for each in placed
        ]

    return numbers, Hulls(*np.concatenate(list(parallel_map(of_some, range(0, len(solids), _SOLIDS_AT_ONCE)))).T)


def _flat_hulls(owners: Array, pixels: Array, sides: Array, crofton: Array) -> tuple[Array, Hulls]:
    # In half pixels, so that the middles of the sides are whole numbers too.
    y, x = (2 * pixels[:, :, None] + np.array([[0, 1, 1, 2], [1, 0, 2, 1]])[:, None]).reshape(2, -1)
    owners, y, x = hull_corners(np.repeat(owners, 4), y, x)
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    counts = np.diff(firsts, append=len(owners))
    polygon, first = np.repeat(np.arange(len(firsts)), counts), np.repeat(firsts, counts)
    following = np.arange(1, len(owners) + 1)
    following[firsts + counts - 1] = firsts
    corners = ((y - y[first]) * sides[0] + 1j * (x - x[first]) * sides[1]) / 2
    edges = corners[following] - corners
    lengths, angles = np.abs(edges), np.angle(edges)
    # Rotating callipers. Edges turn one way from each polygon's first, so a search finds the corner opposite each.
    angles = (angles - angles[first]) % (2 * np.pi)
    opposite = np.searchsorted(polygon * _TURN + angles, polygon * _TURN + (angles + np.pi) % (2 * np.pi))
    opposite = np.where(opposite < first + np.repeat(counts, counts), opposite, first)
    across = corners[opposite] - corners
    widths = np.abs((across * edges.conj()).imag) / lengths
    spans = np.maximum.reduce([np.abs(across), np.abs(across - edges), np.abs(across + edges[opposite] - edges)])
    counted = sum(np.abs(edges.imag * down - edges.real * over) for down, over in crofton)
    return owners[firsts], Hulls(
        np.abs(np.add.reduceat((corners.conj() * edges).imag, firsts)) / 2,
        np.maximum.reduceat(spans, firsts),
        np.minimum.reduceat(widths, firsts),
        np.add.reduceat(lengths - counted, firsts),
    )


def _solid_hull(voxels: Array, spacing: Spacing, crofton: Array) -> tuple[float, ...]:
    """One row of `Hulls`, from (n, 3) voxels. The least width is sought only square to the hull's faces."""
    from scipy.spatial import ConvexHull
    from scipy.spatial.distance import pdist

    points = (voxels[:, None] + np.vstack([np.eye(3), -np.eye(3)]) / 2).reshape(-1, 3) * spacing
    hull = ConvexHull(points)
    corners, (a, b, c) = points[hull.vertices], points[hull.simplices.T]
    counted = np.abs(np.cross(b - a, c - a) @ crofton.T).sum() / 2
    shortest = np.ptp(corners @ hull.equations[:, :3].T, axis=0).min()
    return hull.volume, pdist(corners).max(), shortest, hull.area - counted
