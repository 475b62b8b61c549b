"""What objects are found in: the map and the image of each plane, and how large a voxel is."""

import math
from collections.abc import Sequence

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Image
from bayesbrush.measure.objects.blocks import Cuboid, Spacing
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.indices import Index, value_names, with_indices
from bayesbrush.project.quantities import PIXEL_UNIT, Size, amount_in

SIZE_TOLERANCE = 1e-9  # so that 100 pixels of 0.1 × 0.1 are neither below nor above 1


class Stack:
    def __init__(
        self,
        maps: Sequence[ClassMap],
        images: Sequence[Image],
        pixel_size: PixelSize | None,
        indices: Sequence[Index] = (),
    ) -> None:
        if len(maps) != len(images) or len({plane.bounds for plane in maps} | {plane.bounds for plane in images}) != 1:
            raise BayesBrushError("Objects need one map for each plane, all of the image's size.")
        self.deep = len(maps) > 1
        if self.deep and pixel_size and pixel_size.depth is None:
            pixel_size = None  # nothing in 3D has a real size without the Z spacing
        self.maps, self.images, self.pixel_size, self.indices = maps, images, pixel_size, indices
        self.value_names = value_names(images[0].channels, indices)
        self.bounds = Cuboid(0, len(maps), maps[0].bounds)
        self.axes = (0, 1, 2) if self.deep else (1, 2)  # those along which an object can extend
        self.unit = pixel_size.unit if pixel_size else PIXEL_UNIT
        self.size_name, self.size_unit = ("volume", f"{self.unit}³") if self.deep else ("area", f"{self.unit}²")
        height, width = (pixel_size.height, pixel_size.width) if pixel_size else (1.0, 1.0)
        depth = pixel_size.depth if pixel_size and self.deep else None
        self.spacing: Spacing = depth or min(height, width), height, width
        self.voxel_size = float(np.prod([self.spacing[axis] for axis in self.axes]))  # an area, unless it is deep
        varying = images[0].metadata.ground_areas
        self.ground_areas = varying if varying and varying.pixel_size == pixel_size else None

    def size_of(self, limit: Size) -> float:
        """An area, or if it is deep a volume, in its own unit."""
        return amount_in(limit, self.pixel_size, len(self.axes))

    def values(self, pixels: Array) -> list[Array]:
        """From (n, C) pixels, the (n,) values of each of `value_names`."""
        return with_indices(pixels, self.images[0].channels, self.indices)

    def fewest_pixels(self, limit: Size | None) -> int:
        """An object of fewer pixels is surely smaller than this area or volume."""
        size = self.size_of(limit or 0)
        largest = self.voxel_size * (float(self.ground_areas.weights.max()) if self.ground_areas else 1)
        return math.ceil(min(size / largest * (1 - SIZE_TOLERANCE), self.bounds.size + 1))

    def actions(self, window: Cuboid) -> Array:
        """(d, h, w) uint8."""
        return np.stack([self.maps[plane].read(window.box) for plane in window.planes])
