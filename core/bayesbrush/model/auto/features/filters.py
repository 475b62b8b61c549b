"""Measures of a grey plane's local shape: slopes, curvatures and edge energies."""

import numpy as np

from bayesbrush._util.arrays import Array

ENERGY_FLOOR = 1e-4
_TYPICAL_CURVATURE = 0.03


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


def curvatures_on_lattice(plane: Array) -> Array:
    """The Hessian's eigenvalues at odd rows and columns, from differences one pixel long."""
    before, here, after = slice(0, -2, 2), slice(1, -1, 2), slice(2, None, 2)
    twice = 2 * plane[here, here]
    down = plane[before, here] + plane[after, here] - twice
    across = plane[here, before] + plane[here, after] - twice
    slope = plane[after, ::2] - plane[before, ::2]
    return eigenvalues(down, across, np.diff(slope, axis=1) / 4)
