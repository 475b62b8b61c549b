"""Lining up two images of one place, so that the map of one can be read on the grid of the other."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.image import Image
from bayesbrush.io.geo.projection import to_pixels
from bayesbrush.project.quantities import conversion

_NODE_SPACING = 32  # pixels. Between nodes so close, a change of projection is as good as linear
_MOST_READ = 16 * CELL**2  # pixels at once
_CLEAR_PEAK = 12  # standard deviations of a phase correlation


@dataclass(frozen=True)
class Alignment:
    """With no georeferences, the two grids are one."""

    first: Georeference | None
    second: Georeference | None

    @classmethod
    def of(cls, first: Image, second: Image, names: tuple[str, str]) -> "Alignment":
        """Images that cannot be lined up are refused with the cause."""
        places, both = (first.metadata.georeference, second.metadata.georeference), " and ".join(names)
        sizes = first.metadata.pixel_size, second.metadata.pixel_size
        if places[0] and places[1]:
            if bool(places[0].crs) != bool(places[1].crs) and places[0].transform != places[1].transform:
                raise BayesBrushError(
                    f"{both} cannot be lined up: {names[bool(places[0].crs)]} names no coordinate system."
                )
        elif any(places):
            raise BayesBrushError(f"{both} cannot be lined up: {names[bool(places[0])]} has no georeference.")
        elif first.bounds != second.bounds:
            raise BayesBrushError(f"{both} cannot be lined up: they differ in size, and neither has a georeference.")
        elif _differ(*sizes):
            raise BayesBrushError(f"{both} cannot be lined up: their pixels are {sizes[0]} and {sizes[1]}.")
        elif (shift := _shift(first, second)) > 1:
            raise BayesBrushError(
                f"{both} cannot be lined up: neither has a georeference, and one is shifted by {shift} pixels. "
                "Register them first."
            )
        return cls(*places)

    def at(self, points: Array) -> Array:
        """(n, 2) columns and rows of the first image, as those of the second. NaN where there are none."""
        if self.first is None or self.second is None:
            return points
        return to_pixels(self.first.to_map(points), self.first.crs, self.second)

    def read(self, read: Callable[[Box], Array], bounds: Box, box: Box) -> Array:
        """(h, w) for a box of the first image: what `read` has under each pixel's centre, or 0 outside `bounds`."""
        from scipy.ndimage import map_coordinates

        if self.first == self.second and box.clipped(bounds) == box:
            return read(box)
        down, across = (
            np.arange(start, start + size + _NODE_SPACING, _NODE_SPACING) + 0.5
            for start, size in zip(box[:2], box.shape, strict=True)
        )
        nodes = self.at(np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)).T.reshape(2, len(down), -1)
        between = np.indices(box.shape) / _NODE_SPACING
        # The nudge keeps a centre that falls exactly on an edge from going either way.
        x, y = (np.nan_to_num(map_coordinates(each, between, order=1) + 1e-6, nan=-1) for each in nodes)
        inside, values = (x >= 0) & (x < bounds.right) & (y >= 0) & (y < bounds.bottom), np.zeros(box.shape, np.uint8)
        values[inside] = _picked(read, y[inside].astype(int), x[inside].astype(int))
        return values


def _differ(first: PixelSize | None, second: PixelSize | None) -> bool:
    """Where both are stated."""
    if first is None or second is None:
        return False
    return not math.isclose(
        first.area * (conversion(f"{first.unit}²", f"{second.unit}²") or 1), second.area, rel_tol=0.01
    )


def _picked(read: Callable[[Box], Array], rows: Array, columns: Array) -> Array:
    """The values at some pixels. If they are far apart, as in a much finer image, they are read in halves."""
    if not len(rows):
        return np.empty(0, np.uint8)
    box = Box(int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1)
    if box.area > _MOST_READ:
        return np.concatenate([_picked(read, *half) for half in np.array_split(np.array([rows, columns]), 2, axis=1)])
    return np.asarray(read(box)[rows - box.top, columns - box.left])


def _shift(first: Image, second: Image) -> int:
    """By how many pixels their middles are plainly displaced, by phase correlation. 0 where that is not plain."""
    y, x = (side // 2 for side in first.bounds.shape)
    box = Box(y, x, y, x).grown(CELL // 2).clipped(first.bounds)
    taper, spectra = np.outer(*map(np.hanning, box.shape)), []
    for image in (first, second):
        pixels, valid = image.read(box)
        grey = np.where(True if valid is None else valid[..., None], pixels, 0).mean(axis=2)
        spectra.append(np.fft.fft2((grey - grey.mean()) * taper))
    product = spectra[0] * spectra[1].conj()
    match = np.fft.ifft2(product / np.maximum(np.abs(product), 1e-6 * np.abs(product).max() + 1e-300)).real
    peak = np.array(np.unravel_index(match.argmax(), box.shape))
    # Something that has moved over a still scene gives a second peak, beside the one at no shift.
    is_plain = match.max() > _CLEAR_PEAK * match.std() > 2 * match[0, 0]
    return int(np.minimum(peak, box.shape - peak).max()) if is_plain else 0
