"""Reading a very wide TIFF in strips beside the same in tiles, long stacks beside short ones, and a large folder."""

import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

from bayesbrush._util.boxes import CELL
from bayesbrush.data.reading import Reading
from bayesbrush.data.stacks import planes_of
from bayesbrush.io.images.listing import list_images
from bayesbrush.io.images.opening import open_image

HALO = 64


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def read_tiles(path):
    """In the order and with the overlap of an export."""
    image = open_image(path)
    for tile in image.bounds.tiles(CELL):
        image.read(tile.grown(HALO).clipped(image.bounds))


def read_planes(path):
    image = open_image(path)
    for plane in planes_of(image):
        np.asarray(image.at_plane(plane))


def wide(folder):
    pixels = np.tile(np.random.default_rng(0).integers(0, 64, (1536, 8000, 3), np.uint8), (1, 10, 1))
    times = {}
    for name, layout in {"tiles": {"tile": (256, 256)}, "strips": {"rowsperstrip": 1}}.items():
        tifffile.imwrite(path := folder / f"{name}.tif", pixels, compression="lzw", **layout)
        times[name] = seconds(read_tiles, path)
    ratio = times["strips"] / times["tiles"]
    print(f"80,000 × 1,536 RGB: strips {times['strips']:.1f} s, tiles {times['tiles']:.1f} s, ratio {ratio:.2f}")


def stacks(folder):
    for count in 500, 5000:
        pixels = np.random.default_rng(0).integers(0, 4096, (count, 64, 64), np.uint16)
        tifffile.imwrite(
            path := folder / f"{count}.tif", pixels, ome=True, compression="zlib", metadata={"axes": "ZYX"}
        )
        print(f"{count:,} planes: {1000 * seconds(read_planes, path) / count:.2f} ms each")


def many_files(folder):
    tifffile.imwrite(first := folder / "first.tif", np.zeros((8, 8), np.uint8))
    paths = [folder / f"file{number}.tif" for number in range(20_000)]
    for path in paths:
        path.write_bytes(first.read_bytes())
    print(f"Listing 20,000 TIFFs: {seconds(list_images, paths, Reading()):.1f} s")


if __name__ == "__main__":
    print("Processor time")
    for benchmark in wide, stacks, many_files:
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(Path(scratch))
