"""Which planes of a stack lie near one another, in real units. Time points are never neighbours here."""

import math
from typing import NamedTuple

from bayesbrush.data.axes import depth_axis
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Image

THICK = 8.0  # in working pixels: planes this far apart share no context
_MOST_PLANES = 8  # on each side. Where more are in reach, every second or third stands for them.


class Neighbour(NamedTuple):
    image: Image
    distance: float  # in working pixels; negative before the plane


def plane_spacing(*sizes: PixelSize | None) -> float:
    """In pixel widths, from the first of these sizes that states one. Failing that, voxels are taken for cubes."""
    return next((size.depth / math.sqrt(size.area) for size in sizes if size and size.depth), 1.0)


def neighbours(image: Image, spacing: float, reach: float) -> list[Neighbour]:
    """The other planes within `reach`, of planes `spacing` apart. A dropped frame neither lends nor borrows."""
    axis = depth_axis(image.metadata.plane_axes)
    if axis is None or image.stack is None or spacing >= THICK or image.is_blank:
        return []
    stride = math.ceil(reach / spacing / _MOST_PLANES)
    here, count = image.plane.get(axis, 0), max(int(reach / spacing / stride), 1)
    offsets = [stride * number for number in range(-count, count + 1) if number]
    found = [
        Neighbour(image.at_plane(image.plane | {axis: here + offset}), offset * spacing)
        for offset in offsets
        if 0 <= here + offset < image.metadata.plane_axes[axis]
    ]
    return [neighbour for neighbour in found if not neighbour.image.is_blank]
