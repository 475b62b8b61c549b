"""TIFF in all its kinds: plain, BigTIFF, pyramids, slides, ImageJ, OME and GeoTIFF."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.axes import POSITION
from bayesbrush.data.reading import Reading
from bayesbrush.io.images import imagej
from bayesbrush.io.images.axes import guessed_axes, known_axes
from bayesbrush.io.images.chunks import LARGEST_CACHED_CHUNK
from bayesbrush.io.images.ome import OmeSet, ome_set
from bayesbrush.io.images.pixels import cmyk_to_rgb, require_within_limits
from bayesbrush.io.images.sem import as_scanned
from bayesbrush.io.images.sem_records import record_beside, record_in_tiff
from bayesbrush.io.images.series import Series, is_level, is_preview, series_index
from bayesbrush.io.images.tiff_metadata import describe_tiff, no_data_value
from bayesbrush.io.images.tiff_pages import PagedArray

_WHITE_IS_ZERO, _PALETTE, _MASK, _CMYK, _YCBCR = 0, 3, 4, 5, 6
_CAMERA_RAW = (32803, 34892)
_ALPHA_KINDS = (1, 2)
_JPEG = (6, 7)


def read_tiff(path: Path, reading: Reading, as_labels: bool) -> Series:
    with tifffile.TiffFile(path) as tiff:
        found = ome_set(tiff, path)
    if found is not None and (series := _ome_series(path, found, reading, as_labels)):
        return series
    with tifffile.TiffFile(path, is_ome=False) as tiff:
        images = _images_of(tiff)
        index = series_index(path, names := _names(images), reading.series)
        series = _series(path, tiff, images[index], None, reading, as_labels)
    return replace(series, metadata=replace(series.metadata, series_names=names, series=index + 1))


def tiff_contents(path: Path) -> OmeSet | tuple[str, ...]:
    """The OME data set that a file is part of, or else the names of its own series."""
    with tifffile.TiffFile(path) as tiff:
        if found := ome_set(tiff, path):
            return found
        return _names(_images_of(tiff)) if tiff.pages.is_multipage else ("",)


def _ome_series(path: Path, found: OmeSet, reading: Reading, as_labels: bool) -> Series | None:
    """None if the XML does not describe the pages, as when a program that knows no OME has saved them again."""
    own = found.held_in(path)
    index = series_index(path, found.names, reading.series or (own[0] + 1 if own else 1))
    # Shown one image alone, tifffile opens only that image's files.
    with tifffile.TiffFile(path, omexml=found.xml_of(index), is_mmstack=False, is_shaped=False) as tiff:
        if not tiff.series or tiff.series[0].kind != "ome":
            if missing := [file.name for file in found.files[index] if not file.exists()]:
                raise BayesBrushError(f"Series {index + 1} of {path.name} is in {missing[0]}, which is missing.")
            return None
        series = _series(path, tiff, tiff.series[0], found.images[index], reading, as_labels)
    others = tuple(file for file in (*found.files[index], found.xml_file) if file != path)
    described = replace(series.metadata, series_names=found.names, series=index + 1, files=(*dict.fromkeys(others),))
    return replace(series, metadata=described)


def _images_of(tiff: Any) -> list[Any]:
    """The series that are images in their own right: not masks, nor a slide's thumbnail, label or overview."""
    if tiff.is_sis and len(tiff.pages) == 2 and tiff.pages[0].shape != tiff.pages[1].shape:
        # tifffile takes all of an Olympus file's pages for planes, and so fails on a thumbnail.
        tiff.series = [tifffile.TiffPageSeries([tiff.pages[0]])]
    series = [one for one in tiff.series if one.keyframe.photometric != _MASK]
    if len(series) > 1 and series[0].kind == "scn":
        return series[1:]  # Leica's first is the whole glass slide.
    return [one for one in series if not one.keyframe.is_reduced and not is_preview(one.name)] or series[:1]


def _names(images: list[Any]) -> tuple[str, ...]:
    return tuple(image.name or "" for image in images)


def _series(path: Path, tiff: Any, series: Any, ome_image: Any, reading: Reading, as_labels: bool) -> Series:
    key = series.keyframe
    require_within_limits(path, key.imagelength, key.imagewidth)
    _require_supported(path, key)
    imagej.require_whole(tiff, series)
    array = PagedArray(series)
    axes, axes_note = _meaning_of_axes(array)
    if tiff.is_lsm:  # its depth is always Z, so any other pages are positions or the tiles of a mosaic
        axes = axes.replace("P", POSITION)
    levels = [PagedArray(level) for level in series.levels[1:]]
    masks = (PagedArray(other) for other in tiff.series if other.keyframe.photometric == _MASK and other is not series)
    has_palette = key.photometric == _PALETTE and key.colormap is not None and not as_labels
    if has_palette and tiff.is_imagej:
        has_palette = reading.palette and "C" not in axes and imagej.is_indexed_colour(_palette(key.colormap))
    # tifffile saves any four planes or channels as RGBA, and then says in its description what they really are.
    extras = key.extrasamples if "S" in axes else ()
    first_extra = key.samplesperpixel - len(extras)
    metadata = describe_tiff(tiff, series, ome_image)
    mask = next((one for one in masks if one.shape == (key.imagelength, key.imagewidth)), None)
    found = Series(
        array,
        axes,
        replace(metadata, bits=None, channel_colours=(), scales=()) if has_palette else metadata,
        levels=[level for level in levels if is_level(level.shape, array.shape, axes)],
        # A compressed strip too large to cache would be decoded again for every window.
        by_window=axes.index("Y") >= len(axes) - len(key.shape)
        and (key.is_final or math.prod(key.chunks) * key.dtype.itemsize <= LARGEST_CACHED_CHUNK),
        alphas=tuple(first_extra + n for n, kind in enumerate(extras) if kind in _ALPHA_KINDS),
        no_data=no_data_value(key),
        mask=mask,
        to_colours=partial(_looked_up, _palette(key.colormap)) if has_palette else _conversion(key, as_labels),
        axes_note=axes_note,
    )
    # A picture that was saved again may have been cropped or scaled, and has a scale of its own.
    saved_again = tiff.is_imagej or ome_image is not None
    record = None if saved_again else record_in_tiff(tiff, key) or record_beside(path, key.imagelength)
    return as_scanned(found, record, not (reading.as_stored or as_labels)) if record else found


def _require_supported(path: Path, key: Any) -> None:
    if key.photometric in _CAMERA_RAW or key.is_dng:
        raise BayesBrushError(f"{path.name} is a camera's raw file, so develop it to TIFF first, as with darktable.")
    if key.photometric > _YCBCR or (key.photometric == _YCBCR and key.compression not in _JPEG):
        raise ValueError(
            f"its colour model, {getattr(key.photometric, 'name', 'unknown')}, is not supported, so save it as RGB"
        )


def _meaning_of_axes(array: PagedArray) -> tuple[str, str]:
    """Our letters for the array's axes, and a note if they are a guess."""
    if re.fullmatch("Q+YX", array.axes) and math.prod(array.shape[:-2]) > 1:
        # An array saved with no axes named. An (H, W, C) one becomes H pages of W × C.
        axes = guessed_axes(array.shape)
        if not axes.endswith("YX"):
            return axes, ""
        taken = "channels. If they are planes, give the axes ZYX or TYX" if "C" in axes else "planes"
        return axes, f"The file does not say what its pages are, so they are read as {taken}."
    return known_axes(array.axes), ""


def _conversion(key: Any, as_labels: bool) -> Callable[[Array], Array] | None:
    white = 1.0 if key.dtype.kind == "f" else 2 ** np.max(key.bitspersample).item() - 1
    if key.photometric == _CMYK and key.samplesperpixel - len(key.extrasamples) == 4:
        return lambda inks: np.dstack([cmyk_to_rgb(inks, white), inks[..., 4:]])
    # Labels are the stored numbers, however a viewer would shade them.
    if key.photometric == _WHITE_IS_ZERO and white == 1 and key.dtype.kind in "bu" and not as_labels:
        return lambda bits: 1 - bits
    return None


def _looked_up(palette: Array, samples: Array) -> Array:
    return np.asarray(palette[samples[..., 0]])


def _palette(colormap: Array) -> Array:
    """Entries are 16-bit, but nearly always hold 8-bit colours, scaled up by 256 or 257 or not at all."""
    colours = colormap.T
    if colours.max() < 256:
        return colours.astype(np.uint8)
    is_8_bit = (colours % 256 == 0).all() or (colours % 257 == 0).all()
    return (colours >> 8).astype(np.uint8) if is_8_bit else colours
