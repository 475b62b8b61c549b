"""TIFF in all its kinds: plain, BigTIFF, pyramids, ImageJ, OME and GeoTIFF."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import MOST_CHANNELS, ArrayImage, Block, Image, finite_block
from bayesbrush.io.files import reading
from bayesbrush.io.images.pixels import cmyk_to_rgb, require_decodable, upright
from bayesbrush.io.images.tiff_metadata import describe_tiff, no_data_value
from bayesbrush.io.images.tiff_segments import PageReader

LONGEST_SIDE = 2**20
_LOAD_WHOLE_UP_TO = 160 * 2**20
_LARGEST_CACHED_SEGMENT = 64 * 2**20
_ORIENTATION_TAG = 274
_WHITE_IS_ZERO, _RGB, _PALETTE, _MASK, _CMYK, _YCBCR = 0, 2, 3, 4, 5, 6
_ALPHA_KINDS = (1, 2)
_JPEG = (6, 7)


def open_tiff(path: Path, plane: dict[str, int], as_labels: bool) -> Image:
    with tifffile.TiffFile(path) as tiff:
        if not tiff.series:
            raise ValueError("it holds no image")
        series = tiff.series[0]
        if series.kind == "shaped" and series.axes == "QYX" and series.shape[2] < min(series.shape[:2]):
            # An (H, W, C) array saved with no axes named becomes H pages of W × C.
            require_decodable(path, series.shape[0], series.shape[1], series.shape[2] * series.dtype.itemsize)
            return ArrayImage(series.asarray())
        image = TiffImage(path, tiff, plane, as_labels)
        key = series.keyframe
        orientation = key.tags.valueof(_ORIENTATION_TAG, 1)
        # A compressed strip too large to cache would be decoded again for every window.
        by_window = key.is_final or math.prod(key.chunks) * key.dtype.itemsize <= _LARGEST_CACHED_SEGMENT
    pixel_bytes = image.shape[2] * image.dtype.itemsize
    if by_window and orientation not in range(2, 9) and image.bounds.area * pixel_bytes > _LOAD_WHOLE_UP_TO:
        return image
    require_decodable(path, *image.shape[:2], pixel_bytes)
    pixels, valid = image.read(image.bounds)
    return ArrayImage(
        upright(pixels, orientation), None if valid is None else upright(valid, orientation), image.metadata
    )


class TiffImage(Image):
    """One plane of a TIFF, read by window."""

    def __init__(self, path: Path, tiff: Any, plane: dict[str, int], as_labels: bool) -> None:
        series, key = tiff.series[0], tiff.series[0].keyframe
        if max(key.imagelength, key.imagewidth) > LONGEST_SIDE:
            raise BayesBrushError(
                f"{path.name} claims to be {key.imagewidth:,} × {key.imagelength:,} pixels, and the limit is "
                f"{LONGEST_SIDE:,} a side."
            )
        if key.photometric > _YCBCR or (key.photometric == _YCBCR and key.compression not in _JPEG):
            raise ValueError(
                f"its colour model, {getattr(key.photometric, 'name', 'unknown')}, is not supported, so save it as RGB"
            )
        if key.samplesperpixel > MOST_CHANNELS:
            raise ValueError(f"it claims {key.samplesperpixel:,} channels")
        self._path = path
        # Labels are the stored numbers, however a viewer would shade them.
        self._photometric = None if as_labels and key.photometric == _WHITE_IS_ZERO else key.photometric
        self._white = 1.0 if key.dtype.kind == "f" else 2 ** np.max(key.bitspersample).item() - 1
        self._palette = (
            _palette(key.colormap) if key.photometric == _PALETTE and not as_labels and not tiff.is_imagej else None
        )
        first_extra = key.samplesperpixel - len(key.extrasamples)
        self._alphas = [first_extra + n for n, kind in enumerate(key.extrasamples) if kind in _ALPHA_KINDS]
        self._no_data = no_data_value(key)
        self._levels = [_pages_of(level, plane, path) for level in series.levels]
        self.has_pyramid = len(self._levels) > 1
        masks = (other.keyframe for other in tiff.series[1:] if other.keyframe.photometric == _MASK)
        self._mask = next((PageReader(mask) for mask in masks if mask.shaped[2:4] == key.shaped[2:4]), None)

        corner = self._interpret(np.zeros((1, 1, key.samplesperpixel * len(self._levels[0])), key.dtype)).pixels
        metadata = describe_tiff(tiff, corner.shape[2], plane_axes(series), self._mask is not None)
        if self._palette is not None:
            metadata = replace(metadata, bits=None)
        if self._alphas and len(self._levels[0]) == 1:
            # Some writers mark any fourth band as alpha, even near-infrared.
            note = f"The file marks band {self._alphas[0] + 1} as alpha, so it is a mask and not a channel."
            metadata = replace(metadata, notes=(*metadata.notes, note))
        super().__init__((key.imagelength, key.imagewidth, corner.shape[2]), corner.dtype, metadata)

    def read(self, box: Box, step: int = 1) -> Block:
        with reading(self._path, "an image"):
            pixels, valid = self._read_level(self._levels[0], box, step)
            if self._mask is not None:
                shown = self._mask.read(box, step)[..., 0] > 0
                valid = shown if valid is None else valid & shown
            return finite_block(pixels, valid)

    def read_for_display(self, box: Box, step: int) -> Block:
        level = [level for level in self._levels if round(self.shape[1] / level[0].width) <= step][-1]
        if level is self._levels[0] or self._mask is not None:
            return self.read(box, step)
        rows = np.arange(box.top, box.bottom, step) * level[0].height // self.shape[0]
        columns = np.arange(box.left, box.right, step) * level[0].width // self.shape[1]
        inner = max(1, step * level[0].width // self.shape[1] // 2)
        box = Box(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)
        with reading(self._path, "an image"):
            pixels, valid = self._read_level(level, box, inner)
        picked = np.ix_((rows - box.top) // inner, (columns - box.left) // inner)
        return finite_block(pixels[picked], None if valid is None else valid[picked])

    def _read_level(self, pages: list[PageReader], box: Box, step: int) -> Block:
        parts = [page.read(box, step) for page in pages]
        return self._interpret(parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2))

    def _interpret(self, samples: Array) -> Block:
        """Stored samples to the values a user means, and where they are present."""
        if samples.dtype == bool:
            samples = samples.view(np.uint8)
        valid = None
        if self._alphas and len(self._levels[0]) == 1:
            valid = samples[..., self._alphas[0]] > 0
            samples = np.delete(samples, self._alphas, axis=2)
        if self._no_data is not None:
            marked = samples == self._no_data
            # 0, or any 8-bit value, can be a true reading in one band; a value like -9999 cannot.
            missing = marked.all(axis=2) if self._no_data == 0 or samples.itemsize == 1 else marked.any(axis=2)
            valid = ~missing if valid is None else valid & ~missing
        if self._palette is not None:
            samples = self._palette[samples[..., 0]]
        elif self._photometric == _CMYK and samples.shape[2] == 4:
            samples = cmyk_to_rgb(samples, self._white)
        elif self._photometric == _WHITE_IS_ZERO and self._white == 1 and samples.dtype.kind == "u":
            samples = 1 - samples
        return Block(samples, valid)


def _palette(colormap: Array) -> Array:
    """Entries are 16-bit, but nearly always hold 8-bit colours, scaled up by 256 or 257 or not at all."""
    colours = colormap.T
    if colours.max() < 256:
        return colours.astype(np.uint8)
    is_8_bit = (colours % 256 == 0).all() or (colours % 257 == 0).all()
    return (colours >> 8).astype(np.uint8) if is_8_bit else colours


def _page_axes(series: Any) -> dict[str, int]:
    """The axes along which a series' pages run. A lone unnamed axis of a saved array counts as channels."""
    count = len(series.shape) - len(series.keyframe.shape)
    axes: dict[str, int] = {}
    for name, size in zip(series.axes[:count], series.shape[:count], strict=True):
        if name in "CS" or series.axes == "QYX":
            name = "C"
        elif name not in "ZT":
            name = "P"
        axes[name + "′" * sum(other[0] == name for other in axes)] = size
    return axes


def plane_axes(series: Any) -> dict[str, int]:
    return {name: size for name, size in _page_axes(series).items() if name[0] != "C" and size > 1}


def _pages_of(series: Any, plane: dict[str, int], path: Path) -> list[PageReader]:
    """The pages that hold one plane's channels."""
    axes, choices = _page_axes(series), plane_axes(series)
    for name, index in plane.items():
        if not 0 <= index < choices.get(name, 1):
            raise BayesBrushError(
                f"{path.name} has {choices.get(name, 1)} along {name}, so it has no {name}{index + 1}."
            )
    if np.prod([size for name, size in axes.items() if name[0] == "C"]) > MOST_CHANNELS:
        raise ValueError(f"it claims more than {MOST_CHANNELS:,} channels")
    picks = [range(size) if name[0] == "C" else [plane.get(name, 0)] for name, size in axes.items()]
    numbers = np.ravel_multi_index(np.ix_(*picks), tuple(axes.values())).ravel().tolist() if axes else [0]
    if series.dataoffset is not None:
        # ImageJ's largest stacks describe only their first page.
        return [PageReader(series.keyframe, series.dataoffset + n * series.keyframe.nbytes) for n in numbers]
    if any(series.pages[n] is None for n in numbers):
        raise ValueError("some of its planes are in files that are missing")
    return [PageReader(series.pages[n]) for n in numbers]
