"""Measuring numbered objects a cell at a time. Everything that is summed adds up over an object's parts."""

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush.data.ids import NO_DATA
from bayesbrush.measure.objects.blocks import Cuboid, Reader, Runs, neighbours, reach, read_padded
from bayesbrush.measure.objects.hulls import Hulls, hull_corners, measure_hulls
from bayesbrush.measure.objects.stack import Stack

_ROWS_AT_ONCE = 100_000
_CORNERS_AT_ONCE = 100_000
_MOST_ELONGATED = 1000


class Extents(NamedTuple):
    """What is known of objects before they are measured."""

    class_ids: Array  # (n,)
    starts: Array  # (n, 3) plane, row and column of the box around each
    stops: Array  # (n, 3)
    unsplit: Array  # (n,) whether it was too large to split

    @classmethod
    def joined(cls, parts: Iterable["Extents"]) -> "Extents":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def cuboid(self, index: int) -> Cuboid:
        return Cuboid.between(self.starts[index], self.stops[index])


NO_OBJECT = Extents(np.zeros(1, np.uint8), np.zeros((1, 3), np.int32), np.zeros((1, 3), np.int32), np.zeros(1, bool))


class Measures(NamedTuple):
    """Lengths, areas and volumes are in the stack's unit."""

    pixels: Array  # (n,)
    firsts: Array  # (n,) the flat index of the first pixel
    sizes: Array  # (n,) area or volume
    boundaries: Array  # (n,) perimeter or surface area
    centres: Array  # (n, D) in pixels from the corner, as [plane,] row, column
    axes: Array  # (n, D) the lengths of the axes of the ellipse with the same second moments, longest first
    ferets: Array  # (n, 2) the longest and the shortest Feret diameter
    solidities: Array  # (n,) the share of its convex hull that it fills
    means: Array  # (n, C) of each channel and index
    spreads: Array  # (n, C) their standard deviations
    grains: Array  # (n,) the mean difference in brightness between pixels that share a side in a plane
    posteriors: Array  # (n,) the mean over the pixels that the map gave to the object's class
    on_border: Array  # (n,) whether it touches the stack's edge, or pixels with no data


class _Sums(NamedTuple):
    """The last axis of each is the objects."""

    pixels: Array
    weights: Array  # pixels, each weighed by its area where that varies
    boundaries: Array
    places: Array  # (D, n) coordinates from the start of the object's box
    products: Array  # (D (D + 1) / 2, n) products of two of those
    values: Array  # (C, n)
    squares: Array  # (C, n)
    differences: Array  # in brightness, between neighbours
    pairs: Array  # of those neighbours
    posteriors: Array
    mapped: Array  # pixels of the object's class
    on_border: Array


class _Part(NamedTuple):
    """What one cell holds."""

    numbers: Array
    firsts: Array
    sums: _Sums
    corners: Array  # (4, m) the number, plane, row and column of each corner of their hulls


def measure(stack: Stack, read: Reader, extents: Extents, cells: Sequence[Cuboid]) -> Measures:
    """Of objects whose numbers, as `read` gives them, index `extents`.

    The flat `cells` cover them all once, in reading order.
    """
    count, dimensions, channels = len(extents.class_ids), len(stack.axes), (len(stack.value_names),)
    rows = {"places": (dimensions,), "products": (dimensions * (dimensions + 1) // 2,)}
    rows |= {"values": channels, "squares": channels}
    sums = _Sums(*(np.zeros((*rows.get(name, ()), count)) for name in _Sums._fields))
    weights, firsts = crofton_weights(stack), np.full(count, stack.bounds.size)
    hulls = _GrowingHulls(stack, extents, weights)
    parts = parallel_map(lambda cell: _sums_in(cell, stack, read, extents, weights), cells)
    for part, cell in zip(with_progress(parts, len(cells)), cells, strict=True):
        if part:
            firsts[part.numbers] = np.minimum(firsts[part.numbers], part.firsts)
            for total, addition in zip(sums, part.sums, strict=True):
                total[..., part.numbers] += addition
            hulls.add(part.corners, cell)
    found, pixels, sides = hulls.finished(), np.maximum(sums.pixels, 1), np.take(stack.spacing, stack.axes)
    for total in (sums.places, sums.products, sums.values, sums.squares):
        total /= pixels  # in place, as there may be millions
    return Measures(
        sums.pixels.astype(np.int64),
        firsts,
        sums.weights * stack.voxel_size,
        sums.boundaries + found.slant,
        sums.places.T + extents.starts[:, stack.axes] + 0.5,
        _axis_lengths(sums.places, sums.products, sides),
        np.maximum(np.column_stack([found.longest, found.shortest]), sides.min()),  # nothing is thinner than a pixel
        np.minimum(_ratio(sums.pixels * stack.voxel_size, found.sizes), 1),
        sums.values.T,
        np.sqrt(np.maximum(sums.squares - sums.values**2, 0)).T,
        _ratio(sums.differences, sums.pairs),
        _ratio(sums.posteriors, sums.mapped),
        sums.on_border > 0,
    )


def _ratio(part: Array, whole: Array) -> Array:
    return np.asarray(np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0))


class _GrowingHulls:
    """Holds an object's corners only until its last cell has been seen."""

    def __init__(self, stack: Stack, extents: Extents, weights: Array) -> None:
        self._stack, self._stops = stack, extents.stops
        steps = np.array(neighbours(stack.bounds))[:, stack.axes] * np.take(stack.spacing, stack.axes)
        self._crofton = steps * weights[:, None] / stack.voxel_size
        self._found = Hulls(*np.zeros((len(Hulls._fields), len(extents.stops))))
        self._waiting, self._new = [np.empty((4, 0), np.int32)], 0

    def add(self, corners: Array, cell: Cuboid) -> None:
        self._waiting.append(corners)
        self._new += corners.shape[1]
        if self._new > max(_CORNERS_AT_ONCE, self._waiting[0].shape[1]):
            self._finish_before(cell.front, cell.box.top // CELL * CELL)

    def finished(self) -> Hulls:
        self._finish_before(self._stack.bounds.back, 0)
        return self._found

    def _finish_before(self, plane: int, row: int) -> None:
        corners = np.hstack(self._waiting)
        backs, bottoms, _ = self._stops[corners[0]].T
        complete = (backs <= plane) | ((backs == plane + 1) & (bottoms <= row))
        self._waiting, self._new = [corners[:, ~complete]], 0
        if complete.any():
            owners, *pixels = corners[:, complete]
            pixels = pixels[-len(self._stack.axes) :]
            numbers, hulls = measure_hulls(owners, np.array(pixels), self._stack.spacing, self._crofton)
            for whole, part in zip(self._found, hulls, strict=True):
                whole[numbers] = part


def _sums_in(cell: Cuboid, stack: Stack, read: Reader, extents: Extents, crofton: Array) -> _Part | None:
    window = cell.grown(reach(stack.bounds))
    around = read_padded(read, window, stack.bounds)
    inner = around[cell.slices_in(window)]
    runs = Runs.of(inner)
    if not len(runs.labels):
        return None
    numbers, first_runs, of_run = np.unique(runs.labels, return_index=True, return_inverse=True)
    mask, rows = inner[0] > 0, np.repeat(of_run, runs.lengths)
    starts = np.cumsum(runs.lengths) - runs.lengths  # of each run, among the pixels
    y = np.repeat(runs.starts[1], runs.lengths)
    x = np.arange(len(rows)) + np.repeat(runs.starts[2] - starts, runs.lengths)
    strides = np.array([window.box.area, window.shape[2], 1])
    own, flat = np.repeat(runs.labels, runs.lengths), y * strides[1] + x + strides @ reach(stack.bounds)

    def total(values: Array) -> Array:
        return np.bincount(of_run, np.add.reduceat(values, starts, dtype=np.float64), len(numbers))

    boundary, around = np.zeros(len(numbers)), around.ravel()
    for step, weight in zip(np.array(neighbours(stack.bounds)) @ strides, crofton, strict=True):
        # A line leaves an object as often as it enters it, so counting one way is enough.
        boundary += 2 * weight * np.bincount(rows[around.take(flat + step) != own], minlength=len(numbers))
    corners = (np.array(cell.start) - extents.starts[numbers]).astype(np.float64)
    places = [corners[:, axis].take(rows) + along for axis, along in enumerate((0, y, x)) if axis in stack.axes]
    actions, on_border = read_padded(stack.actions, window, stack.bounds).ravel(), np.zeros(len(rows), bool)
    for step in strides[list(stack.axes)] if actions.min() == NO_DATA else ():
        on_border |= (actions[flat + step] == NO_DATA) | (actions[flat - step] == NO_DATA)
    mapped, pixels = actions.take(flat) == extents.class_ids.take(own), np.bincount(of_run, runs.lengths)
    in_image = stack.images[cell.front].read(cell.box).pixels.reshape(mask.size, -1).compress(mask.ravel(), axis=0)
    values = stack.values(in_image)
    differences, pairs = _differences(in_image, inner[0], y, x)
    sums = _Sums(
        pixels,
        total(stack.ground_areas.within(cell.box)[mask]) if stack.ground_areas else pixels,
        boundary,
        np.array([total(along) for along in places]),
        np.array([total(first * second) for first, second in combinations_with_replacement(places, 2)]),
        np.array([total(each) for each in values]),
        np.array([total(np.square(each, dtype=np.float64)) for each in values]),
        total(differences),
        total(pairs),
        total(stack.maps[cell.front].posteriors(cell.box)[mask] * mapped),
        total(mapped),
        total(on_border),
    )
    firsts = np.ravel_multi_index(tuple(runs.starts[:, first_runs] + np.array(cell.start)[:, None]), stack.bounds.shape)
    ends = np.tile(runs.labels, 2), np.tile(runs.starts[1], 2), np.append(runs.starts[2], x[starts + runs.lengths - 1])
    owners, down, across = hull_corners(*ends)
    outline = np.broadcast_arrays(owners, cell.front, down + cell.box.top, across + cell.box.left)
    return _Part(numbers, np.asarray(firsts), sums, np.array(outline, np.int32))


def _differences(pixels: Array, numbers: Array, y: Array, x: Array) -> tuple[Array, Array]:
    """For each of a cell's (n, C) object pixels: its differences from the next across and down, and how many count."""
    brightness, width = sum(pixels.T.astype(np.float32)) / np.float32(pixels.shape[1]), numbers.shape[1] + 1
    numbers, places = np.pad(numbers, (0, 1)).ravel(), y * width + x
    in_place, own = np.zeros(len(numbers), np.float32), numbers.take(places)
    in_place[places] = brightness
    differences, pairs = np.zeros(len(places), np.float32), np.zeros(len(places), np.uint8)
    for beside in (places + 1, places + width):
        together = numbers.take(beside) == own
        differences += np.abs(in_place.take(beside) - brightness) * together
        pairs += together
    return differences, pairs


def crofton_weights(stack: Stack) -> Array:
    """The perimeter or surface that each crossing of the boundary stands for, for each step of `neighbours`.

    By the Cauchy–Crofton formula, a boundary's measure is the mean over directions of the number of times that
    parallel lines cross it, times the room between the lines, times π/2 in a plane or 2 in space. Each step stands
    for the directions that are nearest to it. So few directions miss 5% of an edge that runs along one of them; the
    convex hull's boundary is known in all directions, so its `slant` is added and only the dents are estimated.
    """
    from scipy.spatial import SphericalVoronoi

    sides = np.take(stack.spacing, stack.axes)
    steps = np.array(neighbours(stack.bounds))[:, stack.axes] * sides
    lengths = np.linalg.norm(steps, axis=1)
    # Past this elongation, the diagonals lie too near an axis for their cells to be told apart.
    directions = steps / sides * np.minimum(sides, sides.min() * _MOST_ELONGATED)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    nearest = SphericalVoronoi(np.vstack([directions, -directions]), threshold=1e-9).calculate_areas()[: len(steps)]
    return np.asarray(nearest / nearest.sum() * stack.voxel_size / lengths * (2 if stack.deep else np.pi / 2))


def _axis_lengths(means: Array, products: Array, sides: Array) -> Array:
    """(n, D) from the (D, n) mean coordinates and the means of their products."""
    dimensions, count = means.shape
    lengths = np.empty((count, dimensions))
    for start in range(0, count, _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        covariances = np.empty((len(lengths[part]), dimensions, dimensions))
        for product, (i, j) in zip(products, combinations_with_replacement(range(dimensions), 2), strict=True):
            covariances[:, j, i] = (product[part] - means[i, part] * means[j, part]) * sides[i] * sides[j]
        # A pixel is a small rectangle and not a point, so one that stands alone still has a width.
        covariances[:, range(dimensions), range(dimensions)] += sides**2 / 12
        variances = np.linalg.eigvalsh(covariances, UPLO="L")[:, ::-1].clip(min=0)
        # A solid ellipse with semi-axis a has variance a² / (D + 2) along it.
        lengths[part] = 2 * np.sqrt((dimensions + 2) * variances)
    return lengths
