"""The scale and the channels that slide scanners and microscopes write into their own kinds of TIFF."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from bayesbrush.data.image import Metadata
from bayesbrush.io.images.facts import size_in_microns, stated_size
from bayesbrush.io.images.plate_index import describe_plate_image
from bayesbrush.io.images.series import colour_text

_MICRONS_PER = {2: 25400, 3: 10000}  # by the TIFF's resolution unit: inch, centimetre
_XMP_TAG = 700
_FINEST_PRINT_DPI = 4800
_SCREEN_DPI = (1, 2.54, 25.4, 72, 96)
_PRINT_DPI = (75, 100, 120, 144, 150, 180, 200, 220, 240, 254, 300, 350, 360, 400, 500, 600, 720, 800, 1200, 2400, 4800)


def describe_instrument(tiff: Any, series: Any) -> Metadata:
    if plate := describe_plate_image(Path(tiff.filehandle.path)):
        return plate
    for flag, describe in _INSTRUMENTS.items():
        if getattr(tiff, f"is_{flag}"):
            # Each maker's records vary with its software, and the pixels are good without them.
            with suppress(LookupError, TypeError, ValueError, ZeroDivisionError):
                return describe(tiff, series)
            return Metadata(notes=("The instrument's record of the pixel size is missing or not understood.",))
    return _from_resolution(series.keyframe)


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
        doubt = f"The file's {dpi:.0f} dpi may be only a size to print at, so it gives no area."
        return Metadata(notes=(f"{doubt} If it was scanned at that, type the pixel size {size.width:.5g} µm.",))
    return Metadata(pixel_size=size)


def is_usual_dpi(dpi: float) -> bool:
    return _is_near(dpi, (*_SCREEN_DPI, *_PRINT_DPI))


def data_bar_rows(tiff: Any, key: Any) -> int:
    """How many of the last rows are an FEI or Thermo Fisher microscope's caption, which lies below what was scanned."""
    with suppress(LookupError, TypeError, ValueError):
        scanned = tiff.fei_metadata["Image"]
        if int(scanned["ResolutionX"]) == key.imagewidth and 0 < int(scanned["ResolutionY"]) < key.imagelength:
            return int(key.imagelength - int(scanned["ResolutionY"]))
    return 0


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


def _zeiss_sem(tiff: Any, series: Any) -> Metadata:
    info = tiff.sem_metadata
    _, side, unit = info.get("ap_image_pixel_size") or info["ap_pixel_size"]
    if "ap_image_pixel_size" not in info:
        side *= 1024 / series.keyframe.imagewidth  # The other is that of a picture 1,024 pixels wide.
    return Metadata(pixel_size=stated_size((side, unit), (side, unit)))


def _fei(tiff: Any, series: Any) -> Metadata:
    scan = tiff.fei_metadata["Scan"]
    return Metadata(pixel_size=size_in_microns(scan["PixelWidth"], scan["PixelHeight"], None, "m"))


def _olympus_sis(tiff: Any, series: Any) -> Metadata:
    info = tiff.sis_metadata
    return Metadata(pixel_size=size_in_microns(info["pixelsizex"], info["pixelsizey"], None, "m"))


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
    "sem": _zeiss_sem,
    "fei": _fei,
    "sis": _olympus_sis,
    "fluoview": _fluoview,
    "stk": _metamorph_stack,
    "metaseries": _metaseries,
    "micromanager": _micro_manager,
}
