"""From a stored array to the images that the engine reads: one for each plane, with the user's choices applied."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import MOST_CHANNELS, ArrayImage, Block, Image, Plane, Stack, finite_block
from bayesbrush.data.reading import Reading
from bayesbrush.io import files
from bayesbrush.io.images.axes import CHANNEL_AXES, overruled_axes, plane_axis_places, telling_axes
from bayesbrush.io.images.chunks import LARGEST_CACHED_CHUNK, decoded_chunks
from bayesbrush.io.images.facts import checked_facts
from bayesbrush.io.images.pixels import no_data_mask, require_decodable, require_within_limits, upright
from bayesbrush.io.images.series import Series, StoredArray

MOST_PLANES = 1_000_000
MOST_PIXELS_IN_PLANE = 10**11
_LOAD_WHOLE_UP_TO = 160 * 2**20
_SMALL_PLANE = 2**20


def open_plane(path: Path, series: Series, plane: Plane, reading: Reading) -> Image:
    """The plane asked for is loaded now unless it is large. The stack's others are read when they are needed."""
    reader = _PlaneReader(path, series, reading)
    axes = reader.metadata.plane_axes
    if any(plane.values()) and not axes:
        raise BayesBrushError(f"{path.name} has only one plane.")
    first = {axis: plane.get(axis, 0) for axis in axes}
    # Band files are all open at once, and are then copied into one image.
    most_at_once = _LOAD_WHOLE_UP_TO // max(1, len(reading.bands)) ** 2

    def make_plane(wanted: Plane) -> Image:
        if wanted == first and (reader.plane_bytes <= most_at_once or not reader.by_window):
            return ArrayImage(*reader.whole(wanted), reader.metadata)
        if reader.plane_bytes <= min(_SMALL_PLANE, _LOAD_WHOLE_UP_TO) or not reader.by_window:
            return _CachedPlane(reader, wanted)
        return _WindowedPlane(reader, wanted)

    image = Stack(axes, make_plane, path.name).at(plane) if axes else make_plane({})
    image.read(Box(0, 0, 1, 1))  # so that a header that claims more than the file holds is refused now
    return image


class _PlaneReader:
    def __init__(self, path: Path, series: Series, reading: Reading) -> None:
        self._path, self._series, shape = path, series, series.array.shape
        self._axes = overruled_axes(path, series.axes, shape, reading.axes) if reading.axes else series.axes
        self._plane_places = plane_axis_places(self._axes, shape)
        self._y, self._x = self._axes.index("Y"), self._axes.index("X")
        stored_count = math.prod(size for axis, size in zip(self._axes, shape, strict=True) if axis in CHANNEL_AXES)
        plane_axes = {name: shape[place] for name, place in self._plane_places.items()}
        self._require_sound(stored_count, math.prod(plane_axes.values()))

        # What the file says of its samples and its grid holds only while they are still taken as such.
        found = list(zip(series.axes, self._axes, shape, strict=True))
        same_grid = (series.axes.index("Y"), series.axes.index("X")) == (self._y, self._x)
        same_samples = all(new in CHANNEL_AXES for old, new, size in found if old == "S" and size > 1)
        only_samples = same_samples and stored_count == math.prod(size for old, _, size in found if old == "S")
        marked = series.alphas if only_samples else ()
        self._alphas = _alphas(marked, stored_count, reading.alpha)
        self._to_colours = series.to_colours if only_samples else None
        self._no_data = series.no_data if reading.no_data is None else reading.no_data
        self._mask = series.mask if same_grid else None
        self.levels = [series.array, *(series.levels if same_grid else ())]

        corner = self._interpret(np.zeros((1, 1, stored_count), series.array.dtype)).pixels
        height, width = self.size_of(series.array)
        turned = series.metadata.orientation > 4
        self.shape = (width, height, corner.shape[2]) if turned else (height, width, corner.shape[2])
        self.dtype = corner.dtype
        self.plane_bytes = height * width * max(corner.nbytes, stored_count * series.array.dtype.itemsize)
        self.by_window = series.by_window and same_grid and series.metadata.orientation == 1
        self.whole_planes = (
            decoded_chunks if self.plane_bytes <= LARGEST_CACHED_CHUNK else ByteCache(2 * self.plane_bytes)
        )

        notes = list(series.metadata.notes)
        if series.axes_note and not reading.axes:
            notes.append(series.axes_note)
        if marked and reading.alpha is None and not isinstance(series.array, np.ndarray):
            # Some TIFF writers mark any fourth band as alpha, even near-infrared.
            notes.append(
                f"The file marks band {marked[0] + 1} as alpha, so it is a mask and not a channel. "
                "If it is a measurement, choose to read alpha as a channel."
            )
        telling = telling_axes(self._axes, shape)
        described = replace(
            series.metadata,
            plane_axes=plane_axes,
            notes=tuple(notes),
            axes="".join(self._axes[place] for place in telling).replace("S", "C"),
            axes_note="" if reading.axes else series.axes_note,
            stored_shape=tuple(shape[place] for place in telling),
            interleaved=only_samples,
            has_alpha=bool(marked),
        )
        self.metadata = checked_facts(described, corner.shape[2], self._alphas, reading)

    def _require_sound(self, channels: int, planes: int) -> None:
        name, array = self._path.name, self._series.array
        if 0 in array.shape:
            raise BayesBrushError(f"{name} has no pixels.")
        if array.dtype.kind not in "buif":
            raise BayesBrushError(f"Pixels must be real numbers, and those of {name} are {array.dtype}.")
        if not isinstance(array, np.ndarray):
            require_within_limits(self._path, *self.size_of(array))
        if (pixels := math.prod(self.size_of(array))) > MOST_PIXELS_IN_PLANE:
            raise BayesBrushError(
                f"{name} claims {pixels:,} pixels in a plane, and the limit is {MOST_PIXELS_IN_PLANE:,}."
            )
        if channels > MOST_CHANNELS:
            raise BayesBrushError(
                f"{name} claims {channels:,} channels, and the limit is {MOST_CHANNELS:,}. "
                "If they are rows or planes, give its axes."
            )
        if planes > MOST_PLANES:
            raise BayesBrushError(f"{name} claims {planes:,} planes, and the limit is {MOST_PLANES:,}.")

    def size_of(self, level: StoredArray) -> tuple[int, int]:
        return level.shape[self._y], level.shape[self._x]

    def whole(self, plane: Plane) -> Block:
        """All of a plane, upright."""
        height, width = self.size_of(self.levels[0])
        require_decodable(self._path, height, width, self.plane_bytes // (height * width))
        box = Box(0, 0, height, width)
        pixels, valid = self.masked(self.window(plane, box, 1, self.levels[0]), box, 1)
        turn = self.metadata.orientation
        return Block(upright(pixels, turn), None if valid is None else upright(valid, turn))

    def window(self, plane: Plane, box: Box, step: int, level: StoredArray) -> Block:
        where = [slice(0, size) for size in level.shape]
        for name, place in self._plane_places.items():
            where[place] = slice(plane[name], plane[name] + 1)
        where[self._y], where[self._x] = box.slices(step)
        with files.reading(self._path, "an image"):
            stored = np.moveaxis(level[tuple(where)], (self._y, self._x), (0, 1))
            return self._interpret(stored.reshape(*stored.shape[:2], math.prod(stored.shape[2:])))

    def masked(self, block: Block, box: Box, step: int) -> Block:
        """A window of the full-sized plane, less what the file's mask hides."""
        if self._mask is None:
            return block
        with files.reading(self._path, "an image"):
            shown = self._mask[box.slices(step)] > 0
        return Block(block.pixels, shown if block.valid is None else block.valid & shown)

    def _interpret(self, samples: Array) -> Block:
        """Stored (h, w, samples) to the values that a user means, and where they are present."""
        samples = np.ascontiguousarray(samples, np.uint8 if samples.dtype == bool else samples.dtype.newbyteorder("="))
        valid = None
        if self._alphas:
            valid = samples[..., self._alphas[0]] > 0
            samples = np.ascontiguousarray(np.delete(samples, self._alphas, axis=2))
        if self._no_data is not None:
            present = ~no_data_mask(samples, self._no_data)
            valid = present if valid is None else valid & present
        return Block(self._to_colours(samples) if self._to_colours else samples, valid)


def _alphas(marked: tuple[int, ...], count: int, choice: str | None) -> tuple[int, ...]:
    if choice == "mask" and not marked and count in (2, 4):
        return (count - 1,)
    return () if choice == "channel" else marked


class _CachedPlane(Image):
    """Decoded whole when it is first read, and kept while it is among the stack's most recent."""

    def __init__(self, reader: _PlaneReader, plane: Plane) -> None:
        super().__init__(reader.shape, reader.dtype, reader.metadata)
        self._reader, self.plane = reader, plane
        self.in_memory = reader.plane_bytes <= _SMALL_PLANE

    def read(self, box: Box, step: int = 1) -> Block:
        pixels, valid = self._reader.whole_planes.get(self.token, lambda: self._reader.whole(self.plane))
        return finite_block(pixels[box.slices(step)], None if valid is None else valid[box.slices(step)])


class _WindowedPlane(Image):
    def __init__(self, reader: _PlaneReader, plane: Plane) -> None:
        super().__init__(reader.shape, reader.dtype, reader.metadata)
        self._reader, self.plane = reader, plane
        self.has_pyramid = len(reader.levels) > 1

    def read(self, box: Box, step: int = 1) -> Block:
        reader = self._reader
        return finite_block(*reader.masked(reader.window(self.plane, box, step, reader.levels[0]), box, step))

    def read_for_display(self, box: Box, step: int) -> Block:
        reader = self._reader
        level = [level for level in reader.levels if round(self.shape[1] / reader.size_of(level)[1]) <= step][-1]
        if level is reader.levels[0]:
            return self.read(box, step)
        height, width = reader.size_of(level)
        rows = np.arange(box.top, box.bottom, step) * height // self.shape[0]
        columns = np.arange(box.left, box.right, step) * width // self.shape[1]
        inner = max(1, step * width // self.shape[1] // 2)
        span = Box(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)
        pixels, valid = reader.window(self.plane, span, inner, level)
        picked = np.ix_((rows - span.top) // inner, (columns - span.left) // inner)
        return finite_block(*reader.masked(Block(pixels[picked], None if valid is None else valid[picked]), box, step))
