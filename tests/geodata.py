"""Georeferenced files as GDAL writes them."""

import numpy as np
import rasterio
from rasterio.transform import from_origin

from bayesbrush.data.reading import Reading
from bayesbrush.io.images.opening import open_image

UTM = from_origin(500_000, 6_650_000, 10, 10)
RGB = np.random.default_rng(0).integers(1, 250, (40, 60, 3), np.uint8)


def write(path, pixels=RGB, crs="EPSG:32633", transform=UTM, driver="GTiff", then=None, **options):
    height, width, count = (pixels := np.atleast_3d(pixels)).shape
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", driver, width, height, count, crs, transform, pixels.dtype, **options) as file:
        file.write(pixels.transpose(2, 0, 1))
        if then:
            then(file)
    return path


def opened(path, **choices):
    return open_image(path, reading=Reading(**choices))


def valid(image):
    found = image.read(image.bounds).valid
    return np.ones(image.shape[:2], bool) if found is None else found
