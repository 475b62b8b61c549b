import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.io.images import planes, tiff
from bayesbrush.io.images.opening import open_image

RGB = np.random.default_rng(0).integers(0, 65536, (70, 90, 3), np.uint16)
STACK = np.random.default_rng(1).integers(0, 4096, (2, 4, 3, 10, 12), np.uint16)
UTM = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500000, 0, -20, 4000000)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.fixture
def by_window(monkeypatch):
    monkeypatch.setattr(planes, "_LOAD_WHOLE_UP_TO", 0)


def geotiff(path, pixels, **options):
    height, width, count = pixels.shape
    file = rasterio.open(path, "w", "GTiff", width, height, count, dtype=pixels.dtype, **(UTM | options))
    file.write(np.moveaxis(pixels, 2, 0))
    return file


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("bands", [1, 2, 4, 30])
def test_every_dtype_and_band_count_keeps_its_values(path, dtype, bands):
    pixels = np.random.default_rng(0).uniform(-1200, 1300, (8, 9, bands)).astype(int).astype(dtype)
    tifffile.imwrite(path, pixels.squeeze(), photometric="minisblack", planarconfig="contig" if bands > 1 else None)
    np.testing.assert_array_equal(np.asarray(open_image(path)), pixels, strict=True)


@pytest.mark.parametrize("bits", [1, 2, 4, 7, 10, 12, 14])
def test_odd_bit_depths_keep_their_values_and_their_depth(path, bits):
    pixels = (RGB[..., :1] % 2**bits).astype("u1" if bits < 8 else "u2")
    geotiff(path, pixels, nbits=bits, photometric="minisblack").close()
    image = open_image(path)
    np.testing.assert_array_equal(image, pixels)
    assert image.channels.depth == f"{bits}-bit"


def test_a_saved_boolean_mask_keeps_its_sense_as_labels(path):
    tifffile.imwrite(path, mask := RGB[..., 0] > 9000)
    np.testing.assert_array_equal(np.asarray(open_image(path, as_labels=True))[..., 0], mask)


@pytest.mark.parametrize("channels_first", [False, True])
def test_an_array_saved_with_no_axes_named_has_its_short_axis_as_channels(path, channels_first):
    pixels = np.dstack([RGB, RGB // 2])
    tifffile.imwrite(path, np.moveaxis(pixels, 2, 0) if channels_first else pixels)
    np.testing.assert_array_equal(open_image(path), pixels)


def test_a_band_taken_as_alpha_is_mentioned(path):
    tifffile.imwrite(path, np.dstack([RGB, RGB[..., 0]]), photometric="rgb")
    assert "band 4 as alpha" in open_image(path).metadata.notes[0]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_orientation_tag_is_applied(path, by_window, orientation):
    grey = RGB[..., 0].astype(np.uint8)
    tifffile.imwrite(path, grey, compression="lzw", extratags=[(274, "H", 1, orientation)])
    with PIL.Image.open(path) as expected:
        expected.load()
        np.testing.assert_array_equal(np.asarray(open_image(path))[..., 0], expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">", "rowsperstrip": 8},
        {"rowsperstrip": 8, "compression": "lzw", "predictor": True},
        {"tile": (16, 32)},
        {"tile": (32, 16), "compression": "zstd", "bigtiff": True, "byteorder": ">"},
        {"planarconfig": "separate"},
        {"planarconfig": "separate", "tile": (16, 16), "compression": "zlib"},
    ],
    ids=str,
)
def test_any_window_equals_the_same_part_of_the_whole(path, by_window, options):
    tifffile.imwrite(path, np.moveaxis(RGB, 2, 0) if "planarconfig" in options else RGB, photometric="rgb", **options)
    image, random = open_image(path), np.random.default_rng(0)
    assert not image.in_memory
    np.testing.assert_array_equal(np.asarray(image), RGB, strict=True)
    for step in (1, 1, 2, 3, 7, 17, 40):
        (top, bottom), (left, right) = (sorted(random.choice(size + 1, 2, False).tolist()) for size in RGB.shape[:2])
        box = Box(top, left, bottom, right)
        np.testing.assert_array_equal(image.read(box, step).pixels, RGB[box.slices(step)])


def test_one_huge_compressed_strip_is_decoded_once(path, by_window, monkeypatch):
    monkeypatch.setattr(tiff, "LARGEST_CACHED_CHUNK", RGB.nbytes // 2)
    tifffile.imwrite(path, RGB, compression="zlib", rowsperstrip=len(RGB))
    assert open_image(path).in_memory


@pytest.mark.parametrize("ome", [False, True])
def test_a_pyramid_serves_the_display_but_never_the_classifier(path, by_window, ome):
    small = np.full((35, 45, 3), 7, np.uint16)
    with tifffile.TiffWriter(path, ome=ome) as file:
        file.write(RGB, tile=(16, 16), subifds=1)
        file.write(small, tile=(16, 16), subfiletype=1)
    image, box = open_image(path), Box(3, 5, 70, 90)
    np.testing.assert_array_equal(image.read(box, 4).pixels, RGB[box.slices(4)])
    np.testing.assert_array_equal(image.read_for_display(box, 1).pixels, RGB[box.slices()])
    np.testing.assert_array_equal(image.read_for_display(box, 4).pixels, small[:17, :22])


@pytest.mark.parametrize(
    "options",
    [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {"ome": True, "compression": "zlib"}],
    ids=str,
)
def test_pages_become_channels_and_z_and_time_become_planes(path, options):
    tifffile.imwrite(path, STACK, photometric="minisblack", metadata={"axes": "TZCYX"}, **options)
    assert open_image(path).metadata.plane_axes == {"T": 2, "Z": 4}
    np.testing.assert_array_equal(open_image(path), np.moveaxis(STACK[0, 0], 0, 2))
    np.testing.assert_array_equal(open_image(path, {"T": 1, "Z": 2}), np.moveaxis(STACK[1, 2], 0, 2))
    with pytest.raises(BayesBrushError, match="no Z5"):
        open_image(path, {"Z": 4})


def test_ome_channels_may_come_before_z(path):
    tifffile.imwrite(path, STACK[0], ome=True, photometric="minisblack", metadata={"axes": "CZYX"})
    np.testing.assert_array_equal(open_image(path, {"Z": 1}), np.moveaxis(STACK[0, :, 1], 0, 2))


def test_imagej_names_and_pixel_size_are_read(path):
    metadata = {"axes": "CYX", "unit": "um", "Labels": ["DAPI", "GFP", "Cy5"]}
    tifffile.imwrite(path, STACK[0, 0], imagej=True, resolution=(4, 2), metadata=metadata)
    found = open_image(path).metadata
    assert (found.channel_names, found.pixel_size) == (("DAPI", "GFP", "Cy5"), PixelSize(0.25, 0.5, "µm"))


def test_ome_names_and_pixel_size_are_read(path):
    metadata = {"axes": "CYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "Channel": {"Name": ["DAPI", "GFP", "Cy5"]}}
    tifffile.imwrite(path, STACK[0, 0], ome=True, photometric="minisblack", metadata=metadata)
    found = open_image(path).metadata
    assert (found.channel_names, found.pixel_size) == (("DAPI", "GFP", "Cy5"), PixelSize(0.25, 0.5, "µm"))


@pytest.mark.parametrize(
    ("dtype", "no_data", "one_band_is_enough"),
    [("i2", -9999, True), ("f4", -3.4e38, True), ("f4", np.nan, True), ("u2", 0, False), ("u1", 255, False)],
)
def test_no_data_is_masked(path, dtype, no_data, one_band_is_enough):
    geotiff(path, np.array([[[no_data, no_data], [no_data, 5], [5, 5]]], dtype), nodata=no_data).close()
    image = open_image(path)
    assert image.read(image.bounds).valid.tolist() == [[False, not one_band_is_enough, True]]


def test_an_internal_mask_is_no_data(path):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), geotiff(path, RGB) as file:
        file.write_mask(mask := RGB[..., 0] > 9000)
    image = open_image(path)
    np.testing.assert_array_equal(image.read(image.bounds).valid, mask)
    assert image.metadata.notes == ()


def test_copying_the_geo_tags_keeps_the_georeference(path, tmp_path):
    with geotiff(path, RGB) as file:
        file.descriptions = "red", "NIR", "SWIR"
    found = open_image(path).metadata
    assert (found.channel_names, found.pixel_size) == (("red", "NIR", "SWIR"), PixelSize(30, 20, "m"))
    tifffile.imwrite(tmp_path / "copy.tif", RGB, extratags=found.geo_tags)
    with rasterio.open(tmp_path / "copy.tif") as copy:
        assert (copy.crs, copy.transform) == (UTM["crs"], UTM["transform"])


def test_a_rotated_grid_has_a_pixel_size_but_degrees_do_not(path):
    geotiff(path, RGB, transform=rasterio.Affine(3, 8, 0, 4, -6, 0)).close()
    assert open_image(path).metadata.pixel_size == PixelSize(5, 10, "m")
    geotiff(path, RGB, crs="EPSG:4326").close()
    assert open_image(path).metadata.pixel_size is None
