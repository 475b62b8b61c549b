"""The TIFF tags that hold a georeference."""

import io
from typing import Any

import numpy as np

from bayesbrush.data.georeference import Georeference
from bayesbrush.io.geo.gdal import gdal

PIXEL_SCALE, TIE_POINTS, TRANSFORM, RPC = 33550, 33922, 34264, 50844
_KEYS = 34735
GEO_TAGS = (PIXEL_SCALE, TIE_POINTS, TRANSFORM, _KEYS, 34736, 34737, RPC)
_MODEL_KEY, _RASTER_KEY, _GEOGRAPHIC_KEY, _PROJECTED_KEY, _LINEAR_UNIT_KEY = 1024, 1025, 2048, 3072, 3076
_GEOGRAPHIC, _PIXEL_IS_POINT, _METRE, _USER_DEFINED = 2, 2, 9001, 32767

Tags = tuple[tuple[Any, ...], ...]  # each is (code, type, count, value)


def tagged_georeference(tags: Tags) -> Georeference | None:
    """What can be read without GDAL: the transform, and a CRS that is given by its EPSG code."""
    values = {code: value for code, _, _, value in tags}
    directory = values.get(_KEYS, ())
    keys = dict(zip(directory[4::4], directory[7::4], strict=False))
    if PIXEL_SCALE in values and TIE_POINTS in values:
        (width, height), (column, row, _, x, y) = values[PIXEL_SCALE][:2], values[TIE_POINTS][:5]
        matrix = np.array([[width, 0, x - column * width], [0, -abs(height), y + row * abs(height)]], float)
    elif TRANSFORM in values:
        matrix = np.reshape(values[TRANSFORM], (4, 4))[:2, [0, 1, 3]].astype(float)
    else:
        return None
    if keys.get(_RASTER_KEY) == _PIXEL_IS_POINT:
        matrix[:, 2] -= matrix[:, :2].sum(axis=1) / 2
    geographic = keys.get(_MODEL_KEY) == _GEOGRAPHIC
    code = keys.get(_GEOGRAPHIC_KEY if geographic else _PROJECTED_KEY, 0)
    # Another unit overrules the code's own.
    by_code = 0 < code < _USER_DEFINED and keys.get(_LINEAR_UNIT_KEY, _METRE) == _METRE
    return Georeference.from_matrix(matrix, f"EPSG:{code}" if by_code else "", "°" if geographic else "")


def tags_for(place: Georeference | None, gcps: tuple[Any, Any] = ((), None), rpcs: Any = None) -> Tags:
    """The tags that GDAL writes for a georeference, or for rasterio's control points and RPC."""
    import tifffile

    with gdal() as rasterio, rasterio.MemoryFile() as memory:
        profile: dict[str, Any] = {"rpcs": rpcs}
        if place:
            profile |= {"transform": rasterio.Affine(*place.transform), "crs": place.crs or None}
        elif gcps[0]:
            profile |= {"gcps": gcps[0], "crs": gcps[1] or rasterio.CRS()}
        memory.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8", **profile).close()
        with tifffile.TiffFile(io.BytesIO(memory.read())) as tiff:
            found = (tag for tag in tiff.pages.first.tags if tag.code in GEO_TAGS)
            return tuple((tag.code, int(tag.dtype), tag.count, _stored(tag.value)) for tag in found)


def _stored(value: Any) -> Any:
    return value.encode() if isinstance(value, str) else value
