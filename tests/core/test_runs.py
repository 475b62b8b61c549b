"""A study's tables are never stale, partial or about something else."""

import csv
import json
import os
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from bayesbrush.batch import run as running
from bayesbrush.batch.checking import draw_study_points
from bayesbrush.batch.folder import ResultsFolder, locked
from bayesbrush.batch.options import Options
from bayesbrush.batch.run import run_batch, would_change
from bayesbrush.batch.study import Study
from bayesbrush.evaluation.map_check import estimate
from bayesbrush.io import files
from bayesbrush.project import edits
from bayesbrush.project.objects import ObjectEdit, ObjectSettings
from bayesbrush.project.regions import MapRegions, Region
from pictures import save, stripes, strokes

PIXELS, TRUTH = stripes()


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def outputs(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix in (".csv", ".png", ".tif")}


def changed(analysis, **changes):
    return analysis.of(replace(analysis.project, **changes))


def marked(analysis, **changes):
    return analysis.of(edits.change_image(analysis.project, 1, **changes))


@pytest.fixture
def work(tmp_path, monkeypatch):
    """A project painted on in/a.png, beside in/b.png."""
    monkeypatch.chdir(tmp_path)
    project = bb.Project()
    project.add_image(save(tmp_path / "in/a.png", PIXELS), strokes(TRUTH))
    project.set_settings(model="gaussian")
    project.save("p.bbrush")
    save(tmp_path / "in/b.png", stripes(1)[0])
    return Analysis.open(tmp_path / "p.bbrush")


def run(analysis, inputs="in", output="out", **options):
    return run_batch(analysis, [Path(inputs)], Path(output), Options(**options))


@pytest.mark.parametrize("seed", range(6))
def test_after_any_history_the_folder_equals_a_fresh_runs_and_is_current_just_then(work, seed, monkeypatch):
    rng, inputs, out = random.Random(seed), Path("in"), Path("out")

    def others():
        return sorted(set(inputs.iterdir()) - {inputs / "a.png"}) or [save(inputs / "b.png", stripes(1)[0])]

    def stop_half_way(analysis):
        def commit_and_stop(*arguments, commit=ResultsFolder.commit):
            commit(*arguments)
            raise SystemExit  # which, like a kill, leaves no time for the tables

        save(inputs / f"k{rng.random()}.png", stripes(rng.randrange(99))[0])
        with monkeypatch.context() as patch:
            patch.setattr(ResultsFolder, "commit", commit_and_stop)
            with pytest.raises(SystemExit):
                run(analysis)
        assert not (out / "summary.csv").exists()

    edits_of_project = (
        lambda now: changed(now, loss=now.project.loss.with_miss_cost(2, rng.uniform(1, 50))),
        lambda now: now.of(edits.change_category(now.project, 1, background=not now.project.classes[0].background)),
        lambda now: marked(now, regions=(Region.between("r", "ellipse", (0, 0), (rng.randrange(30, 90), 50)),)),
        lambda now: changed(now, objects=ObjectSettings(rng.choice([(), (2,), (1, 3)]))),
    )
    events = (
        lambda _: save(rng.choice(others()), stripes(rng.randrange(99), noise=40)[0]),
        lambda _: rng.choice(others()).rename(inputs / f"{rng.random()}.png"),
        lambda _: rng.choice(others()).unlink(),
        lambda _: [path.unlink() for path in sorted(out.glob("*_classes.png"))[:1]],
        lambda now: run(now, rng.choice(others())),
        stop_half_way,
        lambda _: None,
    )
    run(work)
    for turn in range(5):
        for _ in range(rng.randrange(1, 3)):
            if rng.random() < 0.4:
                work = rng.choice(edits_of_project)(work)
            else:
                rng.choice(events)(work)
        before, is_stale = outputs(out), would_change(work, [inputs], out, Options())
        summary = run(work)
        assert is_stale == bool(summary.done or outputs(out) != before)
        run(work, output=f"fresh{turn}")
        assert outputs(out) == outputs(Path(f"fresh{turn}"))
        assert not would_change(work, [inputs], out, Options())
        assert Study.read(out).is_current(work.mapper())


def test_a_map_that_is_changed_or_deleted_loses_no_row_and_gives_no_points(work):
    run(work)
    Path("out/a_classes.png").unlink()
    save(Path("out/b_classes.png"), TRUTH[::-1, ::-1])
    assert [row.name for row in Study.read(Path("out")).rows] == ["a.png", "b.png"]
    with pytest.raises(bb.BayesBrushError, match="classify again"):
        draw_study_points(work, Study.read(Path("out")), 20)


def test_content_decides_whatever_the_size_and_time(work):
    tifffile.imwrite("in/c.tif", PIXELS)
    stamp = Path("in/c.tif").stat()
    run(work)
    tifffile.imwrite("in/c.tif", PIXELS[:, ::-1])
    os.utime("in/c.tif", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    os.utime("in/b.png")
    assert (Study.read(Path("out")).is_current(work.mapper()), run(work).done) == (False, 1)


def test_a_second_writer_is_refused(work, monkeypatch):
    monkeypatch.setattr("bayesbrush.batch.folder._PATIENCE", 0)
    with locked(Path("out")), pytest.raises(bb.BayesBrushError, match="Another run"):
        run(work)
    assert run(work).done == 2


@pytest.mark.parametrize("is_brief", [True, False])
def test_a_held_result_is_waited_for_or_stops_the_run_before_anything_changes(work, monkeypatch, is_brief):
    run(work)
    before, refusals, move = outputs(Path("out")), iter(range(2 if is_brief else 99)), Path.replace

    def as_on_windows(source, target):
        if Path(target).name == "summary.csv" and next(refusals, None) is not None:
            raise PermissionError(13, "Sharing violation")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(files, "_PAUSES", (0,) * 3)
    work = changed(work, loss=work.project.loss.with_confidence(0.9))
    if is_brief:
        assert run(work).done == 2
    else:
        with pytest.raises(bb.BayesBrushError, match=r"summary\.csv is open in another program"):
            run(work)
        assert outputs(Path("out")) == before


def test_marks_belong_to_a_picture_and_not_to_its_name(work):
    work = marked(work, regions=(Region.between("r", "rectangle", (0, 0), (9, 9)),))
    work.model()
    save(Path("in/a.png"), stripes(5)[0])
    assert "not the picture" in " ".join(run(work).notes)
    assert not Path("out/regions.csv").exists()


def test_shared_regions_keep_an_images_excluded_one_and_every_table_says_what_it_counted(work):
    work = marked(work, regions=(replace(Region.between("fold", "rectangle", (0, 0), (10, 10)), excluded=True),))
    run(work, regions=(Region.between("left", "rectangle", (0, 0), (30, 60)),), intensities=True)
    summary, areas, intensities = (rows(Path(f"out/{name}.csv")) for name in ("summary", "areas", "intensities"))
    assert [row["pixels"] for row in summary] == ["1700", "1800"]
    assert {row["image"]: row["counted"] for row in areas} == {
        "a.png": "whole image, less 1 excluded region",
        "b.png": "whole image",
    }
    assert {row["counted"] for row in intensities} == {row["counted"] for row in summary}


def test_a_mask_named_after_one_image_hides_nothing_in_another(work):
    for name, rows_hidden in ("a", 10), ("b", 25):
        save(Path(f"masks/{name}_cloud.png"), (np.indices(TRUTH.shape)[0] < rows_hidden).astype(np.uint8))
    running.run_with_options(work, [Path("in")], Path("out"), {"mask": "masks/a_cloud.png", "hide": "1"})
    areas = rows(Path("out/areas.csv"))
    assert [row["pixels"] for row in areas if row["name"] == "No data"] == ["900", "2250"]
    assert sum(int(row["pixels"]) for row in areas) == 2 * TRUTH.size


@pytest.mark.parametrize(("size_then", "left"), [(1800, 0), (4, 1)])
def test_a_deleted_object_leaves_the_areas_and_a_deleted_speck_takes_no_large_object(work, size_then, left):
    work = changed(work, objects=ObjectSettings((2,), split=False, min_size=50))
    summary = run(marked(work, object_edits=(ObjectEdit("delete", ((45, 30, 0),), pixels=(size_then,)),)))
    found = rows(Path("out/summary.csv"))[0]
    assert (int(found["Class 2_objects"]), int(found["Class 2_area"])) == (left, pytest.approx(1800 * left, abs=20))
    assert (
        "deleted object" in found["counted"],
        any("had no effect" in note for note in summary.notes),
    ) == (not left, bool(left))


def test_an_object_that_is_deleted_in_3d_leaves_the_volumes(work):
    truth = np.ones((5, 40, 60), int)
    truth[1:4, 5:15, 5:15] = truth[2:, 20:30, 30:50] = 2
    colours = np.uint8([PIXELS[np.equal(TRUTH, class_id)].mean(axis=0) for class_id in (1, 2)])
    tifffile.imwrite("s.tif", colours[truth - 1], imagej=True, metadata={"axes": "ZYXS"})
    work = changed(work.with_image(Path("s.tif"), plane={"Z": 0}), objects=ObjectSettings((2,), split=False))
    deletion = ObjectEdit("delete", ((40, 25, 3),), deep=True)
    run(work.of(edits.change_image(work.project, 2, object_edits=(deletion,))), "s.tif", stack=True)
    (found,) = rows(Path("out/summary.csv"))
    assert (found["Class 2_objects"], found["counted"]) == ("1", "whole image, less 1 deleted object")
    assert [row["voxels"] for row in rows(Path("out/volumes.csv"))][:2] == ["11100", "300"]


def test_an_outline_whose_corners_are_out_of_order_is_refused(work):
    ring = np.random.default_rng(0).uniform(0, 60, (300, 2)).tolist()
    Path("r.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [[*ring, ring[0]]]}))
    assert "out of order" in run(work, regions=Path("r.geojson")).failures[0]


@pytest.mark.parametrize("kind", ["plain", "pieces", "regions", "background", "stack", "reject"])
def test_a_checks_intervals_cover_the_truth(work, kind):
    """The map takes a quarter of class 2 for class 1, and is noisy besides."""
    truth, inside = np.where((TRUTH == 1) & (np.arange(90) >= 20), 2, TRUTH), np.ones(TRUTH.shape, bool)
    planes, project = [stripes(seed, noise=30)[0] for seed in range(3)], work.project
    Path("study").mkdir()
    tifffile.imwrite("study/s.tif", np.stack(planes), imagej=True, metadata={"axes": "ZYXS"})
    options = {"stack": kind == "stack"}
    if kind in ("pieces", "background"):
        project = edits.change_category(project, 1, background=True)
    if kind == "regions":
        options["regions"], inside[:, 50:] = (Region.between("r", "rectangle", (0, 0), (50, 60)),), False
    loss = project.loss.with_confidence(0.95 * (kind == "reject"))
    as_run = work.of(replace(project, map_regions=MapRegions() if kind == "pieces" else None, loss=loss))
    study = run(as_run, "study", **options).study
    share = (truth[inside] == 2).sum() / (truth[inside] > project.classes[0].background).sum()
    covered = []
    for seed in range(40):
        # The background was the run's option, and the project knows nothing of it.
        own = work.of(edits.change_settings(replace(work.project, loss=loss), seed=seed))
        check = draw_study_points(own, study, 30)
        found = estimate(replace(check, answers=truth.ravel()[check.indices].astype(np.uint8)), own.project).shares[2]
        covered.append(found.low <= share <= found.high)
    assert np.mean(covered) >= 0.9
