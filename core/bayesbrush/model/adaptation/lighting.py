"""A correction for an image's exposure and white balance, and the image as it looks once corrected."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.data.image import LARGEST_VALUE, Block, Image, Plane


@dataclass(frozen=True)
class Lighting:
    """Each channel is multiplied by its gain, and its offset is added. With no gains, nothing changes."""

    gains: tuple[float, ...] = ()
    offsets: tuple[float, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.gains)

    def corrected(self, pixels: Array) -> Array:
        """(..., C) values in their own dtype, as the camera would have recorded them."""
        if not self:
            return pixels
        precision = np.result_type(pixels, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):  # pixels with no data may hold anything
            values = pixels * np.array(self.gains, precision)
            values += np.array(self.offsets, precision)
        if pixels.dtype.kind == "f":
            largest = min(LARGEST_VALUE / 2, float(np.finfo(pixels.dtype).max))
            return np.asarray(values.clip(-largest, largest, out=values), pixels.dtype)
        limits = np.iinfo(pixels.dtype)
        highest = min(limits.max, np.nextafter(limits.max + 1.0, 0))  # float64 rounds a 64-bit limit up
        return np.asarray(np.rint(values, out=values).clip(limits.min, highest, out=values), pixels.dtype)

    def on_block(self, block: Block) -> Block:
        return Block(self.corrected(block.pixels), block.valid)

    def on_image(self, image: Image) -> Image:
        return _CorrectedImage(image, self, self.on_image) if self else image


def in_own_light(image: Image, lighting_of: Callable[[Image], Lighting], key: Hashable) -> Image:
    """A plane whose neighbours are each corrected by their own lighting. `key` stands for `lighting_of`."""
    return _CorrectedImage(image, lighting_of(image), lambda other: in_own_light(other, lighting_of, key), key)


class _CorrectedImage(Image):
    def __init__(
        self, original: Image, lighting: Lighting, correct: Callable[[Image], Image], key: Hashable = None
    ) -> None:
        """`correct` is for the other planes."""
        super().__init__(original.shape, original.dtype, original.metadata)
        self._original, self._lighting, self._correct = original, lighting, correct
        self.in_memory, self.plane, self.stack = original.in_memory, original.plane, original.stack
        self.token = hash((original.token, lighting, key))  # so that its features are found again after each stroke

    def at_plane(self, plane: Plane) -> Image:
        return self._correct(self._original.at_plane(plane))

    def read(self, box: Box, step: int = 1) -> Block:
        return self._lighting.on_block(self._original.read(box, step))

    @cached_property
    def is_blank(self) -> bool:
        return self._original.is_blank
