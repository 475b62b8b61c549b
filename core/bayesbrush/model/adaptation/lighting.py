"""A correction for an image's exposure and white balance, and the image as it looks once corrected."""

from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.data.image import LARGEST_VALUE, Block, Image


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
        return _CorrectedImage(image, self) if self else image


class _CorrectedImage(Image):
    def __init__(self, original: Image, lighting: Lighting) -> None:
        super().__init__(original.shape, original.dtype, original.metadata)
        self._original, self._lighting = original, lighting
        self.in_memory, self.plane = original.in_memory, original.plane
        self.token = hash((original.token, lighting))  # so that its features are found again after each stroke

    def at_plane(self, plane: dict[str, int]) -> Image:
        """The planes that a plane's context reaches are near enough to share its lighting."""
        return self._lighting.on_image(self._original.at_plane(plane))

    def read(self, box: Box, step: int = 1) -> Block:
        return self._lighting.on_block(self._original.read(box, step))
