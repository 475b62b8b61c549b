"""Saving, opening, and finding images again."""

import dataclasses
import os
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.map_check import map_signature
from bayesbrush.io.project.project_file import read_project, write_project
from bayesbrush.io.project.project_images import find_moved
from bayesbrush.model.settings import COLOUR_SPACES, COVARIANCES, MODELS, PRIOR_RULES
from bayesbrush.project import edits
from bayesbrush.project.display import Display
from bayesbrush.project.document import SKIPPED, UNANSWERED, Project
from bayesbrush.project.training import SavedFit
from scenes import CLASS_IDS, Painted, painted, scene

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1"
PIXELS, TRUTH, LABELS = scene(24, 36, noise=25)
OTHER = scene(24, 36, noise=25, seed=1)


def plain(value):
    """Dataclasses and arrays as values that compare with ==."""
    if dataclasses.is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in dataclasses.fields(value)}
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    return tuple(map(plain, value)) if isinstance(value, tuple) else value


def images_of(path):
    return Analysis.open(path).images


def saved(folder, **chosen):
    """A project of two images, and the map of the first."""
    (folder / "images").mkdir(parents=True)
    for name, pixels in (("a.png", PIXELS), ("b.png", OTHER.pixels)):
        PIL.Image.fromarray(pixels).save(folder / "images" / name)
    work = painted(folder / "images/a.png", LABELS, **chosen).with_image(folder / "images/b.png", OTHER.labels)
    model = work.model()
    write_project(folder / "p.bbrush", work.project, SavedFit(model))
    return folder / "p.bbrush", bb.Classifier(model).classify(PIXELS)


@pytest.mark.parametrize("name", MODELS)
@settings(derandomize=True, database=None, deadline=None, max_examples=6, phases=[Phase.generate])
@given(
    chosen=st.fixed_dictionaries(
        {
            "covariance": st.sampled_from(COVARIANCES),
            "colour_space": st.sampled_from(COLOUR_SPACES),
            "channels": st.sampled_from([None, (2,), (3, 1)]),
            "components": st.sampled_from(["bic", 2, {3: 2}]),
            "priors": st.sampled_from([*PRIOR_RULES, {1: 1, 3: 0.1, 7: 2}]),
            "smoothing": st.sampled_from([None, 0, 1, 2.5]),
            "something_else": st.sampled_from([0, 0.01]),
            "seed": st.integers(0, 2**32 - 1),
        }
    ),
    dtype=st.sampled_from(["u1", "u2", "i2", "i8", "f2", "f4", "f8"]),
    title=st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=5),
)
def test_save_then_load_changes_nothing(tmp_path_factory, name, chosen, dtype, title):
    folder, pixels = tmp_path_factory.mktemp("project").resolve(), PIXELS.astype(dtype)
    np.save(folder / "a.npy", pixels)
    project, images = painted(folder / "a.npy", LABELS, model=name, **chosen)
    project = edits.add_loose(project, Samples.without_position(pixels[0], TRUTH[0]), as_test=chosen["seed"] % 2)
    project = edits.add_action(edits.add_class(project, title, class_id=2))
    costs = np.random.default_rng(chosen["seed"]).random(project.loss.costs.shape)
    project = dataclasses.replace(project, loss=bb.LossMatrix(project.loss.class_ids, costs))
    model = Painted(project, images).model()
    write_project(folder / "p.bbrush", project, SavedFit(model))
    opened = read_project(folder / "p.bbrush")
    assert plain(opened.project) == plain(project)
    assert plain(opened.fit.model) == plain(model)
    assert map_signature(opened.project) == map_signature(project)
    before, after = bb.Classifier(model, project.loss), bb.load_project(folder / "p.bbrush").classifier
    pixels = pixels[::-1]  # only the project knows the strokes
    np.testing.assert_array_equal(after.classify(pixels), before.classify(pixels))
    refitted = bb.Classifier(Painted(opened.project, images_of(folder / "p.bbrush")).model())
    np.testing.assert_array_equal(refitted.posteriors(pixels), before.posteriors(pixels))


def test_a_model_of_many_bands_is_saved_with_its_reduction(tmp_path):
    pixels = np.dstack([scene(24, 36, seed=seed).pixels for seed in range(7)])
    work = painted(pixels, LABELS)
    write_project(tmp_path / "p.bbrush", work.project, SavedFit(model := work.model()))
    found = bb.load_project(tmp_path / "p.bbrush").classifier.posteriors(pixels[::-1])
    np.testing.assert_array_equal(found, bb.Classifier(model).posteriors(pixels[::-1]))


def test_an_empty_project_opens_and_says_it_has_no_samples(tmp_path):
    write_project(tmp_path / "p.bbrush", Project(), None)
    assert read_project(tmp_path / "p.bbrush").project == Project()
    with pytest.raises(bb.BayesBrushError, match="no samples"):
        _ = bb.load_project(tmp_path / "p.bbrush").classifier


def test_numpy_numbers_in_a_project_are_saved(tmp_path):
    project = edits.change_settings(Project(), smoothing=np.float64(1.5), channels=(np.int64(2),))
    write_project(tmp_path / "p.bbrush", project, None)
    assert read_project(tmp_path / "p.bbrush").project == project


def test_an_image_with_an_undecodable_name_and_no_real_pixel_size_does_not_stop_a_save(tmp_path):
    project = painted(PIXELS, LABELS).project
    project = edits.change_image(project, 1, path=tmp_path / "Gr\udce4ser.png", pixel_size=PixelSize(np.nan, 0, "m"))
    write_project(tmp_path / "p.bbrush", project, None)
    (entry,) = read_project(tmp_path / "p.bbrush").project.images
    assert (entry.name, entry.pixel_size, len(entry.labels)) == ("Gr?ser.png", None, np.count_nonzero(LABELS))


def test_a_project_saved_before_its_fit_finished_fits_on_opening(tmp_path):
    path, expected = saved(tmp_path)
    write_project(path, read_project(path).project, None)
    np.testing.assert_array_equal(bb.load_project(path).classifier.classify(PIXELS), expected)


def test_a_model_left_over_from_other_classes_is_not_saved(tmp_path):
    opened = read_project(path := saved(tmp_path, model="naive")[0])
    write_project(path, edits.delete_category(opened.project, 3), opened.fit)
    assert bb.load_project(path).classifier.class_ids == (1, 7)


def test_a_project_whose_images_are_gone_still_classifies(tmp_path):
    path, expected = saved(tmp_path)
    shutil.rmtree(tmp_path / "images")
    np.testing.assert_array_equal(bb.load_project(path).classifier.classify(PIXELS), expected)
    assert not images_of(path)


def test_a_moved_folder_with_any_name_keeps_its_images(tmp_path):
    saved(tmp_path / "old", model="naive")
    folder = (tmp_path / "old").rename(tmp_path / "Gräser 叶子")
    path = (folder / "p.bbrush").rename(folder / "项目 1.bbrush")
    np.testing.assert_array_equal(images_of(path)[2], OTHER.pixels)


def test_save_as_elsewhere_keeps_the_images(tmp_path, monkeypatch):
    opened = read_project(saved(tmp_path / "图 像", model="naive")[0])
    monkeypatch.chdir(tmp_path)
    write_project(Path("far/away/q.bbrush"), opened.project, opened.fit)
    assert list(images_of(tmp_path / "far/away/q.bbrush")) == [1, 2]


def test_swapped_images_of_equal_size_are_refused_and_then_found_by_content(tmp_path):
    path, _ = saved(tmp_path, model="naive")
    a, b = tmp_path / "images/a.png", tmp_path / "images/b.png"
    spare = a.rename(tmp_path / "spare")
    b.rename(a)
    spare.rename(b)
    project = read_project(path).project
    assert not images_of(path)
    with pytest.raises(bb.BayesBrushError, match="no longer the image"):
        Analysis.open(path).image(project.images[0])
    assert find_moved(list(project.images), tmp_path) == {1: b, 2: a}


def test_moved_images_are_found_below_a_folder_or_renamed_in_it(tmp_path):
    project, new = read_project(saved(tmp_path, model="naive")[0]).project, tmp_path / "new"
    (new / "deep").mkdir(parents=True)
    (new / "a.png").write_bytes(b"a namesake")
    assert find_moved(list(project.images), new) == {}
    places = {1: new / "deep/a.png", 2: new / "renamed.png"}
    for entry in project.images:
        entry.path.rename(places[entry.id])
    assert find_moved(list(project.images), new) == places


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_an_image_path_that_is_not_a_file_is_missing_and_does_not_hang(tmp_path):
    project = read_project(path := saved(tmp_path, model="naive")[0]).project
    project.images[0].path.unlink()
    os.mkfifo(project.images[0].path)
    assert list(images_of(path)) == [2]


@pytest.mark.parametrize("name", ["auto", "mixture", "histogram"])
def test_format_1_opens_whole_and_a_textbook_model_gives_the_same_pixels(name):
    opened = read_project(FORMAT_1 / f"{name}.bbrush")
    project, images = opened.project, images_of(FORMAT_1 / f"{name}.bbrush")
    assert project.names(project.loss.action_ids) == ["Gräser", "Class 3", "水", "Inspect", "Reject"]
    assert [(entry.background, entry.visible) for entry in project.classes] == [(1, 1), (0, 1), (0, 0)]
    assert (project.loss.costs[0, 1], project.loss.costs[-1, 0], project.settings.model) == (5, 0.3, name)
    assert (len(project.loose), len(project.test), project.display) == (6, 8, Display((2, 1, 0), 1, 1.5))
    assert project.usual_pixel_size == PixelSize(2, 2, "mm")
    first, second = project.images
    assert (first.pixel_size, second.labels.filled.sum()) == (PixelSize(0.5, 0.25, "µm"), 4)
    assert first.check.answers[:2].tolist() == [SKIPPED, UNANSWERED]
    assert (first.check.map_signature == map_signature(project)) == (name != "auto")  # whose map is now another
    for entry in project.images:
        np.testing.assert_array_equal(entry.labels.values, images[entry.id].values_at(entry.labels.indices)[0])
    assert opened.fit.model.class_ids == CLASS_IDS

    classifier, loss = bb.load_project(FORMAT_1 / f"{name}.bbrush").classifier, project.loss
    expected = np.asarray(PIL.Image.open(FORMAT_1 / f"{name}_classes.png"))
    if name == "auto":
        assert np.mean(classifier.classify(images[1]) == expected) > 0.9
        return
    risks = classifier.posteriors(images[1]) @ loss.costs.T
    expected_risks = np.take_along_axis(risks, np.searchsorted(loss.action_ids, expected)[..., None], 2)[..., 0]
    assert (expected_risks - risks.min(axis=2)).max() < 1e-3  # only a numerical tie may go another way
    assert np.mean(classifier.classify(images[1]) == expected) > 0.995
