"""Telling specks from objects, by the objects' own sizes."""

import math

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.measure.objects.stack import Stack
from bayesbrush.project.objects import TypicalObject
from bayesbrush.project.quantities import conversion

_PLAINLY_SEEN = 32**0.5  # pixels across. What is this large is no speck, however large its neighbours are


def typical_pixels(pixels: Array, dimensions: int) -> int:
    """The typical size among some objects of these (n,) sizes in pixels, or 1 if there are none.

    It is the median with each object weighed by its width: specks do not outvote the objects, and one huge object does
    not outvote the rest.
    """
    if not len(pixels):
        return 1
    sizes = np.sort(pixels)
    widths = np.cumsum(sizes ** (1 / dimensions))
    return int(sizes[np.searchsorted(widths, widths[-1] / 2)])


def fewest_pixels(stack: Stack, own: Array, painted: TypicalObject | None) -> int:
    """The least size of a true object. The (n,) sizes of a stack's `own` objects decide only if none was painted."""
    if painted is None:
        return least_beside(typical_pixels(own, len(stack.axes)), len(stack.axes))
    area, size, here = float(painted.pixels), painted.pixel_size, stack.pixel_size
    if size and here and (factor := conversion(f"{size.unit}²", f"{here.unit}²")):
        area *= size.area * factor / here.area
    depth, height, width = stack.spacing
    planes = max(math.sqrt(area * height * width) / depth, 1) if stack.deep else 1  # were it as deep as it is wide
    return least_beside(max(round(area * planes), 1), len(stack.axes))


def least_beside(typical: int, dimensions: int) -> int:
    """A speck is nearer, as a ratio, to one pixel than to the `typical` size. So the limit is its square root."""
    return min(math.isqrt(typical), round(_PLAINLY_SEEN**dimensions))
