"""A minimum mapping unit: patches that are smaller join their largest neighbour, as in GDAL's sieve."""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import parallel_map, part_of_progress, with_progress
from bayesbrush.data.calibration import PixelSize
from bayesbrush.measure.objects.blocks import Cuboid, read_padded
from bayesbrush.measure.objects.components import Components
from bayesbrush.measure.objects.stack import SIZE_TOLERANCE
from bayesbrush.measure.objects.watershed import roots
from bayesbrush.predict.class_map import ClassMap, pack_cell


def sieved(class_map: ClassMap, smallest: float, pixel_size: PixelSize | None = None) -> ClassMap:
    """The map without patches under an area, in the pixel size's unit or else in pixels. It has no posteriors.

    Pixels of a patch share sides. No data stays as it is, and so does a small island in it.
    """
    fewest = smallest / (pixel_size.area if pixel_size else 1) * (1 - SIZE_TOLERANCE)
    start, share, again = 0.0, 0.7, fewest > 1
    while again:
        with part_of_progress(start, share):
            class_map, again = _sieve_once(class_map, fewest)
        start, share = start + share, (1 - start - share) * 0.7
    return class_map


def _sieve_once(class_map: ClassMap, fewest: float) -> tuple[ClassMap, bool]:
    """The map after one pass, and whether another is needed."""
    with part_of_progress(0, 0.4):
        patches = Components(lambda window: class_map.read(window.box)[None], Cuboid(0, 1, class_map.bounds), False)
    small = patches.pixels < fewest
    small[0] = False
    with part_of_progress(0.4, 0.3):
        targets = _largest_neighbours(patches, small)
    ends, own = targets, np.arange(len(targets), dtype=targets.dtype)
    for _ in range(patches.count.bit_length()):  # follow each chain of small patches, twice as far each round
        ends = ends[ends]
    # GDAL leaves a chain that circles without reaching a large patch. Here it becomes one patch, for the next pass.
    circling, gain = small[ends], patches.pixels[targets] - patches.pixels
    ends = np.where(circling, roots(np.where((gain > 0) | ((gain == 0) & (targets < own)), targets, own)), ends)
    if np.array_equal(ends, own):
        return class_map, False
    values, result = patches.values[ends], ClassMap(class_map.bounds)
    cells = class_map.bounds.tiles(CELL)
    with part_of_progress(0.7, 0.3):
        packed = parallel_map(lambda cell: pack_cell(values[patches.read_plane(cell)]), cells)
        for part, cell in zip(with_progress(packed, len(cells)), cells, strict=True):
            result.add(cell, part)
    return result, bool((circling & (targets != own)).any())


def _largest_neighbours(patches: Components, small: Array) -> Array:
    """For each small patch its largest neighbour, and of equals the first met in reading order. Others stay."""

    def contacts(tile: Cuboid) -> tuple[Array, Array, Array]:
        """The small patches in a tile, the best neighbour of each there, and when the two are met."""
        box = tile.box
        window = Cuboid(0, 1, Box(box.top - 1, box.left - 1, box.bottom, box.right))
        numbers, found = read_padded(patches.read, window, patches.bounds)[0], []
        here = numbers[1:, 1:]
        for turn, earlier in enumerate((numbers[:-1, 1:], numbers[1:, :-1])):
            y, x = np.nonzero((here != earlier) & (here > 0) & (earlier > 0))
            when = 2 * ((y + box.top) * patches.bounds.box.right + x + box.left) + turn
            found += [[here[y, x], earlier[y, x], when], [earlier[y, x], here[y, x], when]]
        met = np.hstack(found)
        own, other, when = met[:, small[met[0]]]
        order = np.lexsort((when, -patches.pixels[other], own))
        best = order[np.flatnonzero(np.diff(own[order], prepend=0))]
        return own[best], other[best], when[best]

    targets, first_met = np.arange(len(small), dtype=np.int32), np.full(len(small), -1)
    for own, other, when in with_progress(parallel_map(contacts, patches.tiles), len(patches.tiles)):
        gain = patches.pixels[other] - patches.pixels[targets[own]]
        better = (first_met[own] < 0) | (gain > 0) | ((gain == 0) & (when < first_met[own]))
        targets[own[better]], first_met[own[better]] = other[better], when[better]
    return targets
