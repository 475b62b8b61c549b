"""EM, Normal-Wishart updates, histograms and colour spaces, with the mistakes that are common in each."""

import colorsys

import numpy as np
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture

import bayesbrush as bb
from bayesbrush.data.channels import Channels
from bayesbrush.model.densities.bayesian import NormalWishart
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.settings import COVARIANCES, MODELS
from scenes import blobs, scene, table_model

RGB = Channels(("R", "G", "B"), "8-bit", 255)


def em(values, **settings):
    return table_model(values, np.ones(len(values)), model="mixture", **settings).fits[0]


def clusters(centres, count=80, spread=1.0):
    rng = np.random.default_rng(0)
    return np.concatenate([centre + spread * rng.normal(size=(count, 2)) for centre in np.array(centres)])


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_em_from_the_same_start_reaches_scikit_learns_optimum(covariance):
    values = blobs(3)[0]
    fit = em(values, components=3, covariance=covariance, tolerance=1e-10)
    precisions = np.linalg.inv(fit.start.covariances)
    shaped = {"full": precisions, "diagonal": np.einsum("mdd->md", precisions), "spherical": precisions[:, 0, 0]}
    start = {"weights_init": fit.start.weights, "means_init": fit.start.means, "precisions_init": shaped[covariance]}
    kind = covariance.replace("diagonal", "diag")
    reference = GaussianMixture(3, covariance_type=kind, reg_covar=0, tol=1e-10, max_iter=500, random_state=0, **start)
    reference.fit(values)
    assert fit.trace[-1] == pytest.approx(reference.score(values), abs=1e-7)
    np.testing.assert_allclose(fit.mixture.means, reference.means_, atol=1e-2)
    assert fit.bic[3] == pytest.approx(reference.bic(values), abs=1e-3)


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("seed", range(4))
def test_the_log_likelihood_never_falls(covariance, seed):
    coarse = (blobs(3, 15, seed)[0] / 6).round()  # repeated points make components collapse
    trace = em(coarse, components=6, covariance=covariance, seed=seed, tolerance=1e-7).trace
    assert len(trace) > 1
    assert np.diff(trace).min() > -1e-9


def test_a_looser_tolerance_stops_sooner_on_the_same_climb():
    loose, tight = (em(blobs()[0], components=3, tolerance=tolerance).trace for tolerance in (1e-2, 1e-7))
    assert len(loose) < len(tight)
    assert loose == tight[: len(loose)]


def test_soft_assignments_recover_overlapping_components():
    # Hard assignments would push the means apart and narrow the variances.
    mixture = em(clusters([[-1.5, 0], [1.5, 0]], 4000), components=2, tolerance=1e-8).mixture
    np.testing.assert_allclose(np.sort(mixture.means[:, 0]), [-1.5, 1.5], atol=0.05)
    np.testing.assert_allclose(mixture.covariances[:, 0, 0], 1, atol=0.08)


def test_diagonal_is_not_spherical():
    values = clusters([[0, 0]], spread=np.array([1, 9]))
    diagonal, spherical = (em(values, components=1, covariance=kind).mixture for kind in ("diagonal", "spherical"))
    np.testing.assert_allclose(diagonal.covariances[0], np.diag(values.var(axis=0)))
    np.testing.assert_allclose(spherical.covariances[0], values.var(axis=0).mean() * np.eye(2))


def test_a_class_is_scored_by_the_sum_of_its_components():
    twins = Mixture(np.array([0.5, 0.5]), np.zeros((2, 1)), np.ones((2, 1, 1)))
    points = np.linspace(-3, 3, 7)
    found = Mixtures((twins, Mixture.single(np.zeros(1), np.eye(1)))).log_density(points[None])
    np.testing.assert_allclose(found, [stats.norm.logpdf(points)] * 2, atol=1e-5)


def test_a_collapsed_component_is_dropped():
    mixture = em(clusters([[0, 0]]), start_means={1: ((0.0, 0.0), (500.0, 500.0))}).mixture
    assert mixture.weights.tolist() == [1]


@pytest.mark.parametrize("count", [1, 2, 4])
def test_bic_finds_the_number_of_clusters(count):
    fit = em(clusters([[0, 0], [12, 0], [0, 12], [12, 12]][:count]), restarts=3)
    assert len(fit.mixture.weights) == min(fit.bic, key=fit.bic.get) == count


def test_restarts_never_hurt_and_sometimes_help():
    values = clusters([[x, y] for x in (0, 8, 16) for y in (0, 8)], 30)
    gains = [
        em(values, components=6, seed=seed, restarts=6).trace[-1] - em(values, components=6, seed=seed).trace[-1]
        for seed in range(6)
    ]
    assert min(gains) >= 0
    assert max(gains) > 0.01


def test_em_starts_from_placed_means():
    fit = em(clusters([[0, 0], [10, 0]]), start_means={1: ((8.0, 1.0), (1.0, -1.0))})
    assert fit.start.means.tolist() == [[8, 1], [1, -1]]
    np.testing.assert_allclose(fit.mixture.means, [[10, 0], [0, 0]], atol=0.4)


def test_component_counts_can_differ_by_class():
    model = table_model(*blobs(), model="mixture", components={1: 3, 7: 2})
    assert [len(fit.mixture.weights) for fit in model.fits] == [3, 1, 2]


def test_full_covariances_beat_the_others_on_curved_bands():
    rng, ids = np.random.default_rng(0), np.repeat([1, 2, 3], 1000)
    along = rng.uniform(-2, 2, 3000)
    values = np.column_stack([along, along**2 + 1.5 * ids]) + rng.normal(0, 0.12, (3000, 2))
    fits = (bb.fit_samples(values[::2], ids[::2], model="mixture", components=3, covariance=c) for c in COVARIANCES)
    full, *others = (np.mean(fit.classify(values[None, 1::2])[0] == ids[1::2]) for fit in fits)
    assert full > max(0.9, *others)


def test_one_at_a_time_updates_equal_the_batch_in_any_order():
    samples, prior = blobs(3, 10)[0], NormalWishart(np.array([1.0, 2, 3]), 2.0, 5.0, np.diag([1.0, 4, 9]))
    batch = prior.after(samples)
    for seed in range(3):
        belief = prior
        for sample in np.random.default_rng(seed).permutation(samples):
            belief = belief.after(sample[None])
        assert (belief.beta, belief.nu) == (batch.beta, batch.nu)
        np.testing.assert_allclose(belief.mean, batch.mean)
        np.testing.assert_allclose(belief.scatter, batch.scatter)


def test_a_typed_prior_gives_scipys_student_t():
    prior = {"prior_mean": (0.0, 0.0), "prior_beta": 1.0, "prior_nu": 4.0, "prior_scatter": ((2.0, 3.0),)}
    model = table_model(np.array([[2.0, 4.0]]), np.ones(1), model="bayesian", **prior)
    # Worked by hand: β = 2, ν = 5, m = (1, 2), W⁻¹ = diag(2, 3) + ½ x xᵀ, and 4 degrees of freedom.
    expected = stats.multivariate_t([1, 2], np.array([[4, 4], [4, 11]]) * 3 / 8, 4)
    points = clusters([[0, 0]], spread=5)
    np.testing.assert_allclose(model.log_likelihoods(points.T)[0], expected.logpdf(points), atol=1e-4)


@pytest.mark.parametrize("name", ["naive", "gaussian"])
def test_means_of_bytes_neither_wrap_nor_round(name):
    pixels = np.array([[250, 255, 0, 1]], np.uint8)
    classifier = bb.fit(pixels, [[1, 1, 2, 2]], model=name)
    points = np.arange(256, dtype=np.uint8)
    first = stats.norm.logpdf(points, 252.5, 12.5**0.5) > stats.norm.logpdf(points, 0.5, 0.5**0.5)
    np.testing.assert_array_equal(classifier.classify(points[None])[0], np.where(first, 1, 2))


@pytest.mark.parametrize("name", MODELS)
def test_the_prior_counts_once_however_many_channels(name):
    values = blobs(3, 1)[0][:2]
    classifier = bb.fit_samples(np.tile(values, (2, 1)), [1, 1, 2, 2], model=name, priors=[4, 1])
    np.testing.assert_allclose(classifier.posteriors(values[None])[0], [[0.8, 0.2]] * 2, atol=1e-4)


def test_histograms_lose_no_point_on_a_bin_edge():
    values = np.array([[x, y] for x in range(9) for y in range(9)], float)
    counts = table_model(values, np.ones(81), model="histogram", bins=4).densities.counts
    np.testing.assert_array_equal(counts[0], np.histogramdd(values, 4)[0])


def test_the_histogram_grid_stays_put_and_outside_it_the_posterior_is_the_prior():
    classifier = bb.fit_samples([0, 1, 9, 10], [1, 1, 2, 2], model="histogram", bins=2, priors=[1, 3])
    found = classifier.posteriors(np.array([[-50, 4.9, 5.1, 10.1, 1000]]))[0]
    np.testing.assert_allclose(found[[0, 3, 4]], [[0.25, 0.75]] * 3, atol=1e-5)
    assert found[1:3].argmax(axis=1).tolist() == [0, 1]


def test_a_histogram_of_many_features_says_to_choose_fewer():
    with pytest.raises(bb.BayesBrushError, match="fewer"):
        bb.fit_samples(*blobs(8), model="histogram")


def test_lab_matches_published_values():
    colours = np.array([[255, 255, 255], [0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255], [128, 128, 128]], np.uint8)
    expected = [[100, 0, 0], [0, 0, 0], [53.24, 80.09, 67.2], [87.73, -86.18, 83.18], [32.3, 79.19, -107.86]]
    np.testing.assert_allclose(PixelFeatures(RGB, "lab")(colours.T).T, [*expected, [53.59, 0, 0]], atol=0.02)


def test_hsv_matches_colorsys():
    colours = np.random.default_rng(0).integers(0, 256, (200, 3), np.uint8)
    hue, saturation, value = np.transpose([colorsys.rgb_to_hsv(*colour / 255) for colour in colours])
    expected = [np.cos(2 * np.pi * hue), np.sin(2 * np.pi * hue), saturation, value]
    np.testing.assert_allclose(PixelFeatures(RGB, "hsv")(colours.T), expected, atol=1e-5)


def test_hue_is_circular():
    def colours(degrees):
        return np.array([colorsys.hsv_to_rgb(degree / 360 % 1, 1, 1) for degree in degrees])

    training = colours([350, 353, 356, 359, 60, 63, 66, 69])
    classifier = bb.fit_samples(training, [1] * 4 + [2] * 4, model="bayesian", colour_space="hsv", channels=1)
    assert classifier.classify(colours([2, 340, 75])[None]).tolist() == [[1, 1, 2]]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("channels", [[2], [3, 1]])
def test_choosing_channels_equals_dropping_the_others(name, channels):
    pixels, _, labels = scene()
    kept = pixels[..., np.subtract(channels, 1)]
    chosen = bb.fit(pixels, labels, model=name, channels=channels).posteriors(pixels)
    np.testing.assert_allclose(chosen, bb.fit(kept, labels, model=name).posteriors(kept), atol=1e-4)
