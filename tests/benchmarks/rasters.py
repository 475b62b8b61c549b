"""Time and peak memory to write a gigapixel GeoTIFF and a 2,048 × 2,048 × 500 stack, beside GDAL and tifffile.

usage: uv run python tests/benchmarks/rasters.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import rasterio
import tifffile
from scipy import ndimage

from bayesbrush._util.boxes import CELL
from bayesbrush._util.threads import parallel_map
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.image import Image, Metadata
from bayesbrush.data.stacks import planes_of
from bayesbrush.io.export.rasters import Raster

SIDE, STACK = 32_768, (500, 2048, 2048)
PLACE = Georeference((10, 0, 500_000, 0, -10, 6_650_000), "EPSG:32633")
FIELD = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(CELL, CELL)), 4)
PATCHES = np.digitize(FIELD, np.quantile(FIELD, [0.25, 0.5, 0.75])).astype(np.uint8) + 1


def ours(path, image):
    raster = Raster(path, palette=np.zeros((256, 3), np.uint8), stack=True)
    cells = [(cell, plane) for plane in planes_of(image) for cell in image.bounds.tiles(CELL)]
    with path.open("wb") as file, closing(raster.collector(image)) as collector:
        for (cell, plane), encoded in zip(cells, parallel_map(lambda _: raster.encode(PATCHES), cells), strict=True):
            collector.add(cell, encoded, plane)
        collector.write(file)


def gdal_map(path):
    place = PLACE.crs, rasterio.Affine(*PLACE.transform)
    options = {"compress": "deflate", "zlevel": 1, "tiled": True, "blockxsize": CELL, "blockysize": CELL}
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, 1, *place, "uint8", **options) as file:
        for _, window in file.block_windows():
            file.write(PATCHES, 1, window=window)
        file.build_overviews([2, 4, 8, 16, 32, 64])


def tifffile_stack(path):
    planes = (np.tile(PATCHES, (4, 4)) for _ in range(STACK[0]))
    options = {"compression": "zlib", "compressionargs": {"level": 1}, "metadata": {"axes": "ZYX"}}
    tifffile.imwrite(path, planes, shape=STACK, dtype="uint8", imagej=True, **options)


CASES = {
    "map": lambda path: ours(path, Image((SIDE, SIDE, 1), np.uint8, Metadata(georeference=PLACE))),
    "map by GDAL": gdal_map,
    "stack": lambda path: ours(path, Image((*STACK[1:], 1), np.uint8, Metadata(plane_axes={"Z": STACK[0]}))),
    "stack by tifffile": tifffile_stack,
}


def measure(name):
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        CASES[name](path := Path(folder) / "out.tif")
        seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{name:18} {seconds:5.1f} s of CPU  {peak:5.0f} MiB peak  {path.stat().st_size / 2**20:5.0f} MiB on disk"
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        for case in CASES:
            subprocess.run([sys.executable, __file__, case], check=True)
