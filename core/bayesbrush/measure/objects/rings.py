"""A ring around each object, as around a nucleus to stand in for its cell's cytoplasm."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush.data.ids import NO_DATA
from bayesbrush.measure.objects.blocks import Cuboid
from bayesbrush.measure.objects.stack import SIZE_TOLERANCE, Stack
from bayesbrush.project.runs import Runs

WIDEST_RING = 256  # pixels


class Rings(NamedTuple):
    """By object number, with an entry 0."""

    sizes: Array  # (n,) area or volume
    means: Array  # (C, n) of each channel and index; NaN where an object has no room for a ring


def measure_rings(
    stack: Stack, read: Callable[[Box, int], Array], count: int, width: float, excluded: Runs | None
) -> Rings:
    """A pixel within `width` of objects, on its own plane, belongs to the ring of the nearest.

    `read` gives the (h, w) object numbers in a box of a plane, and `width` is in the stack's unit.
    """
    from scipy.ndimage import distance_transform_edt

    sides = stack.spacing[1:]
    if not 1 <= (reach := width / min(sides) * (1 + SIZE_TOLERANCE)) <= WIDEST_RING + 1:
        raise BayesBrushError(f"A ring must be from 1 to {WIDEST_RING} pixels wide, and this one is {reach:.3g}.")

    def of_cell(cell: Cuboid) -> tuple[Array, Array]:
        window = cell.box.grown(math.ceil(reach)).clipped(stack.bounds.box)
        numbers, inner = read(window, cell.front), cell.box.within(window).slices()
        if not numbers.any():
            return np.empty(0, int), np.empty((len(totals), 0))
        distances, nearest = distance_transform_edt(numbers == 0, sides, return_indices=True)
        in_ring = (
            (distances[inner] > 0) & (distances[inner] <= reach * min(sides)) & (stack.actions(cell)[0] != NO_DATA)
        )
        if excluded:
            in_ring &= ~excluded.mask(cell.box)
        owners, members = np.unique(numbers[*(along[inner][in_ring] for along in nearest)], return_inverse=True)
        ground = stack.ground_areas.within(cell.box)[in_ring] if stack.ground_areas else None
        values = stack.values(stack.images[cell.front].read(cell.box).pixels[in_ring])
        return owners, np.array([np.bincount(members, weights, len(owners)) for weights in (None, ground, *values)])

    cells, totals = stack.bounds.tiles((1, CELL, CELL), stack.bounds), np.zeros((2 + len(stack.value_names), count + 1))
    for owners, sums in with_progress(parallel_map(of_cell, cells), len(cells)):
        totals[:, owners] += sums
    return Rings(totals[1] * stack.voxel_size, totals[2:] / np.where(totals[0] > 0, totals[0], np.nan))
