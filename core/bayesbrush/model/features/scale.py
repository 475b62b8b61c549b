"""Choosing the working scale, from the image around the strokes.

It is the scale at which the image's detail is about a pixel wide, unless that would blur a class away.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.cache import ByteCache
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.features.padding import padded
from bayesbrush.model.features.patches import FeatureSpace
from bayesbrush.model.features.working import WorkingImage

_SMALLEST_SIDE = 256  # in working pixels, below which wide features would span the image
_WINDOW = 128
_MOST_WINDOWS = 24
_FEWEST_WINDOWS_A_CLASS = 4
# The period of the detail, in pixels, from which each scale is used. A sharp photograph has about 3.5.
_LEAST_PERIODS = {2: 6.5, 4: 9.0, 8: 26.0}
_NOISE_MARGIN = 1.3
_BLUR_PER_SCALE = 8  # the side of the square over which classes must still differ, in working pixels
_LEAST_CONTRAST_KEPT = 0.5


def choose_scale(samples: Samples, images: Mapping[int, Image], space: FeatureSpace, smallest_area: float) -> int:
    """`samples` all lie on `images`, the smallest of which has this area at the space's pixel size."""
    allowed = [scale for scale in _LEAST_PERIODS if smallest_area >= (scale * _SMALLEST_SIDE) ** 2]
    if not allowed:
        return 1
    greys, colours = [], {class_id: list[list[Array]]() for class_id in samples.classes}
    for class_id, window in _windows(samples, images, space):
        greys.append(space.basis.grey(window))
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


def _windows(samples: Samples, images: Mapping[int, Image], space: FeatureSpace) -> Iterator[tuple[int, Array]]:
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
