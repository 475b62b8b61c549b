"""Pixels that the user gave a class, as a map needs them."""

from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box


class Painting(NamedTuple):
    indices: Array  # flat and ascending
    class_ids: Array
    width: int  # of the image

    def raster(self, box: Box, step: int = 1) -> Array | None:
        """The class id at every `step`-th pixel of a box, and 0 where it is not painted. None if none is."""
        first, last = np.searchsorted(self.indices, [box.top * self.width, box.bottom * self.width])
        y, x = np.divmod(self.indices[first:last] - box.top * self.width, self.width)
        x -= box.left
        chosen = (x >= 0) & (x < box.shape[1])
        if step > 1:
            chosen &= (y % step == 0) & (x % step == 0)
        if not chosen.any():
            return None
        class_ids = np.zeros(box.strided_shape(step), np.uint8)
        class_ids[y[chosen] // step, x[chosen] // step] = self.class_ids[first:last][chosen]
        return class_ids


class HandWork(NamedTuple):
    """What was painted on one image."""

    strokes: Painting | None = None  # they taught the model
    touch_ups: Painting | None = None  # they change this image's map, and teach nothing

    def raster(self, box: Box, step: int = 1) -> Array | None:
        """Both as one. A touch-up lies over a stroke."""
        strokes, touch_ups = (painting and painting.raster(box, step) for painting in self)
        if strokes is None or touch_ups is None:
            return touch_ups if strokes is None else strokes
        return np.where(touch_ups, touch_ups, strokes)
