"""The exact outlines of a numbered map, along the edges of its pixels, traced for all objects at once.

Only corners are collected. Along any row of the grid an object's corners pair off into its horizontal edges, and
along any column into its vertical ones, so that sorting them is enough to link them into rings.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import checkpoint, parallel_map
from bayesbrush.measure.objects.blocks import Cuboid, read_padded

# The rows of an array of corners. `_BELOW` and `_RIGHT` say which way its vertical and horizontal edges go from it,
# and `_INNER` whether the object fills three of the four pixels around it.
_NUMBER, _Y, _X, _BELOW, _RIGHT, _INNER = range(6)
_CORNERS_AT_ONCE = 500_000


def outlines(read: Callable[[Box], Array], bounds: Box, bottoms: Array | None = None) -> Iterator[tuple[int, Any]]:
    """Each number with its valid shapely Polygon or MultiPolygon, in pixels from the top left corner.

    `bottoms` has the row below the last of each number. With it, outlines are given up as soon as they are complete,
    so that few are held at once. Without it they come in ascending order.
    """
    grid = Box(0, 0, bounds.bottom + 1, bounds.right + 1)  # of the points where pixels meet
    waiting = np.empty((6, 0), np.int32)
    for top in range(0, grid.bottom, CELL):
        checkpoint(top / grid.bottom)
        band = Box(top, 0, min(top + CELL, grid.bottom), grid.right)
        waiting = np.hstack([waiting, *parallel_map(lambda cell: _corners(read, cell, bounds), band.tiles(CELL))])
        if bottoms is not None:
            complete = bottoms[waiting[_NUMBER]] < band.bottom
            yield from _traced(waiting[:, complete])
            waiting = waiting[:, ~complete]
    yield from _traced(waiting)


def _corners(read: Callable[[Box], Array], points: Box, bounds: Box) -> Array:
    """(6, n) for the grid points in a box. Where an object meets itself diagonally it has two corners."""
    window = Cuboid(0, 1, Box(points.top - 1, points.left - 1, points.bottom, points.right))
    numbers = read_padded(lambda part: read(part.box)[None], window, Cuboid(0, 1, bounds))[0]
    around = [[numbers[:-1, :-1], numbers[:-1, 1:]], [numbers[1:, :-1], numbers[1:, 1:]]]
    (a, b), (c, d) = around
    y, x = np.nonzero(((a != b) | (c != d)) & ((a != c) | (b != d)))
    four = np.array([[pixels[y, x] for pixels in row] for row in around])
    found = []
    for below, right in np.ndindex(2, 2):
        own, beside, across, opposite = (four[below ^ down, right ^ over] for down, over in np.ndindex(2, 2))
        outer = (own != beside) & (own != across)
        inner = (beside == across) & (beside == opposite) & (own != beside)
        for is_inner, (number, is_corner) in enumerate([(own, outer), (beside, inner)]):
            at = np.flatnonzero(is_corner & (number > 0))
            rows = number[at], y[at] + points.top, x[at] + points.left, below, right, is_inner
            found.append(np.array(np.broadcast_arrays(*rows), np.int32))
    return np.hstack(found)


def _traced(corners: Array) -> Iterator[tuple[int, Any]]:
    corners = corners[:, np.argsort(corners[_NUMBER], kind="stable")]
    breaks = np.unique(np.searchsorted(corners[_NUMBER], corners[_NUMBER, ::_CORNERS_AT_ONCE]))
    for part in np.split(corners, breaks, axis=1)[1:]:
        checkpoint()
        yield from zip(np.unique(part[_NUMBER]).tolist(), _polygons(part), strict=True)


def _polygons(corners: Array) -> Array:
    """A geometry for each number, in ascending order."""
    import shapely

    corners = corners[:, np.lexsort(corners[[_RIGHT, _X, _Y, _NUMBER]])]
    down_columns = np.lexsort(corners[[_BELOW, _Y, _X, _NUMBER]])
    along_row, along_column = np.arange(len(down_columns)) ^ 1, np.empty_like(down_columns)
    along_column[down_columns] = down_columns[along_row]
    # Going round with the object on the right, a corner is left either along its row or along its column.
    by_row = (corners[_BELOW] == corners[_RIGHT]) ^ (corners[_INNER] == 1)
    ring_starts, steps_left = _cycles(np.where(by_row, along_row, along_column))
    order = np.lexsort((-steps_left, ring_starts))
    firsts, ring_of_corner = np.unique(ring_starts[order], return_inverse=True)
    rings = shapely.linearrings(corners[[_X, _Y]][:, order].T, indices=ring_of_corner)
    # An object's first ring is always a shell. If its others are not simply holes in it, the even-odd rule sorts them.
    polygons = shapely.polygons(rings, indices=np.unique(corners[_NUMBER, firsts], return_inverse=True)[1])
    tangled = ~shapely.is_valid(polygons)
    polygons[tangled] = shapely.make_valid(polygons[tangled], method="linework")
    return np.asarray(polygons)


def _cycles(following: Array) -> tuple[Array, Array]:
    """For each item of a permutation, the least item in its cycle and how many steps ahead that lies."""
    least, steps, stride = np.arange(len(following)), np.zeros(len(following), np.int64), 1
    while (better := least[following] < least).any():
        least, steps = np.where(better, least[following], least), np.where(better, steps[following] + stride, steps)
        following, stride = following[following], 2 * stride
    return least, steps
