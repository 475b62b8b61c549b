from dataclasses import replace

import msgspec
import numpy as np
import pytest
import rasterio.features
import shapely
from scipy import ndimage

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.georeference import GroundAreas
from bayesbrush.data.ids import REJECT
from bayesbrush.measure.measured_regions import measure_regions
from bayesbrush.measure.pieces import with_pieces
from bayesbrush.measure.regions import PlacedRegions, count_regions
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.document import Category
from bayesbrush.project.regions import MapRegions, Region
from labelling import ring

BOUNDS = Box(0, 0, 600, 1100)
BACKGROUND, LEAF, RUST = 1, 2, 3


def random_region(random, name="a"):
    corners = random.uniform(-100, (1200, 700), (7, 2))
    shape = random.choice(["rectangle", "ellipse", "polygon"])
    if shape != "polygon":
        return Region.between(name, shape, corners[0], corners[1])
    return Region.of_polygons(name, [[corners[:4]], [corners[4:]]])


def by_gdal(region):
    if region.shape == "ellipse":
        (left, top, right, bottom), (y, x) = region.extent, np.mgrid[BOUNDS.slices()] + 0.5
        return np.hypot((2 * x - left - right) / (right - left), (2 * y - top - bottom) / (bottom - top)) < 1
    shapes = [shapely.Polygon(rings[0], rings[1:]) for rings in region.polygons]
    return rasterio.features.rasterize(shapes, BOUNDS.shape).astype(bool)


@pytest.mark.parametrize("seed", range(6))
def test_counts_masks_and_points_agree_with_gdal(seed):
    random = np.random.default_rng(seed)
    regions = [replace(random_region(random, f"r{n}"), excluded=n == 0) for n in range(5)]
    actions = random.integers(0, 4, BOUNDS.shape, np.uint8)
    kept = ~by_gdal(regions[0])
    masks = [by_gdal(region) & kept for region in regions[1:]]
    placed = PlacedRegions.of(regions, BOUNDS)
    counts = count_regions(ClassMap.of(actions), placed)
    for found, mask in zip(
        [counts.whole, counts.inside, *counts.by_region], [kept, np.any(masks, 0), *masks], strict=True
    ):
        np.testing.assert_array_equal(found, np.bincount(actions[mask], minlength=256))
    window = Box(17, 300, 580, 777)
    np.testing.assert_array_equal(placed.mask(window), np.any(masks, 0)[window.slices()])
    x, y = random.uniform(0, (1100, 600), (3000, 2)).T
    np.testing.assert_array_equal(
        placed.holding(x, y)[::-1], np.array(masks)[:, y.astype(int), x.astype(int)].nonzero()
    )


def test_a_pixel_is_inside_if_shapely_holds_its_centre():
    area = shapely.Point(300.3, 200.7).buffer(150).difference(shapely.Point(280, 210).buffer(40.2))
    region = Region.of_polygons("ring", [[area.exterior.coords, area.interiors[0].coords]])
    y, x = np.mgrid[:400, :500] + 0.5
    np.testing.assert_array_equal(region.runs(BOUNDS).mask(Box(0, 0, 400, 500)), shapely.contains_xy(area, x, y))


def test_neighbours_share_no_pixel_and_leave_none_out():
    corners = [(0.5, 0.5), (20.5, 0.5), (20.5, 20.5), (0.5, 20.5)]
    fan = [Region.of_polygons("a", [[[corners[n - 1], corners[n], (10.5, 10.5)]]]) for n in range(4)]
    cover = sum(region.runs(BOUNDS).mask(Box(0, 0, 30, 30)).astype(int) for region in fan)
    assert (cover.max(), cover.sum()) == (1, 400)


def test_with_only_exclusions_the_rest_of_the_image_is_measured():
    placed = PlacedRegions.of([replace(Region.between("fold", "rectangle", (0, 0), (10, 10)), excluded=True)], BOUNDS)
    counts = count_regions(ClassMap.of(np.ones(BOUNDS.shape, np.uint8)), placed)
    assert counts.whole[1] == counts.inside[1] == placed.mask(BOUNDS).sum() == BOUNDS.area - 100
    assert placed.excludes(np.array([9.9, 10]), np.array([5, 5])).tolist() == [True, False]


def test_pixels_can_count_as_much_as_their_ground():
    ground = GroundAreas(PixelSize(1, 1, "m"), np.array([0, 599]), np.array([0, 1099]), np.array([[1, 1], [600, 600]]))
    placed = PlacedRegions.of([Region.between("a", "rectangle", (500, 0), (520, 4))], BOUNDS)
    counts = count_regions(ClassMap.of(np.ones(BOUNDS.shape, np.uint8)), placed, ground.within)
    assert counts.by_region[0, 1] == pytest.approx(20 * (1 + 2 + 3 + 4))


def test_regions_are_saved_as_json_and_checked_when_read():
    region = Region.of_polygons("a", [[ring(0, 0, 9, 9), ring(2, 2, 3, 3)]])
    assert msgspec.json.decode(msgspec.json.encode(region), type=Region) == region
    for wrong in ({"name": " "}, {"shape": "ellipse"}, {"polygons": ((((0, 0), (1, 1), (np.nan, 2)),),)}):
        with pytest.raises(BayesBrushError):
            replace(region, **wrong)


def test_a_rectangle_stays_one_when_its_corner_is_dragged_past_the_others():
    region = Region.between("a", "rectangle", (10, 10), (20, 30)).moved(1, 2).with_corner(0, 0, (25, 40))
    assert region.extent == (21, 32, 25, 40)


def pieces_of(actions, least=None, drawn=()):
    class_map = ClassMap.of(actions)
    pieces = with_pieces(PlacedRegions.of(drawn, class_map.bounds), class_map, [BACKGROUND], MapRegions(least))
    return pieces, count_regions(class_map, pieces.regions).by_region


@pytest.mark.parametrize(("seed", "least"), [(0, 1), (1, 150), (2, 2000)])
def test_pieces_agree_with_scipy_across_tiles(seed, least):
    foreground = (
        ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=BOUNDS.shape), 9 if least == 1 else 4) > 0
    )
    numbers = ndimage.label(foreground, np.ones((3, 3)))[0]
    numbers[np.bincount(numbers.ravel())[numbers] < least] = 0
    gaps = ndimage.label(np.pad(numbers == 0, 1, constant_values=True))[0]
    small_holes = ((np.bincount(gaps.ravel())[gaps] < least) & (gaps > 1))[1:-1, 1:-1]
    pieces = pieces_of(np.where(foreground, LEAF, BACKGROUND).astype(np.uint8), least)[0]
    np.testing.assert_array_equal(pieces.regions.mask(BOUNDS), (numbers > 0) | small_holes)
    owners = [np.trim_zeros(np.unique(numbers.ravel()[runs.indices(1100)])).tolist() for runs in pieces.regions.runs]
    assert sorted(owners) == [[number] for number in np.unique(numbers)[1:]]


def two_leaves():
    actions = np.full(BOUNDS.shape, BACKGROUND, np.uint8)
    actions[60:560, 100:200] = actions[50:550, 480:580] = LEAF
    return actions


def test_specks_and_shadows_are_no_regions_and_reject_cuts_no_leaf():
    actions = two_leaves()
    actions[300:310, 100:200], actions[100:400, 800:1000], actions[5:20, 5:20] = REJECT, REJECT, RUST
    actions[100:110, 500:510], actions[103:106, 503:506] = BACKGROUND, RUST  # a pustule in glare
    pieces, counts = pieces_of(actions)
    assert pieces.regions.names == ["Piece 1", "Piece 2"]
    assert counts[:, [BACKGROUND, LEAF, RUST, REJECT]].tolist() == [[0, 49_000, 0, 1000], [91, 49_900, 9, 0]]


def test_an_excluded_label_joins_no_leaves():
    actions = two_leaves()
    actions[200:220, 200:480] = RUST
    label = replace(Region.between("tape", "rectangle", (200, 190), (480, 230)), excluded=True)
    assert (len(pieces_of(actions)[1]), len(pieces_of(actions, drawn=[label])[1])) == (1, 2)


def test_a_blank_map_has_no_region_and_nothing_inside():
    pieces, counts = pieces_of(np.full((50, 50), BACKGROUND, np.uint8))
    assert (len(counts), "no region" in pieces.notes[0]) == (0, True)
    assert not pieces.regions.mask(Box(0, 0, 50, 50)).any()


def test_pieces_are_traced_exactly():
    actions = two_leaves()
    actions[200:300, 120:180] = BACKGROUND
    classes = [Category(BACKGROUND, "paper", "#ffffff", background=True)]
    drawn = [Region.between("top", "rectangle", (0, 0), (1100, 100))]
    measured = measure_regions(ClassMap.of(actions), classes, drawn, MapRegions())
    assert [(piece.name, len(piece.rings)) for piece in measured.pieces()] == [("Piece 1", 2), ("Piece 2", 1)]
    np.testing.assert_array_equal(PlacedRegions.of(measured.pieces(), BOUNDS).mask(BOUNDS), actions == LEAF)


def test_a_map_with_no_background_is_one_piece():
    assert pieces_of(np.full((50, 50), LEAF, np.uint8))[1][:, LEAF].tolist() == [2500]
