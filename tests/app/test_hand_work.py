"""Strokes that the map obeys, and touch-ups, by every way into the program."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import bayesbrush as bb
from bayesbrush._util.boxes import CELL
from bayesbrush.analysis import Analysis
from bayesbrush.evaluation.map_check import estimate
from bayesbrush.model.settings import MODELS
from bayesbrush.project import edits
from pictures import load, save
from scenes import painted, scene

PIXELS, TRUTH, LABELS = scene(60, 90)
CONTRARY = LABELS.copy()
CONTRARY[3:5, 4:12] = 7  # on pixels that are plainly of class 1
TOUCH_UPS = np.zeros_like(LABELS)
TOUCH_UPS[48:52, 2:22] = 3


def project_with(image=PIXELS, labels=CONTRARY, touch_ups=None, **settings):
    project = bb.Project()
    project.add_image(image, labels=labels, touch_ups=touch_ups)
    project.set_settings(**settings)
    return project


def test_a_stroke_is_its_class_in_a_script_a_saved_project_and_a_batch(tmp_path):
    path = save(tmp_path / "in" / "a.png", PIXELS)
    project = project_with(path)
    project.loss = [[0, 50, 50], [1, 0, 1], [50, 50, 0], [0.01] * 3]
    project.save(tmp_path / "p.bbrush")
    found = project.classifier.classify(PIXELS)
    np.testing.assert_array_equal(found[CONTRARY > 0], CONTRARY[CONTRARY > 0])
    path.rename(tmp_path / "in" / "renamed.png")
    opened = bb.load_project(tmp_path / "p.bbrush")
    opened.run(tmp_path / "in", tmp_path / "out")
    np.testing.assert_array_equal(load(tmp_path / "out" / "renamed_classes.png"), found)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(opened.classifier)).classify(PIXELS.astype(float)), found)


def test_strokes_stay_on_their_own_image_and_off_a_textbook_map():
    other = PIXELS.copy()
    other[-1, -1] ^= 1
    assert (project_with(touch_ups=TOUCH_UPS).classifier.classify(other)[TOUCH_UPS > 0] == 1).all()
    assert (project_with(model="gaussian").classifier.classify(PIXELS)[3:5, 4:12] == 1).any()


def test_mending_leaves_no_seam():
    pixels, _, labels = scene(60, CELL + 100)
    labels[20:23, CELL - 14 : CELL - 2] = labels[40, CELL + 3 : CELL + 20] = 1
    analysis = painted(pixels, labels).analysis()
    predictor = analysis.predictor(analysis.project.images[0])
    whole = predictor.posteriors(predictor.image.bounds).planes
    np.testing.assert_allclose(predictor.whole_posteriors().transpose(2, 0, 1), whole, atol=2e-3)


@pytest.mark.parametrize("model", MODELS)
def test_a_touch_up_changes_its_own_pixels_and_nothing_else(model, tmp_path):
    plain, touched = (project_with(touch_ups=each, model=model) for each in (None, TOUCH_UPS))
    touched.save(tmp_path / "p.bbrush")
    wanted = np.where(TOUCH_UPS, TOUCH_UPS, plain.classifier.classify(PIXELS))
    for project in touched, bb.load_project(tmp_path / "p.bbrush"):
        np.testing.assert_array_equal(project.classifier.classify(PIXELS), wanted)
        assert (project.classifier.posteriors(PIXELS)[TOUCH_UPS > 0] == [0, 1, 0]).all()
        assert [row["pixels"] for row in project.areas(PIXELS)[:3]] == [(wanted == key).sum() for key in (1, 3, 7)]
    assert touched.evaluate() == plain.evaluate()


def test_a_touch_up_can_be_of_a_class_that_has_no_samples():
    assert project_with(touch_ups=TOUCH_UPS * 3).areas(PIXELS)[3]["pixels"] == np.count_nonzero(TOUCH_UPS)


def test_a_run_redoes_only_the_image_that_was_touched_up_and_the_report_says_so(cli, tmp_path):
    paths = [save(tmp_path / "in" / "a.png", PIXELS), save(tmp_path / "in" / "b.png", scene(60, 90, seed=1).pixels)]
    train = "train", paths[0], "--labels", save(tmp_path / "l.png", LABELS), "-o", tmp_path / "p.bbrush"
    for more, done in ((), 2), (("--touch-ups", save(tmp_path / "t.png", TOUCH_UPS)), 1):
        assert cli(*train, *more)[0] == 0
        run = bb.load_project(tmp_path / "p.bbrush").run(paths, tmp_path / "out")
        assert run["done"] == done
    assert [row["counted"] for row in run["summary"]] == ["whole image, with 80 pixels touched up", "whole image"]
    assert (load(tmp_path / "out" / "a_classes.png")[TOUCH_UPS > 0] == 3).all()
    assert cli("report", tmp_path / "p.bbrush", "-o", tmp_path / "r.html")[0] == 0
    assert "set the class of 80 pixels in a.png by hand" in (tmp_path / "r.html").read_text("utf-8")


def test_no_accuracy_counts_a_pixel_as_right_because_it_was_painted():
    rng = np.random.default_rng(0)
    noise, truth = rng.normal(size=(80, 80)), rng.integers(1, 3, (80, 80))
    project = project_with(noise, truth * (np.arange(80) < 70))
    against_truth = project.evaluate(noise, truth)
    assert np.sum(against_truth["confusion"]) == 800
    figures = against_truth, project.evaluate(), project.evaluate(estimate="training")
    for found in (*figures, project_with(noise, truth).evaluate(noise, truth)):
        assert found["accuracy"] < 0.8

    analysis = Analysis(project._analysis.project)
    (entry,) = analysis.project.images
    check = analysis.draw_points(entry, 200)
    check = replace(check, answers=truth.ravel()[check.indices].astype(np.uint8))
    found = estimate(check, edits.change_image(analysis.project, entry.id, check=check))
    assert found.accuracy.value < 0.7
    assert found.shares[1].low < (truth == 1).mean() < found.shares[1].high
