"""Sizes, planes and ground, as the instrument meant them."""

import csv
import zipfile
from pathlib import Path

import numpy as np
import pytest
import rasterio
import roifile
import tifffile
from rasterio.transform import Affine

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from bayesbrush.io.labels.reading import read_labels
from bayesbrush.project.imports import LabelOptions
from pictures import stripes, strokes

PIXELS, TRUTH = stripes(width=96)
GREY = (60 * TRUTH + np.random.default_rng(0).normal(0, 4, TRUTH.shape)).astype(np.uint8)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stated(name, side, unit="um", pixels=GREY, **more):
    tifffile.imwrite(name, pixels, imagej=True, resolution=(1 / side, 1 / side), metadata={"unit": unit, **more})
    return name


def trained(image, **reading):
    project = bb.Project()
    project.add_image(image, strokes(TRUTH), **reading)
    project.set_settings(model="gaussian")
    return project


def band_file(path, values, side=10, driver="GTiff", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    bands, place = np.atleast_3d(values).transpose(2, 0, 1), Affine(side, 0, 500000, 0, -side, 5400000)
    with rasterio.open(
        path, "w", driver, *bands.shape[:0:-1], len(bands), "EPSG:32633", place, bands.dtype, **options
    ) as file:
        file.write(bands)


def test_a_typed_size_is_for_files_that_state_none_or_the_same_wrong_one():
    tifffile.imwrite("none.tif", GREY)
    trained(stated("a.tif", 7), pixel_size="0.5 µm").save("p.bbrush")
    project, names = bb.load_project("p.bbrush"), ("none.tif", stated("same.tif", 7), stated("own.tif", 0.25))
    assert [row["area"] / row["pixels"] for row in (project.areas(name)[0] for name in names)] == [0.25, 0.25, 0.0625]
    run = project.run(["own.tif"], "out", pixel_size="2 µm")
    assert run["summary"][0]["Class 1_area"] == 4 * 1920


@pytest.mark.parametrize(("least", "count"), [(470, 1), (490, 0)])
def test_a_limit_on_size_is_in_the_projects_unit_for_every_file(least, count):
    files = stated("um.tif", 0.5), stated("nm.tif", 500, "nm")
    run = trained(files[0]).run(files, "out", objects=[2], no_split=True, min_size=least)
    assert [row["Class 2_objects"] for row in run["summary"]] == [count, count]


def test_each_time_point_has_its_own_row():
    series = stated("t.tif", 1, pixels=np.stack([GREY] * 3), axes="TYX")
    trained(stated("a.tif", 1)).run([series], "out", stack=True, objects=[2], no_split=True)
    with Path("out/summary.csv").open(encoding="utf-8-sig") as file:
        assert [(row["image"], row["Class 2_objects"]) for row in csv.DictReader(file)] == [
            (f"t.tif T{n}", "1") for n in "123"
        ]


def test_a_screens_resolution_is_no_size_after_imagej_has_saved_it():
    found = bb.read_image(stated("a.tif", 1 / 96, "inch")).metadata
    assert (found.pixel_size, "96 dpi" in found.notes[0]) == (None, True)


def test_a_plates_size_comes_from_its_index_alone():
    name = "r02c03f01p01-ch1sk1fk1fl1.tiff"
    tifffile.imwrite(name, GREY, metadata=None, resolution=(1550, 1550), resolutionunit="centimeter")
    assert bb.read_image(name).metadata.pixel_size is None
    sides = "".join(f'<ImageResolution{axis} Unit="m">6E-07</ImageResolution{axis}>' for axis in "XY")
    Path("Index.xml").write_text(f'<Data xmlns="urn:plate"><Image>{sides}</Image></Data>')
    assert str(bb.read_image(name).metadata.pixel_size) == "0.6 µm"


@pytest.mark.parametrize("as_stored", [False, True])
def test_a_data_bar_is_no_data(as_stored):
    text = "[Scan]\r\nPixelWidth=5e-007\r\nPixelHeight=5e-007\r\n[Image]\r\nResolutionX=96\r\nResolutionY=50\r\n"
    tifffile.imwrite("sem.tif", GREY, metadata=None, extratags=[(34682, "s", 0, text.encode(), True)])
    found = {row["name"]: row["pixels"] for row in trained(stated("a.tif", 1)).areas("sem.tif", as_stored=as_stored)}
    assert (found.get("No data", 0), sum(found.values())) == (0 if as_stored else 960, GREY.size)


def test_tiles_that_a_sparse_file_leaves_out_are_no_data():
    values = np.full((512, 512), np.finfo(np.float32).min)
    values[:9, :9] = 7
    band_file(Path("a.tif"), values, tiled=True, sparse_ok=True, nodata=float(values[-1, -1]))
    image = bb.read_image("a.tif")
    assert image.read(image.bounds).valid.sum() == 81


def sentinel_product(date, offset):
    top = Path(f"in/S2A_MSIL2A_{date}.SAFE")
    values, clouds = 12 * PIXELS.astype(np.uint16) + 1 + np.uint16(offset), np.full((30, 48), 4, np.uint8)
    values[:, 90:], clouds[:2] = 0, 9
    bands = {"B02_10m": values[..., 0], "B03_10m": values[..., 1], "B04_10m": values[..., 2], "SCL_20m": clouds}
    for name, band in (bands | {"B11_20m": values[::2, ::2, 0], "B02_20m": values[::2, ::2, 0]}).items():
        path = top / f"GRANULE/L2A/IMG_DATA/R{name[-3:]}/T33UUP_{date}_{name}.jp2"
        band_file(path, band, int(name[-3:-1]), "JP2OpenJPEG", REVERSIBLE="YES", QUALITY=100)
    offsets = "".join(f'<BOA_ADD_OFFSET band_id="{n}">{-offset}</BOA_ADD_OFFSET>' for n in range(13 * bool(offset)))
    (top / "MTD_MSIL2A.xml").write_text(f"<Product>{offsets}</Product>")
    return top


def test_sentinel_products_open_from_their_folders_and_agree_across_processing_versions():
    project, later = trained(sentinel_product("20210601", 0)), sentinel_product("20220601", 1000)
    first, second = project.run([later.parent], "out")["summary"]
    assert first["pixels"] == 56 * 90
    assert [first[f"Class {n}_area"] for n in "123"] == [second[f"Class {n}_area"] for n in "123"]


def test_landsats_clouds_are_hidden_as_band_files_and_offered_as_a_stack():
    values, clouds = np.dstack([PIXELS, PIXELS]).astype(np.int16) * 10, np.zeros(TRUTH.shape, np.int16)
    clouds[:5], clouds[5:8] = 4, 2
    for name, band in ({f"B{n + 1}": values[..., n] for n in range(5)} | {"ST_B10": clouds, "Fmask": clouds}).items():
        band_file(Path(f"scene/LE07_L1TP_022049_20021106_{name}.TIF"), band)
    analysis = Analysis().with_images([Path("scene")])
    image = analysis.images[1]
    assert (image.shape[2], (~image.read(image.bounds).valid).sum(), analysis.mask_offer()) == (5, 8 * 96, None)
    band_file(Path("stack.tif"), np.dstack([values, clouds]))
    assert Analysis().with_images([Path("stack.tif")]).mask_offer().band == 7


@pytest.mark.parametrize("kept_in", ["position", "points", "name"])
def test_a_roi_lies_on_its_own_slice_of_a_colour_stack(kept_in):
    tifffile.imwrite("s.tif", np.stack([PIXELS] * 6), imagej=True, metadata={"axes": "ZYXS"})
    roi = roifile.ImagejRoi.frompoints([(5, 5), (20, 5), (20, 20)], name="0004-0012-0012" if kept_in == "name" else "a")
    roi.position = 4 * (kept_in == "position")
    if kept_in == "points":
        roi.roitype, roi.counters = roifile.ROI_TYPE.POINT, np.zeros(3, np.uint8)
        roi.counter_positions = np.array([4, 4, 6], np.uint32)
    with zipfile.ZipFile("r.zip", "w") as archive:
        archive.writestr(f"{roi.name}.roi", roi.tobytes())
    found = read_labels(Path("r.zip"), bb.read_image("s.tif"), LabelOptions(), image_name="s.tif")
    assert [plane.plane["Z"] for plane in found.planes] == ([3, 5] if kept_in == "points" else [3])


def test_band_files_may_each_end_in_an_id_of_their_own():
    for n in range(3):
        tifffile.imwrite(f"B02_w{n + 1}{str(n) * 8}-0000-4000-8000-00000000000{n}.tif", PIXELS[..., n])
    first = next(Path().glob("B02_w1*"))
    np.testing.assert_array_equal(bb.read_image(first, bands="*_w1*.tif,*_w2*.tif,*_w3*.tif"), PIXELS)
