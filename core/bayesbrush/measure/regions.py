"""Measuring inside regions, a window at a time.

Regions may overlap, and each counts all its own pixels. Excluded regions are taken out of every count.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.regions import Region
from bayesbrush.project.runs import Runs


class PlacedRegions:
    """The pixels of an image's regions. `names` and `runs` are of those that are measured, and not excluded."""

    def __init__(
        self,
        names: Sequence[str],
        runs: Sequence[Runs],
        excluded: Runs,
        bounds: Box,
        whole: bool = False,
        drawn: int | None = None,
    ) -> None:
        self.whole = whole  # whether no region was asked for, so that the image stands for one
        self.names, self.runs, self.excluded, self.bounds = list(names), list(runs), excluded, bounds
        self.drawn = len(self.names) if drawn is None else drawn  # those after these come from the map
        self._boxes = np.array([each.box for each in runs], np.int64).reshape(-1, 4)

    @classmethod
    def of(cls, regions: Sequence[Region], bounds: Box) -> "PlacedRegions":
        measured = [region for region in regions if not region.excluded]
        excluded = Runs.union(region.runs(bounds) for region in regions if region.excluded)
        names, runs = [region.name for region in measured], [region.runs(bounds) for region in measured]
        return cls(names, runs, excluded, bounds, whole=not measured)

    def touching(self, box: Box) -> list[int]:
        """The regions that may have pixels in a window."""
        top, left, bottom, right = self._boxes.T
        touches = (top < box.bottom) & (bottom > box.top) & (left < box.right) & (right > box.left)
        return [int(number) for number in np.flatnonzero(touches)]

    def mask(self, box: Box) -> Array:
        """(h, w) bool: inside some region, and not excluded."""
        inside = np.full(box.shape, self.whole)
        for number in self.touching(box):
            shared = self.runs[number].box.clipped(box)
            inside[shared.within(box).slices()] |= self.runs[number].mask(shared)
        return np.asarray(inside & ~self.excluded.mask(box))

    def excludes(self, x: Array, y: Array) -> Array:
        """(n,) whether each point lies in an excluded pixel. The pixel in column 3 spans x from 3 to 4."""
        return self.excluded.holds(_pixel(y), _pixel(x))

    def holding(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Every pair of a point and a region that holds its pixel, as two arrays, by region and then by point."""
        rows, columns = _pixel(y), _pixel(x)
        by_row = np.flatnonzero(~self.excludes(x, y))
        by_row = by_row[np.argsort(rows[by_row])]
        rows, columns = rows[by_row], columns[by_row]
        held = []
        for runs in self.runs:
            first, last = np.searchsorted(rows, [runs.box.top, runs.box.bottom])
            near = first + np.flatnonzero(
                (columns[first:last] >= runs.box.left) & (columns[first:last] < runs.box.right)
            )
            held.append(np.sort(by_row[near[runs.holds(rows[near], columns[near])]]))
        regions = np.repeat(np.arange(len(held)), [len(points) for points in held])
        return np.concatenate([np.empty(0, np.int64), *held]), regions


def _pixel(coordinates: Array) -> Array:
    return np.asarray(np.floor(coordinates), np.int64)


class RegionCounts(NamedTuple):
    """Pixels by action id, none of them excluded."""

    whole: Array  # (256,) of the image
    inside: Array  # (256,) of `PlacedRegions.mask`, where overlaps count once
    by_region: Array  # (regions, 256)


def count_regions(
    class_map: ClassMap, regions: PlacedRegions, weigh: Callable[[Box], Array] | None = None
) -> RegionCounts:
    """With `weigh`, each pixel counts as much as its (h, w) value there, such as the ground that it covers."""

    def of_cell(cell: Box) -> tuple[list[int], Array]:
        """The rows of the totals that this cell adds to, and what it adds."""
        actions, excluded = class_map.read(cell), regions.excluded.mask(cell)
        weights = weigh(cell) if weigh else None

        def count(box: Box, mask: Array) -> Array:
            where = box.within(cell).slices()
            return np.bincount(actions[where][mask], None if weights is None else weights[where][mask], 256)

        numbers, inside, by_region = regions.touching(cell), np.zeros(cell.shape, bool), []
        for number in numbers:
            shared = regions.runs[number].box.clipped(cell)
            mask = regions.runs[number].mask(shared) & ~excluded[shared.within(cell).slices()]
            inside[shared.within(cell).slices()] |= mask
            by_region.append(count(shared, mask))
        # The map knows its own plain counts, so those need only lose the excluded pixels.
        whole = count(cell, ~excluded) if weigh else -count(cell, excluded)
        return [0, 1, *(2 + number for number in numbers)], np.array([whole, count(cell, inside), *by_region])

    cells = class_map.bounds.tiles(CELL)
    totals = np.zeros((2 + len(regions.runs), 256), np.float64 if weigh else np.int64)
    if not weigh:
        totals[0] = class_map.counts
        cells = [cell for cell in cells if regions.touching(cell) or regions.excluded.box.clipped(cell).area]
    for rows, counts in with_progress(parallel_map(of_cell, cells), len(cells)):
        totals[rows] += counts
    return RegionCounts(totals[0], totals[0] if regions.whole else totals[1], totals[2:])
