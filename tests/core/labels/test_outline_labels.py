import base64
import contextlib
import io
import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pyogrio.raw
import pytest
import rasterio.features
import rasterio.warp
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage, Metadata
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.labels.fields import ClassFieldNeeded
from bayesbrush.io.labels.reading import class_fields, read_labels
from bayesbrush.io.labels.region_files import read_regions
from labelling import MAPPED, PLAIN, STACK, UTM, feature, geojson, imported, names, painted, ring
from shared_data import SHARED, needs_shared

LEFT, RIGHT = ring(2, 3, 20, 30), ring(30, 5, 50, 25)
BOTH = painted((1, 2, 3, 20, 30), (2, 30, 5, 50, 25))


def qupath(name, *rings):
    return feature(*rings, objectType="annotation", classification={"name": name, "color": [200, 0, 16]})


def on_map(corners, crs):
    return np.column_stack(rasterio.warp.transform(UTM.crs, crs, *UTM.to_map(corners).T)).tolist()


@pytest.mark.parametrize("image", [PLAIN, MAPPED], ids=["plain", "georeferenced"])
def test_qupath_annotations_are_filled_regions_with_holes(tmp_path, image):
    unclassified = feature(ring(0, 35, 9, 39), objectType="annotation")
    path = geojson(tmp_path, qupath("leaf", LEFT, ring(5, 5, 8, 8)), qupath("rust", RIGHT), unclassified)
    ids, project = imported(path, image)
    np.testing.assert_array_equal(ids, BOTH - painted((1, 5, 5, 8, 8)))
    assert (names(project), project.classes[0].colour) == (["leaf", "rust"], "#c80010")
    assert project.images[0].labels.filled.all()
    assert "1 outline with no class" in read_labels(path, image).notes[0]


def test_an_outline_inside_another_wins_in_either_order(tmp_path):
    path = geojson(tmp_path, qupath("rust", ring(5, 5, 8, 8)), qupath("leaf", LEFT))
    np.testing.assert_array_equal(imported(path)[0], painted((2, 2, 3, 20, 30), (1, 5, 5, 8, 8)))
    assert "9 pixels" in read_labels(path, PLAIN).notes[0]


def test_outlines_on_a_whole_slide_train_with_a_lattice(tmp_path):
    slide = ArrayImage(np.broadcast_to(np.uint8(0), (40_000, 40_000)))
    boxes = [(100, 100, 39_000, 30_000), (5000, 5000, 9000, 9000), (7, 7, 17, 17)]
    path = geojson(tmp_path, *(qupath(name, ring(*box)) for name, box in zip("abc", boxes, strict=True)))
    with pytest.raises(BayesBrushError, match="the limit"):
        read_labels(path, slide)
    labels = read_labels(path, slide, thin=True).on({})
    y, x = np.divmod(labels.indices, 40_000)
    np.testing.assert_array_equal(labels.members == 1, (x >= 5000) & (x < 9000) & (y >= 5000) & (y < 9000))
    outer, inner, small = np.bincount(labels.members)
    assert (300_000 < outer < 1_400_000, 300_000 < inner < 1_400_000, small) == (True, True, 100)


def test_lines_and_points_are_strokes(tmp_path):
    shapes = shapely.LineString([(-1e8, 3.5), (6.5, 3.5)]), shapely.MultiPoint([(10.2, 10.9), (99, 99)])
    features = [qupath("a") | {"geometry": shapely.geometry.mapping(shape)} for shape in shapes]
    (path := tmp_path / "list.json").write_text(json.dumps(features))
    ids, project = imported(path)
    np.testing.assert_array_equal(ids, painted((1, 0, 3, 7, 4), (1, 10, 10, 11, 11)))
    assert not project.images[0].labels.filled.any()


def test_qupath_planes(tmp_path):
    deep = qupath("b", RIGHT)
    deep["geometry"]["plane"] = {"c": -1, "z": 2, "t": 1}
    found = read_labels(path := geojson(tmp_path, qupath("a", LEFT), deep), STACK.at_plane({"Z": 1}))
    assert [each.plane for each in found.planes] == [{"T": 0, "Z": 0}, {"T": 1, "Z": 2}]
    with pytest.raises(BayesBrushError, match="depth 3 and time 2"):
        read_labels(path, PLAIN)


@pytest.mark.parametrize(
    ("crs", "declared"),
    [
        ("EPSG:4326", None),
        ("EPSG:32633", None),
        ("EPSG:4326", "urn:ogc:def:crs:OGC:1.3:CRS84"),
        ("EPSG:3857", "urn:ogc:def:crs:EPSG::3857"),
    ],
)
def test_geojson_in_map_coordinates(tmp_path, crs, declared):
    members = {"crs": {"type": "name", "properties": {"name": declared}}} if declared else {}
    path = geojson(tmp_path, feature(on_map(LEFT, crs), Class="a"), feature(on_map(RIGHT, crs), Class="b"), **members)
    np.testing.assert_array_equal(imported(path, MAPPED)[0], BOTH)
    with pytest.raises(BayesBrushError, match=r"a\.geojson (is in map coordinates|lies outside)"):
        read_labels(path, PLAIN)


def test_degrees_of_another_place_are_not_taken_for_pixels(tmp_path):
    with pytest.raises(BayesBrushError, match="outside the image, going by longitude"):
        read_labels(geojson(tmp_path, feature(ring(10.4, 20.4, 10.6, 20.6), label="a")), MAPPED)


def gis_file(path, crs, layer=None, boxes=(LEFT, RIGHT), **fields):
    geometries = shapely.to_wkb([shapely.Polygon(on_map(corners, crs)) for corners in boxes])
    columns = [np.array(values, object if isinstance(values[0], str) else None) for values in fields.values()]
    pyogrio.raw.write(path, geometries, columns, list(fields), layer=layer, crs=crs, geometry_type="Polygon")
    return path


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326", "EPSG:3035"])
@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "zipped"])
def test_gis_files_are_reprojected(tmp_path, name, crs):
    (folder := tmp_path / "in").mkdir()
    path = gis_file(folder / name.replace("zipped", "a.shp"), crs, code=[7, 3], cover=["forêt", "eau"], ha=[1.5, 2])
    if name == "zipped":
        path = Path(shutil.make_archive(str(tmp_path / "zipped"), "zip", tmp_path, "in"))
    ids, project = imported(path, MAPPED)
    np.testing.assert_array_equal(ids, np.array([0, 7, 3])[BOTH])
    assert (names(project), list(class_fields(path, MAPPED))) == (["eau", "forêt"], ["cover", "code"])


def test_an_unclear_class_field_is_the_users_to_choose(tmp_path):
    path = gis_file(tmp_path / "a.gpkg", UTM.crs, crop=["rye", "oat"], owner=["A", "B"], n=[4, 9])
    with pytest.raises(ClassFieldNeeded, match=r"crop \(rye, oat\); owner"):
        read_labels(path, MAPPED)
    assert names(imported(path, MAPPED, class_field="CROP")[1]) == ["rye", "oat"]
    assert imported(path, MAPPED, class_field="n", void=9)[1].class_ids == (4,)
    with pytest.raises(ClassFieldNeeded, match="no field “kind”"):
        imported(path, MAPPED, class_field="kind")


@pytest.mark.parametrize("suffix", [".shp", ".gpkg"])
def test_gis_files_may_lie_in_any_folder(tmp_path, suffix):
    (folder := tmp_path / "plain").mkdir()
    gis_file(folder / f"a{suffix}", "EPSG:3035", cover=["a", "b"])
    folder = folder.rename(tmp_path / "final! #2; é")
    np.testing.assert_array_equal(imported(folder / f"a{suffix}", MAPPED)[0], BOTH)


def test_a_shapefile_that_is_cut_short_is_refused(tmp_path):
    path = gis_file(tmp_path / "a.shp", UTM.crs, cover=["a", "b"])
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(BayesBrushError, match="cut short"):
        read_labels(path, MAPPED)


def test_a_layer_for_each_class(tmp_path):
    gis_file(tmp_path / "a.gpkg", UTM.crs, "wood", [LEFT])
    ids, project = imported(gis_file(tmp_path / "a.gpkg", "EPSG:4326", "lake", [RIGHT]), MAPPED)
    np.testing.assert_array_equal(ids, BOTH)
    assert names(project) == ["wood", "lake"]


@needs_shared
def test_the_landsat_shapefile_gives_gdals_pixels():
    image, path = open_image(SHARED / "landsat7/image.tif"), SHARED / "landsat7/training_data.shp"
    expected = np.asarray(PIL.Image.open(SHARED / "landsat7/labels.png"))
    np.testing.assert_array_equal(imported(path, image, class_field="id")[0], expected)
    assert sorted(names(imported(path, image)[1])) == ["barren", "forest", "herbaceous", "urban", "water"]


def labelme(tmp_path, *shapes, height=40):
    content = {"shapes": shapes, "imageHeight": height, "imageWidth": 60}
    (path := tmp_path / "a.json").write_text(json.dumps(content))
    return path


def test_labelme_shapes(tmp_path):
    PIL.Image.fromarray(np.array([[1, 0], [1, 1]], np.uint8)).save(picture := io.BytesIO(), "PNG")
    mask = base64.b64encode(picture.getvalue()).decode()
    shapes = [
        {"label": "a", "points": [[20, 30], [2, 3]], "shape_type": "rectangle"},
        {"label": "b", "points": [[40, 20], [43, 24]], "shape_type": "circle"},
        {"label": "__ignore__", "points": ring(0, 0, 60, 5)},
        {"label": "b", "points": [[50, 35], [51, 36]], "shape_type": "mask", "mask": mask},
    ]
    expected, (y, x) = painted((1, 2, 5, 20, 30), (2, 50, 35, 52, 37), (0, 51, 35, 52, 36)), np.mgrid[:40, :60] + 0.5
    expected[np.hypot(x - 40, y - 20) < 5] = 2
    np.testing.assert_array_equal(imported(labelme(tmp_path, *shapes))[0], expected)
    with pytest.raises(BayesBrushError, match="60 × 41"):
        imported(labelme(tmp_path, *shapes, height=41))


@needs_shared
def test_a_real_labelme_file_agrees_with_its_mask():
    ids, project = imported(SHARED / "peers/2011_000003.json", ArrayImage(np.zeros((338, 500), np.uint8)))
    mask = np.asarray(PIL.Image.open(SHARED / "peers/2011_000003_voc.png"))
    assert names(project) == ["person", "bottle"]
    assert (np.array([0, 15, 5])[ids] == mask)[mask != 255].mean() > 0.97


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.kml", b"<kml/>", "KML: in QGIS"),
        ("a.qpdata", b"", "Export objects as GeoJSON"),
        ("a.dbf", b"", "choose a.shp"),
        ("a.shp", b"<OGRVRTDataSource/>", "damaged"),
        ("a.shp", b"\0\0\x27\x0a", "needs a.shx"),
        ("a.json", b'{"annotations": []}', "COCO"),
        ("a.geojson", b'{"type": "FeatureCollection", "features": []}', "no outlines"),
        ("a.geojson", b'{"type": "Feature", "crs": {"properties": {"name": "other.prj"}}}', "EPSG code"),
        ("a.ilp", b"nothing", "as an ilastik project"),
    ],
)
def test_other_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BayesBrushError, match=message):
        read_labels(tmp_path / name, PLAIN)


SOUND = [
    json.dumps([qupath("a", LEFT, ring(5, 5, 8, 8)), qupath("b", RIGHT)]),
    json.dumps({"shapes": [{"label": "a", "points": [[9, 9], [12, 13]], "shape_type": "circle"}]}),
]
PIECES = ["", "1e400", "NaN", "-9e8", "null", "[]", "{}", '"', "0", "7", ",", "]"]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.sampled_from(SOUND), st.integers(0, 400), st.integers(0, 3), st.sampled_from(PIECES))
def test_damaged_outlines_give_only_our_own_errors(tmp_path_factory, text, place, length, piece):
    place %= len(text)
    (path := tmp_path_factory.getbasetemp() / "damaged.json").write_text(text[:place] + piece + text[place + length :])
    with contextlib.suppress(BayesBrushError):
        assert imported(path)[0].max() <= 2
    with contextlib.suppress(BayesBrushError):
        assert all(region.runs(PLAIN.bounds).pixels for region in read_regions(path, PLAIN).regions)


@pytest.mark.parametrize(
    ("drawn", "expected", "said"),
    [
        ((2, 45, 12, 55), (5, 2, 15, 12), "turned"),
        ((45, 2, 55, 12), (45, 2, 55, 12), ""),
        ((2, 2, 9, 9),) * 2 + ("check",),
    ],
    ids=["fits as stored", "fits upright", "fits both"],
)
def test_outlines_on_a_turned_photo_lie_the_way_that_they_fit(tmp_path, drawn, expected, said):
    photo = ArrayImage(np.zeros((40, 60), np.uint8), None, Metadata(orientation=6))
    path = geojson(tmp_path, qupath("leaf", ring(*drawn)))
    np.testing.assert_array_equal(imported(path, photo)[0], painted((1, *expected)))
    assert [said in note for note in read_labels(path, photo).notes] == [True] * bool(said)
