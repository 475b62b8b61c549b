"""The measures that papers quote, against scikit-image and closed forms; and limits on size."""

import itertools

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull, distance
from skimage.color import rgb2hed
from skimage.measure import regionprops
from skimage.segmentation import expand_labels

from bayesbrush import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import ArrayImage
from bayesbrush.measure.objects import measures
from bayesbrush.project.indices import STAINS, Index
from bayesbrush.project.objects import ObjectEdit
from bayesbrush.project.quantities import Quantity, parse_size
from bayesbrush.tables.populations import Sizes
from blobs import BLOB, balls, find, numbered


def clouds(shape, seed=0, blur=3):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    return np.where(noise > noise.std(), BLOB, 1).astype(np.uint8)


def hull_of(mask, sides):
    steps = np.vstack([np.eye(mask.ndim), -np.eye(mask.ndim)]) / 2
    points = (np.argwhere(mask)[:, None] + steps).reshape(-1, mask.ndim) * sides
    hull = ConvexHull(points)
    return hull, points[hull.vertices]


@pytest.mark.parametrize(("shape", "blur"), [((560, 540), 6), ((60, 70), 1), ((12, 40, 40), 1.5)])
def test_hulls_agree_with_qhull_for_oblong_pixels_and_across_cells(shape, blur, monkeypatch):
    monkeypatch.setattr(measures, "_CORNERS_AT_ONCE", 50)
    sides = (3, 0.5, 0.8)[-len(shape) :]
    objects = find(clouds(shape, blur=blur), size=PixelSize(0.8, 0.5, "µm", 3), split=False, min_size=0)
    assert len(objects) > 10
    for number, region in enumerate(regionprops(numbered(objects).astype(int))):
        hull, corners = hull_of(region.image, sides)
        narrowest = np.ptp(corners @ hull.equations[:, :-1].T, axis=0).min()
        assert objects.column("feret_max")[number] == pytest.approx(distance.pdist(corners).max())
        assert objects.column("feret_min")[number] == pytest.approx(max(narrowest, 0.5))
        assert objects.column("solidity")[number] == pytest.approx(min(region.area * np.prod(sides) / hull.volume, 1))


def test_measures_agree_with_scikit_image():
    actions = clouds((300, 300), blur=6)
    pixels = np.random.default_rng(1).integers(0, 255, (300, 300, 1), np.uint8)
    objects = find(actions, pixels, split=False, min_size=200)
    regions = regionprops(numbered(objects).astype(int), pixels[..., 0])
    for ours, theirs, tolerance in [
        ("diameter", "equivalent_diameter_area", 1e-9),
        ("sd_Grey", "intensity_std", 1e-9),
        ("feret_max", "feret_diameter_max", 0.04),
        ("solidity", "solidity", 0.03),
    ]:
        assert objects.column(ours) == pytest.approx([region[theirs] for region in regions], rel=tolerance)
    apart = distance.squareform(distance.pdist([region.centroid for region in regions])) + 1e9 * np.eye(len(regions))
    assert objects.column("nearest") == pytest.approx(apart.min(axis=1))


@pytest.mark.parametrize("side", [20, 40, 100])
def test_a_square_has_its_perimeter(side):
    objects = find(np.pad(np.full((side, side), BLOB, np.uint8), 5, constant_values=1))
    assert objects.column("perimeter") == pytest.approx([4 * side], rel=0.015)
    assert objects.column("roundness") == pytest.approx([np.pi / 4], rel=0.035)
    assert (objects.column("feret_min"), objects.column("solidity")) == ([side], [1])


def test_nearest_is_within_a_class_and_empty_for_the_only_one():
    actions = balls((40, 120), [(20, 10), (20, 90)], 5)
    actions[15:25, 20:30] = 3
    objects = find(actions, class_ids=(BLOB, 3), size=PixelSize(0.5, 0.5, "µm"))
    assert objects.column("nearest") == pytest.approx([40, np.nan, 40], nan_ok=True)


def test_merged_objects_have_the_hull_of_their_parts():
    objects = find(balls((40, 120), [(20, 10), (20, 90)], 5), edits=[ObjectEdit("merge", ((10, 20, 0), (90, 20, 0)))])
    assert objects.column("feret_max") == pytest.approx([91])
    assert objects.column("solidity") < 0.2


def test_grain_is_the_step_between_neighbours_inside():
    actions = balls((40, 40), [(20, 20)], 12)
    chequered = 100 + 7 * (np.indices((40, 40)).sum(axis=0) % 2)
    assert find(actions, np.where(actions == BLOB, chequered, 0), split=False).column("grain") == pytest.approx([7])


def test_stains_are_scikit_images_as_optical_densities():
    pixels = np.random.default_rng(0).integers(1, 256, (20, 20, 3), np.uint8)
    ours = np.stack([stain.values(pixels, ArrayImage(pixels).channels) for stain in STAINS], axis=-1)
    assert ours == pytest.approx(6 * rgb2hed(pixels), abs=1e-4)  # its unit is a density of 6


@pytest.mark.parametrize("white", [1023, 4095, 16383, 65535])
def test_a_stain_is_as_dense_whatever_the_cameras_bits(white):
    pixels = np.array([[[250, 250, 250], [120, 80, 40]]], np.uint8)
    deeper = (pixels / 255 * white).round().astype(np.uint16)
    densities = [STAINS[2].values(each, ArrayImage(each).channels) for each in (pixels, deeper)]
    assert densities[1] == pytest.approx(densities[0], abs=0.005)


def test_an_object_has_the_mean_of_each_index():
    actions, pixels = balls((30, 30), [(15, 15)], 8), np.zeros((30, 30, 4), np.uint16)
    pixels[actions == BLOB] = 1, 2, 10_000, 60_000
    assert find(actions, pixels, indices=(Index("NDVI", (3, 2)),)).column("mean_NDVI") == pytest.approx([5 / 7])
    with pytest.raises(BayesBrushError, match="colour images"):
        find(actions, pixels, indices=STAINS)


def test_rings_are_scikit_images_expanded_labels():
    actions = balls((540, 120), [(505, 30), (510, 52), (100, 60)], 8)
    pixels = np.random.default_rng(0).integers(1, 255, (540, 120), np.uint8)
    objects = find(actions, pixels, size=PixelSize(0.5, 0.5, "µm"), ring=Quantity(2500, "nm"))
    rings = expand_labels(numbered(objects), 5) * (actions != BLOB)
    assert objects.column("ring_area") == pytest.approx(np.bincount(rings.ravel())[1:] / 4)
    around = ndimage.mean(pixels, rings, objects.numbers)
    assert objects.column("ring_mean_Grey") == pytest.approx(around)
    assert objects.column("ratio_Grey") == pytest.approx(objects.column("mean_Grey") / around)


def with_specks(actions, count):
    free = np.argwhere(~ndimage.binary_dilation(actions == BLOB, iterations=3)[::3, ::3]) * 3
    actions[*np.random.default_rng(0).permutation(free)[:count].T] = BLOB
    return actions


def test_specks_are_dropped_and_counted_by_default():
    actions = with_specks(balls((100, 200), list(itertools.product((25, 75), (25, 100, 175))), 8), 40)
    objects = find(actions, size=PixelSize(2, 2, "µm"))
    assert (len(objects), objects.limits[BLOB]) == (6, (14 * 4, 40))
    assert len(find(actions, min_size=0)) == 46


def test_small_objects_are_no_specks_among_their_like_or_beside_one_giant():
    assert len(find(with_specks(np.ones((60, 60), np.uint8), 30))) == 30
    actions = balls((600, 900), [(y, 850) for y in range(20, 580, 40)], 4)
    actions[:, :800] = BLOB
    assert len(find(actions, split=False)) == 15


@pytest.mark.parametrize(
    ("typed", "kept"), [("5 µm²", 2), ("30um2", 1), ("0,00003 mm^2", 1), ("100 px", 1), ("20 pixels", 2), ("1 ha", 0)]
)
@pytest.mark.parametrize("size", [PixelSize(0.5, 0.5, "µm"), PixelSize(500, 500, "nm")])
def test_a_limit_with_a_unit_means_the_same_in_every_file(typed, kept, size):
    actions = np.maximum(balls((40, 80), [(20, 15)], 4), balls((40, 80), [(20, 50)], 10))
    assert len(find(actions, size=size, min_size=parse_size(typed))) == kept


@pytest.mark.parametrize(
    ("typed", "size", "cause"),
    [("5 µm²", None, "no pixel size"), ("5 µm", PixelSize(1, 1, "µm"), "is a length"), ("5 µm³", None, "is a volume")],
)
def test_a_limit_that_cannot_be_measured_is_refused(typed, size, cause):
    with pytest.raises(BayesBrushError, match=cause):
        find(balls((20, 20), [(10, 10)], 4), size=size, min_size=parse_size(typed))


def test_without_a_spacing_nothing_in_3d_has_a_real_unit():
    objects = find(balls((12, 20, 20), [(6, 10, 10)], 4), size=PixelSize(0.5, 0.5, "µm"))
    assert {column.unit for column in objects.columns.values()} == {"", "px", "px²", "px³"}
    assert objects.column("volume") == objects.column("pixels")


def test_percentiles_and_the_histogram_follow_from_the_diameters():
    actions = np.ones((30, 400), np.uint8)
    for place, side in enumerate([4] * 6 + [10] * 3 + [20]):
        actions[2 : 2 + side, 30 * place : 30 * place + side] = BLOB
    sizes, diameter = Sizes.of(find(actions, min_size=0), BLOB), 2 / np.sqrt(np.pi)
    assert sizes.by_number == pytest.approx(diameter * np.array([4, 4, 11]))
    assert sizes.by_size == pytest.approx(diameter * np.array([4, 20, 20]))  # 96, 300 and 400 of 796 pixels
    filled = [row for row in sizes.bins() if row[2]]
    assert [row[2:] for row in filled] == ([(6, 0.6, 96 / 796), (3, 0.3, 300 / 796), (1, 0.1, 400 / 796)])
    assert all(low <= diameter * side < high for (low, high, *_), side in zip(filled, (4, 10, 20), strict=True))
