"""Where an image's pixels lie on a map, and how much ground each covers."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.data.calibration import PixelSize


@dataclass(frozen=True)
class Georeference:
    """Map x = a·column + b·row + c and map y = d·column + e·row + f, from the top left corner of the image.

    The first pixel's centre is at (0.5, 0.5). Map x is the easting or longitude, whatever order the CRS declares.
    """

    transform: tuple[float, ...]  # a, b, c, d, e, f, as in rasterio
    crs: str = ""  # WKT or "EPSG:32633"; empty where the file names none
    unit: str = ""  # of map coordinates: a unit of length, "°", or empty where it is unknown

    @classmethod
    def from_matrix(cls, matrix: Array, crs: str = "", unit: str = "") -> "Georeference":
        return cls(tuple(matrix[:2].ravel().tolist()), crs, unit)

    @property
    def matrix(self) -> Array:
        """(3, 3): from (column, row, 1) to (x, y, 1)."""
        return np.array([*self.transform, 0, 0, 1], float).reshape(3, 3)

    def to_map(self, points: ArrayLike) -> Array:
        """(..., 2) columns and rows, as (..., 2) map x and y."""
        matrix = self.matrix
        return np.asarray(np.asarray(points, float) @ matrix[:2, :2].T + matrix[:2, 2])

    def to_pixels(self, points: ArrayLike) -> Array:
        """(..., 2) map x and y, as (..., 2) columns and rows."""
        matrix = self.matrix
        return np.asarray((np.asarray(points, float) - matrix[:2, 2]) @ np.linalg.inv(matrix[:2, :2]).T)

    def describe(self, column: int, row: int) -> str:
        """A pixel's centre on the map, with the decimals that tell it from its neighbours."""
        x, y = self.to_map((column + 0.5, row + 0.5)).tolist()
        side = float(np.linalg.norm(self.matrix[:2, :2], axis=0).min())
        decimals = max(0, math.ceil(-math.log10(side / 2)))
        if self.unit == "°":
            return f"{abs(y):.{decimals}f}° {'S' if y < 0 else 'N'}, {abs(x):.{decimals}f}° {'W' if x < 0 else 'E'}"
        return f"E {x:.{decimals}f}, N {y:.{decimals}f} {self.unit}".strip()


@dataclass(frozen=True, eq=False)
class GroundAreas:
    """How a pixel's area on the ground varies over an image, as in degrees or Web Mercator."""

    pixel_size: PixelSize  # the size that the weights multiply
    rows: Array  # (m,) rising pixel rows
    columns: Array  # (n,) rising pixel columns
    weights: Array  # (m, n): the areas of those pixels, as multiples of `pixel_size.area`
    widths: Array | None = None  # (m, n): their widths, as multiples of `pixel_size.width`; None if all are alike

    def within(self, box: Box) -> Array:
        """(h, w): the weights of a window's pixels."""
        return self.at(np.arange(box.top, box.bottom), np.arange(box.left, box.right))

    def at(self, rows: Array, columns: Array) -> Array:
        """(h, w): the weights where (h,) rows cross (w,) columns."""
        return self._interpolated(self.weights, rows, columns)

    def size_at(self, row: int, column: int) -> PixelSize:
        where = np.array([row]), np.array([column])
        area = self.at(*where).item()
        width = 1.0 if self.widths is None else self._interpolated(self.widths, *where).item()
        size = self.pixel_size
        return PixelSize(size.width * width, size.height * area / width, size.unit) if width > 0 else size

    def _interpolated(self, grid: Array, rows: Array, columns: Array) -> Array:
        above, below, down = _neighbours(self.rows, rows)
        left, right, across = _neighbours(self.columns, columns)
        by_row = grid[above] * (1 - down[:, None]) + grid[below] * down[:, None]
        return np.asarray(by_row[:, left] * (1 - across) + by_row[:, right] * across)


def _neighbours(nodes: Array, positions: Array) -> tuple[Array, Array, Array]:
    """For each position: the node before it, the node after it, and how far it lies from one to the other."""
    place = np.interp(positions, nodes, np.arange(len(nodes)))
    before = place.astype(int)
    return before, np.minimum(before + 1, len(nodes) - 1), place - before
