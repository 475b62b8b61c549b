"""The scale and the channels that slide scanners and microscopes write into their own kinds of TIFF."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesbrush.data.image import Metadata
from bayesbrush.io.images.facts import NOT_UNDERSTOOD, size_in_microns, stated_size
from bayesbrush.io.images.plate_index import describe_plate_image
from bayesbrush.io.images.series import colour_text

_MICRONS_PER = {2: 25400, 3: 10000}  # by the TIFF's resolution unit: inch, centimetre
_XMP_TAG, _SIS_TAG = 700, 33560
_DM_UNIT_TAG, _DM_STEP_TAG = 65003, 65009  # for X, and the next two of each for Y and Z
_FINEST_PRINT_DPI = 4800
_SCREEN_DPI = (1, 2.54, 25.4, 72, 96)
_PRINT_DPI = (75, 100, 120, 144, 150, 180, 200, 220, 240, 254, 300, 350, 360, 400, 500, 600, 720, 800, 1200, 2400, 4800)
_ODD_IN_METRIC_DPI = (72, 96, 120, 144, 150, 180, 240, 300, 600)  # no one would choose these as a size in µm or cm


def describe_instrument(tiff: Any, series: Any) -> Metadata:
    if plate := describe_plate_image(Path(tiff.filehandle.path)):
        return plate
    key = series.keyframe
    describe = next((describe for flag, describe in _INSTRUMENTS.items() if getattr(tiff, f"is_{flag}")), None)
    if describe is None and any(_SIS_TAG in other.keyframe.tags for other in tiff.series):
        describe = _olympus_sis
    if describe is None and isinstance(key.tags.valueof(_DM_UNIT_TAG), str) and _DM_STEP_TAG in key.tags:
        describe = _digital_micrograph
    if describe is None and key.tags.valueof("Make") != "JEOL Ltd.":  # whose resolution is the camera's own
        return _from_resolution(key)
    # Each maker's records vary with its software, and the pixels are good without them.
    with suppress(LookupError, TypeError, ValueError, ZeroDivisionError):
        if describe:
            return describe(tiff, series)
    return Metadata(notes=(NOT_UNDERSTOOD,))


def _from_resolution(key: Any) -> Metadata:
    """The standard tags, which as often hold a size to print at."""
    across, down = key.resolution
    if "XResolution" not in key.tags or key.resolutionunit not in _MICRONS_PER or not across or not down:
        return Metadata()
    microns = _MICRONS_PER[key.resolutionunit]
    dpi, size = 25400 / microns * across, size_in_microns(microns / across, microns / down, None, "µm")
    if size is None or _is_near(dpi, _SCREEN_DPI):
        return Metadata()
    if _is_near(dpi, _PRINT_DPI) or (microns == 25400 and dpi <= _FINEST_PRINT_DPI):
        return Metadata(notes=(_doubt(dpi),))
    return Metadata(pixel_size=size)


def without_print_size(metadata: Metadata) -> Metadata:
    """ImageJ and Bio-Formats keep the resolution of any file that they open, as if it were a scale."""
    if (size := metadata.pixel_size) is None:
        return metadata
    dpi = 1 / size.to("in").width
    if not _is_near(dpi, (*_SCREEN_DPI, *_PRINT_DPI) if size.unit == "in" else _ODD_IN_METRIC_DPI):
        return metadata
    return replace(metadata, pixel_size=None, notes=(*metadata.notes, _doubt(dpi)))


def _doubt(dpi: float) -> str:
    return (
        f"The file's {dpi:.0f} dpi may be only a size to show or print it at, so it gives no area. "
        f"If it was scanned at that, type the pixel size {25400 / dpi:.5g} µm."
    )


def _is_near(dpi: float, usual: tuple[float, ...]) -> bool:
    return any(abs(dpi / other - 1) < 0.001 for other in usual)


def _scanned(tiff: Any, series: Any) -> Metadata:
    """For scanners whose standard tags are always true."""
    key = series.keyframe
    width, height = (_MICRONS_PER[key.resolutionunit] / count for count in key.resolution)
    return Metadata(pixel_size=size_in_microns(width, height, None, "µm"))


def _aperio(tiff: Any, series: Any) -> Metadata:
    side = float(re.findall(r"\|\s*MPP\s*=\s*([\d.,]+)", tiff.pages.first.description)[0].replace(",", "."))
    return Metadata(pixel_size=size_in_microns(side, side, None, "µm"))


def _akoya(tiff: Any, series: Any) -> Metadata:
    def field(page: Any, name: str) -> str:
        found = re.search(f"<{name}>([^<]*)</{name}>", page.description)
        return found[1] if found else ""

    colours = (re.findall(r"\d+", field(page, "Color")) for page in series.pages)
    return Metadata(
        channel_names=tuple(field(page, "Biomarker") or field(page, "Name") for page in series.pages),
        channel_colours=tuple(colour_text(*map(int, rgb)) if len(rgb) == 3 else "" for rgb in colours),
        pixel_size=_from_resolution(series.keyframe).pixel_size,
    )


def _ventana(tiff: Any, series: Any) -> Metadata:
    side = float(re.findall(rb'ScanRes="([\d.]+)"', tiff.pages.first.tags[_XMP_TAG].value)[0])
    return Metadata(pixel_size=size_in_microns(side, side, None, "µm"))


def _philips(tiff: Any, series: Any) -> Metadata:
    spacing = re.findall(r'Name="DICOM_PIXEL_SPACING"[^>]*>([^<]+)<', tiff.philips_metadata)[0]
    height, width = map(float, re.findall(r"\d[\d.eE+-]*", spacing))
    return Metadata(pixel_size=size_in_microns(width, height, None, "mm"))


def _zeiss_lsm(tiff: Any, series: Any) -> Metadata:
    info = tiff.lsm_metadata
    channels = info.get("ChannelColors") or {}
    return Metadata(
        channel_names=tuple(channels.get("ColorNames", ())),
        channel_colours=tuple(colour_text(*rgba[:3]) for rgba in channels.get("Colors", ())),
        pixel_size=size_in_microns(info["VoxelSizeX"], info["VoxelSizeY"], info["VoxelSizeZ"], "m"),
    )


def _olympus_sis(tiff: Any, series: Any) -> Metadata:
    """The record may be on another page of the same size: the measurements, after a picture of them for viewers."""
    key = series.keyframe
    pages = (key, *(other.keyframe for other in tiff.series))
    alike = (page for page in pages if (page.imagelength, page.imagewidth) == (key.imagelength, key.imagewidth))
    info: Any = next((page.tags[_SIS_TAG].value for page in alike if _SIS_TAG in page.tags), {})
    if info["pixelsizex"] == 1:
        raise ValueError("a metre stands for no calibration")
    return Metadata(pixel_size=size_in_microns(info["pixelsizex"], info["pixelsizey"], None, "m"))


def _digital_micrograph(tiff: Any, series: Any) -> Metadata:
    """A diffraction pattern's unit, such as 1/nm, is no length, and so gives no size."""
    tags = series.keyframe.tags
    width, height, depth = ((tags.valueof(_DM_STEP_TAG + n), tags.valueof(_DM_UNIT_TAG + n)) for n in range(3))
    return Metadata(pixel_size=stated_size(width, height, depth))


def _fluoview(tiff: Any, series: Any) -> Metadata:
    steps = {name.upper(): (step, unit) for name, _, _, step, unit in tiff.fluoview_metadata["Dimensions"]}
    return Metadata(pixel_size=stated_size(steps["X"], steps["Y"], steps.get("Z", (None, None))))


def _metamorph_stack(tiff: Any, series: Any) -> Metadata:
    info = tiff.stk_metadata
    unit = info["CalibrationUnits"] if info["SpatialCalibration"] else None
    depth = float(info["ZDistance"][0]), "µm"
    return Metadata(pixel_size=stated_size((info["XCalibration"], unit), (info["YCalibration"], unit), depth))


def _metaseries(tiff: Any, series: Any) -> Metadata:
    info = tiff.metaseries_metadata["PlaneInfo"]
    unit = info["spatial-calibration-units"] if info["spatial-calibration-state"] else None
    return Metadata(
        pixel_size=stated_size((info["spatial-calibration-x"], unit), (info["spatial-calibration-y"], unit))
    )


def _micro_manager(tiff: Any, series: Any) -> Metadata:
    summary = tiff.micromanager_metadata["Summary"]
    side = summary.get("PixelSize_um") or series.keyframe.tags["MicroManagerMetadata"].value["PixelSizeUm"]
    size = size_in_microns(side, side, summary.get("z-step_um"), "µm")
    return Metadata(channel_names=tuple(summary.get("ChNames", ())), pixel_size=size)


# By tifffile's flag for the kind of file.
_INSTRUMENTS: dict[str, Callable[[Any, Any], Metadata]] = {
    "svs": _aperio,
    "ndpi": _scanned,
    "scn": _scanned,
    "qpi": _akoya,
    "bif": _ventana,
    "philips": _philips,
    "lsm": _zeiss_lsm,
    "fluoview": _fluoview,
    "stk": _metamorph_stack,
    "metaseries": _metaseries,
    "micromanager": _micro_manager,
}
