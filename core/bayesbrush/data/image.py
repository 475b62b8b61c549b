"""An image as the engine sees it: something that yields any window of its pixels."""

import hashlib
import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.channels import Channels, depth_of, filled_names
from bayesbrush.data.georeference import Georeference, GroundAreas
from bayesbrush.data.scale import Scale

MOST_CHANNELS = 2048
LARGEST_VALUE = 1e30
_PROBE_GRID = 6
_PROBE_PATCH = 96
_PROBE_WHOLE_UP_TO = 1_500_000
_PROBE_PIXELS = 16_000
_PROBED_PLANES = 16
_PLANES_KEPT = 128
_CHANNELS_HASHED = 4
_tokens = itertools.count()

Plane = dict[str, int]  # a place along each of a stack's axes, counted from 0


class Block(NamedTuple):
    pixels: Array  # (h, w, C)
    valid: Array | None = None  # (h, w); None where every pixel holds data

    def columns(self) -> Array:
        """(C, n): the pixels that hold data."""
        return (self.pixels.reshape(-1, self.pixels.shape[2]) if self.valid is None else self.pixels[self.valid]).T


@dataclass(frozen=True)
class Metadata:
    channel_names: tuple[str, ...] = ()  # one for each channel, empty where it has none; or none at all
    bits: int | None = None
    pixel_size: PixelSize | None = None
    plane_axes: dict[str, int] = field(default_factory=dict)  # such as {"Z": 5, "T": 20}
    time_step: float | None = None  # seconds between time points
    geo_tags: tuple[tuple[Any, ...], ...] = ()  # TIFF tags as (code, type, count, value)
    sidecars: dict[str, str] = field(default_factory=dict)  # georeference beside the file, by kind
    files: tuple[Path, ...] = ()  # the other files that it is read from: sidecars, bands, masks, the rest of a set
    notes: tuple[str, ...] = ()  # what the user should know about how the file was read
    channel_colours: tuple[str, ...] = ()  # like the names, such as "#00ff00"
    wavelengths: tuple[float, ...] = ()  # in nm, one for each channel, 0 where it has none; or none at all
    scales: tuple[Scale, ...] = ()  # likewise. Once a file is open, they are those that were applied
    series_names: tuple[str, ...] = ("",)  # one for each separate image in the file or its data set
    series: int = 1  # which of them this is, counted from 1
    axes: str = ""  # how the stored array was understood, such as "ZCYX"
    axes_note: str = ""  # what was assumed about them, if the file does not name them
    stored_shape: tuple[int, ...] = ()  # its length along those axes
    interleaved: bool = False  # whether the channels are the samples of one picture, as in RGB, and not pages
    has_alpha: bool = False  # whether the file marks a band as alpha, however it was read
    orientation: int = 1  # the EXIF or TIFF orientation that was applied to the stored pixels
    georeference: Georeference | None = None
    ground_areas: GroundAreas | None = None


class Image:
    """`np.asarray(image)` is (H, W, C), without alpha, in the file's own dtype unless a scale is applied."""

    in_memory = False
    has_pyramid = False

    def __init__(self, shape: tuple[int, int, int], dtype: DTypeLike, metadata: Metadata) -> None:
        if 0 in shape:
            raise BayesBrushError("The image has no pixels.")
        if shape[2] > MOST_CHANNELS:
            raise BayesBrushError(f"The image has {shape[2]:,} channels, and the limit is {MOST_CHANNELS:,}.")
        self.shape = shape
        self.dtype = np.dtype(dtype)
        if self.dtype.kind not in "uif":
            raise BayesBrushError(f"Pixels must be real numbers, and these are {self.dtype}.")
        self.metadata = metadata
        self.bounds = Box(0, 0, shape[0], shape[1])
        self.token = next(_tokens)  # stands for this image in cache keys
        self.plane: Plane = {}  # which plane of a stack this is, along each of its axes
        self.stack: Stack | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled plane leaves its stack behind."""
        return vars(self) | {"stack": None}

    def at_plane(self, plane: Plane) -> "Image":
        """Another plane of the same stack, without parsing its file again. An absent axis is at 0."""
        if self.stack:
            return self.stack.at(plane)
        if any(plane.values()):
            raise BayesBrushError("The image has only one plane.")
        return self

    def read(self, box: Box, step: int = 1) -> Block:
        """Every `step`-th pixel of a window inside the image."""
        raise NotImplementedError

    def read_for_display(self, box: Box, step: int) -> Block:
        """As `read`, but averaged pixels from a pyramid will do."""
        return self.read(box, step)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.read(self.bounds).pixels, dtype=dtype, copy=copy)

    def probe_boxes(self) -> tuple[list[Box], int]:
        """A fixed, even subsample, as windows and a step. Large images are read in patches, not whole."""
        boxes = self.bounds.tiles(CELL)
        if self.bounds.area > _PROBE_WHOLE_UP_TO:
            centres = (np.arange(_PROBE_GRID) + 0.5) / _PROBE_GRID
            boxes = [
                Box(y, x, y, x).grown(_PROBE_PATCH // 2).clipped(self.bounds)
                for y in (centres * self.shape[0]).astype(int).tolist()
                for x in (centres * self.shape[1]).astype(int).tolist()
            ]
        return boxes, max(1, round((sum(box.area for box in boxes) / _PROBE_PIXELS) ** 0.5))

    @cached_property
    def probe(self) -> Array:
        """(C, n): the values of that subsample."""
        boxes, step = self.probe_boxes()
        return np.concatenate([self.read(box, step).columns() for box in boxes], axis=1)

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same pixels, whatever file or dtype they come in. A large image is known by its patches."""
        digest, stride = hashlib.sha256(repr(self.shape).encode()), -(-self.shape[2] // _CHANNELS_HASHED)
        with np.errstate(over="ignore"):  # pixels with no data may hold anything
            for box in self.probe_boxes()[0]:
                digest.update(np.ascontiguousarray(self.read(box).pixels[..., ::stride], np.float32).data)
        return digest.hexdigest()[:24]

    @property
    def peak(self) -> float:
        """The largest magnitude in that subsample."""
        return _peak(self.probe)

    @cached_property
    def is_blank(self) -> bool:
        """Whether that subsample is all one colour, or holds no data."""
        return bool((self.probe == self.probe[:, :1]).all())

    @property
    def stack_probe(self) -> Array:
        """(C, n): a subsample that is the same for all planes of a stack."""
        return self.stack.probe if self.stack else self.probe

    @cached_property
    def channels(self) -> Channels:
        names, depth = self.metadata.channel_names, depth_of(self.dtype, self.metadata.bits)
        # Where no bit depth fixes the scale, the whole stack does, since any one plane may be blank or dim.
        stack_peak = self.stack.peak if self.stack and not depth.endswith("-bit") else 0
        grey = self.shape[2] == 3 and not any(names) and self.peak > 0 and bool((self.probe == self.probe[0]).all())
        return Channels(filled_names(names, self.shape[2]), depth, stack_peak or self.peak, any(names), grey)

    def values_at(self, indices: Array) -> tuple[Array, Array]:
        """The (n, C) values at flat indices, and which of them hold data."""
        values, valid = np.empty((len(indices), self.shape[2]), self.dtype), np.ones(len(indices), bool)
        for members, box, rows, columns in self.cells(indices):
            block = self.read(box)
            values[members] = block.pixels[rows, columns]
            if block.valid is not None:
                valid[members] = block.valid[rows, columns]
        return values, valid

    def cells(self, indices: Array, size: int = CELL) -> list[tuple[Array, Box, Array, Array]]:
        """Flat indices by grid cell: which they are, their bounding box, and their rows and columns in it."""
        rows, columns = np.divmod(indices, self.shape[1])
        cell = rows // size * self.shape[1] + columns // size
        order = np.argsort(cell, kind="stable")
        found = []
        for members in np.split(order, np.flatnonzero(np.diff(cell[order])) + 1) if len(order) else []:
            y, x = rows[members], columns[members]
            box = Box(int(y.min()), int(x.min()), int(y.max()) + 1, int(x.max()) + 1)
            found.append((members, box, y - box.top, x - box.left))
        return found


class Stack:
    """The planes of one image. Each is made when it is asked for, and has the same token every time."""

    def __init__(self, axes: dict[str, int], make_plane: Callable[[Plane], Image], name: str = "The image") -> None:
        self.axes, self.name, self._make_plane = axes, name, make_plane
        self._tokens: dict[tuple[int, ...], int] = {}
        self._recent = lru_cache(_PLANES_KEPT)(self._made)

    def at(self, plane: Plane) -> Image:
        for axis, index in plane.items():
            if not 0 <= index < (size := self.axes.get(axis, 1)):
                raise BayesBrushError(f"{self.name} has {size} along {axis}, so it has no {axis}{index + 1}.")
        return self._recent(tuple(int(plane.get(axis, 0)) for axis in self.axes))

    @cached_property
    def probe(self) -> Array:
        """(C, n): the subsamples of a few planes, spread evenly along every axis."""
        shares = np.linspace(0, 1, _PROBED_PLANES)
        # Each axis takes its places in another order, so that the planes do not all lie on one diagonal.
        orders = [np.arange(_PROBED_PLANES) * (2 * axis + 1) % _PROBED_PLANES for axis in range(len(self.axes))]
        along = [np.rint(shares[order] * (size - 1)) for order, size in zip(orders, self.axes.values(), strict=True)]
        places = np.unique(np.transpose(along).astype(int), axis=0).tolist()
        return np.concatenate([self._recent(tuple(place)).probe for place in places], axis=1)

    @cached_property
    def peak(self) -> float:
        return _peak(self.probe)

    def _made(self, place: tuple[int, ...]) -> Image:
        plane = dict(zip(self.axes, place, strict=True))
        image = self._make_plane(plane)
        image.plane, image.stack, image.token = plane, self, self._tokens.setdefault(place, image.token)
        return image


def _peak(values: Array) -> float:
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def for_each_plane(image: Image, derive: Callable[[Image], Image]) -> Image:
    """`derive(image)`, whose other planes are derived likewise. `derive` must return a new image."""
    if image.stack is None:
        return derive(image)

    def make_plane(plane: Plane) -> Image:
        return derive(image if plane == image.plane else image.at_plane(plane))

    return Stack(image.stack.axes, make_plane, image.stack.name).at(image.plane)


class ArrayImage(Image):
    in_memory = True

    def __init__(self, pixels: Array, valid: Array | None = None, metadata: Metadata | None = None) -> None:
        if pixels.ndim not in (2, 3):
            raise BayesBrushError(f"An image must have shape (H, W) or (H, W, C), not {pixels.shape}.")
        if pixels.dtype == bool:
            pixels = pixels.astype(np.uint8)
        self._pixels = np.atleast_3d(pixels).astype(pixels.dtype.newbyteorder("="), copy=False)
        self._valid = None if valid is None or valid.all() else valid
        height, width, channels = self._pixels.shape
        super().__init__((height, width, channels), self._pixels.dtype, metadata or Metadata())

    def read(self, box: Box, step: int = 1) -> Block:
        where = box.slices(step)
        return finite_block(self._pixels[where], None if self._valid is None else self._valid[where])


def finite_block(pixels: Array, valid: Array | None) -> Block:
    """A block in which NaN, infinity and the huge floats that GIS programs fill gaps with count as no data."""
    if (
        pixels.dtype.kind == "f"
        and pixels.size
        and not -LARGEST_VALUE <= float(pixels.min()) <= float(pixels.max()) <= LARGEST_VALUE
    ):
        finite = np.abs(pixels) <= np.float64(LARGEST_VALUE)
        valid = np.asarray(finite.all(axis=2) if valid is None else valid & finite.all(axis=2))
    return Block(pixels, None if valid is None or valid.all() else valid)


def as_image(image: Image | ArrayLike, size: tuple[int, ...] | None = None, channels: int | None = None) -> Image:
    """An array as an image.

    A shape alone cannot tell (band, y, x) from a small cube of many bands, so give the (H, W) `size` or the number
    of `channels` that is expected of it.
    """
    if isinstance(image, Image):
        return image
    if isinstance(image, str | os.PathLike):
        raise BayesBrushError("An image must be an array of pixels; open a file with read_image first.")
    pixels = as_array(image, "the image")
    if pixels.ndim == 3 and _has_bands_first(pixels.shape, size, channels):
        raise BayesBrushError(
            f"The image has shape {pixels.shape}, which looks like (band, y, x), so transpose it to (y, x, band) "
            "with np.moveaxis(image, 0, -1)."
        )
    if isinstance(image, np.ma.MaskedArray) and image.ndim in (2, 3):
        return ArrayImage(pixels, ~np.asarray(np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2)))
    return ArrayImage(pixels)


def _has_bands_first(shape: tuple[int, ...], size: tuple[int, ...] | None, channels: int | None) -> bool:
    if size is not None and shape[:2] != size[:2] and shape[1:] == size[-2:]:
        return True
    if channels is not None and shape[0] == channels != shape[2] and shape[2] > 4:
        return True
    return shape[0] <= MOST_CHANNELS < shape[2]


def as_array(given: ArrayLike, subject: str) -> Array:
    try:
        return np.asarray(given)
    except ValueError as error:
        if isinstance(error, BayesBrushError):
            raise
        raise BayesBrushError(f"The rows of {subject} must be of equal length.") from error
