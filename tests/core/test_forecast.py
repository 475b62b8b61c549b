"""What to expect of a map, against the truth and against the map itself."""

import numpy as np
import pytest

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from bayesbrush.evaluation.forecast import Forecast
from bayesbrush.evaluation.tradeoff import reject_curve
from bayesbrush.model.decision.loss import LossMatrix, confidence_needed, with_costs
from pictures import save
from scenes import CLASS_IDS, scene

PIXELS, TRUTH, LABELS = scene(120, 180, noise=60)
LOSS = LossMatrix.zero_one(CLASS_IDS, 0.25).with_miss_cost(3, 4)


def project_of(image=PIXELS, labels=LABELS, **settings):
    project = bb.Project()
    project.add_image(image, labels=labels)
    project.set_settings(**settings)
    project.loss = LOSS
    return project


def test_each_cell_is_the_sum_of_the_beliefs_of_the_pixels_given_that_action():
    posteriors, beliefs = np.random.default_rng(0).dirichlet([1, 1, 1], (2, 500)).astype(np.float32).mT
    forecast = Forecast(posteriors.copy(), beliefs, CLASS_IDS, "", 500, np.zeros(256))
    rows = (LOSS.costs @ posteriors).argmin(axis=0)
    expected = [beliefs[:, rows == row].sum(axis=1) for row in range(4)]
    np.testing.assert_allclose(forecast.confusion(LOSS).counts, expected, rtol=1e-4)

    curve = reject_curve(forecast, LossMatrix.zero_one(CLASS_IDS))
    at_cost = forecast.confusion(LossMatrix.zero_one(CLASS_IDS, curve.costs[30]))
    assert (curve.rejected[30], curve.errors[30]) == pytest.approx((at_cost.reject_rate, 1 - at_cost.accuracy), 1e-4)


@pytest.mark.parametrize("model", ["auto", "naive", "histogram"])
def test_the_rows_are_the_maps_own_areas_and_the_loss_is_near_the_true_one(model):
    project = project_of(model=model)
    shown, found = project.evaluate(estimate="map"), project.classifier.classify(PIXELS)
    np.testing.assert_allclose(
        np.sum(shown["confusion"], axis=1), np.bincount(found.ravel(), minlength=256)[[*LOSS.action_ids]]
    )
    true_loss = LOSS.costs[np.searchsorted(LOSS.action_ids, found), np.searchsorted(CLASS_IDS, TRUTH)].mean()
    assert shown["mean_loss"] == pytest.approx(true_loss, abs=0.04)


def test_painting_everything_does_not_make_the_map_certain():
    noise = np.random.default_rng(0).integers(0, 255, PIXELS.shape, np.uint8)
    labels = np.random.default_rng(1).choice(CLASS_IDS, TRUTH.shape).astype(np.uint8)
    assert project_of(noise, labels).evaluate(estimate="map")["mean_loss"] > 0.2


def test_a_table_alone_has_no_map_to_expect_anything_of():
    project = bb.Project()
    project.add_samples(PIXELS.reshape(-1, 3), TRUTH.ravel())
    with pytest.raises(bb.BayesBrushError, match="needs a painted image"):
        project.evaluate(estimate="map")


def test_a_test_table_is_judged_by_the_map_where_it_has_positions_and_says_so_where_not(tmp_path):
    project, places = project_of(save(tmp_path / "a.png", PIXELS)), np.argwhere(LABELS == 0)[::37]
    project.loss = LossMatrix.zero_one(CLASS_IDS)
    rows = [f"{project.names[TRUTH[y, x]]},{','.join(map(str, PIXELS[y, x]))},a.png,{x},{y}" for y, x in places]
    (tmp_path / "placed.csv").write_text("\n".join(["class,R,G,B,image,x,y", *rows]))
    (tmp_path / "bare.csv").write_text("\n".join(["class,R,G,B", *(row.split(",a.png")[0] for row in rows)]))
    placed, bare = (project.evaluate(samples=tmp_path / name) for name in ("placed.csv", "bare.csv"))
    assert placed["accuracy"] == pytest.approx((project.classifier.classify(PIXELS) == TRUTH)[*places.T].mean())
    assert ("only their colour" in placed["method"], "only their colour" in bare["method"]) == (False, True)
    assert bare["accuracy"] < placed["accuracy"] - 0.1

    project.add_samples(tmp_path / "placed.csv", test=True)
    project.save(tmp_path / "p.bbrush")
    assert Analysis.open(tmp_path / "p.bbrush").confusion("test").accuracy == pytest.approx(placed["accuracy"])


@pytest.mark.parametrize("seed", range(5))
def test_the_confidence_that_is_stated_holds_for_every_decision(seed):
    rng = np.random.default_rng(seed)
    loss = (
        LossMatrix.zero_one(CLASS_IDS).with_miss_cost(3, rng.uniform(0.5, 20)).with_confidence(rng.uniform(0.6, 0.95))
    )
    posteriors, (least, enough) = rng.dirichlet([0.2] * 3, 5000).T, confidence_needed(loss)
    decided = (loss.costs @ posteriors).argmin(axis=0) < 3
    assert posteriors.max(axis=0)[decided].min() >= least
    assert posteriors.max(axis=0)[~decided].max() <= enough
    assert confidence_needed(with_costs(loss, {(1, 3): 0})) is None
    assert confidence_needed(with_costs(loss, {(255, 3): 0.001})) is None


def test_alpha_can_differ_by_class():
    values, ids = np.zeros((6, 1)), [1, 1, 1, 1, 2, 2]
    values[:, 0] = [-1, 1, -1, 1, -1, 1]
    classifier = bb.fit_samples(values, ids, model="histogram", priors="samples", prior_alpha=[1, 13])
    np.testing.assert_allclose(classifier.posteriors(np.ones((1, 1)))[0, 0], [0.25, 0.75], atol=1e-5)
