"""Separability, the reject curve, advice, replay and projections."""

from itertools import combinations
from math import dist

import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.decomposition import PCA

import bayesbrush as bb
from bayesbrush.evaluation.advice import doubtful_strokes, suggest
from bayesbrush.evaluation.forecast import Forecast
from bayesbrush.evaluation.projection import project_model
from bayesbrush.evaluation.replay import Replay
from bayesbrush.evaluation.separability import separability
from bayesbrush.evaluation.tradeoff import reject_curve, reliability, reliability_of
from bayesbrush.evaluation.validation import validate
from bayesbrush.model.decision.loss import LossMatrix, for_classes, with_reject_cost
from bayesbrush.model.fitting import fit_model
from bayesbrush.model.settings import MODELS, Settings
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.training import Trainer
from scenes import CLASS_IDS, COLOURS, blobs, painted, scene, table_training


def test_separability_is_twice_one_minus_the_overlap_of_root_densities():
    values, ids = blobs()
    grid = np.stack(np.meshgrid(*[np.arange(0, 100, 0.5)] * 2), axis=2)
    density = {
        i: stats.multivariate_normal(values[ids == i].mean(0), np.cov(values[ids == i].T)).pdf(grid) for i in ids[::50]
    }
    expected = {(a, b): 2 - 2 * np.sqrt(density[a] * density[b]).sum() / 4 for a, b in combinations(CLASS_IDS, 2)}
    assert separability(table_training(values, ids, Settings(model="gaussian"))) == pytest.approx(expected, abs=1e-5)


def test_separability_runs_from_zero_for_twins_to_two():
    values = np.array([[0, 5], [1, 5], [0, 5], [1, 5], [900, 5], [901, 5]])
    found = separability(table_training(values, np.repeat([1, 2, 3], 2), Settings(model="gaussian")))
    assert found == pytest.approx({(1, 2): 0, (1, 3): 2, (2, 3): 2}, abs=1e-6)


@pytest.mark.parametrize("something_else", [0, 0.05])
@pytest.mark.parametrize("costs", [1 - np.eye(4, 3), [[0, 5, 1], [1, 0, 1], [1, 5, 0], [0.2, 2, 0.2], [1, 1, 1]]])
def test_the_reject_curve_equals_deciding_at_each_cost(costs, something_else):
    tested = validate(Trainer(), *painted(*scene(noise=35)[::2], model="gaussian", something_else=something_else))
    loss = for_classes(LossMatrix(CLASS_IDS, costs), tested.outcome_ids)
    curve = reject_curve(Forecast.of_samples(tested), loss)
    assert curve.rejected[-1] > 0.5
    for cost, rejected, error in zip(*curve, strict=True):
        confusion = tested.confusion(with_reject_cost(loss, cost))
        assert rejected == pytest.approx(confusion.reject_rate)
        assert error == pytest.approx(0 if confusion.accuracy is None else 1 - confusion.accuracy)


def test_reliability_matches_scikit_learn():
    rng = np.random.default_rng(0)
    confidence = np.r_[rng.uniform(0.35, 1, 4000), 1]
    correct = rng.random(4001) < confidence - 0.2
    found = reliability(confidence, correct)
    np.testing.assert_allclose([found.accuracy, found.confidence], calibration_curve(correct, confidence, n_bins=10))
    assert found.calibration_error == pytest.approx(0.2, abs=0.02)


def test_the_true_model_is_reliable():
    tested = validate(Trainer(), *painted(*scene(200, 300, noise=40)[::2], model="gaussian"))
    assert reliability_of(tested).calibration_error < 0.05


def test_a_mislabelled_stroke_is_the_one_flagged():
    pixels, _, labels = scene(noise=8)
    assert doubtful_strokes(validate(Trainer(), *painted(pixels, labels, model="gaussian"))) == []
    labels[24, 56:64] = 1
    (doubt,) = doubtful_strokes(validate(Trainer(), *painted(pixels, labels, model="gaussian")))
    assert (doubt.image_id, doubt.y, doubt.class_id, doubt.looks_like) == (1, 24, 1, 7)
    assert 56 <= doubt.x < 64


def test_suggestions_go_to_doubtful_regions_spread_out_and_avoid_no_data():
    pixels, _, labels = scene(160, 240, noise=8)
    pixels, blends = pixels.astype(np.float32), np.linspace(COLOURS[0], COLOURS[1], 999)
    halfway = blends[bb.fit(pixels, labels, model="gaussian").posteriors(blends[None])[0].max(axis=1).argmin()]
    for top, left in ((30, 10), (110, 200)):
        pixels[top : top + 20, left : left + 20] = halfway
    pixels[70:90, 100:140] = np.nan
    work, visited = painted(pixels, labels, model="gaussian"), []
    predictor = Predictor(work.model(), work.images[1])
    for _ in range(6):
        visited.append(suggest(predictor, work.project.samples(), visited))
    assert min(dist(a, b) for a, b in combinations(visited, 2)) > 5
    assert all(np.isfinite(pixels[y, x]).all() for x, y in visited)
    assert all(min(dist(place, centre) for place in visited[:4]) < 15 for centre in ((20, 40), (210, 120)))


@pytest.mark.parametrize("name", MODELS)
def test_replay_starts_from_the_prior_and_ends_at_the_fit(name):
    project, images = painted(*scene()[::2], model=name, priors="samples")
    training = Trainer().training_set(project, images)
    replay = Replay(training, project.settings)
    assert replay.counts[:4] == ([0, 1, 2, 3] if name == "bayesian" else [0, 3, 4, 5])
    assert replay.counts[-1] == len(training.samples)
    np.testing.assert_allclose(replay.model(0).posteriors(training.features.T), 1 / 3, atol=1e-6)
    for frame in (1, 2, 20):
        assert replay.model(frame).class_ids == CLASS_IDS
        assert len(replay.arrived(frame).samples) == replay.counts[frame]
    models = replay.model(len(replay.counts) - 1), fit_model(training, project.settings)
    last, fitted = (model.posteriors(training.features.T) for model in models)
    np.testing.assert_allclose(last, fitted, atol=0.1 if name == "auto" else 1e-4)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "auto"])
@pytest.mark.parametrize("axes", [(2,), (2, 0)])
def test_a_projection_equals_a_fit_on_the_features_shown(name, axes):
    values, ids = blobs(3)
    settings = Settings(model=name, components=1)
    training = table_training(values, ids, settings)
    seen = project_model(fit_model(training, settings), training, axes)
    direct = fit_model(table_training(values[:, axes], ids, settings), settings)
    np.testing.assert_allclose(seen.points, values[:, axes])
    np.testing.assert_allclose(seen.model.posteriors(seen.points.T), direct.posteriors(seen.points.T), atol=1e-4)
    assert "integrated out" in seen.caption


def test_principal_components_match_scikit_learn():
    values, ids = blobs(4)
    settings = Settings(model="gaussian")
    training = table_training(values, ids, settings)
    seen = project_model(fit_model(training, settings), training, None)
    np.testing.assert_allclose(np.abs(seen.points), np.abs(PCA(2).fit_transform(values)), atol=1e-8)
    np.testing.assert_allclose(seen(values), seen.points)


def test_auto_is_shown_in_the_images_own_units_and_admits_to_texture():
    work, trainer = painted(*scene()[::2]), Trainer()
    training = trainer.training_set(*work)
    seen = project_model(trainer.model(*work), training, (0, 2))
    np.testing.assert_allclose(seen.points, training.samples.values[:, [0, 2]], atol=1e-3)
    best = np.array(CLASS_IDS)[seen.model.posteriors(seen.points.T).argmax(axis=0)]
    assert np.mean(best == training.samples.class_ids) > 0.95
    assert seen.names == ("R", "B")
    assert "texture" in seen.caption
