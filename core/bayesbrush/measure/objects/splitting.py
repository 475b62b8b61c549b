"""Dividing clumps of touching objects.

A watershed cuts each clump at every waist of its distance to the edge, to which a little of the brightness is added.
A cut is kept only if the evidence for it is firm: a waist that is deep for the object's size, or a dim seam along it.
"""

import math

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.measure.objects.blocks import Shape, neighbours
from bayesbrush.measure.objects.stack import Stack
from bayesbrush.measure.objects.watershed import Basins, Borders, borders_of, climb, merge_basins

# Lengths are in pixels. Along a coarser axis they span the same real length, and so fewer pixels.
_FINE_BLUR, _COARSE_BLUR, _NEARBY, _HALO = 0.7, 2.0, 3, 6
_LARGEST_PINHOLE = 4
_DIMMEST_TOP = 0.3
_CORE_BRIGHTNESS, _CORE_SHARE = 0.5, 0.5
_BRIGHTNESS_HEIGHT = 1.5
_FIRM_WAIST, _FIRM_WAIST_PER_RADIUS = 0.8, 0.05
_LEAST_WAIST = 0.1  # so that a seam can count where there is no waist
_SEAM_WEIGHT, _STRONGEST_SEAM = 15, 0.1
_DOUBTFUL_PIXELS = 30  # a part this small needs twice the evidence
_EAGERNESS_RANGE = 8  # the factor by which either end of the control changes the evidence needed


class Splitter:
    """What it makes of a clump depends on that clump alone, and on the image within `halo` of it."""

    def __init__(self, stack: Stack, eagerness: float) -> None:
        self._axes, self._steps = list(stack.axes), np.array(neighbours(stack.bounds))
        self._spacing = np.array(stack.spacing) / min(stack.spacing[1:])
        self._per_pixel = np.zeros(3)  # how many steps along each axis make a pixel's length
        self._per_pixel[self._axes] = np.minimum(1 / self._spacing[self._axes], 1)
        self._evidence_needed = _EAGERNESS_RANGE ** (1 - 2 * eagerness)
        depth, height, width = (math.ceil(_HALO * steps) for steps in self._per_pixel)
        self.halo: Shape = depth, height, width

    def split(self, mask: Array, brightness: Array, trust: float) -> Array:
        """(d, h, w) int32 objects numbered from 1, for a window that holds whole clumps and its `Brightness`."""
        heights, seams = self._relief(mask, brightness, np.float32(trust))
        # With a margin, a neighbour is always a fixed step away in the flat array.
        margins = [(1, 1) if axis in self._axes else (0, 0) for axis in range(3)]
        heights = np.pad(np.where(mask, heights, -np.inf), margins, constant_values=-np.inf)
        steps = (self._steps @ (np.array(heights.strides) // heights.itemsize)).tolist()
        heights, seams = heights.ravel(), np.pad(seams, margins).ravel()
        pixels = np.flatnonzero(heights > -np.inf)

        def length_and_seam(here: Array, there: Array) -> Array:
            return np.array([np.ones(len(here)), np.maximum(seams[here], seams[there])])

        basins, summits = climb(heights, pixels, steps)
        borders = borders_of(basins, heights, pixels, steps, length_and_seam)
        owners = merge_basins(Basins(heights[summits], np.bincount(basins)), borders, self._firmness)
        objects = np.zeros(mask.shape, np.int32)
        objects[mask] = np.cumsum(owners == np.arange(len(owners)), dtype=np.int32)[owners][basins]
        return objects

    def _relief(self, mask: Array, brightness: Array, trust: np.float32) -> tuple[Array, Array]:
        """The height of each pixel, and how much dimmer it is than its surroundings."""
        from scipy.ndimage import gaussian_filter, maximum_filter

        fine, coarse = (
            gaussian_filter(brightness, sigma * self._per_pixel, mode="nearest", truncate=3)
            for sigma in (_FINE_BLUR, _COARSE_BLUR)
        )
        top = np.maximum(maximum_filter(fine, 2 * np.rint(_NEARBY * self._per_pixel).astype(int) + 1), _DIMMEST_TOP)
        solid = self._without_pinholes(mask)
        # A map often bridges the gap between close objects. Their bright cores still have a waist there.
        core, share = solid & (fine > _CORE_BRIGHTNESS * top), _CORE_SHARE * trust
        distance = self._smoothed((1 - share) * self._distance(solid) + share * self._distance(core), solid)
        return distance + trust * _BRIGHTNESS_HEIGHT * (fine + coarse) / 2, trust * (coarse - fine) / top

    def _without_pinholes(self, mask: Array) -> Array:
        from scipy.ndimage import label

        gaps = label(~mask if len(mask) > 1 else ~mask[0])[0].reshape(mask.shape)
        pinholes = np.bincount(gaps.ravel()) <= _LARGEST_PINHOLE
        for axis in self._axes:
            pinholes[gaps.take([0, -1], axis)] = False
        return np.asarray(mask | pinholes[gaps])

    def _distance(self, mask: Array) -> Array:
        """To the nearest pixel outside the mask. The image's own edge does not count, as objects go on beyond it."""
        from scipy.ndimage import distance_transform_edt

        distance, spacing = np.zeros(mask.shape, np.float32), self._spacing[self._axes]
        if not mask.all():
            view = mask if len(mask) > 1 else mask[0]
            # SciPy's own distances would take 24 bytes more for each voxel, in the mask or not.
            nearest = distance_transform_edt(view, spacing, return_distances=False, return_indices=True)
            along = zip(nearest, np.nonzero(view), spacing, strict=True)
            distance[mask] = np.sqrt(sum(((there[view] - here) * size) ** 2 for there, here, size in along))
        return distance

    def _smoothed(self, distance: Array, mask: Array) -> Array:
        """A blur of about a pixel. Each pass reaches only a pixel's neighbours, so nothing leaks between clumps."""
        from scipy.ndimage import correlate1d

        for _ in range(2):
            for axis in self._axes:
                side = self._per_pixel[axis] ** 2 / 4
                distance = correlate1d(distance, [side, 1 - 2 * side, side], axis, mode="nearest")
            distance *= mask
        return distance

    def _firmness(self, basins: Basins, borders: Borders) -> Array:
        """(n,) the evidence for each border, as a multiple of what is needed."""
        peak, smaller = basins.peaks[borders.pairs].min(axis=0), basins.pixels[borders.pairs].min(axis=0)
        waist = (peak - borders.saddles) / (_FIRM_WAIST + _FIRM_WAIST_PER_RADIUS * np.maximum(peak, 0))
        lengths, seams = borders.sums
        seam = np.exp(_SEAM_WEIGHT * np.clip(seams / lengths, -_STRONGEST_SEAM, _STRONGEST_SEAM))
        evidence = (waist + _LEAST_WAIST) * seam * smaller / (smaller + _DOUBTFUL_PIXELS)
        return np.asarray(evidence / self._evidence_needed)
