"""How much ground a pixel covers, on the ellipsoid of its coordinate system."""

import json
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.calibration import METRES, PixelSize
from bayesbrush.data.georeference import Georeference, GroundAreas
from bayesbrush.io.geo.gdal import gdal
from bayesbrush.io.geo.projection import reproject

# A grid this close to the ground's scale keeps its round size, so that a Landsat pixel is 0.09 ha.
_TRUE_TO_SCALE, _TRUE_TO_SCALE_IN_UTM = 0.001, 0.006
_LATTICE_SIDES = (9, 33, 129, 257)
_NEGLIGIBLE, _WORST_INTERPOLATION = 1e-4, 0.01
_STEP_METRES = 10.0  # for derivatives: far above rounding, and far below the planet's curvature


class Ground(NamedTuple):
    pixel_size: PixelSize | None = None
    areas: GroundAreas | None = None
    note: str = ""


def ground_size(place: Georeference, shape: tuple[int, int]) -> Ground:
    """The size on the ground of the pixels of an (H, W) image, or a note on why it is not known."""
    if not place.crs:
        return _unknown("The georeference names no coordinate system")
    try:
        return _measured(place, shape)
    except ValueError:  # ours, or rasterio's
        return _unknown("The coordinate system cannot be related to the ground")


def _unknown(cause: str) -> Ground:
    return Ground(note=f"{cause}, so no area is given unless you type the pixel size.")


def _size_on_map(place: Georeference, unit: str) -> PixelSize:
    a, b, _, d, e, _ = place.transform
    width = math.hypot(a, d)
    return PixelSize(width, abs(a * e - b * d) / width, unit)


def _measured(place: Georeference, shape: tuple[int, int]) -> Ground:
    with gdal() as rasterio:
        crs = rasterio.CRS.from_user_input(place.crs)
        geodetic = _geodetic(crs.to_dict(projjson=True))
        if geodetic is None:  # a site's own grid
            if place.unit in METRES:
                return Ground(_size_on_map(place, place.unit))
            return _unknown("The coordinate system has no known unit")
        if geodetic["coordinate_system"]["subtype"] == "Cartesian":
            return _unknown("The coordinates are from the planet's centre")
        surface = _Surface(place, crs, rasterio.CRS.from_user_input(json.dumps(geodetic)), geodetic)
        tolerance = _TRUE_TO_SCALE_IN_UTM if crs.to_dict().get("proj") == "utm" else _TRUE_TO_SCALE
        unit = place.unit if place.unit in METRES else "m"
        on_map = _size_on_map(place, unit) if place.unit in METRES else None

    for side in _LATTICE_SIDES:
        rows, columns = (np.unique(np.linspace(0, length - 1, side).round()) for length in shape)
        widths, areas = surface.pixel_sizes(rows, columns)
        if not (areas > 0).any():
            return _unknown("The image's coordinates lie outside its coordinate system")
        widths, areas = widths / METRES[unit], areas / METRES[unit] ** 2
        if on_map and np.nanmax(np.abs(areas / on_map.area - 1)) < tolerance:
            return Ground(on_map)
        middle = _nearest_to_centre(areas > 0)
        size = PixelSize(float(widths[middle]), float(areas[middle] / widths[middle]), unit)
        varying = GroundAreas(size, rows, columns, areas / size.area, _filled(widths / size.width))
        error = 0.0 if side >= max(shape) else _interpolation_error(varying)
        if error < _NEGLIGIBLE:
            break
    if error > _WORST_INTERPOLATION:
        return _unknown("A pixel's area on the ground changes too abruptly across the image")
    weights = _filled(varying.weights)
    return Ground(size, replace(varying, weights=weights) if np.ptp(weights) > _NEGLIGIBLE else None)


def _geodetic(crs: dict[str, Any]) -> dict[str, Any] | None:
    """In PROJJSON: the longitudes and latitudes that a CRS is built on."""
    if inner := crs.get("source_crs") or crs.get("base_crs") or next(iter(crs.get("components", ())), None):
        return _geodetic(inner)
    return {"type": "GeographicCRS"} | crs if "ellipsoid" in _datum(crs) else None


def _datum(crs: dict[str, Any]) -> dict[str, Any]:
    return dict(crs.get("datum") or crs.get("datum_ensemble") or {})


class _Surface:
    """The ellipsoid under an image."""

    def __init__(self, place: Georeference, crs: Any, geodetic: Any, described: dict[str, Any]) -> None:
        self._place, self._geodetic, self._radians = (
            place,
            geodetic.to_wkt(version="WKT2_2019"),
            geodetic.units_factor[1],
        )
        ellipsoid = _datum(described)["ellipsoid"]
        self._major = _metres(ellipsoid.get("semi_major_axis") or ellipsoid["radius"])
        if ellipsoid.get("inverse_flattening"):
            self._minor = self._major * (1 - 1 / ellipsoid["inverse_flattening"])
        else:
            self._minor = _metres(ellipsoid.get("semi_minor_axis", self._major))
        metres_per_unit = crs.units_factor[1] * (self._major if crs.is_geographic else 1)
        self._steps = _STEP_METRES / metres_per_unit / np.linalg.norm(place.matrix[:2, :2], axis=0)  # in pixels

    def pixel_sizes(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """(m, n) widths in m and areas in m², where (m,) rows cross (n,) columns. NaN off the globe."""
        centres = np.stack(np.meshgrid(columns, rows), axis=-1) + 0.5
        across, down = (
            (self._in_space(centres + step * axis) - self._in_space(centres - step * axis)) / (2 * step)
            for step, axis in zip(self._steps, np.eye(2), strict=True)
        )
        return np.linalg.norm(across, axis=-1), np.linalg.norm(np.cross(across, down), axis=-1)

    def _in_space(self, pixels: Array) -> Array:
        """(..., 3) metres from the planet's centre, in which neither a pole nor the date line is special."""
        angles = reproject(self._place.to_map(pixels), self._place.crs, self._geodetic) * self._radians
        angles[np.abs(angles[:, 1]) > np.pi / 2 + 1e-4] = np.nan
        longitude, latitude = angles.T
        equatorial, polar = self._major**2 * np.cos(latitude), self._minor**2 * np.sin(latitude)
        points = np.column_stack([equatorial * np.cos(longitude), equatorial * np.sin(longitude), polar])
        points /= np.hypot(self._major * np.cos(latitude), self._minor * np.sin(latitude))[:, None]
        return points.reshape(*pixels.shape[:-1], 3)


def _metres(length: Any) -> float:
    """A PROJJSON length is a number of metres, or a value with its unit."""
    if not isinstance(length, dict):
        return float(length)
    return float(length["value"] * (1 if length["unit"] == "metre" else length["unit"]["conversion_factor"]))


def _nearest_to_centre(usable: Array) -> tuple[int, int]:
    places = np.argwhere(usable)
    row, column = places[np.linalg.norm(places - (np.array(usable.shape) - 1) / 2, axis=1).argmin()]
    return int(row), int(column)


def _interpolation_error(areas: GroundAreas) -> float:
    """The worst error as a share of the mean area, judged from every other node: halving a step quarters it."""
    rows, columns = (np.union1d(np.arange(0, length, 2), [length - 1]) for length in areas.weights.shape)
    coarse = replace(
        areas, rows=areas.rows[rows], columns=areas.columns[columns], weights=areas.weights[np.ix_(rows, columns)]
    )
    errors = np.abs(coarse.at(areas.rows, areas.columns) - areas.weights)
    return float(np.nanmax(errors) / np.nanmean(areas.weights) / 4) if np.isfinite(errors).any() else math.inf


def _filled(weights: Array) -> Array:
    """Nodes off the globe take their nearest neighbour's value, for the pixels between them and the edge."""
    if not np.isnan(weights).any():
        return weights
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(np.isnan(weights), return_distances=False, return_indices=True)
    return np.asarray(weights[tuple(nearest)])
