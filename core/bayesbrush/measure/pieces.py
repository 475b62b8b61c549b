"""Regions that come from the map: each connected piece of it that is not background."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map
from bayesbrush._util.words import counted, listed
from bayesbrush.data.ids import NO_DATA, REJECT
from bayesbrush.measure.objects.blocks import Cuboid
from bayesbrush.measure.objects.components import Components
from bayesbrush.measure.objects.holes import holes_in
from bayesbrush.measure.objects.specks import least_beside
from bayesbrush.measure.regions import PlacedRegions, count_regions
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.objects import PieceEdit, is_still_meant
from bayesbrush.project.regions import MapRegions, unique_names
from bayesbrush.project.runs import Runs

# Unless the user gives a least size, a piece must reach both of these.
_LEAST_PIXELS = 100
_LEAST_SHARE_OF_LARGEST = 0.02
MOST_PIECES = 100_000


class Pieces(NamedTuple):
    regions: PlacedRegions  # the drawn regions, then the pieces
    least_pixels: int
    lacking: int  # pieces that were left out for want of a class
    deleted: int
    notes: tuple[str, ...]


def with_pieces(
    drawn: PlacedRegions,
    class_map: ClassMap,
    background_ids: Sequence[int],
    rule: MapRegions,
    edits: Sequence[PieceEdit] = (),
) -> Pieces:
    """Add a region for each piece of the map, outside the excluded regions.

    Rejected pixels belong to the piece that they touch, since they gather where two classes meet and would cut a
    leaf apart. They add nothing to its size, so a rejected shadow is no region. Holes smaller than a region are
    closed, and what lies in them keeps its own class.
    """
    if not background_ids:
        raise BayesBrushError("Regions from the map need a background, so mark a class as background.")
    is_foreground = ~np.isin(np.arange(256), [NO_DATA, *background_ids])

    def foreground(window: Cuboid) -> Array:
        mask = is_foreground.take(class_map.read(window.box)) & ~drawn.excluded.mask(window.box)
        return np.asarray(mask.view(np.uint8)[None])

    least = rule.least_pixels or _LEAST_PIXELS
    pieces = Components(foreground, Cuboid(0, 1, class_map.bounds), fewest=least)
    sizes = _decided_pixels(pieces, class_map)
    least = rule.least_pixels or max(least, math.ceil(sizes.max() * _LEAST_SHARE_OF_LARGEST))
    kept = np.where(sizes >= least, np.arange(len(sizes)), 0)
    if np.count_nonzero(kept) > MOST_PIECES:
        raise BayesBrushError(
            f"The map has more than {MOST_PIECES:,} pieces, so raise the size of the smallest region."
        )
    table = _runs_of(pieces, kept, class_map.bounds)
    table = np.concatenate([table, _small_holes(pieces, kept, table, class_map.bounds, least)], axis=1)
    table = table[:, np.argsort(table[0])]
    by_piece = np.split(table[1:], np.flatnonzero(np.diff(table[0])) + 1, axis=1)
    found = _reading_order([Runs.merging(*runs) for runs in by_piece if runs.size])

    notes = []
    if not found:
        notes.append(f"No piece of the map has {counted(least, 'pixel')}, so it gives no region.")
    elif dropped := int(np.count_nonzero(sizes[kept == 0] >= least / 4)):
        notes.append(f"Left out of the regions: {counted(dropped, 'piece')} of nearly {counted(least, 'pixel')}.")
    holding = _holding(found, class_map, rule.holding)
    named, missed = _named(holding, edits, drawn)
    if missed:
        notes.append(
            f"No piece is at {listed([f'x {int(edit.x)}, y {int(edit.y)}' for edit in missed])} to be changed."
        )
    regions = PlacedRegions(
        [*drawn.names, *named], [*drawn.runs, *named.values()], drawn.excluded, drawn.bounds, drawn=drawn.drawn
    )
    return Pieces(regions, least, len(found) - len(holding), len(holding) - len(named), tuple(notes))


def _placed(pieces: list[Runs], bounds: Box) -> PlacedRegions:
    return PlacedRegions([""] * len(pieces), pieces, Runs.union([]), bounds)


def _holding(pieces: list[Runs], class_map: ClassMap, class_ids: Sequence[int]) -> list[Runs]:
    """Those that have more than a speck of each of these classes."""
    if not class_ids:
        return pieces
    counts = count_regions(class_map, _placed(pieces, class_map.bounds)).by_region[:, class_ids].min(axis=1)
    return [piece for piece, held in zip(pieces, counts, strict=True) if held >= least_beside(piece.pixels, 2)]


def _named(
    pieces: list[Runs], edits: Sequence[PieceEdit], drawn: PlacedRegions
) -> tuple[dict[str, Runs], list[PieceEdit]]:
    """The pieces that were not deleted, by name; and the edits that found none. A deletion renumbers nothing."""
    names: list[str | None] = [f"Piece {number}" for number in range(1, len(pieces) + 1)]
    names = [f"{name} of the map" if name in drawn.names else name for name in names]
    x, y = np.array([(edit.x, edit.y) for edit in edits]).reshape(-1, 2).T
    at = (
        dict(zip(*(part.tolist() for part in _placed(pieces, drawn.bounds).holding(x, y)), strict=True))
        if edits
        else {}
    )
    missed = []
    for number, edit in enumerate(edits):
        if number in at and (not edit.pixels or is_still_meant(pieces[at[number]].pixels, edit.pixels)):
            names[at[number]] = edit.name
        else:
            missed.append(edit)
    kept = [(name, piece) for name, piece in zip(names, pieces, strict=True) if name is not None]
    unique = unique_names([*drawn.names, *(name for name, _ in kept)])[len(drawn.names) :]
    return dict(zip(unique, (piece for _, piece in kept), strict=True)), missed


def _decided_pixels(pieces: Components, class_map: ClassMap) -> Array:
    """(count + 1,) the pixels of each piece that are not rejected."""
    sizes = pieces.pixels.copy()
    if class_map.counts[REJECT]:
        cells = class_map.bounds.tiles(CELL)
        for rejected in parallel_map(lambda cell: pieces.read_plane(cell)[class_map.read(cell) == REJECT], cells):
            np.subtract.at(sizes, rejected, 1)
    sizes[0] = 0
    return sizes


def _runs_of(pieces: Components, kept: Array, bounds: Box) -> Array:
    """(4, n): the piece, row, start and stop of each run of the pieces that are `kept`, in reading order."""

    def in_cell(cell: Box) -> Array:
        numbers = pieces.read_plane(cell)
        runs = Runs.of_mask(numbers > 0, cell)  # no two pieces touch
        owners = kept[numbers[runs.rows - cell.top, runs.starts - cell.left]]
        return np.asarray(np.stack([owners, runs.rows, runs.starts, runs.stops])[:, owners > 0])

    table = np.concatenate(list(parallel_map(in_cell, bounds.tiles(CELL))), axis=1)
    return table[:, np.lexsort((table[2], table[1]))]


def _small_holes(pieces: Components, kept: Array, table: Array, bounds: Box, least: int) -> Array:
    """In the form of the pieces' `table`, the holes of under `least` pixels, each given to the piece around it."""
    gaps, sizes = holes_in(lambda window: kept[pieces.read(window)] > 0, Cuboid(0, 1, bounds), (1, 2))
    holes = _runs_of(gaps, np.where(sizes < least, np.arange(len(sizes)), 0), bounds)
    # The run before a hole's first is of the piece around it.
    _, firsts, members = np.unique(holes[0], return_index=True, return_inverse=True)
    ends, starts = table[1] * (bounds.right + 1) + table[3], holes[1] * (bounds.right + 1) + holes[2]
    holes[0] = table[0, np.searchsorted(ends, starts[firsts])][members]
    return holes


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
