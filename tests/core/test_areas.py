"""Counted areas, and areas corrected by random points."""

from dataclasses import replace

import numpy as np
import pytest

from bayesbrush.data.calibration import PixelSize
from bayesbrush.evaluation.map_check import estimate, map_signature
from bayesbrush.measure.areas import areas
from bayesbrush.model.decision.loss import with_reject_cost
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project import edits
from bayesbrush.project.document import SKIPPED, UNANSWERED, MapCheck
from scenes import CLASS_IDS, painted, points_on, scene


@pytest.fixture(scope="module")
def job():
    pixels, truth, labels = scene(40, 600, noise=35)
    pixels = pixels.astype(np.float32)
    pixels[:, :90] = np.nan
    work = painted(pixels, labels, model="gaussian")
    project = replace(work.project, loss=with_reject_cost(work.project.loss, 0.4))
    predictor = Predictor(work.model(), work.images[1])
    return project, predictor, predictor.whole_map(project.loss).ravel(), truth.ravel()


def test_shares_leave_out_no_data_and_background(job):
    project, predictor, actions, _ = job
    project = edits.change_category(project, 1, background=True)
    rows = areas(project, ClassMap.of(predictor.whole_map(project.loss)).counts, PixelSize(2, 3, "m"))
    counts = [np.count_nonzero(actions == action_id) for action_id in (*CLASS_IDS, 255)]
    assert [(row.pixels, row.area, row.unit) for row in rows] == [(count, 6 * count, "m²") for count in counts]
    assert [row.share for row in rows] == [None, *(count / sum(counts[1:]) for count in counts[1:])]
    assert sum(counts) == 40 * 510


def test_points_are_seeded_distinct_and_stratified_by_the_map(job):
    project, predictor, actions, _ = job
    check, again, other = (points_on(predictor, project.loss, 30, seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(check.strata, actions[check.indices])
    assert [part.tolist() for part in np.unique(check.strata, return_counts=True)] == [[1, 3, 7, 255], [30] * 4]
    assert len(set(check.indices)) == 120
    assert check.indices.tolist() == again.indices.tolist() != other.indices.tolist()
    np.testing.assert_array_equal(check.mapped_counts[1:], np.bincount(actions, minlength=256)[1:])
    # Points asked stratum by stratum would give the prediction away.
    assert np.count_nonzero(np.diff(check.strata)) > 60


def test_the_estimate_is_olofssons_stratified_one(job):
    project, sizes = job[0], np.zeros(256, np.int64)
    sizes[[1, 3, 7, 255]] = 6000, 3000, 0, 1000
    strata = np.repeat([1, 3, 255], [12, 10, 4]).astype(np.uint8)
    answers = np.repeat([1, 3, SKIPPED, UNANSWERED, 3, 7, 1, 7], [9, 1, 1, 1, 8, 2, 1, 3]).astype(np.uint8)
    check = MapCheck(np.arange(26), strata, answers, sizes, "")
    found = estimate(check, project)
    assert [found.pixels[i].value for i in CLASS_IDS] == pytest.approx([5400 + 250, 600 + 2400, 600 + 750])
    assert found.accuracy.value == pytest.approx((5400 + 2400) / 9000)
    assert all(0 <= low < value < high <= 1 for value, low, high in found.shares.values())
    shares = estimate(check, edits.change_category(project, 1, background=True)).shares
    assert {i: share.value for i, share in shares.items()} == pytest.approx({3: 3000 / 4350, 7: 1350 / 4350})
    assert estimate(replace(check, answers=np.where(strata == 255, UNANSWERED, answers)), project) is None


def test_intervals_cover_the_true_share(job):
    project, predictor, actions, truth = job
    covered = []
    for seed in range(30):
        check = points_on(predictor, project.loss, 50, seed)
        shares = estimate(replace(check, answers=truth[check.indices]), project).shares
        covered += [low <= np.mean(truth[actions > 0] == i) <= high for i, (_, low, high) in shares.items()]
        assert max(high - low for _, low, high in shares.values()) < 0.25
    assert np.mean(covered) >= 0.88


def test_a_check_goes_stale_only_when_the_map_can_change(job):
    project = job[0]
    assert map_signature(edits.change_category(project, 1, name="Leaf", colour="#123456")) == map_signature(project)
    changed = (
        edits.change_settings(project, smoothing=1),
        edits.erase(project, 1, project.images[0].labels.indices[:1]),
        edits.add_loose(project, project.samples()[np.arange(1)]),
        replace(project, loss=with_reject_cost(project.loss, 0.1)),
    )
    assert len(set(map(map_signature, (project, *changed)))) == 5
