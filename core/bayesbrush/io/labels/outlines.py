"""Outlines as files give them, whether they are to be labels or regions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import counted, listed
from bayesbrush.data.image import Image
from bayesbrush.io.geo.projection import to_pixels
from bayesbrush.project.regions import FARTHEST

LONGITUDE_LATITUDE = "EPSG:4326"
_MOST_CROSSINGS, _EDGES_AT_ONCE = 1000, 32
_DECIMALS = 6  # of a pixel; the rest is the rounding of map coordinates


@dataclass(frozen=True, eq=False)
class Outline:
    geometry: Any  # shapely's polygons, lines or points
    fields: dict[str, Any] = field(default_factory=dict)
    colour: str | None = None  # of its class
    plane: dict[str, int] | None = None  # None where it names none
    is_ellipse: bool = False  # the geometry stands for the upright ellipse that has the same extent
    line_width: float = 1

    def called(self, place: int) -> str:
        """For messages. `place` is its place in the file, counted from 0."""
        name = field_text(self.fields.get("name"))
        return f"“{name}”" if name else f"number {place + 1}"


@dataclass(frozen=True, eq=False)
class OutlineFile:
    outlines: list[Outline]
    notes: tuple[str, ...] = ()
    class_field: str | None = None  # where the format itself says which field gives the classes
    later_wins: bool = False  # whether the format says that a later outline covers an earlier one


def field_text(value: Any) -> str:
    """A field's value as the user sees it. It is empty if there is none, or if it is a list or the like."""
    if isinstance(value, float):
        return "" if not np.isfinite(value) else str(int(value)) if value.is_integer() else str(value)
    return " ".join(str(value).split()) if isinstance(value, str | int) else ""


def polygon_or_less(corners: ArrayLike) -> Any:
    """The polygon with these (n, 2) corners. Too few of them make a line or a point."""
    points = np.asarray(corners, float).reshape(-1, 2)
    return shapely.Polygon(points) if len(points) >= 3 else line_or_point(points)


def line_or_point(points: Array) -> Any:
    return shapely.LineString(points) if len(points) >= 2 else shapely.MultiPoint(points)


def parts(geometry: Any) -> list[Any]:
    """The single polygons, lines and points of any geometry."""
    if hasattr(geometry, "geoms"):
        return [part for member in geometry.geoms for part in parts(member)]
    return [] if geometry.is_empty else [geometry]


def polygons_of(geometry: Any) -> list[list[Array]]:
    """The (n, 2) rings of each polygon in a geometry."""
    polygons = (part for part in parts(geometry) if part.geom_type == "Polygon")
    return [[shapely.get_coordinates(ring) for ring in shapely.get_rings(polygon)] for polygon in polygons]


def valid_area(polygons: Iterable[Sequence[ArrayLike]]) -> Any:
    """The area that polygons cover, as a geometry in which no edges cross. Each follows the even-odd rule."""
    given = [shapely.Polygon(rings[0], rings[1:]) for rings in polygons]
    if (whole := shapely.MultiPolygon(given)).is_valid:
        return whole
    for polygon in given:
        _require_untangled(polygon)
    repaired = [part for polygon in given for part in parts(shapely.make_valid(polygon))]
    return shapely.union_all([part for part in repaired if part.geom_type == "Polygon"])


def _require_untangled(polygon: Any) -> None:
    """Mending crossed edges takes more than the square of their number, and cannot be interrupted."""
    if polygon.is_valid:
        return
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(polygon)]
    edges = shapely.linestrings(np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in rings]))
    tree, crossings = shapely.STRtree(edges), 0
    for start in range(0, len(edges), _EDGES_AT_ONCE):
        crossings += tree.query(edges[start : start + _EDGES_AT_ONCE], predicate="crosses").shape[1]
        if crossings > 2 * _MOST_CROSSINGS:  # each is met from both its edges
            raise BayesBrushError(
                f"An outline crosses itself over {_MOST_CROSSINGS:,} times, so its corners must be out of order."
            )


def moved(outlines: list[Outline], move: Callable[[Array], Array]) -> list[Outline]:
    """Through a function of (n, 2) points. An outline with a point that it cannot move is left empty."""
    geometries = np.array([outline.geometry for outline in outlines], object)
    points, owners = shapely.get_coordinates(geometries, return_index=True)
    points = move(points)
    lost = ~np.asarray((np.abs(points) <= FARTHEST).all(axis=1))
    geometries = shapely.set_coordinates(geometries, np.where(lost[:, None], 0, points))
    geometries[owners[lost]] = shapely.Polygon()
    return [replace(outline, geometry=geometry) for outline, geometry in zip(outlines, geometries, strict=True)]


def in_pixels(path: Path, outlines: list[Outline], crs: str | None, image: Image) -> OutlineFile:
    """Outlines in the coordinate system that their file declares or, with None, in the one that fits the image."""
    place = image.metadata.georeference
    if place is None:
        if crs or _look_like_degrees(outlines):
            raise BayesBrushError(
                f"{path.name} is in map coordinates ({_crs_name(crs) if crs else 'degrees'}), but the image has no "
                "georeference to place them by."
            )
        return OutlineFile(moved(outlines, lambda points: points))

    def from_system(system: str) -> list[Outline]:
        placed = moved(outlines, lambda points: to_pixels(points, system, place).round(_DECIMALS))
        return [replace(outline, is_ellipse=False) for outline in placed]

    if crs:
        if _touch(placed := from_system(crs), image) or not outlines:
            return OutlineFile(placed)
        raise BayesBrushError(f"Every outline in {path.name} lies outside the image, going by its {_crs_name(crs)}.")
    # GeoJSON's standard says degrees, but many files are in their image's own coordinates and do not say so.
    if place.crs and _within_degrees(outlines) and _touch(placed := from_system(LONGITUDE_LATITUDE), image):
        return OutlineFile(placed)
    unnamed = f"{path.name} names no coordinate system, and is taken to be in"
    if _touch(placed := from_system(place.crs), image):
        return OutlineFile(placed, (f"{unnamed} the image's.",))
    if _look_like_degrees(outlines):
        raise BayesBrushError(f"Every outline in {path.name} lies outside the image, going by longitude and latitude.")
    return OutlineFile(moved(outlines, lambda points: points), (f"{unnamed} pixels.",))


def _touch(outlines: list[Outline], image: Image) -> bool:
    left, top, right, bottom = shapely.bounds([outline.geometry for outline in outlines]).reshape(-1, 4).T
    return bool(((left <= image.shape[1]) & (right >= 0) & (top <= image.shape[0]) & (bottom >= 0)).any())


def _within_degrees(outlines: list[Outline]) -> bool:
    points = shapely.get_coordinates([outline.geometry for outline in outlines])
    return bool(len(points) and (np.abs(points) <= (360, 90)).all())


def _look_like_degrees(outlines: list[Outline]) -> bool:
    """Read as pixels they would all be specks, which nobody draws."""
    if not _within_degrees(outlines):
        return False
    geometries = [outline.geometry for outline in outlines]
    areas = shapely.area(geometries)
    spread = np.ptp(shapely.get_coordinates(geometries), axis=0).max()
    return bool(0 < areas.max() < 1 or 0 < spread < 2)


def _crs_name(crs: str) -> str:
    """An authority's code, or the name with which WKT begins."""
    return "coordinate system " + (crs.split('"')[1] if '"' in crs else crs)


def left_out_note(path: Path, names: list[str], why: str) -> list[str]:
    if not names:
        return []
    return [f"Left out of {path.name}: {counted(len(names), 'outline')} {why} ({listed(names)})."]


def repair_note(path: Path, outlines: list[Outline]) -> list[str]:
    crossed = [
        outline.called(place)
        for place, outline in enumerate(outlines)
        if any(_crosses_itself(part) for part in parts(outline.geometry))
    ]
    if not crossed:
        return []
    return [
        f"Repaired in {path.name}: {counted(len(crossed), 'self-crossing outline')} ({listed(crossed)}). "
        "What an outline goes round twice is outside it."
    ]


def _crosses_itself(part: Any) -> bool:
    """An outline traced along pixels may touch itself at a corner, which changes nothing."""
    if part.geom_type != "Polygon" or part.is_valid:
        return False
    return not np.isclose(shapely.make_valid(part).area, part.area)
