"""The feature space for a new fit: its limits, its basis, its recipe and its working scale."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.calibration import METRES, PixelSize, length_unit
from bayesbrush.data.channels import Channels
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.limits import Limits
from bayesbrush.model.features.patches import FeatureSpace, magnification
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.features.recipes import TEXTURE_2
from bayesbrush.model.features.scale import choose_scale
from bayesbrush.model.settings import Settings

_MOST_PIXELS_POOLED = 48_000


class _Survey(NamedTuple):
    """What is needed of a sampled image, so that it can be let go."""

    values: Array  # (C, n) typical pixels
    area: int
    pixel_size: PixelSize | None


def new_space(samples: Samples, channels: Channels, settings: Settings, images: Mapping[int, Image]) -> FeatureSpace:
    """It is pooled over the sampled images, and does not depend on their order."""
    pixel = PixelFeatures(channels, settings.colour_space, settings.channels)
    image_ids = [image_id for image_id in samples.images if image_id in images]
    surveys = [_survey(images[image_id], _MOST_PIXELS_POOLED // len(image_ids)) for image_id in image_ids]
    # Sorted, so that even the rounding of sums is the same in any order.
    pooled = sorted((survey.values for survey in surveys if survey.values.size), key=np.ndarray.tobytes)
    typical, limits = samples.values.T, None
    if pooled:
        typical, limits = _without_outliers(np.concatenate(pooled, axis=1), samples, pixel)

    if (count := settings.principal_components) and settings.uses("principal_components"):
        if count > len(pixel.names):
            raise BayesBrushError(f"There cannot be {count} principal components of {len(pixel.names)} features.")
        basis = Basis.principal(pixel(without_strays(samples, limits).values.T), count)
        return FeatureSpace(pixel, basis, standardised=True, limits=limits)
    space = FeatureSpace(pixel, Basis.of(pixel(typical)), limits=limits)
    if settings.model != "auto":
        return space
    if not surveys:
        return replace(space, standardised=True)

    size = _coarsest([survey.pixel_size for survey in surveys if survey.pixel_size])
    space = replace(space, standardised=True, context=True, recipe=TEXTURE_2[1], pixel_size=size)
    scale = settings.scale
    if isinstance(scale, str):
        area = min(survey.area / np.prod(magnification(survey.pixel_size, size)) for survey in surveys)
        scale = choose_scale(samples[np.isin(samples.image_ids, image_ids)], images, space, area)
    return replace(space, recipe=TEXTURE_2[scale])


def without_strays(samples: Samples, limits: Limits | None) -> Samples:
    """A stroke can cross a hot pixel or a border, and one such value would swamp its class's variance."""
    if limits is None or limits.hold_all(samples.values.T):
        return samples
    kept = limits.hold(samples.values.T) | ~samples.positioned
    return samples[kept | ~np.isin(samples.class_ids, samples.class_ids[kept])]


def _survey(image: Image, most_pixels: int) -> _Survey:
    checkpoint()
    values = image.probe
    if values.shape[1] > most_pixels:
        values = values[:, np.linspace(0, values.shape[1] - 1, max(most_pixels, 1)).astype(int)]
    return _Survey(values, image.bounds.area, image.metadata.pixel_size)


def _without_outliers(values: Array, samples: Samples, pixel: PixelFeatures) -> tuple[Array, Limits]:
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


def _coarsest(sizes: list[PixelSize]) -> PixelSize | None:
    """Every image can be reduced to it, whereas none can be given detail that it lacks."""

    def rank(size: PixelSize) -> tuple[float, str]:
        return size.area * METRES.get(length_unit(size.unit) or "", 0) ** 2, str(size)

    return max(sizes, key=rank, default=None)
