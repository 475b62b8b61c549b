"""Connected components of a map that is too large to hold: each tile is labelled alone, then joined at the seams."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush.measure.objects.blocks import Cuboid, Reader, Runs, Shape, joined_extents, reach
from bayesbrush.predict.class_map import ClassMap

MOST_COMPONENTS = 20_000_000
_FLAT_TILE, _DEEP_TILE = (1, CELL, CELL), (16, CELL // 2, CELL // 2)
_CACHED_BYTES = 96 * 2**20
_BEFORE, _AFTER = 0, 1


class _TileSummary(NamedTuple):
    """The pieces of one tile that may be part of a large enough component."""

    pieces: Array  # (d, h, w) the tile as `_label` numbers it
    kept: Array  # (pieces + 1,) bool
    values: Array  # (n,)
    pixels: Array  # (n,)
    firsts: Array  # (n,) the flat index of each one's first pixel in the whole stack


class _Seams:
    """Which pieces touch across the seams. The two sections beside a seam are held only until both are complete."""

    def __init__(self, bounds: Cuboid, diagonal: bool) -> None:
        self._bounds = bounds
        self._shifts = list(product((0, 1, 2), repeat=2)) if diagonal else [(1, 1)]
        self._sections: dict[tuple[int, int], Array] = {}  # by axis and position
        self._filled = Counter[tuple[int, int]]()
        self.pairs = [np.empty((2, 0), np.int64)]

    def add(self, tile: Cuboid, pieces: Array, ids: Array) -> None:
        """`ids[pieces]` tells this tile's pieces from those of all others."""
        for axis, side in product(range(3), (_BEFORE, _AFTER)):
            position = tile.start[axis] + (tile.shape[axis] if side == _BEFORE else 0)
            if not 0 < position < self._bounds.shape[axis]:
                continue
            seam, others = (axis, position), [other for other in range(3) if other != axis]
            if seam not in self._sections:
                self._sections[seam] = np.zeros((2, *(self._bounds.shape[other] for other in others)), np.int32)
            face = ids[pieces.take(-1 if side == _BEFORE else 0, axis)]
            rows, columns = (tile.slices_in(self._bounds)[other] for other in others)
            self._sections[seam][side, rows, columns] = face
            self._filled[seam] += face.size
            if self._filled[seam] == self._sections[seam].size:
                self._pair(*self._sections.pop(seam))

    def _pair(self, before: Array, after: Array) -> None:
        rows, columns = np.nonzero(before)
        after, own = np.pad(after, 1), before[rows, columns].astype(np.int64) << 32
        keys = np.unique(np.concatenate([np.unique(own | after[rows + y, columns + x]) for y, x in self._shifts]))
        self.pairs.append(np.array(np.divmod(keys, 2**32)))


class Components:
    """The connected sets of equal, non-zero values. They are numbered from 1 in the order of their first pixels,
    as SciPy and scikit-image number them, whatever the tiling. Each array has an entry 0, for the zeros.
    """

    values: Array  # (count + 1,) the value of each
    pixels: Array  # (count + 1,)
    firsts: Array  # (count + 1,) the flat index of its first pixel

    def __init__(
        self, read: Reader, bounds: Cuboid, diagonal: bool = True, fewest: int = 1, tile: Shape | None = None
    ) -> None:
        """`read` gives uint8 values. Pixels that share only a corner are joined if `diagonal`.

        Components of under `fewest` pixels are left out.
        """
        self.bounds, self._read, self._diagonal, self._fewest = bounds, read, diagonal, fewest
        self.tile = tile or (_DEEP_TILE if reach(bounds)[0] else _FLAT_TILE)
        self.tiles = bounds.tiles(self.tile, bounds)
        self._cache = ByteCache(_CACHED_BYTES)
        self._numbers: dict[Cuboid, Array] = {}  # for each tile, the component of each of its pieces
        self._join(*self._collect())

    @classmethod
    def of_map(cls, class_map: ClassMap, action_ids: Sequence[int], fewest: int = 1) -> "Components":
        """The connected pieces of the pixels that have any of these actions."""
        chosen = np.isin(np.arange(256), action_ids).astype(np.uint8)
        return cls(
            lambda window: chosen[class_map.read(window.box)][None], Cuboid(0, 1, class_map.bounds), True, fewest
        )

    @property
    def count(self) -> int:
        return len(self.pixels) - 1

    def pieces(self, tile: Cuboid) -> tuple[Array, Array]:
        """One of `tiles` with its (d, h, w) pieces numbered from 1, and the component that each is part of."""
        return self._label(tile), self._numbers[tile]

    def read(self, window: Cuboid) -> Array:
        """(d, h, w) int32 component numbers."""
        return self._translated(window, lambda numbers: numbers, np.int32)

    def mask(self, window: Cuboid, members: Array) -> Array:
        """(d, h, w) the pixels of some of the components."""
        return self._translated(window, lambda numbers: np.isin(numbers, members), np.bool_)

    def read_plane(self, box: Box, plane: int = 0) -> Array:
        """(h, w) int32 component numbers."""
        return np.asarray(self.read(Cuboid(plane, plane + 1, box))[0])

    @cached_property
    def extents(self) -> tuple[Array, Array]:
        """The (count + 1, 3) starts and stops of the box around each, as plane, row and column."""

        def of_tile(tile: Cuboid) -> tuple[Array, Array, Array]:
            numbers = self._numbers[tile]
            starts, stops = Runs.of(self._label(tile)).extents(len(numbers) - 1)
            kept, corner = numbers > 0, np.array(tile.start, np.int32)
            return numbers[kept], starts[kept] + corner, stops[kept] + corner

        numbers, starts, stops = map(np.concatenate, zip(*parallel_map(of_tile, self.tiles), strict=True))
        return joined_extents(numbers, starts, stops, self.count)

    def _translated(self, window: Cuboid, translate: Callable[[Array], Array], dtype: type[np.generic]) -> Array:
        values: Array = np.zeros(window.shape, dtype)
        for tile in window.tiles(self.tile, self.bounds):
            if (of_piece := translate(self._numbers[tile])).any():
                shared = tile.clipped(window)
                values[shared.slices_in(window)] = of_piece.take(self._label(tile)[shared.slices_in(tile)])
        return values

    def _label(self, tile: Cuboid, values: Array | None = None) -> Array:
        from skimage.measure import label

        def compute() -> Array:
            given = self._read(tile) if values is None else values
            flat = len(given) == 1
            pieces, count = label(
                given[0] if flat else given, return_num=True, connectivity=None if self._diagonal else 1
            )
            return np.asarray(pieces.reshape(tile.shape).astype(np.min_scalar_type(count)))

        return self._cache.get(tile, compute)

    def _summary(self, tile: Cuboid) -> _TileSummary:
        values = self._read(tile)
        pieces = self._label(tile, values)
        runs = Runs.of(pieces)
        pixels = np.bincount(runs.labels, runs.lengths, minlength=1).astype(np.int32)
        kept = pixels >= self._fewest
        for axis in range(3):  # a piece on a seam may be larger than it looks from here
            if tile.shape[axis] < self.bounds.shape[axis]:
                kept[pieces.take([0, -1], axis)] = True
        kept[0] = False
        firsts = runs.starts[:, np.unique(runs.labels, return_index=True)[1]][:, kept[1:]]
        flat = np.ravel_multi_index(tuple(firsts + np.array(tile.start)[:, None]), self.bounds.shape)
        return _TileSummary(pieces, kept, values[*firsts], pixels[kept], np.asarray(flat))

    def _collect(self) -> tuple[Array, Array, Array, Array]:
        """The value, pixels and first pixel of every tile's pieces, and the (2, n) pairs of them that touch."""
        seams, total = _Seams(self.bounds, self._diagonal), 0
        values, pixels, firsts = [np.zeros(1, np.uint8)], [np.zeros(1, np.int32)], [np.full(1, -1)]
        summaries = with_progress(parallel_map(self._summary, self.tiles), len(self.tiles))
        for summary, tile in zip(summaries, self.tiles, strict=True):
            self._numbers[tile] = np.where(summary.kept, total + np.cumsum(summary.kept), 0).astype(np.int32)
            total += len(summary.values)
            if total > MOST_COMPONENTS:
                raise BayesBrushError(
                    f"The map has more than {MOST_COMPONENTS:,} separate pieces, which is the limit; smooth it more."
                )
            seams.add(tile, summary.pieces, self._numbers[tile])
            values.append(summary.values)
            pixels.append(summary.pixels)
            firsts.append(summary.firsts)
        return np.concatenate(values), np.concatenate(pixels), np.concatenate(firsts), np.concatenate(seams.pairs, 1)

    def _join(self, values: Array, pixels: Array, firsts: Array, pairs: Array) -> None:
        groups = linked_groups(len(values), *pairs[:, values[pairs[0]] == values[pairs[1]]])
        sizes = np.bincount(groups, pixels).astype(np.int64)
        earliest = np.full(len(sizes), self.bounds.size)
        np.minimum.at(earliest, groups, firsts)
        # Each component is stood for by the piece that holds its first pixel.
        leaders = np.flatnonzero((earliest[groups] == firsts) & ((sizes >= self._fewest)[groups] | (firsts < 0)))
        del earliest
        leaders = leaders[np.argsort(firsts[leaders])]
        self.values, self.pixels, self.firsts = values[leaders], sizes[groups[leaders]], firsts[leaders]
        numbers = np.zeros(len(sizes), np.int32)
        numbers[groups[leaders]] = np.arange(len(leaders))
        self._numbers = {tile: numbers[groups[ids]] for tile, ids in self._numbers.items()}


def linked_groups(count: int, first: Array, second: Array) -> Array:
    """(count,) a group for each item, which it shares with all that a chain of (first, second) links leads to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
