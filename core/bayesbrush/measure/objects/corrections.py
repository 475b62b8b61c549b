"""Replaying the user's deletions, merges and cuts on a segmentation, and measuring again only what they change."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import checkpoint
from bayesbrush.measure.objects.blocks import Cuboid, Runs
from bayesbrush.measure.objects.measures import NO_OBJECT, Extents, Measures, measure
from bayesbrush.measure.objects.segmentation import Segmentation
from bayesbrush.project.objects import ObjectEdit, Position, is_still_meant
from bayesbrush.project.runs import Runs as PixelRuns
from bayesbrush.project.shapes import brush_segment, merged

LARGEST_CUT = 16_000_000  # pixels in the object's box
_KNIFE = 1.5  # pixels: just wide enough that no two on opposite sides touch at a corner


class Changes(NamedTuple):
    """How many objects the user changed. One that was changed twice counts for the first change."""

    deleted: int = 0
    merged: int = 0
    cut: int = 0
    missed: int = 0  # edits that now change nothing, since the map is different there

    @property
    def changed(self) -> int:
        return self.deleted + self.merged + self.cut


class Corrected:
    """A segmentation after the edits. Each object that they make gets a new id, after the segmentation's own."""

    def __init__(self, found: Segmentation, edits: Sequence[ObjectEdit]) -> None:
        self.stack, self.ids = found.stack, found.ids.copy()
        self._found, self.first_made = found, len(found.extents.class_ids)
        self._made: list[Extents] = []  # one object in each
        self._pixels: dict[int, int] = {}  # of those
        self._successors: dict[int, int] = {}  # what became of an id: another, or 0 if it is gone
        self._deleted: list[int] = []
        tally = dict.fromkeys(("delete", "merge", "cut", "missed"), 0)
        for edit in (edit for edit in edits if edit.deep == self.stack.deep):
            checkpoint()
            points = self._still_meant(edit)
            changed = {"delete": self._delete, "merge": self._merge, "cut": self._cut}[edit.kind](points)
            tally[edit.kind] += sum(index < self.first_made for index in changed)
            tally["missed"] += not changed
        self.changes = Changes(*tally.values())
        self.current = np.arange(self.first_made + len(self._made), dtype=np.int32)  # for each id in `ids`
        self.current[list(self._successors)] = [self._latest(index) for index in self._successors]
        self.extents, self.measures = found.extents, found.measures
        if self._made:
            self.extents = Extents.joined([found.extents, *self._made])
            pairs = zip(found.measures, self._measure_made(), strict=True)
            self.measures = Measures(*(np.concatenate([old, new[1:]]) for old, new in pairs))

    def deleted_pixels(self, plane: int = 0) -> dict[int, PixelRuns]:
        """By id, of each deleted object that reaches one plane."""
        found = {}
        for index in self._deleted:
            if plane in (window := self._extents_of(index).cuboid(0)).planes:
                ids = self.ids.read(Cuboid(plane, plane + 1, window.box))[0]
                found[index] = PixelRuns.of_mask((ids > 0) & (self.current[ids] == 0), window.box)
        return found

    def _still_meant(self, edit: ObjectEdit) -> Sequence[Position]:
        """Its points, less those at which a far larger object now lies than the one that was chosen."""
        if not edit.pixels:
            return edit.points
        pairs = zip(edit.points, edit.pixels, strict=True)
        return [
            point for point, size in pairs if all(is_still_meant(self._pixels_of(n), size) for n in self._at([point]))
        ]

    def _delete(self, points: Sequence[Position]) -> list[int]:
        targets = self._at(points)
        self._deleted += targets
        self._successors |= dict.fromkeys(targets, 0)
        return targets

    def _merge(self, points: Sequence[Position]) -> list[int]:
        """The result has the class of its largest part."""
        if len(targets := self._at(points)) < 2:
            return []
        parts, sizes = Extents.joined(map(self._extents_of, targets)), [self._pixels_of(index) for index in targets]
        starts, stops = parts.starts.min(axis=0, keepdims=True), parts.stops.max(axis=0, keepdims=True)
        whole = Extents(parts.class_ids[[np.argmax(sizes)]], starts, stops, parts.unsplit.max(keepdims=True))
        self._successors |= dict.fromkeys(targets, self._make(whole, sum(sizes)))
        return targets

    def _cut(self, points: Sequence[Position]) -> list[int]:
        """The line is drawn on one plane, and cuts the objects that it meets there through all their planes."""
        bounds, plane = self.stack.bounds.box, points[0][2]
        line = merged([brush_segment(start[:2], end[:2], _KNIFE, bounds) for start, end in pairwise(points)])
        rows, columns = np.divmod(line, bounds.right)
        met = self._at([(x, y, plane) for y, x in zip(rows.tolist(), columns.tolist(), strict=True)])
        return [index for index in met if self._cut_one(index, rows, columns)]

    def _cut_one(self, index: int, rows: Array, columns: Array) -> bool:
        from scipy.ndimage import distance_transform_edt, label

        before = self._extents_of(index)
        if (window := before.cuboid(0)).size > LARGEST_CUT:
            return False
        ids = self.ids.read(window)
        mask = np.isin(ids, [member for member in np.unique(ids).tolist() if self._latest(member) == index])
        line, box = np.zeros(window.box.shape, bool), window.box
        crossing = (rows >= box.top) & (rows < box.bottom) & (columns >= box.left) & (columns < box.right)
        line[rows[crossing] - box.top, columns[crossing] - box.left] = True
        parts, count = label(mask & ~line, np.ones((3, 3, 3)))
        if count <= label(mask, np.ones((3, 3, 3)))[1]:
            return False
        # The pixels under the line go to the nearest part, so that no area is lost.
        nearest = distance_transform_edt(parts == 0, self.stack.spacing, return_distances=False, return_indices=True)
        parts[mask & line] = parts[*nearest[:, mask & line]]
        starts, stops = (ends + np.array(window.start, np.int32) for ends in Runs.of(parts).extents(count))
        sizes = np.bincount(parts.ravel()).tolist()
        made = [
            self._make(before._replace(starts=starts[[n]], stops=stops[[n]]), sizes[n]) for n in range(1, count + 1)
        ]
        self.ids.add(self.ids.pack(window, parts), np.array([0, *made], np.int32))
        self._successors[index] = 0
        return True

    def _at(self, points: Sequence[Position]) -> list[int]:
        """The objects that are now at any of the points."""
        bounds, by_cell = self.stack.bounds, defaultdict[tuple[int, Box], list[tuple[int, int]]](list)
        for x, y, plane in points:
            if plane in bounds.planes and bounds.box.holds(row := math.floor(y), column := math.floor(x)):
                cell = bounds.box.cell_at(row, column)
                by_cell[plane, cell].append((row - cell.top, column - cell.left))
        found: set[int] = set()
        for (plane, cell), places in by_cell.items():
            found.update(self.ids.read(Cuboid(plane, plane + 1, cell))[0][*np.transpose(places)].tolist())
        return sorted({self._latest(index) for index in found} - {0})

    def _latest(self, index: int) -> int:
        while index in self._successors:
            index = self._successors[index]
        return index

    def _make(self, extents: Extents, pixels: int) -> int:
        index = self.first_made + len(self._made)
        self._made.append(extents)
        self._pixels[index] = pixels
        return index

    def _extents_of(self, index: int) -> Extents:
        if index >= self.first_made:
            return self._made[index - self.first_made]
        return Extents(*(column[[index]] for column in self._found.extents))

    def _pixels_of(self, index: int) -> int:
        return self._pixels[index] if index >= self.first_made else int(self._found.measures.pixels[index])

    def _measure_made(self) -> Measures:
        """With an entry 0, for no object."""
        numbers = np.maximum(self.current - self.first_made + 1, 0)
        by_cell = defaultdict(list)
        for window in (made.cuboid(0) for made in self._made):
            for cell in window.tiles((1, CELL, CELL), self.stack.bounds):
                by_cell[cell].append(window.box.clipped(cell.box))
        windows = [cell._replace(box=_around(boxes)) for cell, boxes in sorted(by_cell.items())]
        extents = Extents.joined([NO_OBJECT, *self._made])
        return measure(self.stack, lambda window: numbers[self.ids.read(window)], extents, windows)


def _around(boxes: Sequence[Box]) -> Box:
    tops, lefts, bottoms, rights = zip(*boxes, strict=True)
    return Box(min(tops), min(lefts), max(bottoms), max(rights))
