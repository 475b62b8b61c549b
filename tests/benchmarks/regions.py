"""Counting inside thousands of regions of a large map, beside rasterio; and finding its pieces, beside SciPy.

usage: uv run python tests/benchmarks/regions.py [SIDE]
"""

import resource
import sys
import time

import numpy as np
import rasterio.features
import shapely
from rasterio import Affine
from scipy import ndimage

from bayesbrush._util.boxes import CELL, Box
from bayesbrush.measure.pieces import with_pieces
from bayesbrush.measure.regions import PlacedRegions, count_regions
from bayesbrush.predict.class_map import ClassMap, pack_cell
from bayesbrush.project.regions import MapRegions, Region

PITCH = 450  # between the discs of the map, so that most of them cross tiles
LARGEST_WHOLE = 2**28  # pixels that SciPy is given at once


def discs(side):
    class_map = ClassMap(Box(0, 0, side, side))
    for cell in class_map.bounds.tiles(CELL):
        y, x = (place % PITCH - PITCH // 2 for place in np.ogrid[cell.slices()])
        distances = y**2 + x**2
        class_map.add(cell, pack_cell(np.uint8(1) + (distances < 180**2) + (distances < 50**2)))
    return class_map


def by_rasterio(class_map, outline):
    left, top, right, bottom = map(int, outline.bounds)
    box = Box(top, left, bottom + 1, right + 1).clipped(class_map.bounds)
    mask = rasterio.features.geometry_mask([outline], box.shape, Affine.translation(box.left, box.top), invert=True)
    return np.bincount(class_map.read(box)[mask], minlength=256)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def main(side):
    class_map, random = discs(side), np.random.default_rng(0)
    outlines = shapely.buffer(shapely.points(random.uniform(0, side, ((side // PITCH) ** 2, 2))), 250)
    regions = [Region.of_polygons(str(n), [[outline.exterior.coords]]) for n, outline in enumerate(outlines)]
    ours, seconds = timed(lambda: count_regions(class_map, PlacedRegions.of(regions, class_map.bounds)).by_region)
    theirs, peer = timed(lambda: [by_rasterio(class_map, outline) for outline in outlines])
    assert np.array_equal(ours, theirs)
    print(f"{side**2 / 1e6:,.0f} megapixels, {len(regions):,} regions: {seconds:.1f} s of CPU; rasterio {peer:.1f} s")
    pieces, seconds = timed(lambda: with_pieces(PlacedRegions.of([], class_map.bounds), class_map, [1], MapRegions()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{pieces.found:,} pieces: {seconds:.1f} s of CPU; peak memory so far {peak:,.0f} MiB")
    if side**2 <= LARGEST_WHOLE:
        count, peer = timed(lambda: ndimage.label(class_map.read(class_map.bounds) > 1, np.ones((3, 3)))[1])
        print(f"SciPy, which only labels the whole array: {count:,} pieces, {peer:.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 32_400)
