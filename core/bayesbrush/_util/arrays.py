"""The array type, and the chunking that keeps per-pixel arithmetic inside the processor's cache."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesbrush._util.threads import checkpoint

Array = NDArray[Any]

# BLAS rounds a ragged last block differently, so every chunk is a whole number of its blocks.
_BLOCK = 192
_CHUNK_VALUES = 800_000
_LONGEST_CHUNK = 160 * _BLOCK


def in_chunks(function: Callable[[Array], Array], columns: Array, rows_used: int) -> Array:
    """Apply a function of (D, n) columns a chunk at a time, and join its results along their last axis.

    `rows_used` is the height of the function's largest temporary, which sets the chunk's length.
    """
    count = columns.shape[1]
    if count == 0:
        return function(np.zeros((len(columns), _BLOCK), columns.dtype))[..., :0]
    length = min(max(_CHUNK_VALUES // rows_used // _BLOCK, 4) * _BLOCK, _LONGEST_CHUNK)

    def apply(start: int) -> Array:
        chunk = columns[:, start : start + length]
        size = chunk.shape[1]
        if size % _BLOCK:
            padded = np.empty((len(chunk), size + -size % _BLOCK), chunk.dtype)
            padded[:, :size], padded[:, size:] = chunk, chunk[:, :1]
            return function(padded)[..., :size]
        return function(chunk)

    first = apply(0)
    if count <= length:
        return first
    joined = np.empty((*first.shape[:-1], count), first.dtype)
    joined[..., :length] = first
    for start in range(length, count, length):
        checkpoint()
        joined[..., start : start + length] = apply(start)
    return joined


def scrambled(numbers: Array, seed: int) -> Array:
    """A random-looking uint64 for each integer, to sample by rank whatever the order of arrival."""
    state = numbers.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(state ^ (state >> np.uint64(31)))


def rank_within(groups: Array, priority: Array) -> Array:
    """Each item's place in its own group, counting from 0 at the lowest priority."""
    order = np.lexsort((priority, groups))
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
