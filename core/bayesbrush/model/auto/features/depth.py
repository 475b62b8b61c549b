"""The features that a volume adds: the channels blurred in three dimensions."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.padding import Window, padded

SIGMAS = (1, 2, 4)  # in working pixels
REACH = 2.0 * SIGMAS[-1]
_STEPS = {sigma: (sigma**2 - 1) ** 0.5 / 2 for sigma in SIGMAS}  # what a blur of σ = 1 lacks, in lattice points
_MARGIN = radius_of(_STEPS[SIGMAS[-1]])
_LEAST_WEIGHT = np.float32(1e-3)


def depth_names(channel_names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{name} σ{sigma} in 3D" for sigma in SIGMAS for name in channel_names)


def plane_share(read: Callable[[Box], Window], bounds: Box, points: Box) -> tuple[Array, Array | None]:
    """What one plane gives to its own and its neighbours' blurs, at every second pixel of `points` and a margin.

    They are its (R, h, w) lightly blurred channels, and (h, w) where those were measured, or None for everywhere.
    Half precision is ample, and lets twice as many planes be kept.
    """
    channels, measured, _ = padded(read, bounds, points, 2 * _MARGIN + radius_of(1))
    light = blur(channels, 1)[:, ::2, ::2].astype(np.float16)
    return light, None if measured is None else centre(measured, points.shape, 2 * _MARGIN)[::2, ::2].copy()


def depth_features(shares: list[tuple[Array, Array | None]], distances: Array) -> Array:
    """(3 R, h, w) features, from the `plane_share` of the plane itself, then of each neighbour, at these distances."""
    planes = np.stack([light for light, _ in shares], dtype=np.float32)
    weights = np.exp(-((distances / np.array(SIGMAS)[:, None]) ** 2) / 2).astype(np.float32)
    weighted_sum = partial(np.tensordot, weights, axes=1)
    if all(measured is None for _, measured in shares):
        means = weighted_sum(planes) / weights.sum(axis=1)[:, None, None, None]
    else:
        everywhere = np.ones(planes.shape[2:], bool)
        say = np.stack([everywhere if measured is None else measured for _, measured in shares], dtype=np.float32)
        say[0] += _LEAST_WEIGHT  # where no plane has data, its own filled-in values stand
        means = weighted_sum(planes * say[:, None]) / weighted_sum(say)[:, None]
    shape = planes.shape[2] - 2 * _MARGIN, planes.shape[3] - 2 * _MARGIN
    blurs = [
        blur(centre(mean, shape, radius_of(step)), step) if step else centre(mean, shape)
        for mean, step in zip(means, _STEPS.values(), strict=True)
    ]
    return np.concatenate(blurs)
