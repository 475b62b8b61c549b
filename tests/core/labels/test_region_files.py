import json
from dataclasses import replace

import numpy as np
import pyogrio.raw
import pytest
import rasterio.features
import shapely

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage, Metadata
from bayesbrush.io.labels.region_files import read_regions, write_regions
from bayesbrush.project.regions import Region
from labelling import MAPPED, PLAIN, STACK, UTM, feature, geojson, ring

REGIONS = [
    Region.between("Blätt/1", "rectangle", (3.25, 4), (20, 30.75)),
    replace(Region.between("fold", "ellipse", (3, 4), (50, 31)), excluded=True),
    Region.of_polygons("holed", [[ring(2, 2, 30, 30), ring(5, 5, 9, 9)], [ring(40, 2, 50, 9)]]),
    Region.of_polygons("bow", [[[(1.23, 1.07), (40.11, 30.17), (39.9, 1.3), (1.04, 29.71)]]]),
]
LOCAL = rasterio.CRS.from_proj4("+proj=tmerc +lon_0=14.3 +x_0=500000 +ellps=GRS80").to_wkt()
IMAGES = {
    "plain": PLAIN,
    "UTM": MAPPED,
    "no EPSG code": ArrayImage(np.zeros((40, 60)), None, Metadata(georeference=replace(UTM, crs=LOCAL))),
    "world file": ArrayImage(np.zeros((40, 60)), None, Metadata(georeference=replace(UTM, crs=""))),
    "turned photo": ArrayImage(np.zeros((40, 60)), None, Metadata(orientation=8)),
}


def described(regions):
    return [(region.name, region.excluded, region.runs(PLAIN.bounds).indices(60).tolist()) for region in regions]


@pytest.mark.parametrize("image", IMAGES.values(), ids=IMAGES)
@pytest.mark.parametrize("suffix", [".geojson", ".zip", ".gpkg", ".shp"])
def test_regions_come_back_with_the_same_pixels(tmp_path, suffix, image):
    write_regions(path := tmp_path / f"a{suffix}", REGIONS, image)
    assert described(read_regions(path, image).regions) == described(REGIONS)


@pytest.mark.parametrize("suffix", [".geojson", ".zip"])
def test_rectangles_and_ellipses_stay_what_they_are(tmp_path, suffix):
    write_regions(path := tmp_path / f"a{suffix}", REGIONS[:2], PLAIN)
    assert list(read_regions(path, PLAIN).regions) == REGIONS[:2]


@pytest.mark.parametrize("name", ["UTM", "no EPSG code"])
def test_gdal_finds_our_geojson_on_the_map(tmp_path, name):
    write_regions(path := tmp_path / "a.geojson", REGIONS, IMAGES[name])
    about, _, geometries, _ = pyogrio.raw.read(path)
    assert rasterio.CRS.from_user_input(about["crs"]) == IMAGES[name].metadata.georeference.crs
    for region, geometry in zip(REGIONS, shapely.from_wkb(geometries), strict=True):
        burnt = rasterio.features.rasterize([geometry], (40, 60), transform=rasterio.Affine(*UTM.transform))
        assert geometry.is_valid
        np.testing.assert_array_equal(burnt, region.runs(PLAIN.bounds).mask(PLAIN.bounds))


def test_doubtful_outlines_are_repaired_or_named(tmp_path):
    path = geojson(
        tmp_path,
        feature([[0, 0], [20, 20], [20, 0], [0, 20], [0, 0]], name="bow"),
        feature(ring(100, 100, 120, 120), name="far"),
        feature(ring(50, 30, 70, 50), name="edge"),
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": [3, 3]}, "properties": {"name": "dot"}},
    )
    regions, notes = read_regions(path, PLAIN)
    assert [(region.name, region.runs(PLAIN.bounds).pixels) for region in regions] == [("bow", 200), ("edge", 100)]
    for name, word in ("bow", "self-crossing"), ("far", "outside"), ("edge", "only the part"), ("dot", "no inside"):
        assert any(name in note and word in note for note in notes)


def test_regions_that_all_miss_the_image_are_refused_by_name(tmp_path):
    with pytest.raises(BayesBrushError, match=r"a\.geojson lies outside the image.*“far”"):
        read_regions(geojson(tmp_path, feature(ring(100, 100, 120, 120), name="far")), PLAIN)


def test_regions_of_different_planes_are_refused_and_those_of_one_hold_for_all(tmp_path):
    outlines = [feature(ring(2, 2, 9, 9)), feature(ring(12, 2, 19, 9))]
    for outline, depth in zip(outlines, (1, 2), strict=True):
        outline["geometry"]["plane"] = {"z": depth}
    assert len(read_regions(geojson(tmp_path, outlines[1]), STACK).regions) == 1
    with pytest.raises(BayesBrushError, match="belong to different planes"):
        read_regions(geojson(tmp_path, *outlines), STACK)


def test_every_region_gets_a_name_of_its_own(tmp_path):
    given = [{"name": "a"}, {"NAME": "a"}, {"name": "a (2)"}, {"classification": {"name": "Tumor"}}, {}, {"name": 7}]
    (path := tmp_path / "a.json").write_text(json.dumps([feature(ring(0, 0, 9, 9), **fields) for fields in given]))
    assert [region.name for region in read_regions(path, PLAIN).regions] == [
        "a",
        "a (3)",
        "a (2)",
        "Tumor",
        "Region 5",
        "7",
    ]
