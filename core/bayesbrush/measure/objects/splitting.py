"""Dividing clumps of touching objects.

A watershed cuts each clump at every waist of its distance to the edge, to which a little of the brightness is added.
A cut is kept only if the evidence for it is firm: a waist that is deep for the object's size, or a dim seam along it.
"""

import math

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.measure.objects.blocks import Runs, Shape, neighbours
from bayesbrush.measure.objects.stack import Stack
from bayesbrush.measure.objects.watershed import Basins, Borders, borders_of, climb, merge_basins

# Lengths are in pixels. Along a coarser axis they span the same real length, and so fewer pixels.
_FINE_BLUR, _COARSE_BLUR, _NEARBY, _HALO = 0.7, 2.0, 2, 6
_LARGEST_PINHOLE, _DISTANCE_BLURS = 4, 2
_DIMMEST_TOP = 0.3
_CORE_BRIGHTNESS, _CORE_SHARE = 0.5, 0.5
_BRIGHTNESS_HEIGHT = 1.5
_FIRM_WAIST, _FIRM_WAIST_PER_RADIUS = 0.02, 0.05
_LEAST_WAIST = 0.1  # so that a seam can count where there is no waist
_SEAM_WEIGHT, _STRONGEST_SEAM = 8, 0.1
_DOUBTFUL_SHARE = 0.3  # a part this small beside its neighbour may be a ragged edge, and needs twice the evidence
_EAGERNESS_RANGE = 8  # the factor by which either end of the control changes the evidence needed
_EVIDENCE_IN_3D = 0.25  # ragged edges make far fewer false waists in a volume, where distances are blurred three ways


class Splitter:
    """What it makes of a clump depends on that clump alone, and on the image within `halo` of it."""

    def __init__(self, stack: Stack, eagerness: float) -> None:
        self._axes, self._steps = list(stack.axes), np.array(neighbours(stack.bounds))
        self._spacing = np.array(stack.spacing) / min(stack.spacing[1:])
        self._per_pixel = np.zeros(3)  # how many steps along each axis make a pixel's length
        self._per_pixel[self._axes] = np.minimum(1 / self._spacing[self._axes], 1)
        self._evidence_needed = _EAGERNESS_RANGE ** (1 - 2 * eagerness) * (_EVIDENCE_IN_3D if stack.deep else 1)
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
        from scipy import ndimage

        sigmas = (sigma * self._per_pixel for sigma in (_FINE_BLUR, _COARSE_BLUR))
        fine, coarse = (ndimage.gaussian_filter(brightness, sigma, mode="nearest", truncate=3) for sigma in sigmas)
        window = [2 * round(_NEARBY * steps) + 1 for steps in self._per_pixel]
        top = np.maximum(ndimage.maximum_filter(fine, window, mode="nearest"), _DIMMEST_TOP)
        solid = self._without_pinholes(mask)
        # A map often bridges the gap between close objects. Their bright cores still have a waist there.
        core, share = _without_mottling(solid & (fine > _CORE_BRIGHTNESS * top), solid), _CORE_SHARE * trust
        distance = (1 - share) * self._depths(solid) + share * self._depths(core)
        # Each pass of this blur reaches only a pixel's neighbours, so nothing leaks between clumps.
        for _ in range(_DISTANCE_BLURS):
            for axis in self._axes:
                side = self._per_pixel[axis] ** 2 / 4
                distance = ndimage.correlate1d(distance, (side, 1 - 2 * side, side), axis, mode="nearest")
            distance *= solid
        return distance + trust * _BRIGHTNESS_HEIGHT * (fine + coarse) / 2, trust * (coarse - fine) / top

    def _depths(self, mask: Array) -> Array:
        """float32 distances to the nearest pixel outside a mask. The array's own edge does not count."""
        from scipy.ndimage import distance_transform_edt

        if mask.all():
            return np.zeros(mask.shape, np.float32)
        own = mask if len(mask) > 1 else mask[0]  # a plane is quicker in two dimensions
        return np.asarray(distance_transform_edt(own, self._spacing[-own.ndim :]), np.float32).reshape(mask.shape)

    def _without_pinholes(self, mask: Array) -> Array:
        gaps = _gaps(mask)
        runs = Runs.of(gaps)
        pinholes = np.bincount(runs.labels, runs.lengths, minlength=1) <= _LARGEST_PINHOLE
        for axis in self._axes:
            pinholes[gaps.take([0, -1], axis)] = False
        pinholes[0] = False
        return np.asarray(mask | pinholes.take(gaps)) if pinholes.any() else mask

    def _firmness(self, basins: Basins, borders: Borders) -> Array:
        """(n,) the evidence for each border, as a multiple of what is needed."""
        peak = basins.peaks[borders.pairs].min(axis=0)
        smaller, larger = np.sort(basins.pixels[borders.pairs], axis=0)
        waist = (peak - borders.saddles) / (_FIRM_WAIST + _FIRM_WAIST_PER_RADIUS * np.maximum(peak, 0))
        lengths, seams = borders.sums
        seam = np.exp(_SEAM_WEIGHT * np.clip(seams / lengths, -_STRONGEST_SEAM, _STRONGEST_SEAM))
        evidence = (waist + _LEAST_WAIST) * seam * smaller / (smaller + _DOUBTFUL_SHARE * larger)
        return np.asarray(evidence / self._evidence_needed)


def _without_mottling(core: Array, solid: Array) -> Array:
    """A gap between objects leads out of their clump. A dim patch that does not is one object's own texture."""
    gaps = _gaps(core)
    leads_out = np.zeros(gaps.max() + 1, bool)
    leads_out[gaps[~solid]] = True
    return ~leads_out.take(gaps)


def _gaps(mask: Array) -> Array:
    """The connected pieces outside a (d, h, w) mask, numbered from 1."""
    from scipy.ndimage import label

    return np.asarray(label(~mask if len(mask) > 1 else ~mask[0])[0].reshape(mask.shape))
