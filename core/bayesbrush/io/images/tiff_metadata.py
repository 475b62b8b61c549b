"""What a TIFF says about its pixels: channel names, pixel size, no-data and georeference."""

import math
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np

from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Metadata
from bayesbrush.io.geo.georeference import GEO_TAGS, geo_pixel_size

NO_DATA_TAG = 42113
_GDAL_METADATA_TAG = 42112
_MICRONS = ("micron", "microns", "um", "μm", "\\u00B5m")


def describe_tiff(tiff: Any, channels: int, plane_axes: dict[str, int], has_mask: bool) -> Metadata:
    series, key = tiff.series[0], tiff.series[0].keyframe
    geo = [key.tags[code] for code in GEO_TAGS if code in key.tags]
    if tiff.is_ome:
        names, pixel_size = _from_ome(tiff.ome_metadata)
    elif tiff.is_imagej:
        names, pixel_size = _from_imagej(tiff.imagej_metadata or {}, key, channels)
    else:
        described = re.findall(r'role="description">([^<]+)<', key.tags.valueof(_GDAL_METADATA_TAG, ""))
        names, pixel_size = described, geo_pixel_size({tag.code: tag.value for tag in geo})
    notes = []
    if len(tiff.series) > 1 + has_mask:
        notes.append("The file holds several different images, and only the first is used.")
    if series.axes == "QYX":
        notes.append("The file does not say what its pages are, so they are read as channels.")
    bits = int(np.max(key.bitspersample))
    return Metadata(
        channel_names=tuple(names) if len(set(names)) == len(names) == channels and all(names) else (),
        bits=bits if bits < 16 else None,
        pixel_size=pixel_size if pixel_size and 0 < pixel_size.width * pixel_size.height < math.inf else None,
        plane_axes=plane_axes,
        geo_tags=tuple((tag.code, int(tag.dtype), tag.count, _stored_value(tiff, tag)) for tag in geo),
        notes=tuple(notes),
    )


def _stored_value(tiff: Any, tag: Any) -> Any:
    if not isinstance(tag.value, str):
        return tag.value
    # Other tags point into this text by byte offset, so it is copied untrimmed and undecoded.
    tiff.filehandle.seek(tag.valueoffset)
    return tiff.filehandle.read(tag.count)


def no_data_value(page: Any) -> Any:
    text = page.tags.valueof(NO_DATA_TAG)
    if text is None or math.isnan(value := float(text.replace(",", "."))):
        return None
    if page.dtype.kind == "f":
        limit = float(np.finfo(page.dtype).max)
        return page.dtype.type(min(max(value, -limit), limit))
    return value


def _from_ome(xml: str) -> tuple[list[str], PixelSize | None]:
    pixels = ElementTree.fromstring(xml).find(".//{*}Pixels")
    if pixels is None:
        return [], None
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    if (width := pixels.get("PhysicalSizeX")) is None:
        return names, None
    height = pixels.get("PhysicalSizeY", width)
    unit = pixels.get("PhysicalSizeXUnit", "µm")
    same_unit = pixels.get("PhysicalSizeYUnit", unit) == unit
    return names, PixelSize(float(width), float(height), unit) if same_unit else None


def _from_imagej(info: dict[str, Any], page: Any, channels: int) -> tuple[list[str], PixelSize | None]:
    # These label slices, so they name channels only where every plane repeats them.
    labels = np.atleast_1d(info.get("Labels", [])).tolist()
    repeats = channels > 1 and labels == labels[:channels] * (len(labels) // channels)
    names = labels[:channels] if repeats else []
    unit = str(info.get("unit", "pixel"))
    across, down = page.resolution
    if unit.startswith("pixel") or not across or not down:
        return names, None
    return names, PixelSize(1 / across, 1 / down, "µm" if unit in _MICRONS else unit)
