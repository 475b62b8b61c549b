"""Confusion figures, and the estimates that they are made from."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn import metrics

import bayesbrush as bb
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.compare import compare_models
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.validation import ESTIMATES, against_truth, validate
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.folds import make_folds
from bayesbrush.model.settings import MODELS
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project import edits
from bayesbrush.project.training import Trainer
from scenes import CLASS_IDS, painted, scene

PIXELS, TRUTH, LABELS = scene(noise=30)


def gaussian_posteriors(training, values):
    classes = (training.values[training.class_ids == class_id].astype(float) for class_id in CLASS_IDS)
    return softmax([stats.multivariate_normal(own.mean(axis=0), np.cov(own.T)).logpdf(values) for own in classes], 0)


def test_confusion_figures_match_scikit_learn():
    rng = np.random.default_rng(0)
    loss, truth = LossMatrix(CLASS_IDS, rng.random((5, 3))), rng.choice(CLASS_IDS, 500, p=[0.6, 0.3, 0.1])
    actions = np.where(rng.random(500) < 0.6, truth, rng.choice(loss.action_ids, 500))
    found, accepted = Confusion.of(actions, truth, loss, ""), actions < 240
    np.testing.assert_array_equal(found.counts, metrics.confusion_matrix(truth, actions).T[:, :3])
    pair = truth[accepted], actions[accepted]
    assert found.accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(*pair))
    assert found.kappa == pytest.approx(metrics.cohen_kappa_score(*pair))
    assert found.precision == pytest.approx(metrics.precision_score(*pair, average=None))
    assert found.recall == pytest.approx(metrics.recall_score(truth, actions, labels=CLASS_IDS, average=None))
    assert (found.coverage, found.reject_rate) == (accepted.mean(), np.mean(actions == 255))
    costs = loss.costs[np.searchsorted(loss.action_ids, actions), np.searchsorted(CLASS_IDS, truth)]
    assert found.mean_loss == pytest.approx(costs.mean())


def test_figures_with_nothing_to_count_are_none():
    found = Confusion.of(np.array([255, 255]), np.array([1, 1]), LossMatrix.zero_one([1, 2], 0.2), "")
    assert (found.accuracy, found.kappa, found.balanced_accuracy) == (None, None, None)
    assert (found.precision, found.recall, found.mean_loss) == ([None, None], [0, None], 0.2)


def test_folds_keep_strokes_whole_and_every_class_in_training():
    samples = painted(PIXELS, LABELS).project.samples()
    folds = make_folds(samples, 0)
    assert folds.unit == "strokes"
    assert len(set(zip(samples.strokes, folds.numbers, strict=True))) == len(set(samples.strokes)) == 12
    assert all(samples[folds.numbers != number].classes == CLASS_IDS for number in set(folds.numbers))


def test_one_long_stroke_is_cut_into_blocks():
    labels = np.zeros_like(LABELS)
    labels[:, [10, 36, 60]] = CLASS_IDS
    samples = painted(PIXELS, labels).project.samples()
    folds = make_folds(samples, 0)
    assert folds.unit == "spatial blocks"
    assert np.count_nonzero(np.diff(folds.numbers[samples.class_ids == 3])) == len(set(folds.numbers)) - 1 > 0


def test_cross_validation_judges_each_sample_by_a_model_that_never_saw_its_stroke():
    tested = validate(Trainer(), *painted(PIXELS, LABELS, model="gaussian"))
    samples, numbers = tested.samples, make_folds(tested.samples, 0).numbers
    assert tested.held_out
    assert "strokes" in tested.method
    for number in set(numbers):
        expected = gaussian_posteriors(samples[numbers != number], samples.values[numbers == number])
        np.testing.assert_allclose(tested.posteriors[:, numbers == number], expected, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_too_few_samples_give_training_accuracy_and_say_so(name):
    labels = np.zeros_like(LABELS)
    labels[9, [10, 36, 60]] = CLASS_IDS
    work = painted(PIXELS, labels, model=name)
    tested = validate(Trainer(), *work)
    assert not tested.held_out
    assert "Training accuracy" in tested.method
    assert tested.confusion(work.project.loss).accuracy == 1


def test_whole_images_can_be_held_out():
    work = painted(PIXELS, LABELS, model="gaussian")
    assert "one image only" in validate(Trainer(), *work, "images").method
    tested = validate(Trainer(), *work.with_image(*scene(seed=1)[::2]), "images")
    first = tested.samples.image_ids == 1
    expected = gaussian_posteriors(tested.samples[~first], tested.samples.values[first])
    np.testing.assert_allclose(tested.posteriors[:, first], expected, atol=1e-4)
    assert "images" in tested.method


def test_a_split_tests_one_half_on_the_other():
    work = painted(PIXELS, LABELS, model="gaussian")
    tested, samples = validate(Trainer(), *work, "split"), work.project.samples()
    rest = samples[~np.isin(samples.strokes, tested.samples.strokes)]
    assert len(tested.samples) == pytest.approx(len(rest), rel=0.1)
    np.testing.assert_allclose(tested.posteriors, gaussian_posteriors(rest, tested.samples.values), atol=1e-4)


def test_a_test_table_is_scored_and_never_trained_on():
    project, images = painted(PIXELS, LABELS, model="gaussian")
    with pytest.raises(bb.BayesBrushError, match="no test table"):
        validate(Trainer(), project, images, "test")
    table = Samples.without_position(PIXELS[0], TRUTH[0])
    tested = validate(Trainer(), edits.add_loose(project, table, as_test=True), images, "test")
    np.testing.assert_allclose(tested.posteriors, gaussian_posteriors(project.samples(), PIXELS[0]), atol=1e-4)


@pytest.mark.parametrize("estimate", ESTIMATES)
def test_auto_is_evaluated_with_typed_samples_an_unpainted_class_and_something_else(estimate):
    project, images = painted(PIXELS, LABELS, something_else=0.01, priors="image")
    table = Samples.without_position(PIXELS[0], TRUTH[0])
    project = edits.add_class(edits.add_loose(edits.add_loose(project, table), table, as_test=True), class_id=2)
    tested = validate(Trainer(), project, images, estimate)
    confusion = tested.confusion(project.loss)
    assert confusion.counts.shape == (5, 5)
    assert confusion.counts.sum() == len(tested.samples)
    assert confusion.recall[1] is None
    assert confusion.accuracy > 0.75


@pytest.mark.parametrize("name", ["auto", "gaussian"])
def test_a_class_painted_once_among_typed_samples_is_still_cross_validated(name):
    labels = LABELS * (LABELS != 3)
    labels[9, 36] = 3
    project, images = painted(PIXELS, labels, model=name)
    project = edits.add_loose(project, Samples.without_position(PIXELS[:8, 36], TRUTH[:8, 36]))
    tested = validate(Trainer(), project, images)
    assert tested.held_out
    assert tested.confusion(project.loss).accuracy > 0.7


def test_a_ground_truth_is_compared_where_it_and_the_image_have_data():
    pixels, truth, labels = scene(20, 600, noise=40)
    pixels, truth[:, 100:130] = pixels.astype(np.float32), 0
    pixels[:3] = np.nan
    work = painted(pixels, labels, model="gaussian", smoothing=1)
    loss, indices = LossMatrix.zero_one(CLASS_IDS, 0.3), np.flatnonzero(truth)
    found = against_truth(Predictor(work.model(), work.images[1]), loss, indices, truth.ravel()[indices])
    actions = bb.Classifier(work.model()).classify(pixels, loss)
    both = (actions > 0) & (truth > 0)
    np.testing.assert_array_equal(found.counts, metrics.confusion_matrix(truth[both], actions[both]).T[:, :3])


def test_comparing_scores_every_model_as_adopting_it_would():
    project, images = painted(np.dstack([PIXELS, scene(seed=1).pixels]), LABELS, components=2)
    rows = list(compare_models(Trainer(), project, images))
    assert {row.changes["model"] for row in rows} == set(MODELS)
    assert len(rows) == 9
    for row in rows:
        if row.name == "histogram":
            assert row.tested is None
            assert "fewer" in row.problem
        else:
            adopted = validate(Trainer(), edits.change_settings(project, **row.changes), images)
            np.testing.assert_array_equal(row.tested.posteriors, adopted.posteriors)


def test_comparing_needs_enough_samples():
    with pytest.raises(bb.BayesBrushError, match="three clicks"):
        list(compare_models(Trainer(), *painted(PIXELS, LABELS * 0)))
