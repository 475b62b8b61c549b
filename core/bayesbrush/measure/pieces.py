"""Regions that come from the map: each connected piece of it that is not background."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map
from bayesbrush._util.words import counted
from bayesbrush.data.ids import NO_DATA, REJECT
from bayesbrush.measure.objects.blocks import Cuboid
from bayesbrush.measure.objects.components import Components
from bayesbrush.measure.regions import PlacedRegions
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.regions import MapRegions
from bayesbrush.project.runs import Runs

# Unless the user gives a least size, a piece must reach both of these.
_LEAST_PIXELS = 100
_LEAST_SHARE_OF_LARGEST = 0.02
MOST_PIECES = 100_000


class Pieces(NamedTuple):
    regions: PlacedRegions  # the drawn regions, then the pieces
    found: int  # how many of the regions are pieces
    least_pixels: int
    notes: tuple[str, ...]


def with_pieces(drawn: PlacedRegions, class_map: ClassMap, background_ids: Sequence[int], rule: MapRegions) -> Pieces:
    """Add a region for each piece of the map, outside the excluded regions.

    Rejected pixels belong to the piece that they touch, since they gather where two classes meet and would cut a
    leaf apart. They add nothing to its size, so a rejected shadow is no region. Holes smaller than a region are
    closed, and what lies in them keeps its own class.
    """
    if not background_ids:
        raise BayesBrushError("Regions from the map need a background, so mark a class as background.")
    is_foreground = ~np.isin(np.arange(256), [NO_DATA, *background_ids])

    def foreground(box: Box) -> Array:
        return np.asarray(is_foreground[class_map.read(box)] & ~drawn.excluded.mask(box))

    least = rule.least_pixels or _LEAST_PIXELS
    pieces = _components(foreground, class_map.bounds, diagonal=True, fewest=least)
    sizes = _decided_pixels(pieces, class_map)
    least = rule.least_pixels or max(least, math.ceil(sizes.max() * _LEAST_SHARE_OF_LARGEST))
    kept = np.where(sizes >= least, np.arange(len(sizes)), 0)
    if np.count_nonzero(kept) > MOST_PIECES:
        raise BayesBrushError(
            f"The map has more than {MOST_PIECES:,} pieces, so raise the size of the smallest region."
        )
    found = _reading_order(_without_small_holes(lambda box: kept[pieces.read_plane(box)], class_map.bounds, least))

    notes = []
    if not found:
        notes.append(f"No piece of the map has {counted(least, 'pixel')}, so it gives no region.")
    elif dropped := int(np.count_nonzero(sizes[kept == 0] >= least / 4)):
        notes.append(f"Left out of the regions: {counted(dropped, 'piece')} of nearly {counted(least, 'pixel')}.")
    taken = set(drawn.names)
    names = [f"Piece {number}" for number in range(1, len(found) + 1)]
    names = [f"{name} of the map" if name in taken else name for name in names]
    regions = PlacedRegions(
        [*drawn.names, *names], [*drawn.runs, *found], drawn.excluded, drawn.bounds, drawn=drawn.drawn
    )
    return Pieces(regions, len(found), least, tuple(notes))


def _components(mask: Callable[[Box], Array], bounds: Box, diagonal: bool, fewest: int = 1) -> Components:
    return Components(lambda window: mask(window.box).view(np.uint8)[None], Cuboid(0, 1, bounds), diagonal, fewest)


def _decided_pixels(pieces: Components, class_map: ClassMap) -> Array:
    """(count + 1,) the pixels of each piece that are not rejected."""
    sizes = pieces.pixels.copy()
    if class_map.counts[REJECT]:
        cells = class_map.bounds.tiles(CELL)
        for rejected in parallel_map(lambda cell: pieces.read_plane(cell)[class_map.read(cell) == REJECT], cells):
            np.subtract.at(sizes, rejected, 1)
    sizes[0] = 0
    return sizes


def _without_small_holes(read: Callable[[Box], Array], bounds: Box, least: int) -> list[Runs]:
    """The pixels of each numbered piece, with its holes of under `least` pixels."""
    # Pieces join at corners, so the gaps between them must not.
    gaps = _components(lambda box: read(box) == 0, bounds, diagonal=False)
    starts, stops = (corners[:, 1:] for corners in gaps.extents)
    is_hole = (gaps.pixels < least) & (starts > 0).all(axis=1) & (stops < bounds.shape).all(axis=1)
    holes = np.flatnonzero(is_hole[1:]) + 1
    # The pixel above a hole's first belongs to the piece around it.
    rows, columns = np.divmod(gaps.firsts[holes] - bounds.right, bounds.right)
    owners, cells = np.zeros(gaps.count + 1, np.int64), bounds.tiles(CELL)
    for cell in dict.fromkeys(map(bounds.cell_at, (rows // CELL * CELL).tolist(), (columns // CELL * CELL).tolist())):
        here = (rows >= cell.top) & (rows < cell.bottom) & (columns >= cell.left) & (columns < cell.right)
        owners[holes[here]] = read(cell)[rows[here] - cell.top, columns[here] - cell.left]

    def runs_in(cell: Box) -> Array:
        """(4, n): each run's piece, row, start and stop."""
        numbers = read(cell) + owners[gaps.read_plane(cell)]
        row, edge = np.diff(numbers, axis=1, prepend=0, append=0).nonzero()
        number = np.pad(numbers, ((0, 0), (0, 1)))[row, edge]
        at = np.flatnonzero(number)
        return np.stack([number[at], row[at] + cell.top, edge[at] + cell.left, edge[at + 1] + cell.left])

    table = np.concatenate(list(parallel_map(runs_in, cells)), axis=1)
    table = table[:, np.argsort(table[0], kind="stable")]
    by_piece = np.split(table[1:], np.flatnonzero(np.diff(table[0])) + 1, axis=1)
    return [Runs.merging(*runs) for runs in by_piece if runs.size]


def _reading_order(pieces: list[Runs]) -> list[Runs]:
    """Row by row, and from left to right, so that a pixel more or less at a leaf's tip renumbers nothing."""
    rows: list[list[Runs]] = []
    for piece in sorted(pieces, key=lambda piece: piece.box.top + piece.box.bottom):
        if rows and _side_by_side(rows[-1][0].box, piece.box):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [piece for row in rows for piece in sorted(row, key=lambda piece: piece.box.left + piece.box.right)]


def _side_by_side(first: Box, second: Box) -> bool:
    """Whether they share more rows than columns, in proportion, and at least half the rows of the shorter."""
    shared = first.clipped(second._replace(left=first.left, right=first.right)).shape[0]
    shared_columns = first.clipped(second._replace(top=first.top, bottom=first.bottom)).shape[1]
    share = shared / min(first.shape[0], second.shape[0])
    return share >= 0.5 and share >= shared_columns / min(first.shape[1], second.shape[1])
