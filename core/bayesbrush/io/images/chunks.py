"""Arrays that are stored in compressed pieces, each of which is decoded once for all the windows that touch it."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.io.images.pixels import MOST_WHOLE_BYTES

Where = tuple[slice, ...]
LARGEST_CACHED_CHUNK = 64 * 2**20
decoded_chunks = ByteCache(192 * 2**20)


class ChunkedArray:
    """`read` gives any part of the array, and is asked for one chunk of a regular grid at a time."""

    def __init__(
        self, path: Path, shape: Sequence[int], dtype: Any, chunk: Sequence[int], read: Callable[[Where], Array]
    ) -> None:
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self._chunk, self._read, self._token = chunk, read, object()
        self.chunk_bytes = math.prod(chunk) * self.dtype.itemsize
        require_small_chunk(path, self.chunk_bytes)

    def __getitem__(self, where: Where) -> Array:
        wanted = ranges_of(where, self.shape)
        out = np.empty([len(along) for along in wanted], self.dtype)
        corners = [
            sorted({index // size * size for index in along}) for along, size in zip(wanted, self._chunk, strict=True)
        ]
        for corner in itertools.product(*corners):
            checkpoint()
            extent = tuple(slice(start, start + size) for start, size in zip(corner, self._chunk, strict=True))
            paste(decoded_chunks.get((self._token, corner), partial(self._read, extent)), corner, out, wanted)
        return out


def require_small_chunk(path: Path, size: int) -> None:
    if size > MOST_WHOLE_BYTES:
        raise BayesBrushError(
            f"{path.name} claims to be stored in pieces of {size / 2**30:,.1f} GiB, and the limit is 2 GiB, "
            "so save it in smaller chunks."
        )


def ranges_of(where: Where, shape: Sequence[int]) -> list[range]:
    return [range(size)[part] for size, part in zip(shape, where, strict=True)]


def paste(piece: Array, corner: Sequence[int], out: Array, wanted: Sequence[range]) -> None:
    """Copy what is wanted of a piece that starts at `corner`. `out` has an element for each wanted index."""
    source, target = [], []
    for along, start, size in zip(wanted, corner, piece.shape, strict=True):
        first = len(range(along.start, start, along.step))
        inside = along[first : len(range(along.start, start + size, along.step))]
        if not inside:
            return
        source.append(slice(inside[0] - start, inside[-1] - start + 1, along.step))
        target.append(slice(first, first + len(inside)))
    out[tuple(target)] = piece[tuple(source)]
