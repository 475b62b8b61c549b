"""`auto` in three dimensions."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import bayesbrush as bb
from bayesbrush._util.boxes import CELL
from bayesbrush._util.cache import ByteCache
from bayesbrush.analysis import Analysis
from bayesbrush.batch.options import Options
from bayesbrush.batch.run import run_batch
from bayesbrush.data.image import ArrayImage
from bayesbrush.data.stacks import array_stack
from bayesbrush.model.auto.features.lattice import lattice_under
from bayesbrush.model.auto.features.working import WorkingImage
from bayesbrush.model.folds import image_folds, make_folds
from bayesbrush.project.slabs import slabs_of
from volumes import blobs, mapped, miou, painted_stack, stack_of, strokes

SHAPE = 24, 96, 96


@pytest.fixture(scope="module")
def faint():
    values, truth = blobs(SHAPE)
    return values, truth, painted_stack(stack_of(values), strokes(truth))


def plane_by_plane(values, truth):
    series = stack_of(values, axes="T")
    return mapped(painted_stack(series, strokes(truth)), series)


def test_faint_blobs_are_found_better_in_three_dimensions(faint):
    values, truth, analysis = faint
    assert miou(mapped(analysis, stack_of(values)), truth) > miou(plane_by_plane(values, truth), truth) + 0.05


@pytest.mark.parametrize("spacing", [3, 6, 10])
def test_thick_sections_are_no_worse_than_plane_by_plane(spacing):
    values, truth = blobs((12, 96, 96), spacing=spacing)
    stack = stack_of(values, spacing)
    assert miou(mapped(painted_stack(stack, strokes(truth)), stack), truth) >= miou(
        plane_by_plane(values, truth), truth
    )


def test_unrelated_pages_borrow_nothing():
    values, truth = blobs((8, 256, 256), spacing=20)
    model = painted_stack(stack := stack_of(values, None, "P"), strokes(truth)).model()
    assert not model.texture.in_depth
    assert "by itself" in model.depth_notes(stack)[0]


def test_the_blurs_are_scipys_in_real_units(faint):
    space, (values, _) = faint[2].model().texture, blobs((17, 64, 64))
    plane = stack_of(values, spacing=2).at_plane({"Z": 8})
    found = lattice_under(WorkingImage(plane, space, ByteCache(0)), plane.bounds).features.planes[-3:]
    standard = space.pixels.of_values(values.reshape(1, -1)).reshape(values.shape)
    for sigma, blurred in zip((1, 2, 4), found, strict=True):
        wanted = ndimage.gaussian_filter(standard, (sigma / 2, sigma, sigma), radius=(4, 3 * sigma, 3 * sigma))
        np.testing.assert_allclose(blurred, wanted[8, ::2, ::2], atol=0.02)


def test_time_points_are_not_mixed(faint):
    values, _, analysis = faint
    series = array_stack(np.stack([values[:6], values[6:12] + 5]), "TZ", metadata=stack_of(values).metadata)
    np.testing.assert_array_equal(mapped(analysis, series)[:6], mapped(analysis, stack_of(values[:6])))


def test_there_are_no_seams_and_holes_lend_nothing(faint):
    values, _ = blobs((5, 40, CELL + 100))
    values[1:3, 10:20, CELL - 5 : CELL + 9] = np.nan
    # Adapting would follow what each cut holds.
    mapper, shift = painted_stack(stack_of(faint[0]), strokes(faint[1]), adapt=False).mapper(), 64
    whole, moved = (
        mapper.predictor(stack_of(part).at_plane({"Z": 2})).whole_posteriors() for part in (values, values[..., shift:])
    )
    assert np.isfinite(whole).all()
    np.testing.assert_allclose(whole[:, 3 * shift :], moved[:, 2 * shift :], atol=2e-3)


def test_a_plane_is_the_same_whatever_was_classified_before_it(faint):
    values, _, analysis = faint
    stack = stack_of(values)
    alone = analysis.mapper().predictor(stack.at_plane({"Z": 9})).whole_map(analysis.project.loss)
    np.testing.assert_array_equal(alone, mapped(analysis, stack)[9])


def test_a_dropped_frame_does_not_darken_its_neighbours(faint):
    values, truth, analysis = faint
    values = values.copy()
    values[9] = 0
    assert miou(mapped(analysis, stack_of(values))[[8, 10]], truth[[8, 10]]) > 0.8


def test_a_lone_plane_is_judged_by_its_own_context_and_flagged(faint):
    values, truth, analysis = faint
    mapper = analysis.mapper()
    predictors = [mapper.predictor(ArrayImage(plane)) for plane in values[1:5]]
    assert miou(np.stack([predictor.whole_map(mapper.loss) for predictor in predictors]), truth[1:5]) > 0.6
    assert "no planes near it" in " ".join(mapper.review(predictors[0]).warnings)


def test_adapt_follows_brightness_that_fades_with_depth():
    values, truth = blobs(SHAPE, noise=0.5)
    stack = stack_of(values * np.linspace(1, 0.45, len(values), dtype=np.float32)[:, None, None])
    plain, adapted = (
        miou(mapped(painted_stack(stack, strokes(truth), adapt=on), stack), truth) for on in (False, True)
    )
    assert adapted > max(plain + 0.05, 0.9)


def test_a_saved_model_classifies_a_file_alike_and_says_what_it_assumed(tmp_path):
    values, truth = blobs((12, 96, 96))
    tifffile.imwrite(tmp_path / "v.tif", values, imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(tmp_path / "l.tif", strokes(truth), imagej=True, metadata={"axes": "ZYX"})
    analysis = Analysis().with_image(tmp_path / "v.tif")
    analysis = analysis.with_labels(analysis.project.images[0], tmp_path / "l.tif")[0]
    analysis.save(tmp_path / "v.bbrush", "test")
    summary = run_batch(
        Analysis.open(tmp_path / "v.bbrush"), [tmp_path / "v.tif"], tmp_path / "out", Options(stack=True)
    )
    assert any("taken for cubes" in note for note in summary.notes)
    wanted = mapped(analysis, bb.read_image(tmp_path / "v.tif"))
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "v_classes.tif"), wanted)


def test_runs_of_planes_follow_the_spacing_and_time():
    planes = dict(enumerate([{"Z": 0}, {"Z": 3}, {"Z": 4}, {"Z": 20}, {"Z": 21, "T": 1}, {"Z": 20, "T": 5}]))
    assert slabs_of(planes, spacing=1) == {0: 0, 1: 0, 2: 0, 3: 3, 4: 3}
    assert slabs_of(planes, spacing=10) == {1: 1, 2: 1, 3: 3, 4: 3}


def samples_on(planes):
    values, truth = blobs((40, 64, 64))
    labels = np.zeros_like(truth)
    labels[planes, ::8] = truth[planes, ::8]
    return painted_stack(stack_of(values), labels).samples()


def test_neighbouring_planes_are_held_out_together():
    samples = samples_on([2, 3, 30, 31])
    for folds in make_folds(samples, 0), image_folds(samples):
        by_plane = [set(folds.numbers[samples.image_ids == image_id]) for image_id in (1, 2, 3, 4)]
        assert by_plane[0] == by_plane[1] != by_plane[2] == by_plane[3]
        assert all(len(numbers) == 1 for numbers in by_plane)


def test_one_run_of_planes_is_cut_into_columns():
    samples = samples_on([2, 3, 4])
    assert image_folds(samples) is None
    columns = np.column_stack([samples.class_ids, samples.x, samples.y])
    with_folds = np.column_stack([columns, make_folds(samples, 0).numbers])
    assert len(np.unique(with_folds, axis=0)) == len(np.unique(columns, axis=0)) < len(samples)
