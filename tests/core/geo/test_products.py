"""Folders of band files, as they are downloaded or saved."""

import numpy as np
import pytest

from bayesbrush import BayesBrushError
from bayesbrush.analysis import Analysis
from bayesbrush.data.mask import Mask
from bayesbrush.io.geo.recognition import named_mask, product_files, recognise_bands
from bayesbrush.io.images.listing import list_images
from geodata import RGB, opened, valid, write

LANDSAT = "LC08_L2SP_022049_20200101_20200823_02_T1"


def scene(folder, name, qualities, level=""):
    """Each quality band holds its codes in its first rows, one to a row, and the last of them in all the others."""
    for number in range(3):
        write(folder / f"{name}{level}B{number + 2}.TIF", RGB[..., number].astype(np.uint16))
    for quality, codes in qualities.items():
        rows = np.array([*codes, *codes[-1:] * (len(RGB) - len(codes))], np.uint16)
        write(folder / f"{name}{quality}.TIF", np.tile(rows[:, None], RGB.shape[1]))
    return folder


@pytest.mark.parametrize(
    ("name", "quality", "hidden", "clear"),
    [
        (f"{LANDSAT}_", "QA_PIXEL", [1, 21826, 22280, 23888, 54596], [21824, 21952, 30048]),
        ("LC08_L1TP_022049_20170101_20170312_01_T1_", "BQA", [1, 2800], [2720]),
        ("june_", "pixel_qa", [1, 328, 480], [322, 324, 336]),
        ("HLS.L30.T15QWV.2020001T163000.v2.0.", "Fmask", [255, 66, 68, 72], [64, 96, 80]),
        ("2002-11-06_", "Fmask", [255, 2, 3, 4], [0, 1]),
        ("T33UUP_", "SCL", [0, 1, 3, 8, 9, 10], [2, 4, 5, 6, 7, 11]),
    ],
)
def test_each_makers_codes_hide_fill_cloud_and_shadow(tmp_path, name, quality, hidden, clear):
    image = Analysis().with_images([scene(tmp_path, name, {quality: hidden + clear})]).images[1]
    assert (image.shape[2], f"{quality}.TIF is the mask" in image.metadata.notes[-1]) == (3, True)
    assert valid(image)[:, 0].tolist() == [False] * len(hidden) + [True] * (len(RGB) - len(hidden))


def test_a_scene_with_two_quality_bands_uses_one(tmp_path):
    _, reading = recognise_bands(product_files(scene(tmp_path, f"{LANDSAT}_", {"QA_PIXEL": [21824], "Fmask": [0]})))
    assert reading.mask.file == "*_QA_PIXEL.TIF"


def test_two_dates_in_one_folder_are_two_scenes_with_their_own_masks(tmp_path):
    scene(scene(tmp_path, "june_", {"Fmask": [4, 0]}), "july_", {"Fmask": [4, 4, 0]})
    first, reading = recognise_bands(product_files(tmp_path))
    found = list_images(sorted(tmp_path.iterdir()), reading).sources
    assert (first.name, [source.path.name for source in found]) == ("july_B2.TIF", ["july_B2.TIF", "june_B2.TIF"])


def test_the_rest_of_a_product_is_not_classified(tmp_path):
    scene(tmp_path, f"{LANDSAT}_", {"QA_PIXEL": [21824], "QA_RADSAT": [0], "ST_B10": [44000]}, level="SR_")
    other = write(tmp_path / "stacked.tif")
    first, reading = recognise_bands(product_files(tmp_path))
    assert [source.path for source in list_images(sorted(tmp_path.iterdir()), reading).sources] == [first, other]


def test_a_folder_opens_by_the_projects_patterns_if_it_holds_one_scene(tmp_path):
    bands = "*_B2.TIF", "*_B3.TIF", "*_B4.TIF"
    np.testing.assert_array_equal(opened(scene(tmp_path, "june_", {}), bands=bands), RGB)
    with pytest.raises(BayesBrushError, match="is a folder of 2 scenes"):
        opened(scene(tmp_path, "july_", {}), bands=bands)


@pytest.mark.parametrize(
    ("name", "mask"), [("QA_PIXEL", Mask("bits 0-4", band=2)), ("SCL", Mask("0,1,3,8-10", band=2)), ("green", None)]
)
def test_a_stacks_quality_band_is_known_by_its_name(tmp_path, name, mask):
    assert named_mask(write(tmp_path / "a.tif", then=lambda file: file.set_band_description(2, name))) == mask


@pytest.mark.parametrize(("options", "channels", "hidden"), [({}, 3, 5 * 60), ({"as_stored": True}, 4, 0)])
def test_a_stacks_named_quality_band_hides_its_clouds(tmp_path, options, channels, hidden):
    quality = np.where(np.indices(RGB.shape[:2])[0] < 5, 22280, 21824).astype(np.uint16)
    path = write(
        tmp_path / "a.tif", np.dstack([RGB, quality]), then=lambda file: file.set_band_description(4, "QA_PIXEL")
    )
    image = Analysis().with_images([path], options=options).images[1]
    assert (image.shape[2], (~valid(image)).sum()) == (channels, hidden)
