"""Nikon ND2. Each stage position is a series."""

import itertools
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.image import Metadata
from bayesbrush.io.images.axes import known_axes
from bayesbrush.io.images.chunks import LARGEST_CACHED_CHUNK, ChunkedArray, Where, ranges_of
from bayesbrush.io.images.extras import import_extra
from bayesbrush.io.images.facts import in_seconds, size_in_microns
from bayesbrush.io.images.series import Series, colour_text, series_index
from bayesbrush.io.images.stamps import FileStamp

_POSITION = "P"


def position_names(path: Path) -> tuple[str, ...]:
    with _opened(path) as file:
        return _names(file)


def read_nd2(path: Path, number: int | None) -> Series:
    stamp = FileStamp.of(path)
    with _opened(path) as file:
        index = series_index(path, names := _names(file), number)
        frames = _Frames(file, stamp, index)
        metadata = replace(_described(file), series_names=names, series=index + 1, notes=frames.notes)
        is_raw = not file.is_legacy and file.attributes.compressionType not in ("lossless", "lossy")
    chunk = (*[1] * (len(frames.shape) - 4), *frames.shape[-4:])
    if is_raw:
        if math.prod(chunk) * frames.dtype.itemsize > stamp.size:
            raise ValueError("its header claims more pixels than it holds")
        return Series(frames, frames.axes, metadata)
    cached = ChunkedArray(path, frames.shape, frames.dtype, chunk, frames.__getitem__)
    return Series(cached, frames.axes, metadata, by_window=cached.chunk_bytes <= LARGEST_CACHED_CHUNK)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    nd2 = import_extra("nd2", "microscopy", f"{path.name} is a Nikon ND2 file")
    try:
        with nd2.ND2File(path) as file:
            yield file
    except ValueError as error:
        # The index comes last in the file.
        if "ChunkMap" in str(error):
            raise ValueError("it is cut short") from error
        raise


class _Frames:
    """One position's frames. The loops of the experiment come first, then C, Y, X and a colour camera's samples."""

    def __init__(self, file: Any, stamp: FileStamp, position: int) -> None:
        self._file, self._stamp, self._position, self._lock = file, stamp, position, threading.Lock()
        self._loops = {axis: size for axis, size in file.sizes.items() if axis not in "CYXS"}
        stored = file.attributes
        self._frame = (stored.channelCount or 1, stored.heightPx, stored.widthPx, file.components_per_channel)
        sizes, self.notes = dict(self._loops), tuple[str, ...]()
        if sizes and stored.sequenceCount < math.prod(sizes.values()):
            outermost, planned = next(iter(sizes.items()))
            sizes[outermost] = stored.sequenceCount * planned // math.prod(sizes.values())
            if position >= sizes.get(_POSITION, 1) or not sizes[outermost]:
                raise ValueError("the acquisition was stopped before this image was complete")
            self.notes = (
                f"The acquisition was stopped early, after {sizes[outermost]} of {planned} along {outermost}.",
            )
        sizes.pop(_POSITION, None)
        self.axes = known_axes("".join(sizes)) + "CYXS"
        self.shape: tuple[int, ...] = (*sizes.values(), *self._frame)
        self.dtype: np.dtype[Any] = file.dtype

    def __getitem__(self, where: Where) -> Array:
        wanted = ranges_of(where, self.shape)
        out = np.empty([len(along) for along in wanted], self.dtype)
        across = iter(wanted)
        loops = [[self._position] if axis == _POSITION else next(across) for axis in self._loops]
        # The library keeps what it has parsed while the file is closed.
        with self._lock, self._stamp.unchanged(), self._file:
            for part, place in zip(out.reshape(-1, *out.shape[-4:]), itertools.product(*loops), strict=True):
                number = np.ravel_multi_index(place, tuple(self._loops.values())) if place else 0
                # Colour is stored as blue, green, red.
                part[...] = self._file.read_frame(number).reshape(self._frame)[..., ::-1][where[-4:]]
        return out


def _names(file: Any) -> tuple[str, ...]:
    count = file.sizes.get(_POSITION, 1)
    points = [point for loop in file.experiment if loop.type == "XYPosLoop" for point in loop.parameters.points]
    return tuple(point.name or "" for point in points) if len(points) == count else ("",) * count


def _described(file: Any) -> Metadata:
    channels: list[Any] = []
    with suppress(NotImplementedError):  # The older kind of file has no such record.
        channels = getattr(file.metadata, "channels", None) or []
    if not channels:
        return Metadata()
    volume, described = channels[0].volume, [channel.channel for channel in channels]
    sides = zip(volume.axesCalibration, volume.axesCalibrated, strict=True)
    width, height, depth = (side if is_known else None for side, is_known in sides)
    periods = (loop.parameters.periodMs for loop in file.experiment if loop.type == "TimeLoop")
    return Metadata(
        channel_names=tuple(channel.name for channel in described),
        channel_colours=tuple(colour_text(*channel.color[:3]) for channel in described),
        wavelengths=tuple(channel.emissionLambdaNm or 0 for channel in described),
        pixel_size=size_in_microns(width, height, depth, "µm"),
        time_step=in_seconds(next(periods, None), "ms"),
    )
