"""One number for how much a pixel looks like its class's objects, be they brighter, darker or of another colour."""

from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush.measure.objects.blocks import Cuboid
from bayesbrush.measure.objects.stack import Stack

_PATCH, _MOST_PATCHES = 256, 32
_SURROUND = 4  # pixels
_HALF_TRUSTED_GRAIN = 0.3  # as a share of the contrast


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
    sums = sum(
        _sums(stack, class_id, z, Box(y, x, y + _PATCH, x + _PATCH).clipped(stack.bounds.box))
        for z, y, x in patches.tolist()
    )
    counts, totals = np.hsplit(np.asarray(sums), [1])
    inside, surround, grain = totals / np.maximum(counts, 1)
    contrast = inside - surround
    if not counts.all() or not contrast.any():
        return Brightness(surround, np.zeros_like(contrast), 0.0)
    # Each channel counts by its contrast against its own grain, so that its units do not matter.
    spread = grain + (0.05 * contrast) ** 2
    weights = np.divide(contrast, spread, out=np.zeros_like(contrast), where=spread > 0)
    weights /= weights @ contrast
    relative_grain = np.abs(weights) @ np.sqrt(grain)
    return Brightness(surround, weights, float(1 / (1 + min(relative_grain / _HALF_TRUSTED_GRAIN, 1e3) ** 4)))


def _sums(stack: Stack, class_id: int, plane: int, box: Box) -> Array:
    """(3, 1 + C) a count and then the sum of: the class's pixels, those around them, and its squared grain."""
    from scipy.ndimage import maximum_filter

    pixels, valid = stack.images[plane].read(box)
    inside = stack.maps[plane].read(box) == class_id
    around = maximum_filter(inside, 2 * _SURROUND + 1) & ~inside
    if valid is not None:
        inside, around = inside & valid, around & valid
    # The second difference along a row ignores smooth shading. For white noise its variance is six times the noise's.
    y, x = np.nonzero(inside[:, :-2] & inside[:, 1:-1] & inside[:, 2:])
    grain = (pixels[y, x] - 2.0 * pixels[y, x + 1].astype(np.float64) + pixels[y, x + 2]) ** 2 / 6
    parts = pixels[inside], pixels[around], grain
    return np.array([[len(part), *part.sum(axis=0, dtype=np.float64)] for part in parts])
