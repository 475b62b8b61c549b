"""A pooled covariance, principal components and typed starts, against scikit-learn and closed forms."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

import bayesbrush as bb
from bayesbrush.model.settings import make_settings
from scenes import CLASS_IDS, blobs, table_model


def posteriors(values, ids, points, **settings):
    return bb.fit_samples(values, ids, **settings).posteriors(points[None])[0]


@pytest.mark.parametrize("model", ["naive", "gaussian"])
def test_a_pooled_covariance_is_that_of_linear_discriminant_analysis(model):
    values, ids = blobs(size=5, count=30)
    peer = LinearDiscriminantAnalysis(store_covariance=True).fit(values, ids)
    covariance = peer.covariance_ * len(ids) / (len(ids) - 3)
    covariance = np.diag(np.diag(covariance)) if model == "naive" else covariance
    expected = softmax([stats.multivariate_normal(mean, covariance).logpdf(values) for mean in peer.means_], axis=0)
    np.testing.assert_allclose(posteriors(values, ids, values, model=model, pooled=True), expected.T, atol=1e-3)


def test_a_pooled_bayesian_model_tends_to_the_pooled_gaussian():
    values, ids = blobs(size=3, count=3000)
    found, expected = (posteriors(values, ids, values, model=name, pooled=True) for name in ("bayesian", "gaussian"))
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("model", ["naive", "gaussian", "bayesian"])
@pytest.mark.parametrize("more", [{"pooled": True}, {"principal_components": 10}])
def test_one_click_a_class_is_enough_on_many_bands(model, more):
    values = np.random.default_rng(0).normal(size=(3, 60))
    assert posteriors(values, [1, 2, 3], values, model=model, **more).argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("model", ["naive", "gaussian", "histogram"])
def test_principal_components_are_scikit_learns(model):
    values, ids = blobs(size=8)
    peer = PCA(2).fit(values)
    reduced = peer.transform(values) * np.sign(peer.components_.sum(axis=1))
    found = posteriors(values, ids, values, model=model, principal_components=2)
    np.testing.assert_allclose(found, posteriors(reduced, ids, reduced, model=model), atol=1e-3)


def test_more_principal_components_than_features_are_refused():
    with pytest.raises(bb.BayesBrushError, match="3 principal components of 2 features"):
        bb.fit_samples(*blobs(), model="gaussian", principal_components=3)


def test_the_covariance_setting_leaves_the_gaussian_model_alone():
    values, ids = blobs()
    found = posteriors(values, ids, values, model="gaussian", covariance="diagonal")
    np.testing.assert_array_equal(found, posteriors(values, ids, values, model="gaussian"))


@pytest.mark.filterwarnings("ignore:Best performing")
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (4, [4 * np.eye(2)] * 2),
        ({1: [4, 9]}, [np.diag([4, 9])] * 2),
        ({1: [[4, 1], [1, 9]]}, [[[4, 1], [1, 9]]] * 2),
        ({1: [np.eye(2), 7 * np.eye(2)]}, [np.eye(2), 7 * np.eye(2)]),
    ],
)
def test_em_climbs_from_typed_covariances_as_scikit_learns_does(typed, meant):
    values, ids = blobs()
    means = values[:2]
    settings = make_settings(CLASS_IDS, {"start_means": {1: means}, "start_covariances": typed, "components": 1})
    fit = table_model(values, ids, model="mixture", **settings.changed()).fits[0]
    np.testing.assert_allclose(fit.start.covariances, meant)
    start = {"weights_init": [0.5, 0.5], "means_init": means, "precisions_init": np.linalg.inv(meant)}
    peer = GaussianMixture(2, max_iter=1, reg_covar=0, **start).fit(values[ids == 1])
    assert fit.trace[1] == pytest.approx(peer.score(values[ids == 1]))


@pytest.mark.parametrize("typed", [-1, {1: [1, 2, 3]}, {1: [[1, 5], [5, 1]]}, {1: [np.eye(2)] * 3}, {1: "wide"}])
def test_starting_covariances_that_are_none_are_refused(typed):
    with pytest.raises(bb.BayesBrushError, match="start_covariances"):
        bb.fit_samples(*blobs(), model="mixture", components=2, start_covariances=typed)
