"""The features of the recipe `texture-2`: blurred colour, curvature and texture, on every second row and column.

Only the finest filters run on all the pixels. The wider ones run on their results at the lattice, where a distance
is half as many steps, for a quarter of the work.
"""

import math

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.features import context
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.context import (
    ENERGY_FLOOR,
    curvatures,
    eigenvalues,
    log_energies,
    log_squared_slope,
    slope_products,
    squashed,
)
from bayesbrush.model.features.padding import Padded
from bayesbrush.model.features.recipe import OWN

WORKING = "working"  # the block of the channels at the working scale
_LATTICE_HALO = radius_of(16 / 2)
HALO = 2 * _LATTICE_HALO + radius_of(1) + 1
# Curvatures have long tails, so they are squashed. These bring the usual ones at σ = 2 and 4 to those at σ = 1.
_CURVATURE_GAINS = (1.5, 5.0)
_LEAST_WEIGHT = np.float32(1e-4)


def texture_blocks(channel_names: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    first = context.context_blocks(channel_names)
    return {OWN: first.pop(OWN), WORKING: tuple(f"{name} at the working scale" for name in channel_names), **first}


def texture_features(window: Padded, basis: Basis) -> Array:
    """From (R, H, W) channels with HALO to spare on every side, the (D, h, w) features at even rows and columns.

    H and W are odd. A lattice point's own values are taken to be those at the working scale.
    """
    channels = window.channels
    inner = channels[:, HALO:-HALO:2, HALO:-HALO:2]
    # Filled holes are smooth, so they must have no say in the texture around them.
    weights = None
    if window.measured is not None:
        weights = blur(window.measured.astype(np.float32), 1)[1::2, 1::2] ** 4 + _LEAST_WEIGHT

    def widened(planes: Array, sigma: float, spare: int = 0) -> Array:
        """Lattice planes that have had a blur of σ = 1, as if it had been of `sigma` pixels."""
        steps = math.sqrt(sigma**2 - 1) / 2
        planes = centre(planes, inner.shape[1:], radius_of(steps) + spare)
        if weights is None:
            return blur(planes, steps)
        shares = centre(weights, planes.shape[-2:])
        return np.asarray(blur(planes * shares, steps) / blur(shares, steps))

    light = blur(channels, 1)
    grey = basis.grey(light)
    colour, fine = (np.ascontiguousarray(planes[..., 1::2, 1::2]) for planes in (light, grey))
    tensor = np.ascontiguousarray(blur(slope_products(basis.grey(channels)), 1)[:, ::2, ::2])
    wide_tensor = widened(tensor, 4)
    energies = log_energies(tensor, ENERGY_FLOOR)
    bends = squashed(_curvatures_on_lattice(grey))
    # A difference on the lattice spans two pixels, which blurs a little more, and doubles every slope.
    medium, broad = widened(fine, 1.8, radius_of(2) + 1) / 2, widened(fine, 4, 1) / 2
    smoothed = centre(medium, inner.shape[1:], 1), broad
    groups = [
        inner,
        inner,
        widened(colour, 4),
        *(squashed(curvatures(plane) * (gain / 2)) for plane, gain in zip(smoothed, _CURVATURE_GAINS, strict=True)),
        *map(log_squared_slope, smoothed),
        energies,
        log_energies(wide_tensor, ENERGY_FLOOR),
        log_energies(blur(slope_products(medium), 2), ENERGY_FLOOR / 4),
        widened(bends, 4),
        widened(bends, 16),
        widened(energies, 12),
    ]
    return np.concatenate([centre(planes, inner.shape[1:]) for planes in groups])


def _curvatures_on_lattice(plane: Array) -> Array:
    """The Hessian's eigenvalues at odd rows and columns, from differences one pixel long."""
    before, here, after = slice(0, -2, 2), slice(1, -1, 2), slice(2, None, 2)
    twice = 2 * plane[here, here]
    down = plane[before, here] + plane[after, here] - twice
    across = plane[here, before] + plane[here, after] - twice
    slope = plane[after, ::2] - plane[before, ::2]
    return eigenvalues(down, across, np.diff(slope, axis=1) / 4)
