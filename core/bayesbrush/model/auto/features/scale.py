"""Choosing how texture is measured, from the image around the strokes.

The working scale is that at which the image's detail is about a pixel wide, unless that would blur a class away.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.cache import ByteCache
from bayesbrush.data.calibration import METRES, PixelSize, length_unit
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.auto.features.space import TextureSpace, magnification
from bayesbrush.model.auto.features.working import WorkingImage
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.padding import padded
from bayesbrush.model.features.space import FeatureSpace

_SMALLEST_SIDE = 256  # in working pixels, below which wide features would span the image
_WINDOW = 128
_MOST_WINDOWS = 24
_FEWEST_WINDOWS_A_CLASS = 4
# The period of the detail, in pixels, from which each scale is used. A sharp photograph has about 3.5.
_LEAST_PERIODS = {2: 6.5, 4: 9.0, 8: 26.0}
_NOISE_MARGIN = 1.3
_BLUR_PER_SCALE = 8  # the side of the square over which classes must still differ, in working pixels
_LEAST_CONTRAST_KEPT = 0.5
_MOST_PLANES_COMPARED = 3
_LEAST_LIKENESS = 0.1  # the correlation of neighbouring planes, from which they count as a volume


def new_texture_space(
    pixels: FeatureSpace, samples: Samples, images: Mapping[int, Image], scale: int | str
) -> TextureSpace:
    """`samples` all lie on `images`. A `scale` that is no number is chosen here."""
    described = [(images[key].metadata.pixel_size, images[key].bounds.area) for key in samples.images]
    space = TextureSpace(pixels, pixel_size=_coarsest([size for size, _ in described if size]))
    if isinstance(scale, str):
        areas = (area / np.prod(magnification(size, space.pixel_size)) for size, area in described)
        scale = choose_scale(samples, images, space, min(areas))
    space = replace(space, scale=scale)
    return replace(space, in_depth=_is_volume(samples, images, space))


def choose_scale(samples: Samples, images: Mapping[int, Image], space: TextureSpace, smallest_area: float) -> int:
    """`samples` all lie on `images`, the smallest of which has this area at the space's pixel size."""
    allowed = [scale for scale in _LEAST_PERIODS if smallest_area >= (scale * _SMALLEST_SIDE) ** 2]
    if not allowed:
        return 1
    greys, colours = [], {class_id: list[list[Array]]() for class_id in samples.classes}
    for class_id, window in _windows(samples, images, space):
        greys.append(space.pixels.basis.grey(window))
        colours[class_id].append([_central_mean(window, side) for side in (3, *(_BLUR_PER_SCALE * s for s in allowed))])
    period = detail_period(np.array(greys))
    kept = _contrast_kept([np.array(means) for means in colours.values()])
    suitable = [
        s
        for s, share in zip(allowed, kept, strict=True)
        if period >= _LEAST_PERIODS[s] and share >= _LEAST_CONTRAST_KEPT
    ]
    return max(suitable, default=1)


def detail_period(windows: Array) -> float:
    """The period, in pixels, that halves the slope energy of (n, N, N) windows. White noise does not count."""
    enlarged = 1
    # Repeating pixels gives sharp steps, but no detail.
    while enlarged < 8 and all(_in_pairs(windows, axis) for axis in (1, 2)):
        windows, enlarged = windows[:, ::2, ::2], 2 * enlarged
    size = windows.shape[1]
    taper = np.outer(np.hanning(size), np.hanning(size)).astype(np.float32)
    spectra = np.fft.rfft2((windows - windows.mean(axis=(1, 2), keepdims=True)) * taper)
    rings = np.rint(size * np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size))).astype(int).ravel()
    power = np.bincount(rings, (spectra.real**2 + spectra.imag**2).sum(axis=0).ravel()) / np.bincount(rings)
    signal = np.maximum(power[: size // 2] - _NOISE_MARGIN * np.median(power[size // 2 :]), 0)
    # A ring's length grows with its frequency, and a squared slope with the square of it.
    energy = np.cumsum(signal * np.arange(size // 2) ** 3)
    if not energy[-1]:
        return 2.0 * enlarged
    return float(enlarged * size / np.searchsorted(energy, energy[-1] / 2))


def _in_pairs(windows: Array, axis: int) -> bool:
    """Whether every window's rows, or columns, come in equal pairs."""
    changes = np.asarray(np.diff(windows, axis=axis).any(axis=3 - axis))
    return not (changes[:, ::2].any(axis=1) & changes[:, 1::2].any(axis=1)).any()


def _windows(samples: Samples, images: Mapping[int, Image], space: TextureSpace) -> Iterator[tuple[int, Array]]:
    """A class id and the (R, N, N) channels around each of a few samples, spread over the strokes."""
    per_class = max(_MOST_WINDOWS // len(samples.classes), _FEWEST_WINDOWS_A_CLASS)
    chosen = samples[samples.fair_subsample(per_class, seed=0)]
    for image_id in chosen.images:
        working, here = WorkingImage(images[image_id], space, ByteCache(0)), chosen[chosen.image_ids == image_id]
        for class_id, y, x in zip(here.class_ids.tolist(), here.y.tolist(), here.x.tolist(), strict=True):
            top, left, _, _ = working.covering(Box(y, x, y + 1, x + 1))
            yield (
                class_id,
                padded(working.read, working.bounds, Box(top, left, top + 1, left + 1), _WINDOW // 2).channels[
                    :, 1:, 1:
                ],
            )


def _central_mean(window: Array, side: int) -> Array:
    start = (_WINDOW - side) // 2
    return np.asarray(window[:, start : start + side, start : start + side].mean(axis=(1, 2)))


def _contrast_kept(classes: list[Array]) -> Array:
    """For each blur but the first, the least share of their contrast that two classes of distinct colour keep.

    Each class has (n, blurs, R) mean colours around its samples.
    """
    kept = np.ones(classes[0].shape[1] - 1)
    for one, other in combinations(classes, 2):
        differences = one.mean(axis=0) - other.mean(axis=0)
        sharp = differences[0] @ differences[0]
        if sharp > (one[:, 0].var(axis=0) + other[:, 0].var(axis=0)).sum():
            kept = np.minimum(kept, differences[1:] @ differences[0] / sharp)
    return kept


def _coarsest(sizes: list[PixelSize]) -> PixelSize | None:
    """Every image can be reduced to it, whereas none can be given detail that it lacks."""

    def rank(size: PixelSize) -> tuple[float, str]:
        return size.area * METRES.get(length_unit(size.unit) or "", 0) ** 2, str(size)

    return max(sizes, key=rank, default=None)


def _is_volume(samples: Samples, images: Mapping[int, Image], space: TextureSpace) -> bool:
    """Whether every sampled image is a plane of a stack, and is like the planes beside it.

    Thick sections, sections out of register and unrelated pages have nothing to lend each other.
    """
    likenesses: list[float] = []
    for image_id in samples.images:
        if not (around := space.neighbours(images[image_id], reach=1)):
            return False
        if len(likenesses) < _MOST_PLANES_COMPARED:
            here = samples[samples.image_ids == image_id]
            middle = int(np.median(here.y)), int(np.median(here.x))
            nearest = min(around, key=lambda neighbour: abs(neighbour.distance))
            likenesses.append(_likeness(images[image_id], nearest.image, middle, space))
    return float(np.median(likenesses)) > _LEAST_LIKENESS


def _likeness(one: Image, other: Image, middle: tuple[int, int], space: TextureSpace) -> float:
    """The correlation of two planes around a point, without their noise, or the uneven light that they share."""
    details = []
    for image in (one, other):
        working = WorkingImage(image, space, ByteCache(0))
        box = working.covering(Box(*middle, *middle)).grown(_WINDOW).clipped(working.bounds)
        channels = padded(working.read, working.bounds, box, radius_of(12)).channels
        details.append((centre(blur(channels, 3), box.shape) - blur(channels, 12)).ravel())
    return float(details[0] @ details[1] / (np.linalg.norm(details[0]) * np.linalg.norm(details[1]) + 1e-12))
