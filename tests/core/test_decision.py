"""Priors, the loss matrix and the least-risk rule."""

import numpy as np
import pytest

import bayesbrush as bb
from bayesbrush.model.decision.loss import LossMatrix, confidence_of, for_classes, miss_cost_of, with_reject_cost
from bayesbrush.model.decision.risk import decide, hopeless_actions, least_risk
from bayesbrush.model.settings import MODELS
from scenes import CLASS_IDS, blobs, scene, table_model

POSTERIORS = np.random.default_rng(0).dirichlet([1, 1, 1], 3000).T.astype(np.float32)


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({}, [1, 1, 1]),
        ({"priors": "samples"}, [11, 31, 51]),
        ({"priors": "samples", "prior_alpha": 0}, [10, 30, 50]),
        ({"priors": {1: 2, 3: 0, 7: 6}}, [2, 0, 6]),
    ],
)
def test_priors_reweight_the_posteriors_by_bayes_rule(settings, weights):
    values, ids = blobs(count=10)
    expected = table_model(values, ids, model="gaussian").pixel_posteriors(values.T).T * weights
    found = table_model(values, ids, model="gaussian", **settings).pixel_posteriors(values.T).T
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-5)


def test_image_priors_follow_the_image_being_classified():
    rng = np.random.default_rng(0)
    values, ids = np.r_[rng.normal(0, 1, 500), rng.normal(2, 1, 500)], np.repeat([1, 2], 500)
    equal, adapted = (bb.fit_samples(values, ids, model="gaussian", priors=rule) for rule in ("equal", "image"))
    for share in (0.05, 0.95):
        truth = 1 + (rng.random((80, 80)) < share)
        image = rng.normal(2.0 * (truth - 1), 1)
        assert np.mean(adapted.classify(image) != truth) < 0.6 * np.mean(equal.classify(image) != truth)


@pytest.mark.parametrize("name", MODELS)
def test_something_else_rejects_a_colour_that_was_never_sampled(name):
    pixels, truth, labels = scene(noise=6)
    plain, wary = (bb.fit(pixels, labels, model=name, something_else=prior) for prior in (0, 0.02))
    pixels[:12, :12] = 255, 0, 255
    assert np.isin(plain.classify(pixels), CLASS_IDS).all()
    found = wary.classify(pixels)
    assert (found[2:10, 2:10] == 255).all()
    assert np.mean((found == truth)[labels > 0]) > 0.8
    assert wary.posteriors(pixels).shape == (*truth.shape, 4)


def test_each_pixel_gets_the_action_of_least_risk():
    costs = np.random.default_rng(1).random((6, 3))
    loss, risks = LossMatrix(CLASS_IDS, costs), costs @ POSTERIORS
    assert loss.action_ids == (1, 3, 7, 240, 241, 255)
    np.testing.assert_array_equal(decide(POSTERIORS, loss), np.array(loss.action_ids)[risks.argmin(axis=0)])
    np.testing.assert_allclose(least_risk(POSTERIORS, loss), risks.min(axis=0), atol=1e-6)


def test_rows_are_actions_and_columns_are_truths():
    missing_two_is_dear = LossMatrix([1, 2], [[0, 5], [1, 0], [9, 9]])
    assert decide(np.array([[0.8, 0.9], [0.2, 0.1]], np.float32), missing_two_is_dear).tolist() == [2, 1]


@pytest.mark.parametrize("count", [2, 3, 7, 11, 40, 239])
def test_ties_go_to_the_first_action(count):
    even = np.full((count, 5), 1 / count, np.float32)
    assert (decide(even, LossMatrix.zero_one(range(1, count + 1))) == 1).all()


def test_a_tie_with_reject_goes_to_the_class():
    assert decide(np.array([[0.25], [0.75]], np.float32), LossMatrix.zero_one([1, 2], 0.25)).tolist() == [2]


@pytest.mark.parametrize("cost", [0.05, 0.3, 0.6, 1.0])
def test_a_reject_cost_is_a_threshold_on_the_top_posterior(cost):
    expected = np.where(POSTERIORS.max(axis=0) < 1 - cost, 255, np.array(CLASS_IDS)[POSTERIORS.argmax(axis=0)])
    np.testing.assert_array_equal(decide(POSTERIORS, LossMatrix.zero_one(CLASS_IDS, cost)), expected)


def test_an_added_action_wins_between_the_classes():
    classifier = bb.fit_samples([-2, -1, 0, 1, 2, 3], [1, 1, 1, 2, 2, 2], model="gaussian")
    found = classifier.classify([[-1, 0.5, 2]], [[0, 1], [1, 0], [0.2, 0.2], [1, 1]])
    assert found.tolist() == [[1, 240, 2]]


@pytest.mark.parametrize(
    ("extra_rows", "hopeless"),
    [
        ([[1, 1]], [255]),
        ([[0.4, 0.4]], []),
        ([[0.6, 0.6]], [255]),  # beaten by neither class alone, but by the two together
        ([[0.5, 0.5]], [255]),
        ([[0.2, 0.2], [0.2, 0.2]], [255]),
        ([[0.3, 0.3], [0.2, 0.2]], [240]),
        ([[-1, -1]], [1, 2]),
    ],
)
def test_actions_that_can_never_win_are_found(extra_rows, hopeless):
    assert hopeless_actions(LossMatrix([1, 2], [[0, 1], [1, 0], *extra_rows])) == hopeless


def test_costs_stay_with_their_ids_as_classes_come_and_go():
    loss = with_reject_cost(LossMatrix(CLASS_IDS, np.arange(12).reshape(4, 3)), 0.3)
    assert for_classes(loss, [1, 7, 9]).costs.tolist() == [[0, 2, 1], [6, 8, 1], [1, 1, 0], [0.3] * 3]


def test_a_miss_cost_only_grows_its_class():
    usual = LossMatrix.zero_one(CLASS_IDS)
    before, after = (decide(POSTERIORS, loss) == 3 for loss in (usual, usual.with_miss_cost(3, 10)))
    assert after[before].all()
    assert after.sum() > 2 * before.sum()


@pytest.mark.parametrize("least", [0.5, 0.8, 0.999])
def test_no_class_is_decided_below_the_confidence_whatever_the_costs(least):
    rng = np.random.default_rng(0)
    posteriors = rng.dirichlet([0.2] * 3, 5000).T.astype(np.float32)
    plain = decide(posteriors, LossMatrix.zero_one([1, 2, 3]).with_confidence(least))
    np.testing.assert_array_equal(plain == 255, posteriors.max(axis=0) < least)
    for _ in range(20):
        costs = rng.uniform(1, 9, (4, 3))
        np.fill_diagonal(costs, rng.uniform(-1, 0.5, 3))
        loss = LossMatrix([1, 2, 3], costs).with_confidence(least)
        actions = decide(posteriors, loss)
        decided = np.flatnonzero(actions != 255)
        assert posteriors[actions[decided] - 1, decided].min() >= least - 1e-5
        assert confidence_of(loss) == pytest.approx(least)


@pytest.mark.parametrize("least", [0, 0.9])
def test_the_two_rules_give_one_table_in_either_order(least):
    usual = LossMatrix.zero_one([1, 2, 3])
    first = usual.with_confidence(least).with_miss_cost(1, 5).with_miss_cost(2, 4).with_miss_cost(3, 2)
    assert first == usual.with_miss_cost(3, 2).with_miss_cost(2, 4).with_miss_cost(1, 5).with_confidence(least)
    assert ([miss_cost_of(first, key) for key in (1, 2, 3)], confidence_of(first)) == ([5, 4, 2], least)
    assert (255 in hopeless_actions(first)) == (least == 0)


def test_a_miss_cost_leaves_a_typed_reject_row_alone():
    typed = LossMatrix([1, 2], [[0, 1], [1, 0], [0.1, 0.3]])
    assert typed.with_miss_cost(2, 5).costs.tolist() == [[0, 5], [1, 0], [0.1, 0.3]]


def test_the_rules_refuse_what_they_cannot_mean():
    usual = LossMatrix.zero_one([1, 2])
    with pytest.raises(bb.BayesBrushError, match="from 0 to 1"):
        usual.with_confidence(90)
    with pytest.raises(bb.BayesBrushError, match="no class 3"):
        usual.with_miss_cost(3, 5)
    with pytest.raises(bb.BayesBrushError, match="above 0"):
        usual.with_miss_cost(1, 0)
