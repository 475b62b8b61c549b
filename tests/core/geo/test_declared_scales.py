"""Files that pack the same values in other numbers give the same values, and the same map."""

import json
import subprocess
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import rasterio
import tifffile
import zarr

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from geodata import opened, valid, write
from imagej import JAR, needs_imagej
from pictures import stripes, strokes

PIXELS, TRUTH = stripes(width=96)
REFLECTANCE = 0.02 + PIXELS / 1000
STORED = np.arange(1, 361, dtype=np.uint16).reshape(10, 12, 3)
STORED[0, 1] = 5


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def declaring(scales, offsets):
    def declare(file):
        file.scales, file.offsets = np.broadcast_to(scales, file.count), np.broadcast_to(offsets, file.count)

    return declare


def packed(name, scale, offset, dtype=np.uint16):
    stored = np.rint((REFLECTANCE - offset) / scale).astype(dtype)
    return write(Path(name), stored, then=declaring(scale, offset))


def trained(image, model="gaussian", **reading):
    project = bb.Project()
    project.add_image(image, strokes(TRUTH), **reading)
    project.set_settings(model=model)
    return project


def mapped(project, path, **options):
    project.run([path], "out", **options)
    newest = max(Path("out").glob("*_classes.tif"), key=lambda file: file.stat().st_mtime_ns)
    return tifffile.imread(newest)


@pytest.mark.parametrize(
    ("name", "driver"), [("a.tif", "GTiff"), ("a.png", "PNG"), ("a.img", "ENVI"), ("b.img", "HFA")]
)
def test_each_band_has_the_values_that_gdal_declares(name, driver):
    write(Path(name), STORED, driver=driver, nodata=5, then=declaring((0.5, 2, 1), (-3, 0, 100)))
    with rasterio.open(name) as file:
        assert file.scales == (0.5, 2, 1)
        expected = file.read().transpose(1, 2, 0) * file.scales + file.offsets
    image = opened(Path(name))
    np.testing.assert_allclose(image, expected)
    assert np.argwhere(~valid(image)).tolist() == [[0, 1]]  # the no-data value is a stored number
    assert "scale and offset are applied" in " ".join(image.metadata.notes)
    as_stored = opened(Path(name), as_stored=True)
    assert (as_stored.dtype, np.asarray(as_stored).tolist()) == (np.uint16, STORED.tolist())
    assert "applied" not in " ".join(as_stored.metadata.notes)


def envi(more):
    STORED.tofile("a.raw")
    Path("a.hdr").write_text(f"ENVI\nsamples = 12\nlines = 10\nbands = 3\ndata type = 12\ninterleave = bip\n{more}\n")
    return Path("a.hdr")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("reflectance scale factor = 10000", STORED / 10000),
        ("data gain values = {1, 2,\n 3}\ndata offset values = {0, 0, -7}", STORED * [1, 2, 3] + [0, 0, -7]),
        (
            "data gain values = {9, 9, 9}\ndata reflectance gain values = {0.1, 0.2, 0.3}\n"
            "data reflectance offset values = {1, 1, 1}",
            STORED * [0.1, 0.2, 0.3] + 1,
        ),
        ("bbl = {1, 0, 1}", STORED[..., [0, 2]]),
    ],
    ids=["reflectance", "gains", "reflectance gains", "bad bands"],
)
def test_an_envi_header_is_obeyed(header, expected):
    np.testing.assert_allclose(opened(envi(header)), expected, rtol=1e-6)
    np.testing.assert_array_equal(opened(envi(header), as_stored=True), STORED)


@pytest.mark.parametrize("kind", ["hdf5", "zarr"])
@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"scale_factor": 0.25, "add_offset": -4, "_FillValue": 5}, STORED / 4 - 4),
        ({"scale_factor": [1, 2, 4], "missing_value": 5}, STORED * [1, 2, 4]),
        ({"Scale_Factor": 10000, "Data_Ignore_Value": 5}, STORED / 10000),
    ],
)
def test_an_arrays_attributes_are_obeyed(kind, attributes, expected):
    if kind == "zarr":
        zarr.create_array("a", data=STORED, attributes=attributes)
    else:
        with h5py.File("a", "w") as file:
            file.create_dataset("cube", data=STORED).attrs.update(attributes)
    np.testing.assert_allclose(image := opened(Path("a")), expected, rtol=1e-6)
    assert np.argwhere(~valid(image)).tolist() == [[0, 1]]


@needs_imagej
@pytest.mark.parametrize(("dtype", "c0", "c1"), [("u1", 3, 0.5), ("u2", -32768, 1), ("i2", -32768, 1), ("i2", -9, 2)])
def test_imagejs_calibration_gives_imagejs_values(dtype, c0, c1):
    stored = STORED.transpose(2, 0, 1).astype(dtype)
    tifffile.imwrite("a.tif", stored, imagej=True, metadata={"axes": "ZYX", "cf": 0, "c0": c0, "c1": c1, "vunit": "HU"})
    command = "java", "-Djava.awt.headless=true", "-cp", JAR, Path(__file__).with_name("Calibrated.java"), "a.tif"
    seen, image = subprocess.run(command, capture_output=True, check=True).stdout.split(), opened(Path("a.tif"))
    planes = np.stack([np.asarray(image.at_plane({"Z": z}))[..., 0] for z in range(3)])
    np.testing.assert_array_equal(planes.ravel(), np.array(seen, float))


@pytest.mark.parametrize("model", ["gaussian", "auto"])
def test_two_packings_of_one_scene_give_one_map(model):
    project = trained(packed("a.tif", 1e-4, 0), model)
    assert (mapped(project, packed("b.tif", 2.75e-5, -0.2)) == TRUTH).mean() > 0.99


def test_a_classifier_of_stored_numbers_refuses_scaled_values_and_names_the_way_out():
    classifier = trained(write(Path("a.tif"), np.rint(REFLECTANCE * 1e4).astype(np.uint16))).classifier
    with pytest.raises(bb.BayesBrushError, match=r"value scales differ.*--as-stored"):
        classifier.classify(bb.read_image(packed("b.tif", 1e-4, 0)))
    assert (classifier.classify(bb.read_image("b.tif", as_stored=True)) == TRUTH).mean() > 0.99


def test_a_quality_band_keeps_its_codes_under_a_scale():
    clouds = np.zeros(TRUTH.shape, np.uint16)
    clouds[:5] = 4
    write(Path("a.tif"), np.dstack([PIXELS, PIXELS, clouds]), then=declaring(2.75e-5, -0.2))
    mask = Analysis().with_images([Path("a.tif")]).mask_offer()
    assert (mask.band, (~valid(opened(Path("a.tif"), mask=mask))).sum()) == (7, 5 * 96)


def landsat(product, stored, description="", numbers=(2, 3, 4), level=""):
    for number, band in zip(numbers, stored.astype(np.uint16).transpose(2, 0, 1), strict=True):
        write(Path(product, f"{product}_{level}B{number}.TIF"), band)
    if description:
        Path(product, f"{product}_MTL.txt").write_text(description)
    return Path(product)


def group(name, factor, offset):
    lines = (f"REFLECTANCE_MULT_BAND_{n} = {factor:E}\nREFLECTANCE_ADD_BAND_{n} = {offset}\n" for n in range(1, 8))
    return f"GROUP = {name}\n{''.join(lines)}END_GROUP = {name}\n"


def first_image(path):
    return Analysis().with_images([path]).images[1]


@pytest.mark.parametrize("described", [True, False])
def test_landsat_level_2_is_surface_reflectance_without_its_fill(described):
    stored = np.rint((REFLECTANCE + 0.2) / 2.75e-5)
    stored[:, 90:] = 0
    both = group("LEVEL1_RADIOMETRIC_RESCALING", 2e-5, -0.1) + group(
        "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS", 2.75e-5, -0.2
    )
    image = first_image(landsat("LC08_L2SP_022049_20200101_20200823_02_T1", stored, both * described, level="SR_"))
    np.testing.assert_allclose(np.asarray(image)[:, :90], REFLECTANCE[:, :90], atol=2e-5)
    assert (valid(image).sum(), image.channels.names[2]) == (60 * 90, "SR_B4 red")
    assert "× 2.75e-05 − 0.2" in " ".join(image.metadata.notes)


@pytest.mark.parametrize(("elevation", "sine"), [(90, 1), (30, 0.5)])
def test_landsat_level_1_allows_for_the_height_of_the_sun(elevation, sine):
    description = f"SUN_ELEVATION = {elevation}\n" + group("LEVEL1_RADIOMETRIC_RESCALING", 2e-5, -0.1)
    stored = np.rint((REFLECTANCE * sine + 0.1) / 2e-5)
    image = first_image(landsat("LC09_L1TP_022049_20220101_20220823_02_T1", stored, description))
    np.testing.assert_allclose(image, REFLECTANCE, atol=4e-5)


def test_bands_of_one_number_and_another_colour_are_refused():
    stored = np.rint((REFLECTANCE + 0.2) / 2.75e-5)
    project = trained(landsat("LE07_L2SP_022049_20020101_20200823_02_T1", stored, level="SR_"))
    with pytest.raises(bb.BayesBrushError, match=r"SR_B4 red.*SR_B4 NIR"):
        project.areas(next(landsat("LC08_L2SP_022049_20200101_20200823_02_T1", stored, level="SR_").iterdir()))


def sentinel(folder, day, offset):
    stored = np.rint(REFLECTANCE[..., 0] * 1e4 + offset).astype(np.uint16)
    path = Path(folder, f"T33UUP_{day}T101031_B04_10m.jp2")
    return write(path, stored, driver="JP2OpenJPEG", REVERSIBLE="YES", QUALITY=100)


@pytest.mark.parametrize(
    ("folder", "day", "offset"),
    [
        ("S2A_MSIL2A_20190601T101031_N0212_R022", "20190601", 0),
        ("S2A_MSIL2A_20190601T101031_N0500_R022", "20190601", 1000),
        ("loose", "20230601", 1000),
    ],
)
def test_a_sentinel_band_without_its_xml_goes_by_its_name(folder, day, offset):
    np.testing.assert_allclose(opened(sentinel(folder, day, offset)), REFLECTANCE[..., :1], atol=1e-6)


def as_release_2_saved_it(image):
    """It applied no scale, and had no word for that."""
    template = Path(__file__).parents[1] / "fixtures" / "format_2" / "pooled.bbrush"
    trained(image, as_stored=True).save("new.bbrush")
    with (
        zipfile.ZipFile(template) as old,
        zipfile.ZipFile("new.bbrush") as new,
        zipfile.ZipFile("old.bbrush", "w") as out,
    ):
        document = json.loads(new.read("project.json"))
        document |= {"format_version": 2, "reading": json.loads(old.read("project.json"))["reading"], "model": None}
        for entry in document["images"]:
            entry |= entry.pop("strokes") | {"reading": document["reading"]}
        out.writestr("project.json", json.dumps(document))
        for name in set(new.namelist()) - {"project.json"}:
            out.writestr(name, new.read(name))
    return Path("old.bbrush")


def test_an_old_project_keeps_its_strokes_and_reads_other_packings_in_its_own():
    old = as_release_2_saved_it(packed("a.tif", 1e-4, 0, np.int16))
    analysis = Analysis.open(old)
    [entry] = analysis.project.images
    assert len(entry.labels) == np.count_nonzero(strokes(TRUTH))
    np.testing.assert_array_equal(analysis.image(entry).values_at(entry.labels.indices)[0], entry.labels.values)
    bb.load_project(old).save("again.bbrush")
    Path("a.tif").unlink()
    assert (mapped(bb.load_project("again.bbrush"), packed("b.tif", 2.75e-5, -0.2)) == TRUTH).mean() > 0.99


def test_an_old_sentinel_project_allows_for_the_offset_even_without_its_image():
    first = sentinel("S2A_MSIL2A_20190601T101031_N0212_R022", "20190601", 0)
    old = as_release_2_saved_it(first)
    expected = mapped(bb.load_project(old), first)
    first.unlink()
    later = sentinel("S2A_MSIL2A_20230601T101031_N0509_R022", "20230601", 1000)
    assert len(np.unique(expected)) == 3
    np.testing.assert_array_equal(mapped(bb.load_project(old), later), expected)
