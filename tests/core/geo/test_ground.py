import pickle

import numpy as np
import PIL.Image
import pytest
import rasterio
import rasterio.warp
from rasterio import Affine
from rasterio.transform import from_origin

from bayesbrush.data.calibration import PixelSize, pixel_area
from bayesbrush.data.georeference import Georeference
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.io.geo.projection import grid_offset, reproject
from geodata import RGB, UTM, opened, write

WORLD = "10\n1\n2\n-10\n500006\n6649995.5\n"


def square_metres(image):
    each, varying = pixel_area(image.metadata.pixel_size, "m²")[0], image.metadata.ground_areas
    return each * (varying.within(image.bounds) if varying else np.ones(image.shape[:2]))


def by_equal_area_projection(crs, transform, row, column):
    """The area of a pixel's outline once PROJ has put it on an equal-area map centred there."""
    ramp = np.linspace(0, 1, 20)
    outline = (
        np.r_[ramp, ramp * 0 + 1, 1 - ramp, ramp * 0] + column,
        np.r_[ramp * 0, ramp, ramp * 0 + 1, 1 - ramp] + row,
    )
    east, north = rasterio.warp.transform(crs, "EPSG:4326", *(transform * outline))
    local = f"+proj=laea +lon_0={east[0]} +lat_0={north[0]} +datum=WGS84"
    x, y = np.array(rasterio.warp.transform("EPSG:4326", local, east, north))
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:3857", from_origin(1_190_000, 8_399_738, 10, 10)),
        ("EPSG:3857", from_origin(0, 12e6, 2e5, 2e5)),
        ("EPSG:4326", from_origin(10, 60, 1e-7, 1e-7)),
        ("EPSG:4326", from_origin(150, 90, 1, 1)),
        ("EPSG:4326", Affine(0.01, 0.004, -70, 0.003, -0.01, -33)),
        ("EPSG:4807", from_origin(0, 54, 0.01, 0.01)),  # grads
        ("EPSG:2263", from_origin(1e6, 2e5, 3, 3)),  # US survey feet
        ("EPSG:2314", from_origin(3e5, 2e5, 3, 3)),  # Clarke's feet, also for the ellipsoid
        ("EPSG:3413", from_origin(-750_000, 500_000, 25_000, 25_000)),  # over the pole
        ("EPSG:3035", Affine(30, 40, 4e6, 40, -30, 3e6)),
        ("EPSG:3395", from_origin(0, -6e6, 500, 500)),
        ("EPSG:27700+5701", from_origin(4e5, 3e5, 2, 2)),
        ("EPSG:32633", from_origin(2_500_000, 1e6, 30, 30)),  # far outside its zone
        ("ESRI:54030", from_origin(5e6, 6e6, 1e4, 1e4)),
    ],
)
def test_a_pixels_area_is_the_grounds(tmp_path, crs, transform):
    areas = square_metres(opened(write(tmp_path / "a.tif", crs=crs, transform=transform)))
    for row, column in (0, 0), (17, 31), (39, 59):
        assert areas[row, column] == pytest.approx(by_equal_area_projection(crs, transform, row, column), rel=1.5e-3)


@pytest.mark.parametrize(
    ("crs", "total"), [("EPSG:4326", 5.10065622e14), ("+proj=longlat +R=3396190", 4 * np.pi * 3396190**2)]
)
def test_the_pixels_of_a_whole_planet_add_up_to_its_surface(tmp_path, crs, total):
    image = opened(write(tmp_path / "a.tif", np.ones((720, 1440), "u1"), crs, from_origin(-180, 90, 0.25, 0.25)))
    assert square_metres(image).sum() == pytest.approx(total, rel=1e-4)
    assert pickle.loads(pickle.dumps(image.metadata)).georeference == image.metadata.georeference


@pytest.mark.parametrize(
    ("crs", "transform", "size"),
    [
        ("EPSG:32633", UTM, PixelSize(10, 10, "m")),
        ("EPSG:2263", from_origin(1e6, 2e5, 3, 2), PixelSize(3, 2, "US ft")),
        ('LOCAL_CS["site",UNIT["metre",1]]', UTM, PixelSize(10, 10, "m")),
        ("ESRI:54009", from_origin(-18e6, 9e6, 6e5, 4.5e5), None),  # with corners off the globe
    ],
)
def test_a_grid_that_is_true_to_scale_keeps_its_round_size(tmp_path, crs, transform, size):
    found = opened(write(tmp_path / "a.tif", crs=crs, transform=transform)).metadata
    if size:
        assert (found.pixel_size, found.ground_areas, found.notes) == (size, None, ())
    else:
        np.testing.assert_allclose(square_metres(opened(tmp_path / "a.tif")), 6e5 * 4.5e5, rtol=0.01)


@pytest.mark.parametrize("crs", [None, "EPSG:4326"])
def test_coordinates_that_mean_nothing_give_a_note_and_no_area(tmp_path, crs):
    found = opened(write(tmp_path / "a.tif", crs=crs)).metadata
    assert found.pixel_size is None
    assert "no area" in found.notes[0]


def test_a_typed_size_overrules_the_ground(tmp_path):
    path = write(tmp_path / "a.tif", crs="EPSG:4326", transform=from_origin(0, 60, 1, 1))
    found = opened(path, pixel_size=PixelSize(2, 2, "km")).metadata
    assert (found.pixel_size, found.ground_areas) == (PixelSize(2, 2, "km"), None)


@pytest.mark.parametrize("version", ["WKT1_ESRI", "WKT1_GDAL", "WKT2_2019"])
def test_a_world_file_and_a_prj_place_a_picture_and_its_maps(tmp_path, version):
    PIL.Image.fromarray(RGB).save(tmp_path / "a.jpg")
    (tmp_path / "a.jgw").write_text(WORLD.replace(".", ","))
    (tmp_path / "a.prj").write_text(rasterio.CRS.from_epsg(32633).to_wkt(version=version))
    found = opened(tmp_path / "a.jpg").metadata
    assert (found.pixel_size.area, found.notes) == (pytest.approx(102), ())
    assert {file.name for file in found.files} == {"a.jgw", "a.prj"}
    PIL.Image.fromarray(RGB).save(tmp_path / "map.png")
    assert {file.name for file in write_sidecars(found, tmp_path / "map.png")} == {"map.pgw", "map.png.aux.xml"}
    with rasterio.open(tmp_path / "map.png") as file:
        assert (file.crs.to_epsg(), file.transform) == (32633, Affine(10, 2, 500_000, 1, -10, 6_650_000))


def test_an_aux_xml_overrules_the_tags_as_in_gdal(tmp_path):
    path = write(tmp_path / "a.tif")
    (tmp_path / "a.tif.aux.xml").write_text(
        "<PAMDataset><SRS>EPSG:32634</SRS><GeoTransform>4e5, 5, 0, 6e6, 0, -5</GeoTransform></PAMDataset>"
    )
    found = opened(path).metadata
    with rasterio.open(path) as file:
        assert found.georeference.transform == tuple(file.transform)[:6] == (5, 0, 4e5, 0, -5, 6e6)
        assert rasterio.CRS.from_user_input(found.georeference.crs) == file.crs
    assert found.pixel_size == PixelSize(5, 5, "m")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_pixel_of_a_turned_picture_stays_where_gdal_puts_it(tmp_path, orientation):
    stored = np.arange(24, dtype="u1").reshape(4, 6)
    (exif := PIL.Image.Exif())[274] = orientation
    PIL.Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    (tmp_path / "a.pgw").write_text(WORLD)
    image = opened(tmp_path / "a.png")
    PIL.Image.fromarray(np.asarray(image)[..., 0]).save(tmp_path / "map.png")
    write_sidecars(image.metadata, tmp_path / "map.png")
    with rasterio.open(tmp_path / "a.png") as source, rasterio.open(tmp_path / "map.png") as exported:
        places = [source.xy(row, column) for row, column in np.ndindex(4, 6)]
        assert np.ravel(list(exported.sample(places))).tolist() == stored.ravel().tolist()


def test_points_move_between_systems_and_grids_are_compared():
    moved = reproject([(15, 0), (15, 200)], "EPSG:4326", "EPSG:32633")
    np.testing.assert_allclose(moved, [(500_000, 0), (np.nan, np.nan)], atol=1e-6)
    here, east = (Georeference((10, 0, x, 0, -10, 6e6), "EPSG:32633") for x in (5e5, 5.03e5))
    assert (grid_offset(here, here, (9, 9)), grid_offset(here, east, (9, 9))) == (0, 300)
