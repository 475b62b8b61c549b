import json
import shutil
import subprocess
from contextlib import closing

import numpy as np
import PIL.Image
import pytest
import rasterio
import rasterio.shutil
import tifffile
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC

from bayesbrush._util.boxes import CELL
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import ArrayImage, Metadata
from bayesbrush.data.stacks import array_stack, planes_of
from bayesbrush.io.export.rasters import Raster, is_our_result
from bayesbrush.io.geo.georeference import write_sidecars
from geodata import UTM, opened, valid, write
from imagej import needs_imagej, open_in_imagej

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
RANDOM = np.random.default_rng(0)
SHAPE = CELL + 9, 2 * CELL + 5
IDS = RANDOM.integers(0, 4, SHAPE, np.uint8)
FLOATS = RANDOM.random((3, *SHAPE), np.float32)
PALETTE = RANDOM.integers(0, 256, (256, 3), np.uint8)
NAMES = {1: "forêt", 2: "<water> & 森", 255: "Reject"}
MICRONS = PixelSize(0.5, 0.25, "µm", 2)


def export(raster, image, pixels, shown=None):
    """The leading axes of `pixels` are the stack's. Cells are given last first."""
    with raster.path.open("wb") as file, closing(raster.collector(image)) as collector:
        for plane in reversed(planes_of(image)):
            for cell in reversed(image.bounds.tiles(CELL)):
                part = pixels[tuple(plane.values())][(slice(None), *cell.slices()) if raster.planes else cell.slices()]
                collector.add(cell, raster.encode(part, None if shown is None else shown[cell.slices()]), plane)
        collector.write(file)
    write_sidecars(image.metadata, raster.path, raster.class_names)
    return raster.path


def blank(size):
    return ArrayImage(IDS, metadata=Metadata(pixel_size=size))


@needs_imagej
def test_imagej_opens_every_kind_with_its_pixel_size(tmp_path):
    scene, numbers = opened(write(tmp_path / "scene.tif", IDS)), IDS * np.uint32(70_000)
    cases = [
        ({"palette": PALETTE}, blank(MICRONS), IDS, IDS, (0.5, 0.25, "µm")),
        (
            {"colour": True},
            blank(PixelSize(4, 4, "nm")),
            PALETTE[IDS],
            PALETTE[IDS] @ [65536, 256, 1],
            (4e-3, 4e-3, "µm"),
        ),
        ({"planes": 3, "band_names": ["é", "b", "c"]}, blank(PixelSize(2, 2, "mm")), FLOATS, FLOATS, (0.2, 0.2, "cm")),
        ({"planes": 1}, blank(PixelSize(1.5, 1.5, "Å")), FLOATS[:1], FLOATS[:1], (1.5, 1.5, "Å")),
        ({"numbered": 3}, blank(None), IDS, IDS, (1, 1, "pixel")),
        ({"numbered": 210_000}, blank(MICRONS), numbers, numbers, (0.5, 0.25, "µm")),
        ({"palette": PALETTE, "class_names": NAMES}, scene, IDS, IDS, (10, 10, "m")),
        ({"planes": 1, "band_names": ["risk"]}, scene, FLOATS[:1], FLOATS[:1], (10, 10, "m")),
        ({}, scene, IDS, IDS, (10, 10, "m")),
    ]
    paths = [
        export(Raster(tmp_path / f"{n}.tif", **case[0]), *case[1:3], None if case[0] else IDS > 0)
        for n, case in enumerate(cases)
    ]
    results = open_in_imagej(*paths)
    for found, (*_, expected, size) in zip(results, cases, strict=True):
        np.testing.assert_array_equal(found["pixels"].squeeze(), expected.squeeze())
        assert (*found["size"][:2], found["unit"]) == pytest.approx(size)
    assert results[2]["label"] == "é"


@needs_imagej
def test_imagej_opens_a_hyperstack_with_its_spacing(tmp_path):
    floats = RANDOM.random((4, 2, 3, 20, CELL + 3), np.float32)  # Z, T, classes
    ids = (floats[:, :, 0] * 9).astype("u1")
    image = array_stack(ids, "ZT", metadata=Metadata(pixel_size=MICRONS, time_step=2.5))
    results = open_in_imagej(
        export(Raster(tmp_path / "p.tif", planes=3, band_names="abc", stack=True), image, floats),
        export(Raster(tmp_path / "map.tif", palette=PALETTE, stack=True), image, ids),
        export(Raster(tmp_path / "objects.tif", numbered=70_000, stack=True), image, ids),
    )
    for found, expected in zip(results, (floats, ids[:, :, None], ids[:, :, None]), strict=True):
        np.testing.assert_array_equal(found["pixels"], expected.swapaxes(0, 1))
        assert (found["size"], found["unit"], found["interval"]) == ([0.5, 0.25, 2], "µm", 2.5)


@pytest.mark.parametrize("huge", [False, True])
def test_a_stack_too_large_for_imagej_is_an_ome_tiff(tmp_path, monkeypatch, huge):
    if huge:
        monkeypatch.setattr("bayesbrush.io.export.rasters._CLASSIC_TIFF_BYTES", 0)
    floats = RANDOM.random((2, 4, 3, 20, CELL + 3), np.float32)
    image = array_stack(floats[:, :, 0], "TZ", metadata=Metadata(pixel_size=MICRONS, time_step=2.5))
    path = export(Raster(tmp_path / "p.tif", planes=3, band_names=["é", "<b>", "c"], stack=True), image, floats)
    with tifffile.TiffFile(path) as tiff:
        assert (tiff.is_ome, tiff.is_bigtiff, tiff.series[0].axes) == (huge, huge, "TZCYX")
        np.testing.assert_array_equal(tiff.asarray(), floats)
    found = opened(path).metadata
    assert (found.pixel_size, found.time_step, found.channel_names) == (MICRONS, 2.5, ("é", "<b>", "c"))


@pytest.mark.parametrize("huge", [False, True])
def test_gdal_finds_names_no_data_and_overviews(tmp_path, monkeypatch, huge):
    if huge:
        monkeypatch.setattr("bayesbrush.io.export.rasters._CLASSIC_TIFF_BYTES", 0)
    scene, names = opened(write(tmp_path / "scene.tif", IDS)), tuple(NAMES.values())
    export(Raster(tmp_path / "p.tif", planes=3, band_names=names), scene, FLOATS, IDS > 0)
    export(Raster(tmp_path / "map.tif", palette=PALETTE, class_names=NAMES, band_names=["class"]), scene, IDS)
    for name, pixels, bands in (("p.tif", np.where(IDS, FLOATS, np.nan), names), ("map.tif", IDS[None], ("class",))):
        with rasterio.open(tmp_path / name) as file:
            assert (file.crs.to_epsg(), file.transform, file.descriptions) == (32633, UTM, bands)
            assert file.overviews(1) == [2, 4]
            np.testing.assert_array_equal(file.read(), pixels)
            np.testing.assert_array_equal(file.dataset_mask() > 0, IDS > 0)
        with rasterio.open(tmp_path / name, overview_level=1) as file:
            np.testing.assert_array_equal(file.read(), pixels[:, ::4, ::4])
        np.testing.assert_array_equal(valid(again := opened(tmp_path / name)), IDS > 0)
        assert (again.metadata.plane_axes, again.metadata.notes) == ({}, ())


@pytest.mark.parametrize("colour", [False, True])
def test_colours_and_masks_hide_their_gaps_from_gdal(tmp_path, colour):
    shown, pixels = (IDS > 0) | (np.arange(SHAPE[1]) >= CELL), PALETTE[IDS] if colour else (IDS == 1) * np.uint8(255)
    path = export(Raster(tmp_path / "map.tif", colour), opened(write(tmp_path / "scene.tif", IDS)), pixels, shown)
    with rasterio.open(path) as file:
        np.testing.assert_array_equal(file.dataset_mask() > 0, shown)
        assert file.overviews(1) == [2, 4]
    np.testing.assert_array_equal(np.asarray(again := opened(path)).squeeze(), pixels)
    np.testing.assert_array_equal(valid(again), shown)


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="GDAL's programs are absent")
@pytest.mark.parametrize("name", ["map.tif", "map.png"])
def test_gdalinfo_lists_the_classes(tmp_path, name):
    scene = opened(write(tmp_path / "scene.tif", IDS))
    path = export(Raster(tmp_path / name, palette=PALETTE, class_names=NAMES), scene, IDS)
    said = json.loads(subprocess.run(["gdalinfo", "-json", path], capture_output=True, check=True).stdout)
    (band,) = said["bands"]
    assert {value: name for value, name in enumerate(band["categories"]) if name} == NAMES
    assert dict(row["f"] for row in (said.get("rat") or band["rat"])["row"]) == NAMES
    assert (said["geoTransform"], said["stac"]["proj:epsg"]) == (list(UTM.to_gdal()), 32633)


@pytest.mark.parametrize(("driver", "name"), [("GTiff", "a.tif"), ("VRT", "a.vrt")])
@pytest.mark.parametrize("kind", ["grid", "gcps", "rpcs"])
def test_every_kind_of_georeference_is_carried_over(tmp_path, driver, name, kind):
    terms = [1.0] + [0.0] * 19
    placed = {
        "grid": {"crs": "+proj=laea +lat_0=12 +lon_0=34 +datum=WGS84"},
        "gcps": {"transform": None, "gcps": [GroundControlPoint(n, n * n, 5e5 + n, 6e6 - n) for n in range(4)]},
        "rpcs": {
            "transform": None,
            "crs": None,
            "rpcs": RPC(1, 2, 3, 4, terms, terms, 5, 6, 7, 8, terms, terms, 9, 10),
        },
    }
    rasterio.shutil.copy(write(tmp_path / "source.tif", IDS[:9, :9], **placed[kind]), tmp_path / name, driver)
    image = opened(tmp_path / name)
    assert (image.metadata.pixel_size is None) == any("warp it" in note for note in image.metadata.notes)
    with (
        rasterio.open(export(Raster(tmp_path / "map.tif"), image, IDS)) as found,
        rasterio.open(tmp_path / name) as given,
    ):
        assert (found.crs, found.transform, found.rpcs, found.gcps[1]) == (
            given.crs,
            given.transform,
            given.rpcs,
            given.gcps[1],
        )
        assert [(point.row, point.x) for point in found.gcps[0]] == [(point.row, point.x) for point in given.gcps[0]]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_result_is_known_under_any_name(tmp_path, suffix):
    ours = export(Raster(tmp_path / f"a{suffix}", palette=PALETTE), blank(None), IDS).rename(tmp_path / "photo.jpg")
    PIL.Image.fromarray(IDS).save(theirs := tmp_path / f"a_classes{suffix}")
    assert [is_our_result(path) for path in (ours, theirs, tmp_path, tmp_path / "gone")] == [True, False, False, False]


@pytest.mark.parametrize("name", ["map.tif", "map.png"])
def test_a_rewritten_map_keeps_no_sidecar_of_the_one_that_it_replaced(tmp_path, name):
    placed, raster = (
        opened(write(tmp_path / "scene.tif", IDS)),
        Raster(tmp_path / name, palette=PALETTE, class_names=NAMES),
    )
    export(raster, placed, IDS)
    (tmp_path / f"{name}.ovr").write_bytes(b"a GIS's overviews")
    (tmp_path / "map.prj").write_text("a shapefile's")
    export(raster, blank(None), IDS)
    assert {path.name for path in tmp_path.iterdir()} == {name, "map.prj", "scene.tif"}
    assert opened(raster.path).metadata.georeference is None


def test_the_world_file_of_a_namesake_is_left_alone(tmp_path):
    write(tmp_path / "scene.tif", IDS, TFW="YES")
    export(Raster(tmp_path / "scene.tiff", palette=PALETTE), blank(None), IDS)
    assert (tmp_path / "scene.tfw").exists()
