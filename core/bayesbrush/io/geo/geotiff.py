"""The TIFF tags that hold a georeference."""

import io
from pathlib import Path
from typing import Any

from bayesbrush.data.georeference import Georeference
from bayesbrush.io.geo.gdal import gdal
from bayesbrush.io.geo.sidecars import GDAL_METADATA_TAG

PIXEL_SCALE, TIE_POINTS, TRANSFORM, RPC = 33550, 33922, 34264, 50844
GEO_TAGS = (PIXEL_SCALE, TIE_POINTS, TRANSFORM, 34735, 34736, 34737, RPC)

Tags = tuple[tuple[Any, ...], ...]  # each is (code, type, count, value)


def has_gdal_tags(path: Path) -> bool:
    import tifffile

    with tifffile.TiffFile(path, is_ome=False) as tiff:
        return is_for_gdal(tiff.pages.first)


def is_for_gdal(page: Any) -> bool:
    return any(code in page.tags for code in (*GEO_TAGS, GDAL_METADATA_TAG))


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
