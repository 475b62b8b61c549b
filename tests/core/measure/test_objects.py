import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage.measure import label, regionprops

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.measure.objects import segmentation
from bayesbrush.project.objects import ObjectEdit, ObjectSettings
from blobs import BACKGROUND, BLOB, balls, find, numbered
from shared_data import SHARED, needs_shared


def random_map(seed, shape, classes=2):
    """Classes 2 and up in irregular clumps on class 1, with some pixels flipped, and an image to match."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(1, 3))
    field = field / field.std() + rng.normal(0, 0.1, shape)
    actions = np.digitize(np.abs(field), [0.7]) * np.where(field > 0, 1, classes) + 1
    pixels = np.stack([np.abs(field) * 50, rng.random(shape)], axis=-1).astype(np.float32)
    return actions.astype(np.uint8), pixels, rng.random(shape)


@pytest.mark.parametrize("shape", [(70, 90), (530, 40), (12, 30, 34)])
def test_unsplit_objects_are_measured_as_scikit_image_measures_them(shape):
    actions, pixels, posteriors = random_map(1, shape)
    objects = find(actions, pixels, posteriors, class_ids=(2, 3), split=False, min_size=0, tile=(4, 16, 16))
    expected = label(actions, background=BACKGROUND)
    assert np.array_equal(numbered(objects), expected)

    regions = regionprops(expected, np.concatenate([pixels, posteriors[..., None], actions[..., None]], axis=-1))
    column, means = objects.column, np.array([region.intensity_mean for region in regions])
    assert column("pixels").tolist() == [region.area for region in regions]
    centres = np.transpose([column(name) for name in "zyx"[-len(shape) :]])
    assert centres == pytest.approx(np.array([region.centroid for region in regions]) + 0.5)
    own_width = ((len(shape) + 2) / 3) ** 0.5  # scikit-image takes a pixel for a point
    assert column("major_axis") == pytest.approx(np.hypot([one.axis_major_length for one in regions], own_width))
    assert column("mean_Band 1") == pytest.approx(means[:, 0])
    assert column("mean_posterior") == pytest.approx(means[:, 2], abs=1e-4)
    assert column("id").tolist() == means[:, 3].tolist()
    if len(shape) == 2:
        assert column("minor_axis") == pytest.approx(np.hypot([one.axis_minor_length for one in regions], own_width))
        crofton = [region.perimeter_crofton for region in regions]  # it is up to 5.5% low along the rows and diagonals
        assert column("perimeter") == pytest.approx(crofton, rel=0.062)


@pytest.mark.parametrize("seed", range(12))
def test_split_objects_do_not_depend_on_the_tiling(seed):
    shape = (14, 36, 40) if seed % 3 == 0 else (90, 110)
    actions, pixels, _ = random_map(seed, shape)
    size = PixelSize(1, 1 + seed % 2, "µm", 1 + seed % 4)
    choices = {
        "class_ids": (2, 3),
        "fill_holes": seed % 4 == 1,
        "eagerness": 0.5 + seed / 24,
        "size": size,
        "min_size": 0,
    }
    whole, tiled = (find(actions, pixels, tile=tile, **choices) for tile in ((99, 999, 999), (5, 13, 13)))
    found = numbered(whole)
    assert np.array_equal(numbered(tiled), found)
    clumps = numbered(find(actions, pixels, split=False, **choices))
    assert np.array_equal(found > 0, clumps > 0)
    assert found.max() > clumps.max()
    assert label(found).max() == found.max()  # each is in one piece


@pytest.mark.parametrize("sides", [(1, 1), (0.5, 1), (1, 0.4)])
def test_a_disc_measures_the_same_in_real_units_on_any_pixels(sides):
    height, width = sides
    objects = find(balls((200, 200), [(40, 40)], 30, np.array(sides)), size=PixelSize(width, height, "µm"))
    expected = {"area": np.pi * 900, "perimeter": np.pi * 60, "major_axis": 60, "minor_axis": 60, "roundness": 1}
    assert {name: objects.column(name).item() for name in expected} == pytest.approx(expected, rel=0.025)
    assert objects.columns["area"].unit == "µm²"


def test_touching_balls_are_split_and_measured_in_thick_sections():
    spacing = np.array([1.5, 0.5, 0.5])
    actions = balls((34, 50, 50), [(14, 12, 12), (32, 12, 12)], 10, spacing)
    objects = find(actions, size=PixelSize(0.5, 0.5, "µm", 1.5))
    assert objects.column("volume") == pytest.approx([4 / 3 * np.pi * 1000] * 2, rel=0.05)
    assert objects.column("surface") == pytest.approx([4 * np.pi * 100] * 2, rel=0.05)
    assert objects.column("volume").sum() == pytest.approx((actions == BLOB).sum() * spacing.prod())
    assert objects.columns["volume"].unit == "µm³"
    assert not objects.notes
    assert "No Z spacing" in find(actions, split=False).notes[0]


@pytest.mark.parametrize("radius", [6, 20, 60])
@pytest.mark.parametrize("dark", [False, True])
def test_touching_discs_are_split_at_any_size_but_an_ellipse_is_not(radius, dark):
    centres = np.array([(2, 2), (2, 3.8), (3.1, 5.2)]) * radius
    actions = balls((10 * radius, 10 * radius), centres, radius)
    actions |= balls(actions.shape, [(7 * radius, 2 * radius)], radius, np.array([1, 0.4])) & BLOB
    actions = np.minimum(actions, BLOB)
    pixels = ndimage.gaussian_filter(np.where((actions == BLOB) ^ dark, 200.0, 50.0), 1)
    assert len(find(actions, pixels)) == 4
    assert len(find(actions, pixels, split=False)) == 2


def test_eagerness_decides_how_slight_a_waist_is_split():
    centres = [(30 + 50 * n, x) for n, gap in enumerate((14, 26, 39)) for x in (30, 30 + gap)]
    actions = balls((160, 100), centres, 20)
    assert [len(find(actions, eagerness=eagerness)) for eagerness in (0, 0.5, 1)] == [4, 5, 6]


def test_noise_in_the_image_or_pinholes_in_the_map_do_not_shatter_an_object():
    rng, actions = np.random.default_rng(0), balls((80, 160), [(40, 40), (40, 120)], 25)
    pixels = actions + rng.normal(0, 1, actions.shape)
    actions[::7, ::9] = BACKGROUND
    assert len(find(actions, pixels)) == 2


def test_texture_does_not_shatter_objects_that_are_no_brighter_than_their_surroundings():
    actions = balls((80, 160), [(40, 40), (40, 120)], 25)
    assert len(find(actions, ndimage.gaussian_filter(np.random.default_rng(0).normal(size=actions.shape), 3))) == 2


def test_a_seam_of_colour_parts_objects_that_the_map_joins_without_a_waist():
    pair = balls((60, 80), [(30, 28), (30, 51)], 10) == BLOB
    actions = np.ones(pair.shape, np.uint8)
    actions[20:41, 18:62] = BLOB
    shading = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 300, pair.shape), 3)
    assert len(find(actions, np.stack([shading + 30 * pair, shading - 30 * pair], axis=-1))) == 2
    assert len(find(actions)) == 1


def test_a_clump_too_large_to_split_stays_whole_with_a_note(monkeypatch):
    monkeypatch.setattr(segmentation, "LARGEST_SPLIT", 1500)
    actions = balls((90, 130), [(20, x) for x in range(20, 120, 18)] + [(60, 20), (60, 38)], 10)
    objects = find(actions, tile=(1, 32, 32))
    assert objects.column("too_large_to_split").tolist() == [True, False, False]
    assert "1 object spanning" in objects.notes[0]


def test_limits_are_in_real_units_and_keep_an_object_of_exactly_that_size():
    actions = np.ones((40, 60), np.uint8)
    actions[2:12, 2:12] = actions[20:25, 20:25] = actions[20:, 40:] = BLOB
    size = PixelSize(0.1, 0.1, "mm")
    assert find(actions, size=size, min_size=1).column("pixels").tolist() == [100, 400]
    assert find(actions, size=size, max_size=1).column("pixels").tolist() == [100, 25]
    kept = find(actions, min_size=26, drop_border=True)
    assert np.array_equal(numbered(kept), label(actions == BLOB) == 1)
    actions[19, 22] = 0
    assert find(actions, drop_border=True).column("pixels").tolist() == [100]


@pytest.mark.parametrize("shape", [(80, 90), (16, 30, 30)])
def test_holes_are_filled_as_scipy_fills_them(shape):
    mask = np.random.default_rng(2).random(shape) < (0.5 if len(shape) == 2 else 0.7)
    objects = find(mask.astype(np.uint8) + 1, fill_holes=True, split=False, min_size=0, tile=(4, 11, 11))
    assert np.array_equal(numbered(objects), label(ndimage.binary_fill_holes(mask)))


def test_filling_leaves_another_counted_class_its_own_pixels_and_holes():
    actions = np.ones((30, 30), np.uint8)
    for margin, value in ((2, 2), (5, 1), (8, 3), (11, 1)):
        actions[margin:-margin, margin:-margin] = value
    objects = find(actions, posteriors=actions / 4, class_ids=(2, 3), fill_holes=True, split=False)
    assert objects.column("pixels").tolist() == [26**2 - 14**2, 14**2]
    assert objects.column("mean_posterior") == pytest.approx([0.5, 0.75], abs=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (20, 20), (3, 1, 1)])
def test_an_absent_class_counts_zero_and_a_full_one_counts_one(shape):
    assert find(np.full(shape, BLOB, np.uint8), class_ids=(2, 7)).counts == {2: 1, 7: 0}
    nothing = find(np.full(shape, BACKGROUND, np.uint8))
    assert nothing.counts == {2: 0}
    assert all(len(nothing.column(name)) == 0 for name in nothing.columns)


def test_too_many_objects_are_refused_until_specks_are_dropped(monkeypatch):
    monkeypatch.setattr(segmentation, "MOST_OBJECTS", 20)
    actions = balls((60, 60), [(45, 30)], 8)
    actions[:30:2, ::2] = BLOB
    with pytest.raises(BayesBrushError, match="set a smallest size"):
        find(actions)
    assert len(find(actions, min_size=2)) == 1


ROW = balls((40, 620), [(20, 20), (20, 60), (20, 512)], 12)


def test_edits_delete_merge_and_cut_and_are_counted():
    cut = ObjectEdit("cut", ((505, 0, 0), (519, 40, 0)))
    objects = find(ROW, edits=[ObjectEdit("merge", ((20, 20, 0), (60, 20, 0))), cut])
    found = numbered(objects)
    assert np.array_equal(found > 0, ROW == BLOB)
    assert found[20, 20] == found[20, 60] != found[20, 505] != found[20, 519]
    assert objects.column("pixels").tolist() == [region.area for region in regionprops(found)]
    assert objects.column("perimeter") == pytest.approx(
        [region.perimeter_crofton for region in regionprops(found)], rel=0.04
    )
    assert objects.column("edited").all()
    assert objects.notes == ("3 objects changed by hand: 2 merged, 1 cut.",)

    rejoined = find(ROW, edits=[cut, ObjectEdit("merge", ((505, 20, 0), (519, 20, 0)))])
    assert rejoined.column("perimeter") == pytest.approx(find(ROW).column("perimeter"))
    halved = find(ROW, edits=[cut, ObjectEdit("delete", ((505, 20, 0),))])
    assert (halved.at(505, 20), len(halved), halved.changes.changed) == (0, 3, 1)


def test_an_edit_follows_its_object_into_a_changed_map_or_says_that_it_missed():
    edits = [ObjectEdit("delete", (find(ROW).anchor(2),))]
    moved = find(balls(ROW.shape, [(8, 100), (23, 64), (20, 20)], 7), edits=edits)
    assert moved.column("x") == pytest.approx([100.5, 20.5])
    half_way = ObjectEdit("cut", ((20, -5, 0), (20, 20, 0)))
    missed = find(balls(ROW.shape, [(20, 20)], 7), edits=[*edits, half_way, ObjectEdit("delete", ((-3, 900, 4),))])
    assert (len(missed), missed.changes.missed) == (1, 3)


def test_a_cut_on_one_plane_divides_an_object_through_all_of_them():
    edits = [ObjectEdit("cut", ((15, 0, 10), (15, 30, 10)), deep=True), ObjectEdit("delete", ((12, 15, 10),))]
    objects = find(balls((20, 30, 30), [(10, 15, 15)], 8), edits=edits)
    assert objects.column("z") == pytest.approx([10.5, 10.5])


@pytest.mark.parametrize(
    "choices", [{"class_ids": (255,)}, {"eagerness": 2}, {"min_size": np.nan}, {"min_size": 5, "max_size": 4}]
)
def test_impossible_settings_are_refused(choices):
    with pytest.raises(BayesBrushError):
        ObjectSettings(**choices)


@needs_shared
def test_the_touching_nuclei_of_a_volume_are_parted():
    nuclei = tifffile.imread(SHARED / "volume/mask3d.tif")
    assert 46 <= len(find(np.where(nuclei, BLOB, 1).astype(np.uint8))) <= 53  # of 51, in 12 clumps


def test_dim_patches_inside_a_long_object_do_not_split_it():
    y, x = np.ogrid[-30:30, -60:60]
    actions = np.where(np.hypot(y / 22, x / 50) < 1, BLOB, BACKGROUND).astype(np.uint8)
    patches = balls(actions.shape, [(30, 45), (30, 72)], 2) == BLOB
    assert len(find(actions, np.where(patches, 0.1, 1.0) * (actions == BLOB))) == 1
