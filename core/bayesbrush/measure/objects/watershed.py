"""A watershed in which no tie is left to chance, so that a clump is divided alike in any window that holds it.

scikit-image's floods from a priority queue, whose order among equal heights depends on what else is in the window.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array


class Borders(NamedTuple):
    """Where basins touch. A border may be listed in several stretches."""

    pairs: Array  # (2, n) the basins on either side, the lower number first
    saddles: Array  # (n,) the height of the pass between them
    sums: Array  # (k, n) whatever adds up along a border

    def joined(self) -> "Borders":
        """One entry for each pair of different basins, in ascending order."""
        keys = self.pairs[0].astype(np.int64) << 32 | self.pairs[1]
        order = np.flatnonzero(self.pairs[0] != self.pairs[1])
        order = order[np.argsort(keys[order], kind="stable")]
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return Borders(
            self.pairs[:, order[starts]],
            np.maximum.reduceat(self.saddles[order], starts),
            np.add.reduceat(self.sums[:, order], starts, axis=1),
        )


class Basins(NamedTuple):
    peaks: Array  # (m,) heights
    pixels: Array  # (m,)


def climb(heights: Array, pixels: Array, steps: list[int]) -> tuple[Array, Array]:
    """The (n,) basin of each pixel, by stepping to its highest neighbour until none is higher, and the (m,) summits.

    `heights` is flat, and minus infinity outside the mask, whose ascending indices are `pixels`. `steps` are the
    offsets to the later neighbours. Of equal heights the earlier counts as higher.
    """
    best, uphill = np.full(len(pixels), -np.inf, heights.dtype), np.zeros(len(pixels), np.int32)
    for step in sorted([0, *steps, *(-step for step in steps)]):
        there = heights.take(pixels + step)
        np.putmask(uphill, there > best, step)
        np.maximum(best, there, out=best)
    ranks = np.empty(len(heights), np.int32)
    ranks[pixels] = np.arange(len(pixels))
    is_summit = uphill == 0
    return (np.cumsum(is_summit, dtype=np.int32) - 1)[roots(ranks[pixels + uphill])], pixels[is_summit]


def roots(parents: Array) -> Array:
    """Where each chain of parents ends. Every round doubles the distance covered."""
    while not np.array_equal(further := parents.take(parents), parents):
        parents = further
    return parents


def borders_of(
    basins: Array, heights: Array, pixels: Array, steps: list[int], along: Callable[[Array, Array], Array]
) -> Borders:
    """`along` gives the (k, n) terms to add up for neighbouring pixels, from their two (n,) indices."""
    dense = np.full(len(heights), -1, np.int32)
    dense[pixels] = basins
    found = []
    for step in steps:
        beyond = dense.take(pixels + step)
        crossing = np.flatnonzero((beyond != basins) & (beyond >= 0))
        here, there = pixels[crossing], pixels[crossing] + step
        pairs = np.sort([basins[crossing], beyond[crossing]], axis=0)
        found.append(Borders(pairs, np.minimum(heights[here], heights[there]), along(here, there)).joined())
    return Borders(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))).joined()


def merge_basins(basins: Basins, borders: Borders, firmness: Callable[[Basins, Borders], Array]) -> Array:
    """(m,) the basin that each ends up in, once every border that is left has a firmness of 1 or more.

    In each round a basin joins the neighbour across its weakest border, if that neighbour has the higher peak.
    """
    count = len(basins.peaks)
    owners = np.arange(count)
    while len(weak := np.flatnonzero((firm := firmness(basins, borders)) < 1)):
        first, second = borders.pairs[:, weak[np.argsort(firm[weak], kind="stable")]]
        ranks, weakest = np.arange(len(weak)), np.full(count, len(weak))
        np.minimum.at(weakest, first, ranks)
        np.minimum.at(weakest, second, ranks)
        swapped = basins.peaks[first] < basins.peaks[second]
        lower, higher = np.where(swapped, first, second), np.where(swapped, second, first)
        joining, parents = weakest[lower] == ranks, np.arange(count)
        parents[lower[joining]] = higher[joining]
        parents = roots(parents)
        owners = parents[owners]
        basins = Basins(basins.peaks, np.bincount(parents, basins.pixels, count))
        borders = borders._replace(pairs=np.sort(parents[borders.pairs], axis=0)).joined()
    return owners
