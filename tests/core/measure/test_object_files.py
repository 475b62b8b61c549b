import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio.features
import shapely
import tifffile
from pyogrio.raw import read as read_with_gdal

import bayesbrush as bb
from bayesbrush._util.boxes import Box
from bayesbrush.data.calibration import PixelSize
from bayesbrush.io.export.objects import write_numbered_map, write_object_table, write_outlines
from bayesbrush.measure.objects.segmentation import segment
from bayesbrush.measure.objects.table import Objects
from bayesbrush.measure.pieces import with_pieces
from bayesbrush.measure.regions import PlacedRegions
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.document import Category, Project
from bayesbrush.project.objects import ObjectSettings
from bayesbrush.project.regions import MapRegions, Region
from blobs import BLOB, balls, find, numbered

PROJECT = Project(classes=(Category(1, "Glass", "#000000"), Category(BLOB, "=Nucleus", "#ff8000")))
MAP = balls((60, 600), [(20, 20), (20, 38), (40, 300), (30, 512)], 10)
MAP[30, 512] = 1


def table_of(objects, folder):
    write_object_table(folder / "objects.csv", PROJECT, "a.tif", objects)
    with (folder / "objects.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def objects_in_file(path, maps):
    image, settings = bb.read_image(path), ObjectSettings(class_ids=(BLOB,))
    images = [image.at_plane({"Z": z}) for z in range(len(maps))]
    class_maps = [ClassMap.of(plane, np.ones(plane.shape)) for plane in maps]
    return Objects(segment(class_maps, images, settings, image.metadata.pixel_size), settings)


def test_the_table_and_the_numbered_map_agree(tmp_path):
    objects = find(MAP, size=PixelSize(0.5, 0.5, "µm"))
    rows = table_of(objects, tmp_path)
    write_numbered_map(tmp_path / "objects.tif", [objects])
    written = tifffile.imread(tmp_path / "objects.tif")
    assert ",".join(rows[0]).startswith("image,region,object,id,name,pixels,area,unit,x,y,perimeter")
    assert [(row["name"], row["unit"], row["region"], row["edited"]) for row in rows] == [
        ("'=Nucleus", "µm²", "", "0")
    ] * 4
    assert [float(row["area"]) for row in rows] == (np.bincount(written.ravel())[1:] / 4).tolist()
    assert np.array_equal(written, numbered(objects))


def test_objects_are_counted_in_each_region_that_holds_their_centre(tmp_path):
    regions = [
        Region.between("Left", "rectangle", (0, 0), (295, 60)),
        Region.between("Middle", "rectangle", (30, 0), (400, 60)),
        Region.between("Empty", "ellipse", (100, 0), (150, 60)),
    ]
    objects = find(MAP, regions=PlacedRegions.of(regions, Box(0, 0, *MAP.shape)))
    assert objects.region_counts[:, BLOB].tolist() == [2, 2, 0]
    assert objects.counts == {BLOB: 3} == {BLOB: numbered(objects).max()}
    rows = [(row["region"], row["object"]) for row in table_of(objects, tmp_path)]
    assert rows == [("Left", "1"), ("Left", "2"), ("Middle", "2"), ("Middle", "3")]
    fold = PlacedRegions.of([replace(regions[0], excluded=True)], Box(0, 0, *MAP.shape))
    assert find(MAP, regions=fold).column("x") == pytest.approx([512.5, 300.5])


def test_a_ring_is_counted_in_its_own_piece_of_the_map():
    actions = balls((60, 100), [(30, 30), (30, 80)], 15)
    actions[balls(actions.shape, [(30, 30)], 10) == BLOB] = 1
    pieces = with_pieces(PlacedRegions.of([], Box(0, 0, 60, 100)), ClassMap.of(actions), [1], MapRegions(10))
    assert find(actions, split=False, regions=pieces.regions).region_counts[:, BLOB].tolist() == [1, 1]


def test_gdal_reads_outlines_that_cover_the_objects_on_the_map(tmp_path):
    transform = rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 600, 60, 1, "EPSG:32615", transform, "uint8") as scene:
        scene.write(MAP, 1)
    objects = objects_in_file(tmp_path / "a.tif", [MAP])
    write_outlines(tmp_path / "a.geojson", PROJECT, objects)
    about, _, shapes, fields = read_with_gdal(tmp_path / "a.geojson")
    fields, shapes = dict(zip(about["fields"], fields, strict=True)), shapely.from_wkb(shapes)
    assert about["crs"] == "EPSG:32615"
    assert shapely.area(shapes) == pytest.approx(fields["area"])
    burnt = rasterio.features.rasterize(zip(shapes, fields["object"], strict=True), MAP.shape, transform=transform)
    assert np.array_equal(burnt, numbered(objects))


def test_objects_in_a_stack_make_one_hyperstack_and_an_outline_on_each_plane(tmp_path):
    maps = balls((9, 30, 40), [(8, 10, 10), (8, 20, 30)], 5, np.array([2, 1, 1]))
    about = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", maps, imagej=True, resolution=(1, 1), metadata=about)
    objects = objects_in_file(tmp_path / "a.tif", maps)
    write_numbered_map(tmp_path / "objects.tif", [objects])
    with tifffile.TiffFile(tmp_path / "objects.tif") as written:
        assert np.array_equal(written.asarray(), numbered(objects))
        assert written.imagej_metadata["spacing"] == 2
    rows = table_of(objects, tmp_path)
    assert [(float(row["volume"]) / int(row["pixels"]), row["unit"], row["z"]) for row in rows] == [
        (2, "µm³", "4.5")
    ] * 2

    write_outlines(tmp_path / "a.geojson", PROJECT, objects)
    features = json.loads((tmp_path / "a.geojson").read_text("utf-8"))["features"]
    assert [feature["geometry"]["plane"]["z"] for feature in features] == [z for z in range(2, 7) for _ in "ab"]
    assert features[0]["properties"]["classification"] == {"name": "=Nucleus", "color": [255, 128, 0]}


def test_no_objects_give_empty_files(tmp_path):
    objects = find(np.ones((5, 5), np.uint8))
    write_outlines(tmp_path / "a.geojson", PROJECT, objects)
    write_numbered_map(tmp_path / "a.tif", [objects])
    assert table_of(objects, tmp_path) == json.loads((tmp_path / "a.geojson").read_bytes())["features"] == []
    assert not tifffile.imread(tmp_path / "a.tif").any()
