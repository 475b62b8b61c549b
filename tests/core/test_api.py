"""The public API, and the sentences with which it refuses."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

import bayesbrush as bb
from scenes import CLASS_IDS, scene

PIXELS, TRUTH, LABELS = scene()


def fit(image=PIXELS, labels=LABELS, **settings):
    return bb.fit(image, labels, **{"model": "gaussian"} | settings)


def test_the_default_fit_maps_another_image():
    classifier, other = bb.fit(PIXELS, LABELS), scene(seed=1)
    found, posteriors = classifier.classify(other.pixels), classifier.posteriors(other.pixels)
    assert classifier.class_ids == CLASS_IDS
    assert (found.dtype, posteriors.dtype) == (np.uint8, np.float32)
    np.testing.assert_array_equal(found, np.array(CLASS_IDS)[posteriors.argmax(axis=2)])
    assert np.mean(found == other.truth) > 0.95


def test_fitting_an_image_equals_fitting_its_samples():
    from_table = bb.fit_samples(PIXELS[LABELS > 0], LABELS[LABELS > 0], model="gaussian")
    np.testing.assert_array_equal(from_table.posteriors(PIXELS), fit().posteriors(PIXELS))


def test_a_loss_may_be_an_array_or_a_matrix():
    costs = [[0, 9, 1], [1, 0, 1], [1, 9, 0], [0.001] * 3]
    found = fit().classify(PIXELS, costs)
    np.testing.assert_array_equal(found, fit().classify(PIXELS, bb.LossMatrix(CLASS_IDS, costs)))
    assert 255 in found


def test_a_classifier_can_be_sent_to_another_process():
    classifier = bb.fit(PIXELS, LABELS)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(classifier)).classify(PIXELS), classifier.classify(PIXELS))


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: fit(labels=LABELS[1:]), "72 × 47.*72 × 48"),
        (lambda: fit(labels=LABELS * 0), "no samples"),
        (lambda: fit(labels=LABELS + 0.5), "whole numbers"),
        (lambda: fit(labels=np.where(LABELS, 240, 0)), "240"),
        (lambda: fit(labels=LABELS * -1.0), "-"),
        (lambda: fit(labels=np.where(LABELS, np.nan, 0)), "nan"),
        (lambda: fit(labels=PIXELS), r"\(H, W\)"),
        (lambda: fit(labels=[[1, 2], [1]]), "equal length"),
        (lambda: fit(PIXELS[None]), "shape"),
        (lambda: fit(PIXELS[:0]), "no pixels"),
        (lambda: fit(PIXELS * 1j), "real numbers"),
        (lambda: fit(PIXELS * np.nan), "no samples"),
        (lambda: bb.fit_samples([[1e200], [1.0]], [1, 2]), "no larger"),
        (lambda: fit([[1, 2], [1]]), "equal length"),
        (lambda: fit("leaf.png"), "read_image"),
        (lambda: fit(model="forest"), "model must be one of"),
        (lambda: fit(components=0), "components"),
        (lambda: fit(components="many"), "components"),
        (lambda: fit(components=[1, 2]), "3 classes"),
        (lambda: fit(channels=[4]), "only 3"),
        (lambda: fit(channels=[0]), "from 1"),
        (lambda: fit(channels=[[1, 2]]), "channels"),
        (lambda: fit(PIXELS[..., 0], colour_space="lab"), "needs 3 channels"),
        (lambda: fit(priors=[1, -1, 1]), "priors"),
        (lambda: fit(priors={1: 1, 2: 1, 3: 1}), "class 2"),
        (lambda: fit(priors=0.5), "priors"),
        (lambda: fit(smoothing=np.nan), "smoothing"),
        (lambda: fit(model="bayesian", prior_nu=1), "prior_nu"),
        (lambda: fit(model="bayesian", prior_mean=[1, 2]), "prior_mean"),
        (lambda: fit(model="bayesian", prior_scatter=[1, -1, 1]), "prior_scatter"),
        (lambda: fit(model="mixture", start_means={1: [[1, 2]]}), "3 numbers"),
        (lambda: bb.fit_samples([[1], [2]], [1]), "shapes"),
        (lambda: bb.fit_samples([[1], [2, 3]], [1, 2]), "equal length"),
        (lambda: bb.fit_samples([[1], [np.nan]], [1, 2]), "finite"),
        (lambda: bb.fit_samples([[1], [2]], ["a", "b"]), "text"),
        (lambda: bb.fit_samples([[1], [2]], [0, 1]), "one is 0"),
        (lambda: bb.fit_samples([], []), "no samples"),
        (lambda: fit().classify(PIXELS[..., 0]), "1 8-bit channel.*3 8-bit channels"),
        (lambda: fit().classify(PIXELS.astype(np.uint16) * 257), "16-bit.*8-bit"),
        (lambda: fit().posteriors(PIXELS / 255), "scales differ"),
        (lambda: fit(PIXELS / 255).classify(PIXELS), "scales differ"),
        (lambda: fit().classify(PIXELS, np.ones((3, 3))), r"\(4, 3\)"),
        (lambda: fit().classify(PIXELS, np.ones((3, 4))), r"\(4, 3\)"),
        (lambda: fit().classify(PIXELS, 0.5), r"\(4, 3\)"),
        (lambda: fit().classify(PIXELS, [[1, 2], [1]]), "table of numbers"),
        (lambda: fit().classify(PIXELS, np.full((4, 3), np.nan)), "finite"),
        (lambda: fit().classify(PIXELS, bb.LossMatrix.zero_one([1, 2, 3])), r"\[1, 3, 7\]"),
        (lambda: bb.LossMatrix([2, 1], np.ones((3, 2))), "ascend"),
        (lambda: bb.read_image("absent.png"), "does not exist"),
        (lambda: bb.load_project("absent.bbrush"), "does not exist"),
    ],
)
def test_bad_input_gets_one_sentence_that_names_the_cause(attempt, cause):
    with pytest.raises(bb.BayesBrushError, match=cause) as refusal:
        attempt()
    assert str(refusal.value).endswith(".")
    assert not re.search(r"\n|\. [A-Z]", str(refusal.value))


def test_a_misspelt_setting_lists_the_real_ones():
    with pytest.raises(TypeError, match=r"color_space.*colour_space"):
        fit(color_space="lab")


def test_importing_the_library_loads_no_window_or_plots():
    code = "import sys, bayesbrush; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "bayesbrush" in loaded
    assert not {"PySide6", "bayesbrush_app", "matplotlib", "sklearn"} & set(loaded)


def test_floats_on_another_scale_are_refused_but_a_dim_frame_is_not():
    pixels, _, labels = scene()
    classifier = bb.fit(pixels / 255, labels, model="gaussian")
    with pytest.raises(bb.BayesBrushError, match="value scales"):
        classifier.classify(pixels.astype(float))
    assert classifier.classify(pixels / 255 / 30).all()


def test_a_gap_filled_with_the_least_float_is_no_data():
    pixels, truth, labels = scene()
    image = pixels.astype(np.float32)
    image[:3] = np.finfo(np.float32).min
    found = bb.fit(image, labels).classify(image)
    assert not found[:3].any()
    assert (found[3:] == truth[3:]).mean() > 0.9


def test_an_array_changed_after_fitting_is_classified_as_it_now_is():
    pixels, _, labels = scene()
    expected = bb.fit(pixels, labels).classify(pixels[:, ::-1].copy())
    classifier = bb.fit(pixels, labels)
    pixels[:] = pixels[:, ::-1].copy()
    np.testing.assert_array_equal(classifier.classify(pixels), expected)
