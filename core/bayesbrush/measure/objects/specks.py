"""Telling specks from objects, by the objects' own sizes."""

import math

import numpy as np

from bayesbrush._util.arrays import Array

_PLAINLY_SEEN = 32**0.5  # pixels across. What is this large is no speck, however large its neighbours are


def fewest_pixels(pixels: Array, dimensions: int) -> int:
    """The least size of a true object, among some of these (n,) sizes in pixels.

    The typical size is the median with each object weighed by its width: specks do not outvote the objects, and one
    huge object does not outvote the rest.
    """
    if not len(pixels):
        return 1
    sizes = np.sort(pixels)
    widths = np.cumsum(sizes ** (1 / dimensions))
    return least_beside(int(sizes[np.searchsorted(widths, widths[-1] / 2)]), dimensions)


def least_beside(typical: int, dimensions: int) -> int:
    """A speck is nearer, as a ratio, to one pixel than to the `typical` size. So the limit is its square root."""
    return min(math.isqrt(typical), round(_PLAINLY_SEEN**dimensions))
