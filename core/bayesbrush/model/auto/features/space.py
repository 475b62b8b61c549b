"""Which features `auto` reads, and at what size it measures them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush.data.calibration import PixelSize, length_unit
from bayesbrush.data.image import Image
from bayesbrush.model.auto.features.depth import depth_names
from bayesbrush.model.auto.features.texture import texture_names
from bayesbrush.model.features.neighbours import Neighbour, neighbours, plane_spacing
from bayesbrush.model.features.space import FeatureSpace

MOST_MAGNIFICATION = 8
_NEGLIGIBLE_MAGNIFICATION = 1.1  # resampling would alter texture more than this does
_WIDEST_PITCH = 32


@dataclass(frozen=True, eq=False)
class TextureSpace:
    """The D rows of features are a pixel's own R channels, then its context in the plane, then any in depth."""

    pixels: FeatureSpace
    scale: int = 1  # the working scale: context is measured on the image reduced this many times
    pixel_size: PixelSize | None = None  # the size at which that scale counts, if the sampled images state one
    in_depth: bool = False  # whether context reaches into the planes around

    @property
    def key(self) -> tuple[object, ...]:
        return *self.pixels.key, self.scale, self.pixel_size, self.in_depth

    @cached_property
    def names(self) -> tuple[str, ...]:
        own = self.pixels.names
        return *own, *texture_names(own), *(depth_names(own) if self.in_depth else ())

    @property
    def colour_rows(self) -> slice:
        return slice(0, self.pixels.basis.size)

    @property
    def context_rows(self) -> slice:
        return slice(self.colour_rows.stop, self.colour_rows.stop + len(texture_names(self.pixels.names)))

    @property
    def depth_rows(self) -> slice:
        return slice(self.context_rows.stop, len(self.names))

    def pitch(self, image: Image) -> tuple[float, float]:
        """The height and width of a working pixel, in this image's pixels."""
        down, across = magnification(image.metadata.pixel_size, self.pixel_size)
        return min(self.scale * down, _WIDEST_PITCH), min(self.scale * across, _WIDEST_PITCH)

    def neighbours(self, image: Image, reach: float) -> list[Neighbour]:
        """The planes within this many working pixels. A stack that states no spacing has the trained one."""
        down, across = self.pitch(image)
        spacing = plane_spacing(image.metadata.pixel_size, self.pixel_size) / (down * across) ** 0.5
        return neighbours(image, spacing, reach)


def magnification(size: PixelSize | None, trained: PixelSize | None) -> tuple[float, float]:
    """How many pixels of this size span one of the trained size, down and across; 1 where they cannot be compared."""
    if size is None or trained is None:
        return 1, 1
    if size.unit != trained.unit:
        if not (length_unit(size.unit) and length_unit(trained.unit)):
            return 1, 1
        size = size.to(trained.unit)
    ratios = np.array([trained.height / size.height, trained.width / size.width])
    if np.abs(np.log(ratios)).max() < np.log(_NEGLIGIBLE_MAGNIFICATION):
        return 1, 1
    # Rounded, so that 500 nm against 2 µm is exactly 4.
    down, across = ratios.clip(1 / MOST_MAGNIFICATION, MOST_MAGNIFICATION).round(3).tolist()
    return down, across
