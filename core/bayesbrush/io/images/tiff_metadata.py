"""What a TIFF says about its pixels: channel names, pixel size, no-data and georeference."""

import math
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from bayesbrush.data.image import Metadata
from bayesbrush.io.geo.geotiff import GEO_TAGS, is_for_gdal
from bayesbrush.io.images.imagej import describe_imagej
from bayesbrush.io.images.instruments import describe_instrument, without_print_size
from bayesbrush.io.images.ome import describe_ome

NO_DATA_TAG = 42113
_ORIENTATION_TAG = 274


def describe_tiff(tiff: Any, series: Any, ome_image: ElementTree.Element | None) -> Metadata:
    key = series.keyframe
    geo = [key.tags[code] for code in GEO_TAGS if code in key.tags] if key.parent is tiff else []
    if ome_image is not None:
        metadata = without_print_size(describe_ome(ome_image))
    elif tiff.is_imagej:
        metadata = without_print_size(describe_imagej(tiff, key))
    elif is_for_gdal(key):
        metadata = Metadata()
    else:
        metadata = describe_instrument(tiff, series)
    bits, orientation = int(np.max(key.bitspersample)), key.tags.valueof(_ORIENTATION_TAG, 1)
    return replace(
        metadata,
        bits=bits if bits < 16 else None,
        orientation=int(orientation) if orientation in range(2, 9) else 1,
        geo_tags=tuple((tag.code, int(tag.dtype), tag.count, _stored_value(tiff, tag)) for tag in geo),
    )


def _stored_value(tiff: Any, tag: Any) -> Any:
    if not isinstance(tag.value, str):
        return tag.value
    # Other tags point into this text by byte offset, so it is copied untrimmed and undecoded.
    tiff.filehandle.seek(tag.valueoffset)
    return tiff.filehandle.read(tag.count)


def no_data_value(page: Any) -> float | None:
    text = page.tags.valueof(NO_DATA_TAG)
    if not text or math.isnan(value := float(text.replace(",", "."))):
        return None
    return value
