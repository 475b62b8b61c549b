"""What ImageJ keeps in a TIFF, understood as ImageJ itself understands it."""

import re
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.calibration import PixelSize, length_unit
from bayesbrush.data.channels import is_slice_label
from bayesbrush.data.image import Metadata
from bayesbrush.data.scale import Scale, declared
from bayesbrush.io.images.facts import in_seconds, number_or_zero, stated_size
from bayesbrush.io.images.series import colour_text

_CENTIMETRE = 3
_STRAIGHT_LINE = 0  # among the functions of Analyze > Calibrate
_TIFFFILE_VERSION = "1.11a"
_SMOOTHEST_PALETTE = 20  # ImageJ's own limit on the spread of the steps between a lookup table's entries
_SMALLEST_IN_MICRONS = 0.001


def describe_imagej(tiff: Any, key: Any) -> Metadata:
    info = tiff.imagej_metadata or {}
    tables = info.get("LUTs", [])
    tables = [tables] if isinstance(tables, np.ndarray) else tables
    if key.colormap is not None and not tables:
        tables = [key.colormap >> 8]
    size, unit, notes = _pixel_size(info, key), _unescaped(info.get("unit", "")), []
    if size is None and unit not in ("", "pixel", "pixels", "null"):
        notes.append(f'The file\'s scale is in "{unit}", which gives no area, so type the pixel size.')
    if info.get("cf", _STRAIGHT_LINE) != _STRAIGHT_LINE:
        notes.append("ImageJ calibrates the values by a curve. They are read as the stored numbers.")
    return Metadata(
        channel_names=_channel_names(info),
        channel_colours=() if info.get("mode") == "grayscale" else tuple(colour_text(*lut[:, -1]) for lut in tables),
        scales=_scales(info, key),
        pixel_size=size,
        time_step=in_seconds(info.get("finterval"), _unescaped(info.get("tunit", "sec"))),
        notes=tuple(notes),
    )


def _scales(info: dict[str, Any], key: Any) -> tuple[Scale, ...]:
    """ImageJ calibrates only 8-bit and 16-bit grey. It holds signed values 32,768 higher, and calibrates those."""
    if info.get("cf") != _STRAIGHT_LINE or key.samplesperpixel > 1 or key.dtype.kind == "f" or key.dtype.itemsize > 2:
        return ()
    factor, offset = number_or_zero(info.get("c1")), number_or_zero(info.get("c0"))
    return declared([Scale(factor, offset + factor * 2**15 * (key.dtype == np.int16), "its ImageJ calibration")])


def _channel_names(info: dict[str, Any]) -> tuple[str, ...]:
    """Labels belong to slices, so they name channels only where every plane repeats them."""
    count = info.get("channels", 1)
    labels = [str(label).partition("\n")[0] for label in np.atleast_1d(info.get("Labels", [])).tolist()]
    if not isinstance(count, int) or count < 2 or labels != labels[:count] * (len(labels) // count):
        return ()
    return tuple("" if is_slice_label(label) else label for label in labels[:count])


def _pixel_size(info: dict[str, Any], key: Any) -> PixelSize | None:
    written = _unescaped(info.get("unit", ""))
    across, down = key.resolution
    if not across or not down or "XResolution" not in key.tags:
        return None
    width, height = 1 / across, 1 / down
    # Bio-Formats counts pixels per centimetre, and yet names µm as the unit. ImageJ allows for that.
    per_centimetre = key.resolutionunit == _CENTIMETRE and length_unit(written) == "µm"
    if per_centimetre and (written == "um" or width < _SMALLEST_IN_MICRONS):
        width, height = width * 1e4, height * 1e4
    y_unit, z_unit = (_unescaped(info.get(name, written)) for name in ("yunit", "zunit"))
    # ImageJ leaves out a spacing of 1. tifffile, which gives this version, leaves out one that it was not told.
    usual_spacing = 1 if info.get("slices", 1) > 1 and info.get("ImageJ") != _TIFFFILE_VERSION else None
    return stated_size((width, written), (height, y_unit), (info.get("spacing", usual_spacing), z_unit))


def _unescaped(text: object) -> str:
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), str(text)).strip()


def is_indexed_colour(palette: Array) -> bool:
    """Whether an (n, 3) palette is that of an "8-bit Color" picture, and not a lookup table over measurements."""
    if palette.shape != (256, 3) or palette.dtype != np.uint8 or (palette == palette[:, :1]).all():
        return False
    has_few_colours = not palette[128:].any()
    return has_few_colours or bool(np.diff(palette.astype(int), axis=0).std() >= _SMOOTHEST_PALETTE)


def require_whole(tiff: Any, series: Any) -> None:
    """Of a stack that is cut short, tifffile gives the pages that are left as if they were all."""
    key = series.keyframe
    if not (series.kind == "generic" and tiff.is_imagej and key.is_final):
        return
    # ImageJ writes its header before the pixels. A program that saves one plane again, with the old description,
    # leaves no pixels after that plane.
    left = tiff.filehandle.size - key.dataoffsets[0]
    claimed = (tiff.imagej_metadata or {}).get("images", 1) * key.nbytes
    if key.offset < key.dataoffsets[0] and len(tiff.pages) == 1 and key.nbytes + 1 < left < claimed:
        raise ValueError("it is cut short")
