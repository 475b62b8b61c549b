"""What every model promises, checked against SciPy, scikit-learn and NumPy."""

import numpy as np
import PIL.Image
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

import bayesbrush as bb
from bayesbrush.model.settings import MODELS
from scenes import CLASS_IDS, blobs, table_model
from shared_data import SHARED, needs_shared

every_model = pytest.mark.parametrize("name", MODELS)


def naive_reference(model, row, members, everything, points):
    return stats.norm(members.mean(axis=0), members.std(axis=0, ddof=1)).logpdf(points).sum(axis=1)


def gaussian_reference(model, row, members, everything, points):
    return stats.multivariate_normal(members.mean(axis=0), np.cov(members.T)).logpdf(points)


def mixture_reference(model, row, members, everything, points):
    fit = model.fits[row]
    start = {"weights_init": fit.start.weights, "means_init": fit.start.means}
    start["precisions_init"] = np.linalg.inv(fit.start.covariances)
    reference = GaussianMixture(2, reg_covar=0, tol=0, max_iter=len(fit.trace) - 1, init_params="random", **start)
    return reference.fit(members).score_samples(points)


def bayesian_reference(model, row, members, everything, points):
    count = len(members)
    beta, dof, offset = 0.01 + count, count + 3, members.mean(axis=0) - everything.mean(axis=0)
    scatter = np.diag(0.05 * everything.var(axis=0)) + count * np.cov(members.T, ddof=0)
    scatter += 0.01 * count / beta * np.outer(offset, offset)
    mean = everything.mean(axis=0) + count / beta * offset
    return stats.multivariate_t(mean, scatter * (1 + beta) / (dof * beta), dof).logpdf(points)


def histogram_reference(model, row, members, everything, points):
    spans = list(zip(everything.min(axis=0), everything.max(axis=0), strict=True))
    density, edges = np.histogramdd(members, 16, spans, density=True)
    cells = tuple(np.digitize(column, edge[1:-1]) for column, edge in zip(points.T, edges, strict=True))
    return np.log(0.99 * density[cells] + 0.01 / np.ptp(everything, axis=0).prod())


def auto_reference(model, row, members, everything, points):
    mixture, features = model.densities.classes[row], model.space.of_values(points.T).T
    parts = zip(mixture.means, mixture.covariances, strict=True)
    logs = [stats.multivariate_t(mean, shape, mixture.dof).logpdf(features) for mean, shape in parts]
    return logsumexp(logs, axis=0, b=mixture.weights[:, None])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("size", [2, 4])
@every_model
def test_densities_and_posteriors_match_an_independent_reference(name, size):
    values, ids = blobs(size)
    model, points = table_model(values, ids, model=name, components=2), values[::7]
    reference = globals()[f"{name}_reference"]
    expected = np.array([reference(model, row, values[ids == i], values, points) for row, i in enumerate(CLASS_IDS)])
    np.testing.assert_allclose(model.log_likelihoods(model.space.of_values(points.T)), expected, 1e-4, 1e-3)
    found = bb.fit_samples(values, ids, model=name, components=2).posteriors(points[None])[0]
    np.testing.assert_allclose(found, softmax(expected / getattr(model, "temperature", 1), axis=0).T, atol=3e-4)


@every_model
def test_each_density_integrates_to_one(name):
    values, ids = blobs()
    model = table_model(values, ids, model=name)
    features = model.space.of_values(values.T)
    # The steps divide a histogram's bins evenly.
    low, span, steps = features.min(axis=1), np.ptp(features, axis=1), (np.arange(-160, 320) + 0.5) / 160
    grid = low[:, None] + span[:, None] * np.reshape(np.meshgrid(steps, steps), (2, -1))
    masses = np.exp(model.densities.log_density(grid), dtype=float).sum(axis=1) * (span / 160).prod()
    np.testing.assert_allclose(masses, 1, atol=2e-3)


@every_model
def test_any_subset_of_pixels_gets_the_same_answer(name):
    classifier, rng = bb.fit_samples(*blobs(3), model=name), np.random.default_rng(0)
    points = rng.normal(50, 9, (40_000, 3))
    whole = classifier.posteriors(points[None])[0]
    for count in (1, 2, 191, 5000):
        chosen = rng.choice(len(points), count, replace=False)
        np.testing.assert_allclose(classifier.posteriors(points[chosen][None])[0], whole[chosen], atol=1e-5)


@every_model
@pytest.mark.parametrize("repeats", [1, 50])
def test_one_sample_or_one_flat_colour_a_class_is_enough(name, repeats):
    colours = np.array([[0, 0, 0], [255, 255, 255], [255, 0, 0]])
    classifier = bb.fit_samples(colours.repeat(repeats, axis=0), np.repeat(CLASS_IDS, repeats), model=name)
    assert classifier.classify(colours[None]).tolist() == [list(CLASS_IDS)]
    posteriors = classifier.posteriors(np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8))
    np.testing.assert_allclose(posteriors.sum(axis=2), 1, atol=1e-5)


@every_model
@pytest.mark.parametrize("value", [0.0, 7.0, 1e20])
def test_identical_constant_classes_tie(name, value):
    classifier = bb.fit_samples(np.full((20, 3), value), [1, 2] * 10, model=name)
    points = np.array([[[value] * 3, [0, 1, 2]]])
    np.testing.assert_allclose(classifier.posteriors(points), 0.5, atol=1e-5)
    assert classifier.classify(points).tolist() == [[1, 1]]


@every_model
def test_a_single_class_takes_every_pixel(name):
    assert bb.fit_samples([[3, 4]], [9], model=name).classify(np.arange(8).reshape(2, 2, 2)).tolist() == [[9, 9]] * 2


@every_model
@pytest.mark.parametrize(("gain", "offset"), [(1e-20, 0), (1e20, 0), (1, 1e6)])
def test_units_and_origin_do_not_change_the_posteriors(name, gain, offset):
    values, ids = blobs(3)
    moved = values * gain + offset
    expected = bb.fit_samples(values, ids, model=name).posteriors(values[None])
    np.testing.assert_allclose(bb.fit_samples(moved, ids, model=name).posteriors(moved[None]), expected, atol=2e-3)


@every_model
def test_pixels_far_from_every_class_do_not_underflow(name):
    points = np.array([[[1e4, -1e4, 1e4], [1e20, -1e20, 0], [9e29, 9e29, -9e29]]])
    posteriors = bb.fit_samples(*blobs(3), model=name).posteriors(points)
    np.testing.assert_allclose(posteriors.sum(axis=2), 1, atol=1e-5)


@every_model
def test_a_seed_repeats_its_fit(name):
    values, ids = blobs(3)
    first, second = (bb.fit_samples(values, ids, model=name, seed=5).posteriors(values[None]) for _ in range(2))
    np.testing.assert_array_equal(first, second)


@needs_shared
@pytest.mark.parametrize(("name", "error"), [("naive", 0.207), ("gaussian", 0.143)])
def test_statlog_landsat_has_the_published_test_error(name, error):
    train, test = (np.loadtxt(SHARED / "tables" / file) for file in ("sat.trn", "sat.tst"))
    found = bb.fit_samples(train[:, :-1], train[:, -1], model=name).classify(test[None, :, :-1])[0]
    assert np.mean(found != test[:, -1]) == pytest.approx(error, abs=0.003)
    if name == "gaussian":
        reference = QuadraticDiscriminantAnalysis(priors=[1 / 6] * 6).fit(train[:, :-1], train[:, -1])
        assert np.mean(found == reference.predict(test[:, :-1])) > 0.998


@needs_shared
def test_gaussian_pixels_of_a_blood_cell_equal_scipys():
    case = SHARED / "scribbles" / "wbc" / "001"
    pixels, labels = (np.asarray(PIL.Image.open(case / name)) for name in ("image.bmp", "scribbles.png"))
    classes = [pixels[labels == class_id].astype(float) for class_id in (1, 2, 3)]
    logs = [stats.multivariate_normal(own.mean(axis=0), np.cov(own.T)).logpdf(pixels) for own in classes]
    image = bb.read_image(case / "image.bmp")
    np.testing.assert_array_equal(bb.fit(image, labels, model="gaussian").classify(image), np.argmax(logs, axis=0) + 1)
