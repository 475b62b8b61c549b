"""Regions: outlines to measure inside, or to leave out. They never change the model.

Points are (x, y) in pixels from the image's top left corner.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.project.runs import Runs, ellipse_runs, polygon_runs

Ring = tuple[tuple[float, float], ...]  # the first corner is not repeated at the end
Polygon = tuple[Ring, ...]  # its outside, then its holes
Shape = Literal["rectangle", "ellipse", "polygon"]

LONGEST_REGION_NAME = 200
FARTHEST = 1e9  # pixels from the image's corner
_ELLIPSE_TOLERANCE = 0.005  # pixels between an ellipse and the polygon that stands for it
_MOST_ELLIPSE_CORNERS = 4096


@dataclass(frozen=True)
class Region:
    name: str
    shape: Shape = "polygon"
    polygons: tuple[Polygon, ...] = ()  # for a rectangle or an ellipse, the one upright rectangle around it
    excluded: bool = False  # its pixels are left out of every count

    def __post_init__(self) -> None:
        if not self.name.strip() or len(self.name) > LONGEST_REGION_NAME:
            raise BayesBrushError(f"A region's name must have from 1 to {LONGEST_REGION_NAME} characters.")
        if not self.polygons or not all(polygon and min(map(len, polygon)) >= 3 for polygon in self.polygons):
            raise BayesBrushError(f"The region “{self.name}” needs at least three corners.")
        if not all(abs(x) <= FARTHEST and abs(y) <= FARTHEST for ring in self.rings for x, y in ring):
            raise BayesBrushError(f"The region “{self.name}” has a corner that is not a place in the image.")
        if self.shape != "polygon" and self.polygons != ((_rectangle(*self.extent),),):
            raise BayesBrushError(f"The {self.shape} “{self.name}” must be given by an upright rectangle.")

    @classmethod
    def between(cls, name: str, shape: Shape, corner: Sequence[float], opposite: Sequence[float]) -> "Region":
        """A rectangle, or the ellipse inside it, from two opposite corners."""
        (left, right), (top, bottom) = (sorted(map(float, pair)) for pair in zip(corner, opposite, strict=True))
        return cls(name, shape, ((_rectangle(left, top, right, bottom),),))

    @classmethod
    def of_polygons(cls, name: str, polygons: Iterable[Iterable[ArrayLike]]) -> "Region":
        """From each polygon's (n, 2) rings, closed or not."""
        return cls(name, "polygon", tuple(tuple(map(_ring, polygon)) for polygon in polygons))

    @property
    def rings(self) -> list[Ring]:
        return [ring for polygon in self.polygons for ring in polygon]

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        x, y = zip(*(corner for ring in self.rings for corner in ring), strict=True)
        return min(x), min(y), max(x), max(y)

    def outline(self) -> list[list[Array]]:
        """Each polygon's (n, 2) rings. An ellipse becomes a polygon of many corners."""
        if self.shape == "ellipse":
            return [[ellipse_corners(*self.extent)]]
        return [[np.array(ring) for ring in polygon] for polygon in self.polygons]

    def runs(self, bounds: Box) -> Runs:
        """Its pixels in an image."""
        if self.shape == "ellipse":
            return ellipse_runs(*self.extent, bounds)
        return Runs.union(polygon_runs(polygon, bounds) for polygon in self.polygons)

    def moved(self, right: float, down: float) -> "Region":
        return self._with_rings(tuple((x + right, y + down) for x, y in ring) for ring in self.rings)

    def with_corner(self, ring: int, corner: int, point: tuple[float, float]) -> "Region":
        """With one corner of one of its `rings` dragged to a point. A rectangle stays a rectangle."""
        rings = self.rings
        if self.shape != "polygon":
            resized = Region.between(self.name, self.shape, point, rings[0][(corner + 2) % 4])
            return replace(resized, excluded=self.excluded)
        rings[ring] = (*rings[ring][:corner], point, *rings[ring][corner + 1 :])
        return self._with_rings(rings)

    def with_new_corner(self, point: tuple[float, float]) -> "Region":
        """A polygon with one more corner, on the edge that is nearest to it."""
        rings = self.rings
        distances = [_distances_to_edges(np.array(ring), np.array(point)) for ring in rings]
        ring = int(np.argmin([each.min() for each in distances]))
        after = int(distances[ring].argmin()) + 1
        rings[ring] = (*rings[ring][:after], point, *rings[ring][after:])
        return self._with_rings(rings)

    def without_corner(self, ring: int, corner: int) -> "Region":
        """A polygon with one corner fewer, unless that ring is a triangle."""
        rings = self.rings
        if len(rings[ring]) > 3:
            rings[ring] = rings[ring][:corner] + rings[ring][corner + 1 :]
        return self._with_rings(rings)

    def _with_rings(self, rings: Iterable[Ring]) -> "Region":
        remaining = iter(rings)
        return replace(self, polygons=tuple(tuple(next(remaining) for _ in polygon) for polygon in self.polygons))


@dataclass(frozen=True)
class MapRegions:
    """The rule that each connected piece of the map that is not background is a region."""

    least_pixels: int | None = None  # smaller pieces are specks; None judges by the largest piece
    holding: tuple[int, ...] = ()  # the classes that a piece must hold, each more than a speck of

    def __post_init__(self) -> None:
        if self.least_pixels is not None and self.least_pixels < 1:
            raise BayesBrushError("The smallest region must have at least 1 pixel.")


def free_region_name(regions: Iterable[Region]) -> str:
    taken = {region.name for region in regions}
    return next(name for number in range(1, len(taken) + 2) if (name := f"Region {number}") not in taken)


def unique_names(given: Sequence[str]) -> list[str]:
    """A name that is used again gets a number, as in “leaf (2)”. One that is too long is cut."""
    given = [name[:LONGEST_REGION_NAME] for name in given]
    names, taken, uses = [], set(given), Counter[str]()
    for stem in given:
        uses[stem] += 1
        name = stem
        if uses[stem] > 1:
            while (name := f"{stem[: LONGEST_REGION_NAME - 12]} ({uses[stem]})") in taken:
                uses[stem] += 1
            taken.add(name)
        names.append(name)
    return names


def with_unique_names(old: Sequence[Region], new: Sequence[Region]) -> tuple[Region, ...]:
    """Both together. Only new regions are renamed."""
    both = (*old, *new)
    names = unique_names([region.name for region in both])
    return tuple(r if r.name == name else replace(r, name=name) for r, name in zip(both, names, strict=True))


def ellipse_corners(left: float, top: float, right: float, bottom: float) -> Array:
    """(n, 2) points around the ellipse inside a rectangle. Four of them touch its sides."""
    radii = np.array([right - left, bottom - top]) / 2
    # A chord over an angle a falls short of its arc by r a² / 8.
    count = min(math.pi * math.sqrt(radii.max() / (2 * _ELLIPSE_TOLERANCE)), _MOST_ELLIPSE_CORNERS)
    angles = np.linspace(0, 2 * np.pi, 4 * max(math.ceil(count / 4), 4), endpoint=False)
    return np.asarray([left, top] + radii * (1 + np.column_stack([np.cos(angles), np.sin(angles)])))


def _distances_to_edges(corners: Array, point: Array) -> Array:
    """(n,) from a point to the edge that follows each of (n, 2) corners."""
    edges, offsets = np.roll(corners, -1, axis=0) - corners, point - corners
    along = np.clip((offsets * edges).sum(axis=1) / np.maximum((edges**2).sum(axis=1), 1e-12), 0, 1)
    return np.asarray(np.linalg.norm(offsets - along[:, None] * edges, axis=1))


def _rectangle(left: float, top: float, right: float, bottom: float) -> Ring:
    return (left, top), (right, top), (right, bottom), (left, bottom)


def _ring(corners: ArrayLike) -> Ring:
    ring = tuple((x, y) for x, y in np.asarray(corners, np.float64).tolist())
    return ring[:-1] if len(ring) > 3 and ring[0] == ring[-1] else ring
