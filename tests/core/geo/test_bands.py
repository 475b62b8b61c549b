from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from rasterio.transform import from_origin

from bayesbrush import BayesBrushError
from bayesbrush._util.boxes import Box
from bayesbrush.data.calibration import PixelSize
from bayesbrush.io.geo.patterns import mask_pattern, patterns_of
from bayesbrush.io.geo.recognition import recognise_bands
from bayesbrush.io.geo.scene import scene_files
from bayesbrush.io.images.opening import open_image
from geodata import RGB, opened, valid, write

COARSE = from_origin(500_000, 6_650_000, 20, 20)


@pytest.mark.parametrize(
    ("names", "patterns"),
    [
        ("LC08_2020_SR_B1.TIF LC08_2020_SR_B10.TIF", "*_B1.TIF *_B10.TIF"),
        ("T33_2020_B02_10m.jp2 T33_2020_B03_10m.jp2", "*_B02_*.jp2 *_B03_*.jp2"),
        ("R10m/T33_B02_10m.jp2 R20m/T33_B11_20m.jp2", "*_B02_10m.jp2 ../R20m/*_B11_20m.jp2"),
        ("plot_red.tif plot_rededge.tif", "*_red.tif *_rededge.tif"),
        ("red_2020.tif nir_2020.tif", "red_*.tif nir_*.tif"),
        ("B1.tif B2.tif", "B1.tif B2.tif"),
        ("sceneB1.tif sceneB2.tif", "*B1.tif *B2.tif"),
        ("IMG_0001_1.tif IMG_0001_2.tif", "*_1.tif *_2.tif"),
    ],
)
def test_patterns_leave_out_the_scenes_name(names, patterns):
    assert patterns_of([Path(name) for name in names.split()]) == tuple(patterns.split())


def landsat(folder, scene, shift=0):
    quality = np.where(RGB[..., 0] > 200, 8, 64).astype("u2")
    return [
        write(folder / f"{scene}_ST_B10.TIF", RGB[::2, ::2, 2] + np.int16(shift), transform=COARSE),
        write(folder / f"{scene}_QA_PIXEL.TIF", quality),
        write(folder / f"{scene}_SR_B2.TIF", RGB[..., 1]),
        write(folder / f"{scene}_SR_B1.TIF", RGB[..., 0]),
    ]


def test_chosen_bands_are_stacked_in_order_and_lead_to_another_scenes(tmp_path):
    first, reading = recognise_bands(landsat(tmp_path, "LC08_2020"))
    assert (first.name, reading.bands) == ("LC08_2020_SR_B1.TIF", ("*_SR_B1.TIF", "*_SR_B2.TIF", "*_ST_B10.TIF"))
    thermal, quality, second, first = landsat(tmp_path / "later", "LC09_2024", shift=1000)
    image = open_image(second, reading=reading)
    expected = np.dstack([RGB[..., :2], RGB[::2, ::2, 2].repeat(2, 0).repeat(2, 1) + np.int16(1000)])
    np.testing.assert_array_equal(image, expected)
    np.testing.assert_array_equal(image.read(Box(3, 7, 38, 55), 3).pixels, expected[3:38:3, 7:55:3])
    assert image.read_for_display(Box(3, 7, 38, 55), 4).pixels.shape == (9, 12, 3)
    np.testing.assert_array_equal(valid(image), RGB[..., 0] <= 200)
    assert (image.channels.names, image.metadata.pixel_size) == (("SR_B1", "SR_B2", "ST_B10"), PixelSize(10, 10, "m"))
    assert "ST_B10" in image.metadata.notes[0]
    assert scene_files(thermal, reading) == (first, second, thermal, quality)
    thermal.unlink()
    with pytest.raises(BayesBrushError, match=r"LC09_2024_ST_B10\.TIF, is missing"):
        open_image(first, reading=reading)


def test_bands_in_folders_of_their_own_find_each_other(tmp_path):
    coarse = write(tmp_path / "R20m" / "T33_B8A_20m.tif", RGB[::2, ::2, 1], transform=COARSE)
    first, reading = recognise_bands([coarse, write(tmp_path / "R10m" / "T33_B08_10m.tif", RGB[..., 0])])
    assert scene_files(coarse, reading) == scene_files(first, reading) == (first, coarse)


def test_a_folder_for_each_band_serves_every_scene(tmp_path):
    for name in "a.tif", "b.tif":
        red, nir = (write(tmp_path / band / name, RGB[..., n]) for n, band in enumerate(("red", "nir")))
    _, reading = recognise_bands([nir.with_name("a.tif"), red.with_name("a.tif")])
    image = open_image(nir, reading=reading)
    assert (image.channels.names, scene_files(nir, reading)) == (("red", "nir"), (red, nir))
    np.testing.assert_array_equal(image, RGB[..., :2])


def test_a_shifted_band_is_put_in_its_place(tmp_path):
    write(tmp_path / "a_2.tif", RGB[..., 1], transform=from_origin(500_050, 6_650_000, 10, 10))
    image = opened(write(tmp_path / "a_1.tif", RGB[..., 0]), bands=("*_1.tif", "*_2.tif"))
    np.testing.assert_array_equal(np.asarray(image)[:, 5:, 1], RGB[:, :-5, 1])
    assert valid(image)[0].tolist() == [False] * 5 + [True] * 55


@pytest.mark.parametrize("elsewhere", [{"transform": from_origin(503_000, 6_650_000, 10, 10)}, {"crs": "EPSG:32634"}])
def test_bands_of_other_ground_are_refused(tmp_path, elsewhere):
    paths = [write(tmp_path / "a_B1.tif", RGB[..., 0]), write(tmp_path / "a_B2.tif", RGB[..., 1], **elsewhere)]
    assert recognise_bands(paths) is None
    with pytest.raises(BayesBrushError, match=r"a_B2\.tif"):
        opened(paths[0], bands=patterns_of(paths))


def test_wells_and_dates_are_not_taken_for_bands(tmp_path):
    wells = [tmp_path / f"plate_B{n}.png" for n in (1, 2)]
    for well in wells:
        PIL.Image.fromarray(RGB[..., 0]).save(well)
    assert recognise_bands(wells) is None
    assert recognise_bands([write(tmp_path / f"ndvi_{year}.tif", RGB[..., 0]) for year in (2019, 2020)]) is None


def test_a_mask_named_after_its_image_becomes_a_pattern(tmp_path):
    assert mask_pattern(tmp_path / "masks" / "a_clouds.png", tmp_path / "a.tif") == "masks/*_clouds.png"
    assert mask_pattern(tmp_path / "s1_fmask.tif", tmp_path / "s1_B1.tif", ["*_B1.tif"]) == "*_fmask.tif"
    assert mask_pattern(tmp_path / "collar.png", tmp_path / "a.tif") == (tmp_path / "collar.png").as_posix()
