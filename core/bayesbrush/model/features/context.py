"""The features of the recipe `texture-1`: blurred colour, curvature and texture at several scales."""

from collections.abc import Iterator

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.padding import Padded
from bayesbrush.model.features.recipe import OWN

# The deepest chain: a blur at σ = 1, a second difference, then a blur at σ = 16.
HALO = radius_of(1) + 1 + radius_of(16)
ENERGY_FLOOR = 1e-4
_TYPICAL_CURVATURE = 0.03
_BOTH = ("most", "least")
_TEXTURE_NAMES = (
    *(f"{which} curvature σ{sigma}" for sigma in (2, 4) for which in _BOTH),
    *(f"slope σ{sigma}" for sigma in (2, 4)),
    *(f"{which} edge energy {scale}" for scale in ("σ1", "σ4", "σ2 over σ4") for which in _BOTH),
    *(f"mean {which} curvature σ4" for which in _BOTH),
)
WIDE_TEXTURE = "wide texture"  # the block that hardly changes along a stroke
_WIDE_NAMES = (
    *(f"mean {which} curvature σ16" for which in _BOTH),
    *(f"mean {which} edge energy σ12" for which in _BOTH),
)


def context_blocks(channel_names: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    return {
        OWN: channel_names,
        "blurred": tuple(f"{name} σ4" for name in channel_names),
        "texture": _TEXTURE_NAMES,
        WIDE_TEXTURE: _WIDE_NAMES,
    }


def context_features(window: Padded, basis: Basis) -> Array:
    """(R, H, W) channels, with HALO to spare on every side, to the (D, h, w) features of `context_blocks`."""
    channels = window.channels
    grey = basis.grey(channels)
    shape = grey.shape[0] - 2 * HALO, grey.shape[1] - 2 * HALO
    features = np.empty((2 * len(channels) + len(_TEXTURE_NAMES) + len(_WIDE_NAMES), *shape), np.float32)
    row = 0
    for planes in _groups(channels, grey, shape):
        features[row : row + len(planes)] = centre(planes, shape)
        row += len(planes)
    return features


def _groups(channels: Array, grey: Array, shape: tuple[int, int]) -> Iterator[Array]:
    def blurred(planes: Array, sigma: float, spare: int = 0) -> Array:
        return blur(centre(planes, shape, radius_of(sigma) + spare), sigma)

    yield channels
    yield blurred(channels, 4)
    medium = blurred(grey, 2, radius_of(4) + 1)
    smoothed = centre(medium, shape, 1), blurred(grey, 4, 1)
    yield from map(curvatures, smoothed)
    for plane in smoothed:
        yield log_squared_slope(plane)
    sharp = slope_products(centre(grey, shape, radius_of(12) + radius_of(1) + 1))
    energies = log_energies(blur(sharp, 1), ENERGY_FLOOR)
    yield energies
    yield log_energies(blurred(sharp, 4), ENERGY_FLOOR)
    yield log_energies(blurred(slope_products(medium), 4), ENERGY_FLOOR / 4)
    bends = squashed(curvatures(blur(grey, 1)))
    yield blurred(bends, 4)
    yield blurred(bends, 16)
    yield blurred(energies, 12)


def squashed(values: Array) -> Array:
    """The inverse hyperbolic sine. Without AVX-512, NumPy's own is several times slower."""
    sizes = np.abs(values)
    sizes /= _TYPICAL_CURVATURE
    roots = np.square(sizes)
    roots += 1
    sizes += np.sqrt(roots, out=roots)
    return np.asarray(np.copysign(np.log(sizes, out=sizes), values, out=sizes))


def log_energies(tensor: Array, floor: float) -> Array:
    """The logs of a structure tensor's eigenvalues. The tensor is overwritten."""
    energies = eigenvalues(*tensor)
    np.abs(energies, out=energies)
    energies += floor
    return np.asarray(np.log(energies, out=energies))


def curvatures(plane: Array) -> Array:
    """The Hessian's eigenvalues, one pixel smaller on every side."""
    twice, slope = 2 * plane[1:-1, 1:-1], plane[2:] - plane[:-2]
    down, across = plane[2:, 1:-1] + plane[:-2, 1:-1], plane[1:-1, 2:] + plane[1:-1, :-2]
    down -= twice
    across -= twice
    cross = np.subtract(slope[:, 2:], slope[:, :-2], out=twice)
    cross *= 0.25
    return eigenvalues(down, across, cross)


def _slopes(plane: Array) -> Array:
    slopes = np.empty((2, plane.shape[0] - 2, plane.shape[1] - 2), np.float32)
    np.subtract(plane[2:, 1:-1], plane[:-2, 1:-1], out=slopes[0])
    np.subtract(plane[1:-1, 2:], plane[1:-1, :-2], out=slopes[1])
    slopes *= 0.5
    return slopes


def log_squared_slope(plane: Array) -> Array:
    squares = _slopes(plane)
    total = np.square(squares, out=squares)[:1]
    total += squares[1]
    total += ENERGY_FLOOR
    return np.asarray(np.log(total, out=total))


def slope_products(plane: Array) -> Array:
    slopes = _slopes(plane)
    products = np.empty((3, *slopes.shape[1:]), np.float32)
    np.square(slopes, out=products[:2])
    np.multiply(slopes[0], slopes[1], out=products[2])
    return products


def eigenvalues(first: Array, second: Array, cross: Array) -> Array:
    """Of [[first, cross], [cross, second]], the larger first. The arguments are overwritten."""
    mean, gap = second, first
    mean += first
    mean *= 0.5
    gap -= mean
    gap *= gap
    cross *= cross
    gap += cross
    np.sqrt(gap, out=gap)
    values = np.empty((2, *mean.shape), np.float32)
    np.add(mean, gap, out=values[0])
    np.subtract(mean, gap, out=values[1])
    return values
