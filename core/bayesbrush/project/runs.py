"""The pixels inside an outline, as runs along rows, so that their cost follows the perimeter and not the area.

A pixel is inside if its centre is. A centre exactly on an edge belongs to the outline on its left or below it,
so outlines that share an edge share no pixel.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError

MOST_CROSSINGS = 20_000_000


@dataclass(frozen=True, eq=False)
class Runs:
    """In reading order. No two runs overlap or touch."""

    rows: Array
    starts: Array
    stops: Array  # one past the last column

    @classmethod
    def of_mask(cls, mask: Array, box: Box) -> "Runs":
        rows, columns = np.diff(mask, axis=1, prepend=False, append=False).nonzero()
        return cls(rows[::2] + box.top, columns[::2] + box.left, columns[1::2] + box.left)

    @classmethod
    def union(cls, parts: Iterable["Runs"]) -> "Runs":
        table = [np.stack([part.rows, part.starts, part.stops]) for part in parts]
        return cls.merging(*np.concatenate([np.empty((3, 0), np.int64), *table], axis=1))

    @classmethod
    def merging(cls, rows: Array, starts: Array, stops: Array) -> "Runs":
        """From runs in any order, which may be empty or overlap."""
        kept = np.flatnonzero(starts < stops)
        kept = kept[np.lexsort((starts[kept], rows[kept]))]
        rows, starts, stops = (values[kept].astype(np.int64) for values in (rows, starts, stops))
        if not len(rows):
            return cls(rows, starts, stops)
        # With the rows laid end to end, a new run begins wherever all earlier ones have stopped.
        offsets = rows * (stops.max() + 1)
        reach = np.maximum.accumulate(offsets + stops)
        firsts = np.flatnonzero(np.r_[True, (offsets + starts)[1:] > reach[:-1]])
        return cls(rows[firsts], starts[firsts], np.maximum.reduceat(stops, firsts))

    @cached_property
    def pixels(self) -> int:
        return int((self.stops - self.starts).sum())

    @cached_property
    def box(self) -> Box:
        if not len(self.rows):
            return Box(0, 0, 0, 0)
        return Box(int(self.rows[0]), int(self.starts.min()), int(self.rows[-1]) + 1, int(self.stops.max()))

    @property
    def centre(self) -> tuple[float, float]:
        """The x and y of its centroid."""
        lengths, total = self.stops - self.starts, max(self.pixels, 1)
        return float(lengths @ (self.starts + self.stops) / (2 * total)), float(lengths @ (self.rows + 0.5) / total)

    @property
    def anchor(self) -> tuple[float, float]:
        """The x and y of a point well inside it: the middle of its longest run."""
        longest = np.flatnonzero((lengths := self.stops - self.starts) == lengths.max())
        run = longest[len(longest) // 2]
        return float((self.starts[run] + self.stops[run]) // 2) + 0.5, float(self.rows[run]) + 0.5

    def indices(self, width: int) -> Array:
        """Flat and ascending, in an image of this width."""
        return ranges(self.rows * width + self.starts, self.stops - self.starts)

    def lattice(self, step: int) -> "Runs":
        """Only its pixels on every `step`-th row and column, which are few but still joined."""
        firsts = -(-self.starts // step)
        counts = -(-self.stops // step) - firsts
        rows, columns = np.repeat(self.rows, counts), ranges(firsts, counts) * step
        whole = self.rows % step == 0
        across = Runs(self.rows[whole], self.starts[whole], self.stops[whole])
        return Runs.union([across, Runs(rows, columns, columns + 1)])

    def mask(self, box: Box) -> Array:
        """(h, w) bool."""
        band = slice(*np.searchsorted(self.rows, [box.top, box.bottom]))
        origins = (self.rows[band] - box.top) * box.shape[1] - box.left
        ends = np.clip([self.starts[band], self.stops[band]], box.left, box.right) + origins
        # Along the flattened window, stretches outside and inside take turns.
        lengths = np.diff(ends.T.ravel(), prepend=0, append=box.area)
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(box.shape)

    def holds(self, rows: Array, columns: Array) -> Array:
        """Whether each of these pixels is inside."""
        if not len(self.rows):
            return np.zeros(len(rows), bool)
        width = self.box.right
        run = np.searchsorted(self.rows * width + self.starts, rows * width + columns, side="right") - 1
        return np.asarray((self.rows[run] == rows) & (self.starts[run] <= columns) & (columns < self.stops[run]))


def polygon_runs(rings: Sequence[ArrayLike], bounds: Box) -> Runs:
    """Inside a polygon, by the even-odd rule. Each ring is (n, 2) corners as (x, y): its outside, or a hole."""
    corners = [np.asarray(ring, np.float64) for ring in rings]
    starts, ends = np.concatenate(corners), np.concatenate([np.roll(ring, -1, axis=0) for ring in corners])
    # Every edge is followed downwards, so that two polygons that share it round alike.
    downwards = starts[:, 1:] < ends[:, 1:]
    (x0, y0), (x1, y1) = np.where(downwards, starts, ends).T, np.where(downwards, ends, starts).T
    first, last = np.clip(np.ceil([y0 - 0.5, y1 - 0.5]), bounds.top, bounds.bottom).astype(np.int64)
    if (last - first).sum() > MOST_CROSSINGS:
        raise BayesBrushError(f"An outline may cross rows of pixels {MOST_CROSSINGS:,} times, so simplify it.")
    rows, edge = ranges(first, last - first), np.repeat(np.arange(len(first)), last - first)
    columns = _first_column_after(x0[edge] + (rows + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge], bounds)
    order = np.lexsort((columns, rows))
    return Runs.merging(rows[order][::2], columns[order][::2], columns[order][1::2])


def ellipse_runs(left: float, top: float, right: float, bottom: float, bounds: Box) -> Runs:
    """Inside the ellipse that touches the four sides of a rectangle."""
    rows = np.arange(*np.clip(np.ceil([top - 0.5, bottom - 0.5]), bounds.top, bounds.bottom).astype(np.int64))
    height = (2 * rows + 1 - top - bottom) / (bottom - top)  # from -1 to 1
    centre, reach = (left + right) / 2, (right - left) / 2 * np.sqrt(np.maximum(1 - height**2, 0))
    return Runs.merging(rows, _first_column_after(centre - reach, bounds), _first_column_after(centre + reach, bounds))


def _first_column_after(x: Array, bounds: Box) -> Array:
    return np.asarray(np.clip(np.floor(x + 0.5), bounds.left, bounds.right), np.int64)


def ranges(starts: Array, lengths: Array) -> Array:
    """`arange(start, start + length)` for each pair, joined."""
    return np.asarray(np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum()), np.int64)
