"""Moving points between coordinate systems, and comparing two images' grids."""

import re
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.georeference import Georeference
from bayesbrush.io.geo.gdal import gdal

# GDAL would fetch these. It knows OGC's own addresses by heart.
_WEB_ADDRESS = re.compile(r"\s*(ESRI::)?(/vsi|(?!https?://(www\.)?opengis\.net/def/crs)\w+://)", re.IGNORECASE)


def reproject(points: ArrayLike, source: str, target: str) -> Array:
    """(n, 2) x and y in one CRS, in another. An empty CRS stands for the other one.

    Longitude comes before latitude. A point that the target cannot hold is NaN.
    """
    given = np.asarray(points, float).reshape(-1, 2)
    if not source or not target or source == target or not len(given):
        return given
    for crs in (source, target):
        if _WEB_ADDRESS.match(crs):
            raise BayesBrushError(
                f"The coordinate system is a web address, {crs[:100]}, so give its EPSG code instead."
            )
    with gdal() as rasterio:
        from rasterio._err import CPLE_BaseError, CPLE_NotSupportedError

        def convert(part: Array) -> Array:
            return np.column_stack(rasterio.warp.transform(*systems, part[:, 0], part[:, 1]))

        try:
            systems = [rasterio.CRS.from_user_input(crs) for crs in (source, target)]
            moved = convert(given)
        except (rasterio.errors.CRSError, CPLE_NotSupportedError) as error:
            raise BayesBrushError("There is no known way from one of the coordinate systems to the other.") from error
        except CPLE_BaseError:
            # One point off the map fails them all.
            moved = np.full_like(given, np.nan)
            for index in range(len(given)):
                with suppress(CPLE_BaseError):
                    moved[index] = convert(given[index : index + 1])
    return np.where(np.isfinite(moved).all(axis=1, keepdims=True), moved, np.nan)


def to_pixels(points: ArrayLike, crs: str, place: Georeference) -> Array:
    """(n, 2) x and y in any CRS, as columns and rows of the image at `place`."""
    return place.to_pixels(reproject(points, crs, place.crs))


def grid_offset(first: Georeference, second: Georeference, shape: tuple[int, int]) -> float:
    """How far apart, in pixels of the first, two georeferences put the corners of an image of this (H, W)."""
    height, width = shape
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]], float)
    distances = np.linalg.norm(to_pixels(second.to_map(corners), second.crs, first) - corners, axis=1)
    return float(np.nan_to_num(distances, nan=np.inf).max())
