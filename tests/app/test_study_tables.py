"""A study's one table stays true through reruns, and its checked shares hold the truth."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from bayesbrush.batch.checking import draw_study_points
from bayesbrush.batch.study import Study
from bayesbrush.evaluation.map_check import estimate
from bayesbrush.io.tables.grid import write_csv
from pictures import STRIPES, load, save, stripes, strokes
from runs import column, contents, run_until, table

NAMES = [f"day {day}/{well}.png" for day in (1, 2) for well in "abc"]


@pytest.fixture
def study(cli, tmp_path, trained):
    """The folder that holds `in`, and its results in `out`."""
    for seed, name in enumerate(NAMES):
        save(tmp_path / "study/in" / name, stripes(seed, noise=40)[0])
    assert cli("classify", trained, tmp_path / "study/in", "-o", tmp_path / "study/out", "--objects", 1)[0] == 0
    return tmp_path / "study"


def test_the_summary_has_a_row_for_each_image_that_agrees_with_its_map(study):
    rows = table(study / "out/summary.csv")
    assert [row["image"] for row in rows] == NAMES
    assert list(rows[0])[:6] == [
        "image",
        "review_rank",
        "warnings",
        *(f"1_{k}" for k in ("share", "area", "objects")),
    ]
    assert sorted(int(row["review_rank"]) for row in rows) == [1, 2, 3, 4, 5, 6]
    for row in rows:
        stem = row["image"].replace("/", "_").removesuffix(".png")
        assert float(row["2_share"]) == pytest.approx(np.mean(load(study / f"out/{stem}_classes.png") == 2))
        assert int(row["1_objects"]) == load(study / f"out/{stem}_objects.tif").max()
    assert list(table(study / "out/areas.csv")[0]) == ["image", "id", "name", "pixels", "share", "area", "unit"]


def test_a_partial_rerun_loses_no_row(cli, trained, study):
    save(study / "in" / NAMES[0], stripes(9, noise=40)[0][:, :60])
    before = table(study / "out/summary.csv")
    assert cli("classify", trained, study / "in" / NAMES[0], "-o", study / "out", "--objects", 1)[0] == 0
    after = table(study / "out/summary.csv")
    assert [row["image"] for row in after] == NAMES == list(dict.fromkeys(column(study / "out/objects.csv")))
    assert [row["1_share"] for row in after[1:]] == [row["1_share"] for row in before[1:]]
    assert float(after[0]["1_share"]) == pytest.approx(0.5, abs=0.02)


def test_other_rows_stay_only_while_they_are_true(cli, trained, study):
    (study / "in" / NAMES[1]).unlink()
    save(study / "in" / NAMES[2], stripes(9, noise=40)[0])
    command = "classify", trained, study / "in" / NAMES[0], "-o", study / "out"
    errors = cli(*command, "--objects", 1)[2]
    assert ("now gone: b.png" in errors, "have changed since" in errors) == (True, True)
    assert column(study / "out/summary.csv") == [name for name in NAMES if name != NAMES[2]]
    assert "4 other images were measured with other choices" in cli(*command)[2]
    assert len(column(study / "out/summary.csv")) == 1


def test_a_study_that_moves_resumes_and_a_moved_image_is_counted_once(cli, tmp_path, trained, study):
    moved = study.rename(tmp_path / "archive")
    command = "classify", trained, moved / "in", "-o", moved / "out", "--objects", 1
    assert cli(*command)[1] == "Classified 0 images; 6 already done.\n"
    (moved / "in/day 2").rename(moved / "in/day 3")
    assert cli(*command)[0] == 0
    assert column(moved / "out/summary.csv") == [name.replace("2", "3") for name in NAMES]
    assert len(list(moved.glob("out/*_classes.png"))) == 6


@pytest.mark.parametrize("ending", ["partial", "interrupted", "failed"])
def test_no_result_of_an_older_model_looks_current(cli, tmp_path, trained, photo, study, ending):
    cli("train", photo, "--labels", save(tmp_path / "swapped.png", strokes(4 - stripes()[1])), "-o", trained)
    if ending == "interrupted":
        run_until(0.3, trained, [study / "in"], study / "out")
    elif ending == "partial":
        assert "another model" in cli("classify", trained, study / "in/day 1", "-o", study / "out")[2]
    else:
        (study / "in" / NAMES[0]).write_bytes(b"")
        assert cli("classify", trained, study / "in", "-o", study / "out")[0] == 1
    maps = list(study.glob("out/*_classes.png"))
    assert 0 < len(maps) == len(table(study / "out/summary.csv")) == 6 - len(list(study.glob("out/outdated/*.png"))) < 6
    assert all(np.mean(load(path) == 4 - stripes()[1]) > 0.9 for path in maps)
    assert not list(study.glob("out/*objects*"))


def test_the_result_of_a_changed_image_goes_even_if_the_run_stops_before_its_turn(trained, study):
    for name in NAMES:
        save(study / "in" / name, stripes(9, noise=40)[0][:, :60])
    run_until(0.3, trained, [study / "in"], study / "out")
    assert set(column(study / "out/summary.csv", "pixels")) == {"3600"}


def test_overviews_of_an_old_map_are_not_left_beside_the_new_one(cli, tmp_path, trained, photo):
    command = "classify", trained, photo, "-o", tmp_path / "out", "--format", "tiff"
    cli(*command)
    overviews = shutil.copy(tmp_path / "out/photo_classes.tif", tmp_path / "out/photo_classes.tif.ovr")
    assert "photo_classes.tif.ovr was in the way" in cli(*command, "--reject-cost", 0.1)[2]
    assert (overviews.exists(), "photo_classes.tif (earlier).ovr" in contents(tmp_path / "out")) == (False, True)


@pytest.fixture
def survey(tmp_path):
    """A project, its results on images of unlike sizes, scales and shares, their truths, and the true shares."""
    project, truths, ground, rng = bb.Project(), {}, np.zeros(4), np.random.default_rng(0)
    project.add_image(stripes(noise=60)[0], strokes(stripes()[1]))
    project.set_settings(model="gaussian")
    (tmp_path / "in").mkdir()
    for number in range(8):
        shares, side = rng.dirichlet([8, 1, 2]), 1 + number % 3
        truth = truths[f"{number}.tif"] = rng.choice([1, 2, 3], (30 + 9 * number, 50), p=shares).astype(np.uint8)
        pixels = (STRIPES[truth - 1] + rng.normal(0, 30 + 8 * number, (*truth.shape, 3))).clip(0, 255).astype(np.uint8)
        scale = {"resolution": (1 / side, 1 / side), "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / f"in/{number}.tif", pixels, imagej=True, **scale)
        ground += np.bincount(truth.ravel(), minlength=4) * side**2
    project.run(tmp_path / "in", tmp_path / "out")
    project.save(tmp_path / "p.bbrush")
    return tmp_path / "p.bbrush", truths, ground / ground.sum()


def test_the_studys_intervals_cover_its_true_shares(tmp_path, survey):
    path, truths, shares = survey
    analysis, study, held = Analysis.open(path), Study.read(tmp_path / "out"), []
    for seed in range(60):
        seeded = analysis.of(replace(analysis.project, settings=replace(analysis.project.settings, seed=seed)))
        check = draw_study_points(seeded, study, 50)
        points = (check.point(number, check.places) for number in range(len(check.indices)))
        answers = np.array([truths[place.path.name][y, x] for place, x, y in points])
        found = estimate(replace(check, answers=answers), analysis.project).shares
        held.append([found[class_id].low <= shares[class_id] <= found[class_id].high for class_id in (1, 2, 3)])
    assert check.mapped_counts[2] / check.mapped_counts.sum() > 1.4 * shares[2]  # so counting pixels would not do
    assert np.mean(held, axis=0).min() >= 0.9


def test_points_go_out_as_a_table_and_come_back_as_corrected_shares(cli, tmp_path, survey):
    path, truths, shares = survey
    assert cli("check", path, tmp_path / "out", "-o", tmp_path / "points.csv", "--points", 200)[0] == 0
    rows = table(tmp_path / "points.csv")
    for row in rows:
        row["class"] = truths[row["image"].removeprefix("in/")][int(row["y"]), int(row["x"])]
    write_csv(tmp_path / "points.csv", [list(rows[0]), *(list(row.values()) for row in reversed(rows))])
    status, output, _ = cli("check", path, tmp_path / "out", "--answers", tmp_path / "points.csv")
    assert (status, "8 images of in from 600 random points" in output) == (0, True)
    checked = table(tmp_path / "out/checked.csv")[:3]
    np.testing.assert_allclose([float(row["corrected_share"]) for row in checked], shares[1:], atol=0.04)
    assert all(float(row["recall_low"]) < float(row["recall"]) < float(row["recall_high"]) for row in checked)
    assert [row["points_mapped_as"] for row in checked] == ["200"] * 3
    assert bb.load_project(path).check()[1]["corrected_area"] == float(checked[1]["corrected_area"])
    cli("classify", path, tmp_path / "in", "-o", tmp_path / "out", "--reject-cost", 0.2)
    assert not (tmp_path / "out/checked.csv").exists()
