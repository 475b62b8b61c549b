"""The features of a rectangle of an image, the same however the image is cut up."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush._util.boxes import Box
from bayesbrush.data.calibration import PixelSize, length_unit
from bayesbrush.data.image import Image
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.limits import Limits
from bayesbrush.model.features.neighbours import Neighbour, neighbours, plane_spacing
from bayesbrush.model.features.padding import Window, padded
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.features.recipe import OWN, FeatureBlock, Recipe, laid_out
from bayesbrush.model.features.recipes import TEXTURE_1

_GUIDE_SIGMA = 1
_STRIP_VALUES = 8_000_000
MOST_MAGNIFICATION = 8
_NEGLIGIBLE_MAGNIFICATION = 1.1  # resampling would alter texture more than this does
_WIDEST_PITCH = 32


class Patch(NamedTuple):
    region: Box
    features: Array  # (D, h, w)
    guide: Array | None  # (R, h, w) lightly blurred channels, whose edges stop smoothing
    valid: Array | None

    def columns(self) -> Array:
        """(D, n): the features of the pixels that hold data."""
        return self.features.reshape(len(self.features), -1) if self.valid is None else self.features[:, self.valid]


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Everything between an image's numbers and a model's densities."""

    pixel: PixelFeatures
    basis: Basis
    standardised: bool = False  # whether the densities see the basis's channels, or the pixel features themselves
    context: bool = False  # whether they see all the recipe's blocks, or only the pixel's own
    recipe: Recipe = TEXTURE_1
    limits: Limits | None = None
    pixel_size: PixelSize | None = None  # the size at which the recipe's scale counts, if the sampled images state one

    @property
    def key(self) -> tuple[object, ...]:
        channels = self.pixel, self.basis.key, self.limits and self.limits.key, self.standardised
        return *channels, self.context, self.recipe.name, self.recipe.scale, self.pixel_size

    @property
    def on_lattice(self) -> bool:
        return self.context and self.recipe.on_lattice

    @property
    def in_depth(self) -> bool:
        return self.context and self.recipe.in_depth

    @cached_property
    def blocks(self) -> tuple[FeatureBlock, ...]:
        return laid_out(self.recipe.blocks(self.names) if self.context else {OWN: self.names})

    @property
    def own(self) -> FeatureBlock:
        """The features that a pixel has by itself. They come first, so they lie in the same rows without context."""
        return self.blocks[0]

    @property
    def size(self) -> int:
        return self.blocks[-1].stop

    @property
    def names(self) -> tuple[str, ...]:
        """Of the features that a pixel has by itself."""
        if self.standardised and self.basis.axes is not None:
            return tuple(f"Principal component {number + 1}" for number in range(self.basis.size))
        return self.pixel.names

    def of_values(self, values: Array) -> Array:
        """(C, n) channel values to the (D, n) features that a pixel has by itself."""
        if not self.standardised:
            return self.pixel(values)
        return self._channels(self.limits.clipped(values) if self.limits else values)

    def patch(self, image: Image, region: Box) -> Patch:
        """Features at every pixel, for a space that is not on a lattice."""
        halo = self.recipe.halo if self.context else radius_of(_GUIDE_SIGMA)
        window = padded(partial(self._read_with_faults, image), image.bounds, region, halo)
        guide = blur(centre(window.channels, region.shape, radius_of(_GUIDE_SIGMA)), _GUIDE_SIGMA)
        if self.context:
            features = self.recipe.features(window, self.basis)
        else:
            features = self.of_values(_all_columns(image, region)[0]).reshape(-1, *region.shape)
        return Patch(region, features, guide, window.valid)

    def pitch(self, image: Image) -> tuple[float, float]:
        """The height and width of a working pixel, in this image's pixels."""
        down, across = magnification(image.metadata.pixel_size, self.pixel_size)
        return min(self.recipe.scale * down, _WIDEST_PITCH), min(self.recipe.scale * across, _WIDEST_PITCH)

    def neighbours(self, image: Image, reach: float) -> list[Neighbour]:
        """The planes within this many working pixels. A stack that states no spacing has the trained one."""
        down, across = self.pitch(image)
        spacing = plane_spacing(image.metadata.pixel_size, self.pixel_size) / (down * across) ** 0.5
        return neighbours(image, spacing, reach)

    def read(self, image: Image, box: Box, step: int = 1) -> Window:
        """The basis's channels. With a step, `box` counts every `step`-th pixel of the image."""
        channels = np.empty((self.basis.size, *box.shape), np.float32)
        valid, measured = np.ones((2, *box.shape), bool)
        rows = max(1, _STRIP_VALUES // (box.shape[1] * image.shape[2]))
        for top in range(box.top, box.bottom, rows):
            strip = box._replace(top=top, bottom=min(top + rows, box.bottom))
            values, present = _all_columns(image, strip, step)
            where = strip.within(box).slices()
            if self.limits and not self.limits.hold_all(values):
                around = strip.grown(1).clipped(Box(0, 0, *image.bounds.strided_shape(step)))
                faults = self.limits.faults(_all_columns(image, around, step)[0], around.shape)
                measured[where] = ~faults[strip.within(around).slices()]
                values = self.limits.clipped(values)
            channels[:, *where] = self._channels(values).reshape(-1, *strip.shape)
            if present is not None:
                valid[where] = present
        return Window(channels, valid, valid & measured)

    def ordinary(self, values: Array) -> Array:
        """(n,) which of (C, n) pixels stand for their image: those within the limits, or all if none is."""
        held = self.limits.hold(values) if self.limits else np.ones(values.shape[1], bool)
        return held if held.any() else ~held

    def _read_with_faults(self, image: Image, box: Box) -> Window:
        """A model that judges each pixel by itself is misled by a fault, so smoothing must see an edge there."""
        window = self.read(image, box)
        return window._replace(measured=window.valid)

    def _channels(self, values: Array) -> Array:
        return in_chunks(lambda chunk: self.basis(self.pixel(chunk)), values, 3 * len(values))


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


def _all_columns(image: Image, box: Box, step: int = 1) -> tuple[Array, Array | None]:
    pixels, valid = image.read(Box(*(side * step for side in box)).clipped(image.bounds), step)
    if valid is not None:
        pixels = np.where(valid[..., None], pixels, 0)
    return pixels.reshape(-1, pixels.shape[2]).T, valid
