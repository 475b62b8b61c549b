"""Sharing posteriors between nearby pixels, but not across edges in the image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array

_JUMPS = (16, 8, 4, 2, 1)
LONGEST_JUMP = _JUMPS[0]
REACH = sum(_JUMPS)
_CONTRAST_PER_UNIT = 0.2  # in standard deviations of the image, for each unit of the `smoothing` setting
_STRONGEST_EDGE = 5
_FAINTEST_LINK = np.float32(1e-6)
DEPTH_REACH = 1.0  # in working pixels; the nearest plane on each side is always within it
_DEPTH_SIGMA = 2.0


class Votes(NamedTuple):
    posteriors: Array  # (K, h, w)
    guide: Array  # (R, h, w)
    valid: Array | None


def smooth(posteriors: Array, guide: Array, valid: Array | None, amount: float, step: int = 1) -> Array:
    """Smooth (K, h, w) posteriors in place. Pixels `step` apart, as in a zoomed-out view, give an approximation.

    Each pass averages a pixel with the two a jump away, weighted by how little the guide changes on the way.
    Plainly, with link weights a and b: p[i] becomes (p[i] + a p[i - jump] + b p[i + jump]) / (1 + a + b).
    """
    jumps = [jump for jump in _JUMPS if jump * step <= LONGEST_JUMP]
    if not jumps:
        return posteriors
    # Flat, so that both directions are one shift of contiguous memory. Links past a row's end are zero.
    columns, width = posteriors.reshape(len(posteriors), -1), posteriors.shape[2]
    links = [_links(_first_links(guide, valid, amount, axis), (width, 1)[axis], jumps[0]) for axis in (0, 1)]
    total, moved, mixed = np.empty((3, columns.shape[1]), np.float32)
    for jump in jumps:
        for axis, stride in enumerate((width, 1)):
            if jump >= posteriors.shape[1 + axis]:
                continue
            shift = jump * stride
            weight = links[axis][jump][:-shift]
            np.add(links[axis][jump], 1, out=total)
            total[shift:] += weight
            for plane in columns:
                np.multiply(weight, plane[shift:], out=mixed[:-shift])
                mixed[-shift:] = 0
                mixed += plane
                mixed[shift:] += np.multiply(weight, plane[:-shift], out=moved[shift:])
                np.divide(mixed, total, out=plane)
    return columns.reshape(posteriors.shape)


def smooth_across_planes(own: Votes, around: Sequence[tuple[Votes, float]], amount: float) -> Array:
    """New (K, h, w) posteriors, averaged with those of planes at these distances, where the guide is alike there."""
    mixed, total = own.posteriors.copy(), np.ones(own.guide.shape[1:], np.float32)
    for other, distance in around:
        weight = _likeness(other.guide - own.guide, amount) * np.float32(np.exp(-((distance / _DEPTH_SIGMA) ** 2) / 2))
        if other.valid is not None:
            weight *= other.valid
        mixed += weight * other.posteriors
        total += weight
    if around:
        mixed /= total
    return mixed


def _likeness(change: Array, amount: float) -> Array:
    """(h, w) weights from 0 to 1, for an (R, h, w) change in the guide."""
    contrast = np.einsum("chw,chw->hw", change, change)
    np.sqrt(contrast, out=contrast)
    contrast *= -1 / (len(change) ** 0.5 * max(amount * _CONTRAST_PER_UNIT, 1e-6))
    return np.asarray(np.exp(contrast.clip(np.float32(-_STRONGEST_EDGE), np.float32(0), out=contrast), out=contrast))


def _first_links(guide: Array, valid: Array | None, amount: float, axis: int) -> Array:
    """The weight between each pixel and the next along an axis, as (h × w,)."""
    here, there = (np.s_[:-1, :], np.s_[1:, :]) if axis == 0 else (np.s_[:, :-1], np.s_[:, 1:])
    links = np.zeros(guide.shape[1:], np.float32)
    links[here] = _likeness(np.diff(guide, axis=1 + axis), amount)
    if valid is not None:
        links[here] *= valid[here] & valid[there]
    return links.ravel()


def _links(first: Array, stride: int, longest: int) -> dict[int, Array]:
    """The weights for each jump: the product of the links on the way."""
    links, jump = {1: first}, 1
    while jump < longest:
        shift, longer = jump * stride, np.zeros_like(first)
        np.multiply(links[jump][:-shift], links[jump][shift:], out=longer[:-shift])
        longer *= longer > _FAINTEST_LINK
        jump *= 2
        links[jump] = longer
    return links
