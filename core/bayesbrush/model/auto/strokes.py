"""A stroke that the map contradicts mends the mistake around it.

A painted pixel's shortfall is how many nats its class lacks of leading by a margin. Its log-odds nearby rise by

    mean shortfall nearby × exp(−|colour − the stroke's colour|² / 2v)

where v is a little more than the variance of the stroke's colours. So the rise stops at an edge, and it overturns only
pixels that were about as wrong as the stroke's own.
"""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.auto.features.grid import Axis, Grid
from bayesbrush.model.features.blur import blur, radius_of

_LEAST_POSTERIOR = np.float32(1e-4)  # so that no shortfall passes about nine nats and the margin
_HALFWAY_COVER = 0.01  # the contradicted share of a neighbourhood at which the rise is half the shortfall
_LEAST_COVER = 2e-4
_LEAST_VARIANCE = 0.02  # in the guide's units
_SETTLED = 0.999


def mend(
    planes: Array, rows: Array, guide: Array, emphasis: Array, corner: tuple[int, int], sigma: float, margin: float
) -> None:
    """Change (K, h, w) posteriors in place. `rows` is (h, w): the plane of each painted pixel's class, or -1.

    `corner` is where the planes begin in the image. `guide` is (R, h, w) channels, which (R, R) `emphasis` scales.
    """
    y, x = np.nonzero(rows >= 0)
    painted, logs = rows[y, x], np.log(planes[:, y, x] + _LEAST_POSTERIOR)
    own = logs[painted, np.arange(len(y))]
    logs[painted, np.arange(len(y))] = -np.inf
    shortfalls = margin - own + logs.max(axis=0)
    for row in np.unique(painted[shortfalls > 0]):
        chosen = (painted == row) & (shortfalls > 0)
        colours, says = emphasis @ guide[:, y[chosen], x[chosen]], np.minimum(shortfalls[chosen] / margin, 1)
        sums = says * np.vstack([np.ones_like(says), shortfalls[chosen], (colours**2).sum(axis=0), colours])
        nearby = _blurred_sums(sums, y[chosen], x[chosen], corner, sigma)
        _raise_odds(planes, row, nearby, guide, emphasis)


def _blurred_sums(values: Array, y: Array, x: Array, corner: tuple[int, int], sigma: float) -> Grid:
    """(P, n) values at n pixels, blurred. They are gathered in squares first, on a grid that all tiles share."""
    side = max(round(sigma / 3), 1)
    radius, places, axes = radius_of(sigma / side), [], []
    for positions, start in zip((y, x), corner, strict=True):
        squares = (positions + start) // side
        first = int(squares.min()) - radius
        places.append(squares - first + radius)
        axes.append(Axis(first * side + (side - 1) / 2 - start, side, int(squares.max()) + radius + 1 - first))
    height, width = (axis.size + 2 * radius for axis in axes)
    gathered = [np.bincount(places[0] * width + places[1], row, height * width) for row in values / side**2]
    return Grid(blur(np.array(gathered, np.float32).reshape(-1, height, width), sigma / side), *axes)


def _raise_odds(planes: Array, row: int, nearby: Grid, guide: Array, emphasis: Array) -> None:
    spans = (
        np.arange(max(int(axis.first), 0), min(int(axis.positions[-1]) + 1, size))
        for axis, size in zip(nearby[1:], planes.shape[1:], strict=True)
    )
    down, across = spans
    reached = (
        (nearby.planes[0] > _LEAST_COVER).take(nearby.down.nearest(down), 0).take(nearby.across.nearest(across), 1)
    )
    y, x = np.nonzero(reached & (planes[row, down[0] : down[-1] + 1, across[0] : across[-1] + 1] < _SETTLED))
    y, x = y + down[0], x + across[0]
    cover, shortfall, squares, *colour = nearby.at(y, x)
    means = np.array(colour) / (cover + 1e-9)
    variance = 2 * np.maximum(squares / (cover + 1e-9) - (means**2).sum(axis=0), 0) + _LEAST_VARIANCE * len(means)
    likeness = np.exp(-((emphasis @ guide[:, y, x] - means) ** 2).sum(axis=0) / (2 * variance))
    found = planes[:, y, x]
    found[row] += (found[row] + _LEAST_POSTERIOR) * np.expm1(shortfall / (cover + _HALFWAY_COVER) * likeness)
    planes[:, y, x] = found / found.sum(axis=0)
