"""What an exported TIFF says about itself, as GDAL, ImageJ and OME's readers each expect it."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any
from xml.etree import ElementTree

import numpy as np

from bayesbrush.data.calibration import METRES, PixelSize
from bayesbrush.data.image import Metadata
from bayesbrush.io.geo.georeference import xml_safe
from bayesbrush.io.geo.sidecars import GDAL_METADATA_TAG

Tag = tuple[int, Any, int, Any, bool]  # as tifffile takes them: code, type, count, value, and first page only
_NO_DATA_TAG = 42113
_SMALL_UNITS = ("nm", "µm")
_METRIC_UNITS = (*_SMALL_UNITS, "mm", "cm", "m")
_IMAGEJ_UNITS = {"µm": "um", "in": "inch"}
_OME_UNITS = ("pm", "Å", "nm", "µm", "mm", "cm", "dm", "m", "km", "in", "ft", "yd", "mi")
_LARGEST_RATIONAL = 2**31
_MOST_VARIATION = 0.01


def no_data_tag(value: float) -> Tag:
    return _NO_DATA_TAG, "s", 0, f"{value:g}", False


def gdal_names_tag(band_names: Sequence[str], class_names: Mapping[int, str]) -> Tag:
    """The class names are repeated here for a map that has been parted from its `.aux.xml`."""
    root = ElementTree.Element("GDALMetadata")
    # GDAL escapes each text once more than XML needs.
    for band, name in enumerate(band_names):
        item = ElementTree.SubElement(root, "Item", name="DESCRIPTION", sample=str(band), role="description")
        item.text = escape(xml_safe(name), quote=False)
    for value, name in class_names.items():
        ElementTree.SubElement(root, "Item", name=f"CLASS_{value}", sample="0").text = escape(
            xml_safe(name), quote=False
        )
    return GDAL_METADATA_TAG, "s", 0, ElementTree.tostring(root, "unicode").encode(), True


def one_pixel_size(metadata: Metadata) -> PixelSize | None:
    """The size, if it holds for the whole image."""
    varying = metadata.ground_areas
    if varying and varying.pixel_size == metadata.pixel_size and np.ptp(varying.weights) > _MOST_VARIATION:
        return None
    return metadata.pixel_size


def imagej_options(shape: Sequence[int], size: PixelSize | None, time_step: float | None) -> dict[str, Any]:
    """tifffile's options for an ImageJ file of (T, Z, C) pages."""
    frames, slices, channels = shape
    lines = ["ImageJ=1.11a", f"images={math.prod(shape)}"]
    lines += [f"{name}={n}" for name, n in (("channels", channels), ("slices", slices), ("frames", frames)) if n > 1]
    if math.prod(shape) > 1:
        lines += ["hyperstack=true", "mode=grayscale"]
    if size and size.depth and slices > 1:
        lines.append(f"spacing={size.depth}")
    if time_step:
        lines.append(f"finterval={time_step}")
    if size and frames == slices == 1 and size.unit in _METRIC_UNITS and (per_cm := _resolution(size.to("cm"))):
        # Other viewers understand only pixels per centimetre, which ImageJ converts if it is told "um".
        lines.append(f"unit={'um' if size.unit in _SMALL_UNITS else 'cm'}")
        return {"description": "\n".join(lines), "resolution": per_cm, "resolutionunit": "centimeter"}
    return _calibrated(lines, size)


def map_options(size: PixelSize | None) -> dict[str, Any]:
    """ImageJ takes a unit from any description that starts with its name. With no version, others see a GeoTIFF."""
    return _calibrated(["ImageJ calibration"], size) if size else {}


def _calibrated(lines: list[str], size: PixelSize | None) -> dict[str, Any]:
    if size is None or (resolution := _resolution(size)) is None:
        return {"description": "\n".join(lines)}
    unit = _IMAGEJ_UNITS.get(size.unit, xml_safe(size.unit))
    escaped = "".join(letter if letter.isascii() else f"\\u{ord(letter):04X}" for letter in unit)
    return {"description": "\n".join([*lines, f"unit={escaped}"]), "resolution": resolution, "resolutionunit": "none"}


def imagej_name_tags(slice_labels: Sequence[str], class_names: Mapping[int, str]) -> list[Tag]:
    """The classes are listed under Image > Show Info."""
    import tifffile

    facts: dict[str, Any] = {"Labels": [xml_safe(label) for label in slice_labels]} if slice_labels else {}
    if class_names:
        facts["Info"] = "".join(f"Class {value} = {xml_safe(name)}\n" for value, name in class_names.items())
    return list(tifffile.imagej_metadata_tag(facts, "<"))


def ome_options(
    shape: Sequence[int],
    bounds: tuple[int, int],
    dtype: Any,
    rgb: bool,
    size: PixelSize | None,
    time_step: float | None,
    names: Sequence[str],
) -> dict[str, Any]:
    """tifffile's options for an OME file of (T, Z, C) pages."""
    import tifffile

    facts: dict[str, Any] = {"Channel": {"Name": [xml_safe(name) for name in names]}} if names and not rgb else {}
    if size and size.unit in METRES:
        size = size if size.unit in _OME_UNITS else size.to("m")
        for axis, length in zip("XYZ", (size.width, size.height, size.depth), strict=True):
            if length:
                facts |= {f"PhysicalSize{axis}": length, f"PhysicalSize{axis}Unit": size.unit}
    if time_step:
        facts |= {"TimeIncrement": time_step, "TimeIncrementUnit": "s"}
    samples = (3,) if rgb else ()
    xml = tifffile.OmeXml()
    stored = (math.prod(shape), 1, 1, *bounds, math.prod(samples))
    xml.addimage(dtype, (*shape, *bounds, *samples), stored, axes="TZCYXS" if rgb else "TZCYX", **facts)
    return {"description": xml.tostring(declaration=True).encode()}


def _resolution(size: PixelSize) -> tuple[float, float] | None:
    """Pixels per unit, if a TIFF's fractions can hold them."""
    fits = all(1 / _LARGEST_RATIONAL < side < _LARGEST_RATIONAL for side in (size.width, size.height))
    return (1 / size.width, 1 / size.height) if fits else None
