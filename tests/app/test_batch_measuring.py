"""`classify` with --stack, --objects and --regions, on this machine and on Dask."""

import json

import numpy as np
import pytest
import tifffile

import bayesbrush as bb
import volumes
from bayesbrush.batch import local
from blobs import BLOB, balls
from runs import column, contents, table

SPACING = 1, 0.5, 0.5  # µm
# Two balls on the left, one above the other, and two on the right that touch.
TRUTH = balls((24, 40, 100), [(5, 10, 10), (17, 10, 10), (11, 10, 33), (11, 10, 40)], 4, np.array(SPACING))
TIMES = np.array([TRUTH, np.where(np.arange(100) < 50, TRUTH, 1)])  # those on the right then go


def write(path, truth, axes):
    pixels = np.random.default_rng(0).normal(60 * truth, 4).astype(np.uint8)
    facts = {"axes": axes, "unit": "um", "spacing": SPACING[0], "finterval": 1.5, "tunit": "min"}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata=facts)
    return path


def outlines(path, **spans):
    def feature(name, left, right):
        ring = [[left, 0], [right, 0], [right, 40], [left, 40], [left, 0]]
        return {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}

    features = [feature(name, *span) for name, span in spans.items()]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def of_balls(path, *columns):
    return [tuple(row[name] for name in columns) for row in table(path) if row["name"] == "ball"]


@pytest.fixture
def project(tmp_path):
    made = bb.Project()
    made.add_image(write(tmp_path / "plane.tif", TRUTH[11], "YX"), TRUTH[11])
    made.set_class(BLOB, "ball")
    made.set_settings(model="gaussian")
    made.save(tmp_path / "p.bbrush")
    return tmp_path / "p.bbrush"


@pytest.fixture
def halves(tmp_path):
    return outlines(tmp_path / "halves.geojson", left=(0, 50), right=(50, 100))


def test_a_stack_gives_one_map_with_its_spacing_and_volumes_and_objects_by_region(cli, tmp_path, project, halves):
    stack, out = write(tmp_path / "s.tif", TIMES, "TZYX"), tmp_path / "out"
    assert cli("classify", project, stack, "-o", out, "--stack", "--objects", "ball", "--regions", halves)[0] == 0
    assert sorted(path.name for path in out.glob("*.tif")) == ["s_classes.tif", "s_objects.tif"]
    np.testing.assert_array_equal(tifffile.imread(out / "s_classes.tif"), TIMES)
    np.testing.assert_array_equal(tifffile.imread(out / "s_objects.tif") > 0, TIMES == BLOB)
    for path in out.glob("*.tif"):
        with tifffile.TiffFile(path) as tiff:
            assert (tiff.imagej_metadata["spacing"], tiff.imagej_metadata["finterval"]) == (1, 90)
    left, right = (int((part == BLOB).sum()) for part in np.split(TRUTH, 2, axis=2))
    assert of_balls(out / "volumes.csv", "image", "voxels", "volume", "unit") == [
        (f"s.tif T{time}", str(voxels), str(voxels / 4), "µm³") for time, voxels in [(1, left + right), (2, left)]
    ]
    assert of_balls(out / "regions.csv", "image", "region", "pixels", "area", "unit", "objects") == [
        (f"s.tif T{time}", region, str(voxels), str(voxels / 4), "µm³", str(count))
        for time, region, voxels, count in [
            *[(1, "left", left, 2), (1, "right", right, 2)],
            *[(2, "left", left, 2), (2, "right", 0, 0)],
        ]
    ]
    assert column(out / "objects.csv", "region") == ["left", "left", "right", "right", "left", "left"]
    assert sum(map(float, column(out / "objects.csv", "volume"))) == (2 * left + right) / 4


def test_time_points_keep_their_areas_and_are_never_joined(cli, tmp_path, project, halves):
    film, out = write(tmp_path / "film.tif", TRUTH[[11, 11, 5]], "TYX"), tmp_path / "out"
    assert cli("classify", project, film, "-o", out, "--stack", "--objects", BLOB, "--regions", halves)[0] == 0
    assert of_balls(out / "regions.csv", "unit", "objects") == [("µm²", count) for count in "020210"]


def test_without_stack_each_plane_has_its_own_files_and_rows(cli, tmp_path, project):
    stack, out = write(tmp_path / "s.tif", TRUTH[[0, 5, 11]], "ZYX"), tmp_path / "out"
    assert cli("classify", project, stack, "-o", out, "--objects", "ball", "--no-split")[0] == 0
    assert column(out / "summary.csv", "ball_objects") == ["0", "1", "1"]
    assert sorted(path.name for path in out.glob("s_Z2_*")) == ["s_Z2_classes.tif", "s_Z2_objects.tif"]
    assert not (out / "volumes.csv").exists()


@pytest.mark.parametrize(("flags", "count"), [([], 2), (["--no-split"], 1), (["--min-size", 60], 0)])
def test_the_flags_decide_the_count_and_leave_the_columns(cli, tmp_path, project, flags, count):
    out = tmp_path / "out"
    assert cli("classify", project, tmp_path / "plane.tif", "-o", out, "--objects", "Ball", *flags)[0] == 0
    assert (column(out / "summary.csv", "ball_objects"), len(table(out / "objects.csv"))) == ([str(count)], count)
    header = (out / "objects.csv").read_text("utf-8-sig")
    assert header.startswith("image,region,object,id,name,pixels,area,unit,x,y,")


def test_each_image_may_have_its_own_regions_and_one_without_fails_by_name(cli, tmp_path, project):
    for name in "abc":
        write(tmp_path / f"{name}.tif", TRUTH[11], "YX")
    outlines(tmp_path / "rois/a.geojson", near=(0, 50))
    outlines(tmp_path / "rois/b.geojson", far=(50, 100))
    status, _, errors = cli(
        "classify", project, tmp_path / "?.tif", "-o", tmp_path / "out", "--regions", tmp_path / "rois", "--objects", 2
    )
    assert (status, "c.tif has no regions of its own" in errors) == (1, True)
    found = of_balls(tmp_path / "out/regions.csv", "image", "region", "objects")
    assert found == [("a.tif", "near", "0"), ("b.tif", "far", "2")]


def test_a_cluster_measures_alike_by_file_and_by_tile(cli, tmp_path, project, halves, monkeypatch):
    monkeypatch.setattr(local, "_SHARED_ABOVE", 50_000)
    inputs = tmp_path / "plane.tif", write(tmp_path / "s.tif", np.tile(TRUTH, 6), "ZYX")
    flags = "--stack", "--objects", "ball", "--regions", halves, "--outlines", "--probabilities", "--intensities"
    for name, extra in ("here", []), ("cluster", ["--scheduler", "local"]):
        assert cli("classify", project, *inputs, "-o", tmp_path / name, *flags, *extra)[0] == 0
    assert column(tmp_path / "here/summary.csv", "ball_objects") == ["2", "4"]
    assert contents(tmp_path / "here") == contents(tmp_path / "cluster")


def test_a_cluster_reads_the_planes_around_as_this_machine_does(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(local, "_SHARED_ABOVE", 50_000)
    values, truth = volumes.blobs((8, 96, 96))
    fading = np.linspace(1, 0.8, len(values), dtype=np.float32)[:, None, None]
    analysis = volumes.painted_stack(volumes.stack_of(values * fading), volumes.strokes(truth), adapt=True)
    assert analysis.model().texture.in_depth
    analysis.save(project := tmp_path / "p.bbrush", "test")
    tifffile.imwrite(tmp_path / "s.tif", np.tile(values * fading, 6), imagej=True, metadata={"axes": "ZYX"})
    for name, extra in ("here", []), ("cluster", ["--scheduler", "local"]):
        assert cli("classify", project, tmp_path / "s.tif", "-o", tmp_path / name, "--stack", *extra)[0] == 0
    assert contents(tmp_path / "here") == contents(tmp_path / "cluster")
    assert volumes.miou(tifffile.imread(tmp_path / "here/s_classes.tif"), np.tile(truth, 6)) > 0.75


def test_blank_and_dim_float_planes_fail_no_stack_and_the_blank_are_named(cli, tmp_path):
    pixels = np.random.default_rng(0).normal(60 * TRUTH, 4).astype(np.float32)
    bb.fit(pixels[11], TRUTH[11], model="gaussian").save(tmp_path / "p.bbrush")
    pixels[0], pixels[1], pixels[2] = 0, pixels[1] / 10_000, np.nan
    tifffile.imwrite(tmp_path / "s.tif", pixels, imagej=True, metadata={"axes": "ZYX"})
    assert cli("classify", tmp_path / "p.bbrush", tmp_path / "s.tif", "-o", tmp_path / "out", "--stack")[0] == 0
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/s_classes.tif")[3:], TRUTH[3:])
    assert "1 plane of all one colour: Z1" in table(tmp_path / "out/summary.csv")[0]["warnings"]
