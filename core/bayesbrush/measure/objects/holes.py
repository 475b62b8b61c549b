"""The pixels that objects are made of: those of the counted classes, with or without their holes."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import part_of_progress
from bayesbrush.data.ids import NO_DATA
from bayesbrush.measure.objects.blocks import Cuboid, Reader, Shape
from bayesbrush.measure.objects.components import Components
from bayesbrush.measure.objects.stack import Stack

_OPEN = np.iinfo(np.int64).max  # the size given to what is not a hole


def counted_classes(stack: Stack, class_ids: Sequence[int], fill_holes: bool, tile: Shape | None) -> Reader:
    """Reads the class id of each pixel that belongs to an object, and 0 for the rest.

    A hole is whatever a class encloses. Filling it leaves alone other counted classes and pixels with no data. In
    nested holes a pixel goes to the innermost.
    """
    counted = np.where(np.isin(np.arange(256), class_ids), np.arange(256), 0).astype(np.uint8)
    holes = {}
    for index, class_id in enumerate(class_ids if fill_holes else ()):
        with part_of_progress(index / len(class_ids), 1 / len(class_ids)):
            holes[class_id] = holes_in(partial(_of_class, stack, class_id), stack.bounds, stack.axes, tile)

    def read(window: Cuboid) -> Array:
        actions = stack.actions(window)
        classes = counted.take(actions)
        if holes:
            smallest = np.where((classes == 0) & (actions != NO_DATA), _OPEN, 0)
            for class_id, (gaps, sizes) in holes.items():
                size = sizes[gaps.read(window)]
                classes[size < smallest] = class_id
                np.minimum(smallest, size, out=smallest)
        return np.asarray(classes)

    return read


def holes_in(
    inside: Reader, bounds: Cuboid, axes: Sequence[int], tile: Shape | None = None
) -> tuple[Components, Array]:
    """The connected gaps in a mask, and the size of each that is a hole: one that reaches no end of these axes."""
    gaps = Components(lambda window: (~inside(window)).view(np.uint8), bounds, diagonal=False, tile=tile)
    starts, stops = gaps.extents
    enclosed = ((starts > 0) & (stops < bounds.shape))[:, axes].all(axis=1)
    return gaps, np.where(enclosed & (gaps.pixels > 0), gaps.pixels, _OPEN)


def _of_class(stack: Stack, class_id: int, window: Cuboid) -> Array:
    return np.asarray(stack.actions(window) == class_id)
