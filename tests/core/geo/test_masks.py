import numpy as np
import PIL.Image
import pytest
import rasterio
import rasterio.shutil
import tifffile
from rasterio.transform import from_origin

from bayesbrush import BayesBrushError
from bayesbrush._util.boxes import Box
from bayesbrush.data.mask import Mask
from geodata import RGB, opened, valid, write
from shared_data import SHARED, needs_shared

SHOWN = np.random.default_rng(1).random(RGB.shape[:2]) > 0.3
CODECS = ["NONE", "LZW", "DEFLATE", "PACKBITS", "JPEG", "ZSTD", "LZMA", "WEBP", "LERC", "LERC_DEFLATE"]


def require_as_gdal(path, image=None):
    image = image or opened(path)
    with rasterio.open(path) as file:
        expected = file.dataset_mask() > 0
        pixels = file.read().transpose(1, 2, 0)[..., : image.shape[2]]
        lossy = "JPEG" in str(file.compression).upper() + file.driver
    assert not expected.all()
    np.testing.assert_array_equal(valid(image), expected)
    np.testing.assert_array_equal(image.read(Box(3, 5, 40, 59), 3).valid, expected[3:40:3, 5:59:3])
    np.testing.assert_allclose(np.asarray(image)[expected], pixels[expected], atol=3 if lossy else 0)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("layout", [{}, {"interleave": "band"}, {"tiled": True, "blockxsize": 16, "blockysize": 16}])
@pytest.mark.parametrize("kind", ["internal", "msk", "alpha", "tag"])
def test_the_mask_is_gdals(tmp_path, codec, layout, kind):
    if codec == "WEBP":
        layout = layout | {"interleave": "pixel", "webp_lossless": True}

    def finish(file):
        if kind in ("internal", "msk"):
            file.write_mask(SHOWN)
        file.build_overviews([2])

    pixels = np.dstack([RGB, SHOWN * np.uint8(255)]) if kind == "alpha" else RGB.copy()
    pixels[:16, :32] = 0
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=kind == "internal"):
        write(tmp_path / "a.tif", pixels, then=finish, compress=codec, nodata=0 if kind == "tag" else None, **layout)
    require_as_gdal(tmp_path / "a.tif")


@pytest.mark.parametrize("codec", ["DEFLATE", "JPEG", "WEBP", "LERC"])
def test_the_mask_of_a_cloud_optimised_geotiff_is_gdals(tmp_path, codec):
    smooth = np.dstack([np.indices(SHOWN.shape).sum(axis=0).astype("u1")] * 3)
    write(tmp_path / "a.tif", smooth, then=lambda file: file.write_mask(SHOWN))
    rasterio.shutil.copy(tmp_path / "a.tif", tmp_path / "b.tif", "COG", compress=codec, blocksize=16)
    require_as_gdal(tmp_path / "b.tif")


@pytest.mark.parametrize("codec", ["LERC", "LERC_ZSTD", "DEFLATE"])
@pytest.mark.parametrize("interleave", ["band", "pixel"])
@pytest.mark.parametrize("no_data", [np.nan, -9999])
def test_gaps_among_floats_are_gdals(tmp_path, codec, interleave, no_data):
    pixels = np.where(SHOWN[..., None], RGB.astype("f4"), no_data)
    require_as_gdal(write(tmp_path / "a.tif", pixels, compress=codec, interleave=interleave, nodata=no_data))


@pytest.mark.parametrize("no_data", [0, -9999, np.nan])
def test_tiles_that_were_never_written_are_no_data(tmp_path, no_data):
    (pixels := RGB.astype("f4"))[:16] = no_data
    options = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True, "nodata": no_data}
    require_as_gdal(write(tmp_path / "a.tif", pixels, **options))


@pytest.mark.parametrize(("dtype", "no_data"), [("u1", 255), ("u2", 65535), ("i2", -32768), ("u4", 2**32 - 1)])
@pytest.mark.parametrize("layout", [{"blockysize": 16}, {"tiled": True, "blockxsize": 16, "blockysize": 16}])
@pytest.mark.parametrize("rows", [slice(0, 16), slice(32, 40)])
def test_whole_numbers_that_were_never_written_are_no_data(tmp_path, dtype, no_data, layout, rows):
    (pixels := RGB.astype(dtype))[rows] = no_data
    require_as_gdal(write(tmp_path / "a.tif", pixels, sparse_ok=True, nodata=no_data, **layout))


@pytest.mark.parametrize(("driver", "name"), [("PNG", "a.png"), ("JPEG", "a.jpg"), ("ENVI", "a.img"), ("HFA", "b.img")])
def test_a_mask_that_gdal_copies_to_another_format_is_used(tmp_path, driver, name):
    write(tmp_path / "a.tif", RGB[..., 0], then=lambda file: file.write_mask(SHOWN))
    rasterio.shutil.copy(tmp_path / "a.tif", tmp_path / name, driver)
    require_as_gdal(tmp_path / name)


@pytest.mark.parametrize(("values", "tag"), [((7, 7, 7), None), ((7, 7, 7), 9), ((7, 8, 9), None)])
def test_no_data_in_an_aux_xml_overrules_the_tag(tmp_path, values, tag):
    pixels = np.where(SHOWN[..., None], RGB, values).astype("u1")
    pixels[0] = 9
    path = write(tmp_path / "a.tif", pixels, nodata=tag)
    bands = (
        f'<PAMRasterBand band="{n}"><NoDataValue>{v:E}</NoDataValue></PAMRasterBand>' for n, v in enumerate(values, 1)
    )
    (tmp_path / "a.tif.aux.xml").write_text(f"<PAMDataset>{''.join(bands)}</PAMDataset>")
    require_as_gdal(path)
    assert valid(opened(path, no_data=1)).all()


def test_a_no_data_colour_is_gdals(tmp_path):
    pixels = np.where(SHOWN[..., None], RGB, (255, 0, 255)).astype("u1")
    require_as_gdal(write(tmp_path / "a.tif", pixels, then=lambda file: file.update_tags(NODATA_VALUES="255 0 255")))


@pytest.mark.parametrize(("driver", "name"), [("GTiff", "a.tif"), ("ENVI", "a.img"), ("PNG", "a.png")])
def test_a_scale_and_band_names_are_not_passed_over(tmp_path, driver, name):
    def describe(file):
        file.scales, file.offsets, file.descriptions = [2.75e-5] * 3, [-0.2] * 3, ("red", "nir", "swir")

    found = opened(write(tmp_path / name, driver=driver, then=describe)).metadata
    assert found.channel_names == ("red", "nir", "swir")
    assert "× 2.75e-05 − 0.2" in found.notes[0]


def test_a_mask_file_is_found_by_the_images_name_and_resampled(tmp_path):
    clouds = SHOWN[:20, :30].astype("u1")
    write(tmp_path / "masks" / "a_clouds.tif", clouds, transform=from_origin(500_000, 6_650_000, 20, 20), nodata=0)
    image = opened(write(tmp_path / "a.tif"), mask=Mask("nonzero", "masks/*_clouds.tif"))
    np.testing.assert_array_equal(valid(image), clouds.repeat(2, 0).repeat(2, 1) == 0)
    assert image.metadata.files == (tmp_path / "masks" / "a_clouds.tif",)
    with pytest.raises(BayesBrushError, match=r"b_clouds\.tif, is missing"):
        opened(write(tmp_path / "b.tif"), mask=Mask("nonzero", "masks/*_clouds.tif"))


def test_a_mask_of_other_ground_or_another_size_is_refused(tmp_path):
    write(tmp_path / "east.tif", RGB[..., 0], transform=from_origin(503_000, 6_650_000, 10, 10))
    PIL.Image.fromarray(SHOWN[:33]).save(tmp_path / "short.png")
    for name in "east.tif", "short.png":
        with pytest.raises(BayesBrushError, match=name):
            opened(write(tmp_path / "a.tif"), mask=Mask("0", name))


def test_a_mask_holds_on_every_plane_of_a_stack(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB.transpose(2, 0, 1), imagej=True, metadata={"axes": "ZYX"})
    PIL.Image.fromarray(SHOWN).save(tmp_path / "dish.png")
    last = opened(tmp_path / "a.tif", mask=Mask("0", "dish.png")).at_plane({"Z": 2})
    np.testing.assert_array_equal(np.asarray(last)[..., 0], RGB[..., 2])
    np.testing.assert_array_equal(valid(last), SHOWN)


@needs_shared
def test_landsats_quality_band_hides_its_clouds_and_is_no_channel():
    path = SHARED / "landsat7" / "other_date.tif"
    image, bands = opened(path, mask=Mask("2-4", band=8)), np.asarray(opened(path))
    np.testing.assert_array_equal(image, bands[..., :7])
    np.testing.assert_array_equal(valid(image), bands[..., 7] < 2)
    assert len(image.metadata.channel_names) == 7
