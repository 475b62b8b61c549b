"""Blurred colour, curvature and texture, on every second row and column.

Only the finest filters run on all the pixels. The wider ones run on their results at the lattice, where a distance
is half as many steps, for a quarter of the work. Project files name these features, so a name keeps its meaning.
"""

import math
from functools import cache

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.auto.features.filters import (
    ENERGY_FLOOR,
    curvatures,
    curvatures_on_lattice,
    log_energies,
    log_squared_slope,
    slope_products,
    squashed,
)
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.padding import Padded

HALO = 2 * radius_of(16 / 2) + radius_of(1) + 1
# Curvatures have long tails, so they are squashed. These gains bring the usual ones at σ = 2 and 4 to those at σ = 1.
CURVATURE_GAINS = {2: 1.5, 4: 5.0}
_LEAST_WEIGHT = np.float32(1e-4)


def texture_features(window: Padded, basis: Basis, channel_names: tuple[str, ...]) -> list[tuple[str, Array]]:
    """From (R, H, W) channels with HALO to spare on every side, each feature's name and its (h, w) plane.

    H and W are odd, and the planes are at even rows and columns.
    """
    channels = window.channels
    working = channels[:, HALO:-HALO:2, HALO:-HALO:2]
    shape, features = working.shape[1:], list[tuple[str, Array]]()
    # Filled holes are smooth, so they must have no say in the texture around them.
    weights = None
    if window.measured is not None:
        weights = blur(window.measured.astype(np.float32), 1)[1::2, 1::2] ** 4 + _LEAST_WEIGHT

    def widened(planes: Array, sigma: float, spare: int = 0) -> Array:
        """Lattice planes that have had a blur of σ = 1, as if it had been of `sigma` pixels."""
        steps = math.sqrt(sigma**2 - 1) / 2
        planes = centre(planes, shape, radius_of(steps) + spare)
        if weights is None:
            return blur(planes, steps)
        shares = centre(weights, planes.shape[-2:])
        return np.asarray(blur(planes * shares, steps) / blur(shares, steps))

    def add(name: str, planes: Array, parts: tuple[str, ...] = ("most", "least")) -> None:
        features.extend((name.format(part), centre(plane, shape)) for part, plane in zip(parts, planes, strict=True))

    light = blur(channels, 1)
    grey = basis.grey(light)
    colour, fine = (np.ascontiguousarray(planes[..., 1::2, 1::2]) for planes in (light, grey))
    tensor = np.ascontiguousarray(blur(slope_products(basis.grey(channels)), 1)[:, ::2, ::2])
    wide_tensor = widened(tensor, 4)
    energies = log_energies(tensor, ENERGY_FLOOR)
    bends = squashed(curvatures_on_lattice(grey))
    # A difference on the lattice spans two pixels, which blurs a little more, and doubles every slope.
    medium = widened(fine, 1.8, radius_of(2) + 1) / 2
    smoothed = {2: centre(medium, shape, 1), 4: widened(fine, 4, 1) / 2}

    add("{} at the working scale", working, channel_names)
    add("{} σ4", widened(colour, 4), channel_names)
    for sigma, plane in smoothed.items():
        add(f"{{}} curvature σ{sigma}", squashed(curvatures(plane) * (CURVATURE_GAINS[sigma] / 2)))
    for sigma, plane in smoothed.items():
        add(f"slope σ{sigma}", log_squared_slope(plane), ("",))
    add("{} edge energy σ1", energies)
    add("{} edge energy σ4", log_energies(wide_tensor, ENERGY_FLOOR))
    add("{} edge energy σ2 over σ4", log_energies(blur(slope_products(medium), 2), ENERGY_FLOOR / 4))
    add("mean {} curvature σ4", widened(bends, 4))
    add("mean {} curvature σ16", widened(bends, 16))
    add("mean {} edge energy σ12", widened(energies, 12))
    return features


@cache
def texture_names(channel_names: tuple[str, ...]) -> tuple[str, ...]:
    """Found by measuring one blank pixel, so that they cannot part from the code above."""
    size = len(channel_names)
    blank = Padded(np.zeros((size, 2 * HALO + 1, 2 * HALO + 1), np.float32), None, None)
    return tuple(name for name, _ in texture_features(blank, Basis(np.zeros(size), np.ones(size)), channel_names))
