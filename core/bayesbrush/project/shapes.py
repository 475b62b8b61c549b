"""The pixels that each labelling tool covers, as ascending flat indices.

Points are (x, y) in pixels, and the pixel in column 3 spans x from 3 to 4.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image
from bayesbrush.project.runs import polygon_runs

Point = tuple[float, float]

LARGEST_POLYGON = 4096**2
FILL_REACH = 1024


def brush_segment(start: Point, end: Point, diameter: float, bounds: Box) -> Array:
    """A round brush dragged between the centres of two pixels."""
    first, last = np.floor(start), np.floor(end)
    radius = max(diameter / 2, 0.5)
    # A long diagonal goes in pieces, since its bounding box could be most of a huge image.
    knots = np.linspace(first, last, int(np.abs(last - first).max() // max(64, diameter)) + 2)
    pieces = []
    for a, b in pairwise(knots):
        (left, top), (right, bottom) = np.minimum(a, b).astype(int), np.maximum(a, b).astype(int)
        box = Box(top, left, bottom + 1, right + 1).grown(math.ceil(radius) + 1).clipped(bounds)
        y, x = np.ogrid[box.slices()]
        (dx, dy), x, y = b - a, x - a[0], y - a[1]
        along = np.clip((x * dx + y * dy) / (dx * dx + dy * dy or 1), 0, 1)
        pieces.append(_indices((x - along * dx) ** 2 + (y - along * dy) ** 2 <= radius**2, box, bounds))
    return merged(pieces)


def merged(pieces: Sequence[Array]) -> Array:
    indices = np.sort(np.concatenate(pieces))
    return indices[np.diff(indices, prepend=-1) > 0]


def polygon(corners: Sequence[Point], bounds: Box) -> Array:
    """The pixels whose centres lie inside, by the even-odd rule."""
    if len(corners) < 3:
        return np.empty(0, np.int64)
    runs = polygon_runs([corners], bounds)
    if runs.box.area > LARGEST_POLYGON:
        raise BayesBrushError(f"A polygon may span {LARGEST_POLYGON / 1e6:.0f} megapixels; draw a smaller one.")
    return runs.indices(bounds.right)


def flood(image: Image, point: Point, tolerance: float) -> Array:
    """The region around a point where no channel differs from it by more than a share of that channel's range."""
    from scipy.ndimage import label

    x, y = math.floor(point[0]), math.floor(point[1])
    if not (0 <= y < image.shape[0] and 0 <= x < image.shape[1]):
        return np.empty(0, np.int64)
    box = Box(y, x, y + 1, x + 1).grown(FILL_REACH).clipped(image.bounds)
    pixels, valid = image.read(box)
    seed = y - box.top, x - box.left
    alike = np.ones(box.shape, bool) if valid is None else valid.copy()
    if not alike[seed]:
        return np.empty(0, np.int64)
    reach = tolerance * np.ptp(np.column_stack([image.probe, pixels[seed]]).astype(np.float64), axis=1)
    for channel, value in enumerate(pixels[seed].tolist()):
        plane = pixels[..., channel]
        alike &= (plane >= value - float(reach[channel])) & (plane <= value + float(reach[channel]))
    regions = label(alike)[0]
    return _indices(regions == regions[seed], box, image.bounds)


def _indices(mask: Array, box: Box, bounds: Box) -> Array:
    y, x = mask.nonzero()
    return np.asarray((y + box.top) * bounds.right + x + box.left, np.int64)
