"""An image at the size at which its texture is measured."""

import math
from itertools import product

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.image import Image
from bayesbrush.model.auto.features import depth
from bayesbrush.model.auto.features.grid import Axis, resampled, source_span
from bayesbrush.model.auto.features.space import TextureSpace
from bayesbrush.model.features.padding import Window

_DEPTH_BYTES = 256 * 2**20  # the planes in reach of a 2,048² plane, in four channels, so that each is read once
_LEAST_COVER = 0.25  # the share of a working pixel that must hold data
_PROBE_WHOLE_UP_TO = 1_500_000  # working pixels
_MOST_PIXELS_PROBED = 32_000_000  # of the image's own
_PROBE_GRID = 6
_PROBE_PATCH = 96
_PROBE_PIXELS = 16_000


class WorkingImage:
    """Resampled a block at a time. Blocks are kept, since at a large scale one tile's halo spans many others."""

    def __init__(self, image: Image, space: TextureSpace, blocks: ByteCache) -> None:
        self.image, self.space, self._blocks = image, space, blocks
        if space.in_depth:
            blocks.limit = max(blocks.limit, _DEPTH_BYTES)
        self.pitch = space.pitch(image)  # the height and width of a working pixel, in the image's pixels
        height, width = (math.ceil(size / pitch) for size, pitch in zip(image.shape, self.pitch, strict=False))
        self.bounds = Box(0, 0, height, width)
        self.is_resampled = self.pitch != (1, 1)
        # How many of the image's pixels a side a fit measures at once. In a small image those are the map's own tiles.
        is_small = image.bounds.area <= _PROBE_WHOLE_UP_TO and min(self.pitch) >= 1
        self.cell_size = CELL if is_small else round(CELL * min(self.pitch))

    def probe_boxes(self) -> tuple[list[Box], int]:
        """A fixed, even subsample of the image, as windows and a step, which sees as much at any working scale."""
        boxes, step = self.image.probe_boxes()
        if not self.is_resampled:
            return boxes, step
        bounds = self.image.bounds
        if self.bounds.area <= _PROBE_WHOLE_UP_TO and bounds.area <= _MOST_PIXELS_PROBED:
            boxes = bounds.tiles(self.cell_size)
        else:
            half = math.ceil(_PROBE_PATCH / 2 * min(*self.pitch, 4))
            centres = ((np.arange(_PROBE_GRID) + 0.5) / _PROBE_GRID * np.array(bounds.shape)[:, None]).astype(int)
            boxes = [Box(y, x, y, x).grown(half).clipped(bounds) for y, x in product(*centres.tolist())]
        return boxes, max(1, round((sum(box.area for box in boxes) / _PROBE_PIXELS) ** 0.5))

    def axes(self, box: Box, step: int = 1) -> tuple[Axis, Axis]:
        """Where every `step`-th working pixel of a box lies in the image."""
        down, across = (
            Axis((start + 0.5) * pitch - 0.5, pitch * step, size)
            for start, pitch, size in zip(box[:2], self.pitch, box.strided_shape(step), strict=True)
        )
        return down, across

    def covering(self, box: Box) -> Box:
        """The working pixels that a box of the image touches."""
        down, across = self.pitch
        top, left = math.floor(box.top / down), math.floor(box.left / across)
        return Box(top, left, math.ceil(box.bottom / down), math.ceil(box.right / across))

    def read(self, box: Box) -> Window:
        if not self.is_resampled:
            return self.space.pixels.read(self.image, box)
        whole = Window(
            np.empty((self.space.pixels.basis.size, *box.shape), np.float32), *np.empty((2, *box.shape), bool)
        )
        for block in box.tiles(math.ceil(CELL / max(*self.pitch, 2)), self.bounds):
            shared = block.clipped(box)
            for target, source in zip(whole, self._block(block), strict=True):
                target[..., *shared.within(box).slices()] = source[..., *shared.within(block).slices()]
        return whole

    def depth_features(self, points: Box) -> Array:
        """(3 R, h, w) at every second pixel of a box."""
        around = self.space.neighbours(self.image, depth.REACH)
        planes = [self, *(WorkingImage(image, self.space, self._blocks) for image, _ in around)]
        distances = np.array([0, *(distance for _, distance in around)])
        return depth.depth_features([plane._share(points) for plane in planes], distances)

    def _share(self, points: Box) -> tuple[Array, Array | None]:
        checkpoint()
        key = self.image.token, self.space.key, self.pitch, points, "depth"
        return self._blocks.get(key, lambda: depth.plane_share(self.read, self.bounds, points))

    def _block(self, box: Box) -> Window:
        key = self.image.token, self.space.key, self.pitch, box
        return self._blocks.get(key, lambda: self._resampled(box))

    def _resampled(self, box: Box) -> Window:
        checkpoint()
        top, bottom = source_span(box.top, box.bottom, self.pitch[0], self.image.shape[0])
        left, right = source_span(box.left, box.right, self.pitch[1], self.image.shape[1])
        planes, valid, measured = self.space.pixels.read(self.image, Box(top, left, bottom, right))
        if has_holes := not measured.all():
            planes = np.concatenate([planes * measured, [valid, measured]], dtype=np.float32)
        planes = resampled(planes, 1, top, box.top, box.bottom, self.pitch[0])
        planes = resampled(planes, 2, left, box.left, box.right, self.pitch[1])
        if not has_holes:
            everywhere = np.ones(box.shape, bool)
            return Window(planes, everywhere, everywhere)
        channels = planes[:-2] / np.maximum(planes[-1], np.float32(_LEAST_COVER))
        return Window(channels, planes[-2] >= _LEAST_COVER, planes[-1] >= _LEAST_COVER)
