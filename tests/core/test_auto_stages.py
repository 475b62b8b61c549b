"""Each stage of `auto`: its formula against a plain one, and what it is there for."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

import bayesbrush as bb
from bayesbrush.data.samples import Samples
from bayesbrush.model.auto import constants
from bayesbrush.model.auto.calibration import calibrated, fit_temperature
from bayesbrush.model.auto.densities import clustered, shrink_covariances, stroke_scatter
from bayesbrush.model.auto.self_training import objections
from bayesbrush.model.auto.spatial import local_colours
from bayesbrush.model.auto.strokes import mend
from bayesbrush.model.densities.kmeans import split_clusters
from scenes import painted, scene
from volumes import miou


@pytest.fixture
def without(monkeypatch):
    """Fits and classifies with some constants changed."""

    def classify(pixels, labels, **changes):
        with monkeypatch.context() as patch:
            patch.setattr(constants, "CONSTANTS", replace(constants.CONSTANTS, **changes))
            return bb.fit(pixels, labels).classify(pixels)

    return classify


def test_clusters_are_found_with_no_random_start_and_have_their_weighted_moments():
    rng = np.random.default_rng(0)
    truth, weights = rng.integers(0, 4, 600), rng.uniform(0.5, 2, 600)
    points = np.array([[0, 0, 0], [9, 0, 1], [0, 14, 0], [20, 20, 5]])[truth] + rng.normal(size=(600, 3))
    assert adjusted_rand_score(truth, split_clusters(points, weights, 4)) == 1
    mixture = clustered(points, weights, 4, 5.0)
    first, own = np.abs(mixture.means).sum(axis=1).argmin(), truth == 0
    np.testing.assert_allclose(mixture.covariances[first], np.cov(points[own].T, aweights=weights[own], bias=True))
    assert mixture.weights[first] == pytest.approx(weights[own].sum() / weights.sum())


def test_covariances_are_shrunk_toward_their_mean():
    rng = np.random.default_rng(0)
    mixtures = [clustered(rng.normal(0, spread, (50, 2)), np.ones(50), 1, None) for spread in (1, 3)]
    one, other = (mixture.covariances[0] for mixture in mixtures)
    shrunk = shrink_covariances(mixtures, 0.4, np.eye(2))[0].covariances[0]
    np.testing.assert_allclose(shrunk, 0.6 * one + 0.4 * (one + other) / 2 + np.eye(2))


def test_stroke_scatter_is_the_uncertainty_of_a_mean_over_strokes():
    rng, strokes = np.random.default_rng(0), np.arange(6).repeat(10)
    points, zeros = rng.normal(size=(6, 2))[strokes] + rng.normal(size=(60, 2)), np.zeros(60, int)
    samples = Samples(points, np.ones(60, np.uint8), strokes, zeros, zeros, zeros)
    means = points.reshape(6, 10, 2).mean(axis=1)
    np.testing.assert_allclose(stroke_scatter(points, samples), np.cov(means.T, bias=True) / 6)


def test_only_a_commoner_class_can_object_to_an_adoption():
    colour = np.array([[0.0, -5.0], [-5.0, 0.0]], np.float32)
    np.testing.assert_array_equal(objections(colour, np.array([0.9, 0.1]), 1.5), [[0, 0], [-3.5, 0]])


def test_self_training_shows_a_class_beyond_where_it_was_painted(monkeypatch):
    y, x = np.mgrid[:120, :300]
    truth = np.where(y // 20 % 2, 2, 1).astype(np.uint8)
    pixels = np.dstack([80.0 * truth, 100 + x / 9]) + np.random.default_rng(0).normal(0, 6, (120, 300, 2))
    labels = truth * ((y % 20 == 10) & (x < 40))
    taught = bb.fit(pixels, labels).means[:, 1]
    monkeypatch.setattr(constants, "CONSTANTS", constants.Constants(adopted_weight=constants.BySampleCount(0, 0)))
    plain = bb.fit(pixels, labels).means[:, 1]
    assert (np.abs(taught - pixels[..., 1].mean()) < np.abs(plain - pixels[..., 1].mean()) / 2).all()


def test_refinement_learns_what_four_clusters_a_class_cannot(without):
    rng = np.random.default_rng(0)
    fields = ndimage.gaussian_filter(rng.normal(size=(2, 256, 256)), (0, 9, 9))
    fields /= fields.std()
    truth = np.where(np.sin(2.2 * fields[0]) * np.sin(2.2 * fields[1]) > 0, 2, 1).astype(np.uint8)
    pixels, labels = np.dstack(fields), truth * (np.indices(truth.shape).sum(axis=0) // 32 % 2 == 0)
    refined, plain = (without(pixels, labels, stroke_margin=0, **more)[labels == 0] for more in ({}, {"steps": 0}))
    assert miou(refined, truth[labels == 0]) > miou(plain, truth[labels == 0]) + 0.03


def test_smoothing_gives_way_to_faint_thin_lines_and_not_to_wide_classes(without):
    y, x = np.mgrid[:240, :240]
    truth = np.where(x % 24 < 3, 2, 1).astype(np.uint8)
    # Beside a black frame, as around a retina, the lines have little of the image's contrast.
    pixels = (200 - 7.0 * truth + np.random.default_rng(0).normal(0, 6, truth.shape)) * (y < 150)
    labels, seen = truth * (y % 30 == 15) * (y < 140), y < 135
    assert painted(pixels, labels).model().smoothing < 1 < painted(*scene(noise=30)[::2]).model().smoothing
    followed, fixed = without(pixels, labels), without(pixels, labels, least_survival=0)
    assert miou(followed[seen], truth[seen]) > miou(fixed[seen], truth[seen]) + 0.03


def test_local_colours_put_the_border_halfway_between_two_sides():
    left = np.broadcast_to(np.arange(40) < 20, (20, 40))
    guide = np.where(left, 1, 3).astype(np.float32)[None]
    presence, terms = local_colours(np.array([left, ~left], np.float32), guide, 2)
    np.testing.assert_allclose(presence[0], ndimage.gaussian_filter(left * 1.0, 2, radius=6), atol=1e-4)
    (slope, offset), (other_slope, other_offset) = terms[:, 10, 19].reshape(2, 2)
    assert (other_offset - offset) / (slope - other_slope) == pytest.approx(2, abs=0.02)


def test_a_contradicted_stroke_mends_like_pixels_nearby_and_no_others():
    guide = np.where(np.arange(90) < 45, 0, 3).astype(np.float32) * np.ones((1, 60, 1), np.float32)
    planes, rows = np.stack([np.full((60, 90), share, np.float32) for share in (0.9, 0.1)]), np.full((60, 90), -1)
    rows[30, 25:44] = 1
    agreeing = planes[::-1].copy()
    for each in planes, agreeing:
        mend(each, rows, guide, np.eye(1, dtype=np.float32), (0, 0), sigma=6, margin=2)
    assert (planes[1, 24:37, 25:45] > 0.5).all()
    np.testing.assert_allclose([planes[1, :, 45:].max(), planes[1, :8].max(), agreeing[1].max()], [0.1, 0.1, 0.9], 1e-3)


def test_calibration_is_a_temperature_and_then_bayes_rule():
    rng, priors = np.random.default_rng(0), np.array([0.7, 0.2, 0.1])
    scores = rng.normal(0, 4, (3, 4000)).astype(np.float32)
    found = calibrated(softmax(scores, axis=0), 2.0, priors)
    np.testing.assert_allclose(found, softmax(scores / 2 + np.log(priors)[:, None], axis=0), atol=1e-5)
    truth = (rng.random(4000) > softmax(scores / 2, axis=0).cumsum(axis=0)).sum(axis=0).clip(max=2)
    assert fit_temperature(scores, truth, 4000) == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_a_loss_of_nine_and_a_prior_of_nine_to_one_give_one_map(seed):
    pixels, _, labels = scene(noise=70, seed=seed)
    weights = np.roll([1, 1, 9], seed)
    plain, loss = bb.fit(pixels, labels), np.vstack([(1 - np.eye(3)) * weights, [99] * 3])
    by_loss = plain.classify(pixels, loss)
    assert (by_loss != plain.classify(pixels)).sum() > 20
    assert (by_loss != bb.fit(pixels, labels, priors=list(weights / 11)).classify(pixels)).sum() <= 1


def test_seeds_give_other_fits_of_nearly_the_same_areas():
    pixels, _, labels = scene(120, 180, noise=70)
    found = [bb.fit(pixels, labels, seed=seed).posteriors(pixels) for seed in range(3)]
    areas = np.array([np.bincount(posteriors.argmax(axis=2).ravel()) for posteriors in found])
    assert not np.array_equal(found[0], found[1])
    assert np.log(areas).std(axis=0).max() < 0.01
