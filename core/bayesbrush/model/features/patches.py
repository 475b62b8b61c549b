"""The features of a rectangle of an image, the same however the image is cut up."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush._util.boxes import Box
from bayesbrush.data.image import Image
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.features.recipe import OWN, FeatureBlock, Recipe, laid_out
from bayesbrush.model.features.recipes import TEXTURE_1

_GUIDE_SIGMA = 1
_FILL_SIGMA = 3
_STRIP_VALUES = 8_000_000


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

    @property
    def key(self) -> tuple[object, ...]:
        return self.pixel, self.basis.key, self.standardised, self.context, self.recipe.name, self.recipe.scale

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
        return self._channels(values) if self.standardised else self.pixel(values)

    def patch(self, image: Image, region: Box) -> Patch:
        halo = self.recipe.halo if self.context else radius_of(_GUIDE_SIGMA)
        channels, valid = self._padded_channels(image, region, halo)
        guide = blur(centre(channels, region.shape, radius_of(_GUIDE_SIGMA)), _GUIDE_SIGMA)
        if self.context:
            features = self.recipe.features(channels, self.basis)
        else:
            features = self.of_values(_all_columns(image, region)[0]).reshape(-1, *region.shape)
        return Patch(region, features, guide, valid)

    def _channels(self, values: Array) -> Array:
        return in_chunks(lambda chunk: self.basis(self.pixel(chunk)), values, 3 * len(values))

    def _padded_channels(self, image: Image, region: Box, halo: int) -> tuple[Array, Array | None]:
        """Mirrored past the image's edge. Holes are filled from around them, so their values reach no filter."""
        wanted = region.grown(halo + radius_of(_FILL_SIGMA))
        inside = wanted.clipped(image.bounds)
        channels, valid = np.empty((self.basis.size, *inside.shape), np.float32), np.ones(inside.shape, bool)
        rows = max(1, _STRIP_VALUES // (inside.shape[1] * image.shape[2]))
        for top in range(inside.top, inside.bottom, rows):
            strip = inside._replace(top=top, bottom=min(top + rows, inside.bottom))
            values, present = _all_columns(image, strip)
            where = strip.within(inside).slices()
            channels[:, *where] = self._channels(values).reshape(-1, *strip.shape)
            if present is not None:
                valid[where] = present
        padding = (
            (inside.top - wanted.top, wanted.bottom - inside.bottom),
            (inside.left - wanted.left, wanted.right - inside.right),
        )
        if inside != wanted:
            channels = np.pad(channels, ((0, 0), *padding), "symmetric")
        if valid.all():
            return centre(channels, region.shape, halo), None
        valid = np.pad(valid, padding, "symmetric")
        around = blur(channels * valid, _FILL_SIGMA) / (blur(valid.astype(np.float32), _FILL_SIGMA) + 1e-4)
        filled = np.where(centre(valid, region.shape, halo), centre(channels, region.shape, halo), around)
        return filled, centre(valid, region.shape)


def _all_columns(image: Image, region: Box) -> tuple[Array, Array | None]:
    pixels, valid = image.read(region)
    if valid is not None:
        pixels = np.where(valid[..., None], pixels, 0)
    return pixels.reshape(-1, pixels.shape[2]).T, valid
