"""The tiles of a CZI file, its "subblocks", read by window.

czifile's interface differs between the release for Python 3.11 and later ones, and the former knows no Zstandard.
So it is asked only where the tiles are.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint
from bayesbrush.io.images.chunks import Where, decoded_chunks, paste, ranges_of, require_small_chunk
from bayesbrush.io.images.stamps import FileStamp

_RAW, _JPEG, _LZW, _JPEG_XR, _ZSTD, _ZSTD_WITH_HEADER = 0, 1, 2, 4, 5, 6


class Tile(NamedTuple):
    scene: int
    layer: int  # where the tiles of a mosaic overlap, the higher is on top
    axes: str  # ending in YX and the samples' S
    start: tuple[int, ...]
    shape: tuple[int, ...]
    stored_shape: tuple[int, ...]  # smaller in a pyramid's levels
    dtype: np.dtype[Any]  # of one sample
    entry: Any

    @property
    def shrinkage(self) -> float:
        longer = max(-3, -2, key=lambda axis: self.stored_shape[axis])
        return self.shape[longer] / self.stored_shape[longer]


def tile_of(entry: Any) -> Tile:
    if entry.file_part:
        raise ValueError("it is one part of a split file, so save it from ZEN as a single file")
    if hasattr(entry, "dims"):
        axes, scene = dict(enumerate(entry.dims)), entry.scene_index
    else:  # Here S is the scene, and 0 the samples.
        axes = {place: axis.replace("0", "S") for place, axis in enumerate(entry.axes) if axis != "S"}
        scene = entry.start[entry.axes.index("S")] if "S" in entry.axes else -1
    if not (letters := "".join(axes.values())).endswith("YXS"):
        raise ValueError(f"its axes, {letters}, do not form planes")
    start, shape, stored = (tuple(sizes[n] for n in axes) for sizes in (entry.start, entry.shape, entry.stored_shape))
    return Tile(scene, entry.mosaic_index or 0, letters, start, shape, stored, np.dtype(entry.dtype).base, entry)


class TiledArray:
    """One level of one scene. `origin` and `shape` are those of the scene at full size."""

    def __init__(
        self, czi: Any, stamp: FileStamp, tiles: list[Tile], origin: Array, shape: Sequence[int], shrinkage: int = 1
    ) -> None:
        self._tiles, self._stamp, self._token = sorted(tiles, key=lambda tile: tile.layer), stamp, object()
        scale = np.array([shrinkage if axis in "YX" else 1 for axis in tiles[0].axes])
        self.shape: tuple[int, ...] = tuple((-(-np.array(shape) // scale)).tolist())
        self.dtype: np.dtype[Any] = np.result_type(*{tile.dtype for tile in tiles})
        self.starts = (np.array([tile.start for tile in self._tiles]) - origin) // scale
        self.stops = self.starts + [tile.stored_shape for tile in self._tiles]
        self.largest_tile = max(math.prod(tile.stored_shape) for tile in tiles) * self.dtype.itemsize
        require_small_chunk(stamp.path, self.largest_tile)
        segments = (_segment(tile.entry, czi) for tile in self._tiles)
        self._extents = [(segment.data_offset, segment.data_size) for segment in segments]
        if max(map(sum, self._extents)) > stamp.size:
            raise ValueError("it is cut short")

    def __getitem__(self, where: Where) -> Array:
        wanted = ranges_of(where, self.shape)
        out = np.zeros([len(along) for along in wanted], self.dtype)
        for index in _touching(self.starts, self.stops, wanted):
            checkpoint()
            tile = decoded_chunks.get((self._token, index), partial(self._decoded, index))
            paste(tile, self.starts[index].tolist(), out, wanted)
        return out

    def _decoded(self, index: int) -> Array:
        import imagecodecs

        tile, (offset, size) = self._tiles[index], self._extents[index]
        with self._stamp.unchanged(), self._stamp.path.open("rb") as file:
            file.seek(offset)
            data = file.read(size)
        compression, count = int(tile.entry.compression), math.prod(tile.stored_shape)
        if compression in (_JPEG, _JPEG_XR):
            picture = imagecodecs.jpeg8_decode(data) if compression == _JPEG else imagecodecs.jpegxr_decode(data)
            # The edge tiles of a pyramid can be a pixel short of their stated size.
            return np.asarray(picture).reshape(*tile.stored_shape[:-3], *picture.shape[:2], -1)
        data = _decompressed(data, compression, count * tile.dtype.itemsize)
        if len(data) < count * tile.dtype.itemsize:
            raise ValueError("its header claims more pixels than it holds")
        pixels = np.frombuffer(data, tile.dtype, count).reshape(tile.stored_shape)
        return pixels[..., [2, 1, 0, 3][: pixels.shape[-1]]] if pixels.shape[-1] > 1 else pixels  # from BGR


class Coverage:
    """(H, W): where a mosaic has any tile."""

    dtype: np.dtype[Any] = np.dtype(bool)

    def __init__(self, array: TiledArray) -> None:
        self.shape: tuple[int, ...] = array.shape[-3:-1]
        boxes = np.unique(np.hstack([array.starts[:, -3:-1], array.stops[:, -3:-1]]), axis=0)
        self._starts, self._stops = boxes[:, :2], boxes[:, 2:]
        self.is_mosaic = len(boxes) > 1

    def __getitem__(self, where: Where) -> Array:
        wanted = ranges_of(where, self.shape)
        out = np.zeros([len(along) for along in wanted], bool)
        for index in _touching(self._starts, self._stops, wanted):
            start, stop = self._starts[index], self._stops[index]
            paste(np.broadcast_to(True, stop - start), start.tolist(), out, wanted)
        return out


def _touching(starts: Array, stops: Array, wanted: list[range]) -> list[int]:
    overlaps = (starts < [along.stop for along in wanted]) & (stops > [along.start for along in wanted])
    return list(np.flatnonzero(overlaps.all(axis=1)).tolist())


def _segment(entry: Any, czi: Any) -> Any:
    return entry.read_segment_data(czi) if hasattr(entry, "read_segment_data") else entry.data_segment()


def _decompressed(data: bytes, compression: int, size: int) -> bytes:
    import imagecodecs

    if compression == _RAW:
        return data
    if compression == _LZW:
        return bytes(imagecodecs.lzw_decode(data, out=size))
    if compression == _ZSTD:
        return bytes(imagecodecs.zstd_decode(data, out=size))
    if compression != _ZSTD_WITH_HEADER:
        raise ValueError(f"its compression, number {compression}, is not supported, so save it from ZEN uncompressed")
    # The header's first byte is its length. It may say that all low bytes come before all high bytes.
    plain = bytes(imagecodecs.zstd_decode(data[data[0] :], out=size))
    is_split = data[0] >= 3 and data[1] == 1 and data[2] & 1
    return np.frombuffer(plain, np.uint8).reshape(2, -1).T.tobytes() if is_split else plain
