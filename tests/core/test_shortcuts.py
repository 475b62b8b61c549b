"""The shortcuts for speed, each against the long way."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

import bayesbrush as bb
from bayesbrush.model.decision.risk import decide
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.predict.decider import Decider
from scenes import table_model


@pytest.mark.parametrize("seed", range(40))
def test_screened_decisions_equal_those_from_posteriors(seed):
    rng = np.random.default_rng(seed)
    channels, classes = rng.choice([1, 3, 6]), rng.integers(1, 6)
    ids = np.repeat(np.arange(1, classes + 1), 80)
    spreads = 10.0 ** rng.uniform(-2, 0.5, classes + 1)
    samples = rng.normal(size=(classes + 1, channels))[ids] + rng.normal(size=(len(ids), channels)) * spreads[ids, None]
    settings = {"model": "mixture", "components": 3} if seed % 2 else {"model": "gaussian"}
    model = table_model(samples, ids, something_else=rng.choice([0, 0.01]), **settings)
    priors = rng.dirichlet(np.ones(classes)) * np.append(1, rng.random(classes - 1) < 0.8)
    costs = rng.random((classes + 1, len(model.outcome_ids))) ** 3 * 10.0 ** rng.uniform(-3, 6) + rng.choice(
        [0, -1, 50]
    )
    if seed % 5 == 0:
        costs[-1] = costs[0]
    loss = bb.LossMatrix(model.outcome_ids, costs)
    values = rng.choice(samples, 6000) + rng.normal(size=(6000, channels)) * 10.0 ** rng.uniform(-3, 3, (6000, 1))
    model = replace(model, priors=priors)
    expected, decider = decide(model.pixel_posteriors(values.T), loss), Decider(model)
    for scores in None, decider.scores(values.T):
        np.testing.assert_array_equal(decider.actions(values.T, loss, scores), expected)


def test_grey_stored_as_rgb_keeps_its_precision_in_a_class_at_the_centre():
    grey = np.random.default_rng(0).normal([[60], [128], [196]], [[10], [30], [10]], (3, 300)).round().reshape(-1, 1)
    model = table_model(grey.repeat(3, axis=1), np.repeat([1, 2, 3], 300), model="gaussian")
    values = np.tile(np.arange(256.0), (3, 1))
    expected = softmax([one.log_components(values)[0] for one in model.densities.classes], axis=0)
    np.testing.assert_allclose(model.pixel_posteriors(values), expected, atol=1e-3)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_sums_of_student_ts_equal_scipys_near_and_far(size):
    rng = np.random.default_rng(size)
    classes = [
        Mixture(rng.dirichlet(np.ones(count)), rng.normal(size=(count, size)), np.eye(size) * spreads[:, None, None], 5)
        for count in (1, 4)
        for spreads in [10.0 ** rng.uniform(-4, 1, count)]
    ]
    points = rng.normal(size=(500, size)) * 10.0 ** rng.uniform(-1, 4, (500, 1))
    for found, mixture in zip(Mixtures(tuple(classes)).log_density(points.T), classes, strict=True):
        parts = zip(mixture.means, mixture.covariances, strict=True)
        logs = np.array([stats.multivariate_t(mean, scale, 5).logpdf(points) for mean, scale in parts])
        np.testing.assert_allclose(found, logsumexp(logs, axis=0, b=mixture.weights[:, None]), atol=1e-3)


def test_lines_one_pixel_wide_are_found_on_odd_rows_as_on_even_ones():
    truth = np.ones((160, 120), np.uint8)
    truth[10::21] = 2
    pixels = np.random.default_rng(0).normal(50 + 50.0 * truth, 5).astype(np.uint8)
    labels = np.zeros_like(truth)
    labels[:80, 30:40] = truth[:80, 30:40]
    right = bb.fit(pixels, labels).classify(pixels) == truth
    assert min(right[10::42].mean(), right[31::42].mean(), right[truth == 1].mean()) > 0.95
