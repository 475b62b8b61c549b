"""One number for how much a pixel looks like its class's objects, be they brighter, darker or of another colour."""

from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush.measure.objects.blocks import Cuboid
from bayesbrush.measure.objects.stack import Stack

_PATCH, _MOST_PATCHES = 256, 32
_MOST_VALUES = 30_000  # of each kind from a patch
_RIDGE, _LEAST_SEPARATION = 0.05, 1e-6
_SURROUND = 4  # pixels
_HALF_TRUSTED_GRAIN, _HALF_TRUSTED_SPREAD = 0.3, 0.9  # as shares of the contrast


@dataclass(frozen=True, eq=False)
class Brightness:
    """A projection of the channels that averages 0 just outside the objects, and 1 inside them."""

    surround: Array  # (C,)
    weights: Array  # (C,)
    trust: float  # near 1 where the contrast stands clear of noise and texture, and near 0 where it is lost in them

    def read(self, stack: Stack, window: Cuboid) -> Array:
        """(d, h, w) float32, and 0 where there is no data."""
        values = np.zeros(window.shape, np.float32)
        precision = np.result_type(stack.images[0].dtype, np.float32)
        surround, weights = self.surround.astype(precision), self.weights.astype(precision)
        for part in window.tiles((1, CELL, CELL), stack.bounds):
            part = part.clipped(window)
            pixels, valid = stack.images[part.front].read(part.box)
            if valid is not None:
                pixels = np.where(valid[..., None], pixels, surround)
            plane = values[part.slices_in(window)][0]
            # Not a matrix product, which would round a pixel differently in different windows.
            for channel in np.flatnonzero(self.weights):
                plane += (pixels[..., channel] - surround[channel]) * weights[channel]
        return values


def brightness_of(stack: Stack, class_id: int, centres: Array) -> Brightness:
    """From patches around an even sample of the (n, 3) centres of a class's objects."""
    sample = centres[np.linspace(0, len(centres) - 1, min(len(centres), _MOST_PATCHES)).astype(int)]
    patches = np.unique(sample // (1, _PATCH, _PATCH), axis=0) * (1, _PATCH, _PATCH)
    samples = (
        _samples(stack, class_id, z, Box(y, x, y + _PATCH, x + _PATCH).clipped(stack.bounds.box))
        for z, y, x in patches.tolist()
    )
    inside, around, grain = map(np.concatenate, zip(*samples, strict=True))
    nothing = Brightness(np.zeros(inside.shape[1]), np.zeros(inside.shape[1]), 0.0)
    if not (len(inside) and len(around) and len(grain)):
        return nothing
    surround = around.mean(axis=0)
    contrast, deviations = inside.mean(axis=0) - surround, [part - part.mean(axis=0) for part in (inside, around)]
    # Fisher's discriminant. Its ridge is relative to each channel, so that their units do not matter.
    scatter = sum(part.T @ part / len(part) for part in deviations)
    scale = np.sqrt(np.diag(scatter) + contrast**2)
    scale[scale == 0] = 1
    weights = np.linalg.solve(scatter / np.outer(scale, scale) + _RIDGE * np.eye(len(scale)), contrast / scale) / scale
    if weights @ contrast < _LEAST_SEPARATION:
        return nothing
    weights /= weights @ contrast
    noise = np.std(grain @ weights) / _HALF_TRUSTED_GRAIN
    texture = np.std(inside @ weights) / _HALF_TRUSTED_SPREAD
    return Brightness(surround, weights, float(1 / (1 + noise**4 + texture**4)))


def _samples(stack: Stack, class_id: int, plane: int, box: Box) -> list[Array]:
    """Three (n, C) arrays: some of the class's pixels, some of those around them, and the grain within it."""
    pixels, valid = stack.images[plane].read(box)
    inside = stack.maps[plane].read(box) == class_id
    from scipy.ndimage import maximum_filter

    around = maximum_filter(inside, 2 * _SURROUND + 1, mode="nearest") & ~inside
    if valid is not None:
        inside, around = inside & valid, around & valid

    def some(mask: Array, shift: int = 0) -> Array:
        y, x = np.array(np.nonzero(mask))[:, :: np.count_nonzero(mask) * pixels.shape[2] // _MOST_VALUES + 1]
        return np.asarray(pixels[y, x + shift], np.float64)

    # The second difference along a row ignores smooth shading. For white noise its variance is six times the noise's.
    three = inside[:, :-2] & inside[:, 1:-1] & inside[:, 2:]
    return [some(inside), some(around), (some(three) - 2 * some(three, 1) + some(three, 2)) / np.sqrt(6)]
