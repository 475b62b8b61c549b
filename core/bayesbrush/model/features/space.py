"""From an image's numbers to the features that a pixel has by itself."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.channels import Channels
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.limits import Limits
from bayesbrush.model.features.padding import Window
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.settings import Settings

_STRIP_VALUES = 8_000_000
_MOST_PIXELS_POOLED = 48_000


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    pixel: PixelFeatures
    basis: Basis
    standardised: bool = False  # whether the densities see the basis's channels, or the pixel features themselves
    limits: Limits | None = None

    @property
    def key(self) -> tuple[object, ...]:
        return self.pixel, self.basis.key, self.limits and self.limits.key, self.standardised

    @property
    def names(self) -> tuple[str, ...]:
        if self.standardised and self.basis.axes is not None:
            return tuple(f"Principal component {number + 1}" for number in range(self.basis.size))
        return self.pixel.names

    def of_values(self, values: Array) -> Array:
        """(C, n) channel values to (R, n) features."""
        if not self.standardised:
            return self.pixel(values)
        return self._channels(self.limits.clipped(values) if self.limits else values)

    def read(self, image: Image, box: Box, step: int = 1) -> Window:
        """The basis's channels. With a step, `box` counts every `step`-th pixel of the image."""
        channels = np.empty((self.basis.size, *box.shape), np.float32)
        valid, measured = np.ones((2, *box.shape), bool)
        rows = max(1, _STRIP_VALUES // (box.shape[1] * image.shape[2]))
        for top in range(box.top, box.bottom, rows):
            strip = box._replace(top=top, bottom=min(top + rows, box.bottom))
            values, present = all_columns(image, strip, step)
            where = strip.within(box).slices()
            if self.limits and not self.limits.hold_all(values):
                around = strip.grown(1).clipped(Box(0, 0, *image.bounds.strided_shape(step)))
                faults = self.limits.faults(all_columns(image, around, step)[0], around.shape)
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

    def without_outliers(self, samples: Samples) -> Samples:
        """A stroke can cross a hot pixel or a border, and one such value would swamp its class's variance."""
        if self.limits is None or self.limits.hold_all(samples.values.T):
            return samples
        kept = self.limits.hold(samples.values.T) | ~samples.positioned
        return samples[kept | ~np.isin(samples.class_ids, samples.class_ids[kept])]

    def _channels(self, values: Array) -> Array:
        return in_chunks(lambda chunk: self.basis(self.pixel(chunk)), values, 3 * len(values))


def all_columns(image: Image, box: Box, step: int = 1) -> tuple[Array, Array | None]:
    """(C, h × w) values, which are 0 where there is no data, and (h, w) where there is. `box` counts steps."""
    pixels, valid = image.read(Box(*(side * step for side in box)).clipped(image.bounds), step)
    if valid is not None:
        pixels = np.where(valid[..., None], pixels, 0)
    return pixels.reshape(-1, pixels.shape[2]).T, valid


def new_space(samples: Samples, channels: Channels, settings: Settings, images: Mapping[int, Image]) -> FeatureSpace:
    """It is pooled over the sampled images, and does not depend on their order."""
    pixel = PixelFeatures(channels, settings.colour_space, settings.channels)
    image_ids = [image_id for image_id in samples.images if image_id in images]
    probes = (_typical_values(images[image_id], _MOST_PIXELS_POOLED // len(image_ids)) for image_id in image_ids)
    # Sorted, so that even the rounding of sums is the same in any order.
    pooled = sorted((values for values in probes if values.size), key=np.ndarray.tobytes)
    typical, limits = samples.values.T, None
    if pooled:
        typical, limits = _ordinary_values(np.concatenate(pooled, axis=1), samples, pixel)
    space = FeatureSpace(pixel, Basis.of(pixel(typical)), limits=limits)
    if not ((count := settings.principal_components) and settings.uses("principal_components")):
        return space
    if count > len(pixel.names):
        raise BayesBrushError(f"There cannot be {count} principal components of {len(pixel.names)} features.")
    return FeatureSpace(pixel, Basis.principal(pixel(space.without_outliers(samples).values.T), count), True, limits)


def _typical_values(image: Image, most_pixels: int) -> Array:
    checkpoint()
    values = image.probe
    if values.shape[1] <= most_pixels:
        return values
    return values[:, np.linspace(0, values.shape[1] - 1, max(most_pixels, 1)).astype(int)]


def _ordinary_values(values: Array, samples: Samples, pixel: PixelFeatures) -> tuple[Array, Limits]:
    """The ordinary ones among (C, n) values, and the limits that tell them."""
    usual = Limits.of(values)
    if pixel.chosen and pixel.colour_space == "rgb":
        usual = usual.only_for([channel - 1 for channel in pixel.chosen])
    limits = usual
    if not usual.hold_all(samples.values.T):
        limits = usual.admitting([samples.values[samples.class_ids == class_id].T for class_id in samples.classes])
    held = limits.hold(values)
    # Outliers that were painted as a class keep their values, but they must not set the unit for all the rest.
    return usual.clipped(values[:, held] if held.any() else values), limits
