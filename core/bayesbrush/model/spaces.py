"""The feature space for a new fit: its limits, its basis, its recipe and its working scale."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.calibration import METRES, PixelSize, length_unit
from bayesbrush.data.channels import Channels
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.limits import Limits
from bayesbrush.model.features.padding import padded
from bayesbrush.model.features.patches import FeatureSpace, magnification
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.features.recipes import TEXTURE_2, VOLUME_1
from bayesbrush.model.features.scale import choose_scale
from bayesbrush.model.features.working import WorkingImage
from bayesbrush.model.settings import Settings

_MOST_PIXELS_POOLED = 48_000
_MOST_PLANES_COMPARED = 3
_WINDOW = 256
_LEAST_LIKENESS = 0.1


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
    space = replace(space, recipe=TEXTURE_2[scale])
    return replace(space, recipe=VOLUME_1[scale]) if _is_volume(samples, images, space) else space


def _is_volume(samples: Samples, images: Mapping[int, Image], space: FeatureSpace) -> bool:
    """Whether every sampled image is a plane of a stack, and is like the planes beside it.

    Thick sections, sections out of register and unrelated pages have nothing to lend each other.
    """
    likenesses: list[float] = []
    for image_id in (image_id for image_id in samples.images if image_id in images):
        if not (around := space.neighbours(images[image_id], reach=1)):
            return False
        if len(likenesses) < _MOST_PLANES_COMPARED:
            here = samples[samples.image_ids == image_id]
            middle = int(np.median(here.y)), int(np.median(here.x))
            nearest = min(around, key=lambda neighbour: abs(neighbour.distance))
            likenesses.append(_likeness(images[image_id], nearest.image, middle, space))
    return float(np.median(likenesses)) > _LEAST_LIKENESS


def _likeness(one: Image, other: Image, middle: tuple[int, int], space: FeatureSpace) -> float:
    """The correlation of two planes around a point, without their noise, or the uneven light that they share."""
    details = []
    for image in (one, other):
        working = WorkingImage(image, space, ByteCache(0))
        box = working.covering(Box(*middle, *middle)).grown(_WINDOW // 2).clipped(working.bounds)
        channels = padded(working.read, working.bounds, box, radius_of(12)).channels
        details.append((centre(blur(channels, 3), box.shape) - blur(channels, 12)).ravel())
    return float(details[0] @ details[1] / (np.linalg.norm(details[0]) * np.linalg.norm(details[1]) + 1e-12))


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
