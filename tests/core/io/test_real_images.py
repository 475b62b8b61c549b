import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import rasterio
import tifffile
from rasterio.enums import ColorInterp

from bayesbrush.io.images.opening import open_image
from bayesbrush.io.labels.reading import read_labels
from shared_data import SHARED, needs_shared

pytestmark = [needs_shared, pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")]

FILES = sorted(path for path in SHARED.glob("formats/*/*") if path.suffix not in ("", ".md", ".txt", ".LICENSE"))


def by_pillow(path):
    with PIL.Image.open(path) as picture:
        return np.asarray(PIL.ImageOps.exif_transpose(picture).convert("RGB")), None


def by_gdal(path):
    with rasterio.open(path) as file:
        pixels, valid = np.moveaxis(file.read(), 0, 2), file.dataset_mask() > 0
        bits = int(file.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8))
        if file.colorinterp[0] == ColorInterp.palette and path.name != "capitol.tif":
            colours = np.array(list(file.colormap(1).values()))[pixels[..., 0]]
            return colours[..., :3], colours[..., 3] > 0
        if file.colorinterp[-1] == ColorInterp.alpha:
            pixels, valid = pixels[..., :-1], pixels[..., -1] > 0
    if path.suffix == ".png" and bits < 8:
        pixels = pixels * (255 // (2**bits - 1))
    return pixels, valid & np.isfinite(pixels).all(axis=2)


def by_page(path):
    with tifffile.TiffFile(path) as file:
        step = len(file.pages) // 3 if file.series[0].axes.startswith("CZ") else 1
    pages = []
    for channel in range(3):
        with rasterio.open(f"GTIFF_DIR:{1 + channel * step}:{path}") as page:
            pages.append(page.read(1))
    return np.dstack(pages), None


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_values_and_mask_agree_with_an_independent_reader(path):
    # GDAL's own JPEG decoder upsamples colour differently.
    is_jpeg = path.suffix == ".jpg" or path.name in ("cogeo.tif", "tiff_strip_cmyk_jpeg.tif")
    reader = by_page if ".ome." in path.name else by_pillow if is_jpeg else by_gdal
    expected, expected_valid = reader(path)
    image = open_image(path)
    pixels, valid = image.read(image.bounds)
    if path.name == "shapes_lzw_palette.tif":
        # GDAL cuts a 16-bit colour map to 8 bits.
        np.testing.assert_allclose(pixels / 257, expected, atol=1, rtol=0)
    else:
        np.testing.assert_array_equal(pixels, expected)
    assert np.all((True if valid is None else valid) == (True if expected_valid is None else expected_valid))


def test_the_landsat_scene_and_its_labels_fit_each_other():
    image = open_image(SHARED / "landsat7/image.tif")
    np.testing.assert_array_equal(np.asarray(image), by_gdal(SHARED / "landsat7/image.tif")[0], strict=True)
    labels = read_labels(SHARED / "landsat7/labels.png", image).on({})
    assert (len(labels.indices), [entry.id for entry in labels.classes]) == (718, [1, 2, 3, 4, 5])
