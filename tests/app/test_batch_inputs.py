"""Our own results are never taken as input, and every other file is classified or accounted for."""

import itertools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

import bayesbrush as bb
from bayesbrush.batch import journal
from pictures import load, save, stripes
from runs import column, contents, table


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "in/a.png", stripes(1)[0])
    tifffile.imwrite(tmp_path / "in/b.tif", stripes(2)[0])
    return tmp_path / "in"


def test_results_are_known_wherever_they_lie_and_whatever_they_are_called(cli, tmp_path, trained, folder, photo):
    assert cli("classify", trained, folder, "-o", folder / "first", "--probabilities", "--risk", "--objects", 1)[0] == 0
    for number, path in enumerate([*folder.glob("first/*.png"), *folder.glob("first/*.tif")]):
        shutil.copy(path, folder / f"copy {number}{path.suffix}")
    bb.load_project(trained).export(photo, folder / "overlay.png", "overlay")
    assert cli("figure", trained, photo, "-o", folder / "figure.png")[0] == 0
    status, output, errors = cli("classify", trained, folder, "-o", tmp_path / "second")
    assert (status, output, "a result of BayesBrush" in errors) == (0, "Classified 2 images.\n", True)
    assert column(tmp_path / "second/summary.csv") == ["a.png", "b.tif"]
    status, _, errors = cli("classify", trained, folder / "overlay.png", "-o", tmp_path / "third")
    assert (status, "overlay.png is a result of BayesBrush" in errors) == (1, True)


class Killed(BaseException):
    """Nothing catches it, so nothing is tidied up."""


def test_a_kill_at_any_step_leaves_a_folder_that_resumes_to_the_same_files(tmp_path, trained, folder, monkeypatch):
    project, add, replace = bb.load_project(trained), journal.Journal.add, Path.replace
    project.run(folder, folder, reject_cost=0.1)
    earlier = shutil.copytree(folder, tmp_path / "earlier")
    project.run(folder, folder)
    expected = contents(folder)

    def dying(function, steps):
        def step(*arguments):
            # Files are renamed while they are staged too, which other threads do in any order.
            if "unfinished" not in str(arguments[-1]).partition("stem=")[0] and next(steps) == 0:
                raise Killed
            return function(*arguments)

        return step

    for allowed in itertools.count():
        shutil.rmtree(folder)
        shutil.copytree(earlier, folder)
        with monkeypatch.context() as patch:
            steps = itertools.count(allowed, -1)
            patch.setattr(journal.Journal, "add", dying(add, steps))
            patch.setattr(Path, "replace", dying(replace, steps))
            try:
                project.run(folder, folder)
                break
            except Killed:
                pass
        result = project.run(folder, folder)
        assert (result["done"] + result["resumed"], result["failures"]) == (2, [])
        assert contents(folder) == expected
    assert allowed > 15


def test_every_other_file_is_classified_or_accounted_for(cli, tmp_path, trained, folder):
    shutil.copy(folder / "b.tif", folder / "slide.scan")
    (folder / "linked").symlink_to(save(tmp_path / "elsewhere/c.png", stripes(3)[0]).parent)
    (folder / "circle").symlink_to(folder)
    (folder / "broken.png").symlink_to(tmp_path / "nowhere.png")
    (folder / "scan.dcm").write_bytes(bytes(128) + b"DICM" + bytes(99))
    (folder / "notes.txt").write_text("plate 4")
    save(folder / ".hidden.png", stripes()[0])
    save(folder / ".trash/d.png", stripes()[0])
    status, output, errors = cli("classify", trained, folder, "-o", tmp_path / "out")
    assert (status, output) == (1, "Classified 4 images; 1 failed.\n")
    assert sorted(Path(name).name for name in column(tmp_path / "out/summary.csv")) == [
        *("a.png", "b.tif", "c.png", "slide.scan")
    ]
    page = (tmp_path / "out/review.html").read_text("utf-8")
    for name in ("circle", "broken.png", "scan.dcm", "DICOM", "notes.txt", ".hidden.png", ".trash"):
        assert (name in errors, name in page) == (True, True), name


def test_a_mistyped_input_costs_the_folder_nothing(cli, tmp_path, trained, folder):
    cli("classify", trained, folder, "-o", tmp_path / "out")
    before = contents(tmp_path / "out")
    status, _, errors = cli("classify", trained, tmp_path / "ni", "-o", tmp_path / "out", "--reject-cost", 0.1)
    assert (status, "ni does not exist" in errors, contents(tmp_path / "out")) == (1, True, before)


def test_a_sidecar_that_comes_or_goes_makes_its_image_new(cli, tmp_path, trained, folder):
    command = "classify", trained, folder / "a.png", "-o", tmp_path / "out"
    cli(*command, "--risk")
    (folder / "a.pgw").write_text("10\n0\n0\n-10\n500005\n5999995\n")
    assert cli(*command)[1] == "Classified 1 image.\n"
    assert [(tmp_path / "out" / name).exists() for name in ("a_classes.pgw", "a_risk.tif")] == [True, False]
    assert cli(*command)[1] == "Classified 0 images; 1 already done.\n"
    (folder / "a.pgw").unlink()
    assert cli(*command)[1] == "Classified 1 image.\n"
    assert [path.name for path in tmp_path.glob("out/a_*")] == ["a_classes.png"]


def test_a_zarr_folder_whose_chunks_change_is_classified_again(cli, tmp_path, trained):
    array = zarr.create_array(tmp_path / "a.zarr", data=stripes()[0], dimension_names="yxc")
    cli("classify", trained, tmp_path / "a.zarr", "-o", tmp_path / "out")
    array[:] = stripes(noise=40)[0][:, ::-1]
    assert cli("classify", trained, tmp_path / "a.zarr", "-o", tmp_path / "out")[1] == "Classified 1 image.\n"
    assert np.mean(load(tmp_path / "out/a_classes.tif") == stripes()[1][:, ::-1]) > 0.95


def test_folders_are_listed_a_fixed_number_of_times_for_each_file(tmp_path, trained, monkeypatch):
    project, listed = bb.load_project(trained), []

    def counting(function):
        def counted(place="."):
            listed.append(place)
            return function(place)

        return counted

    for number in range(30):
        save(tmp_path / f"in/{number}.png", stripes(number, height=8, width=9)[0])
    monkeypatch.setattr(os, "scandir", counting(os.scandir))
    monkeypatch.setattr(os, "listdir", counting(os.listdir))
    project.run(tmp_path / "in", tmp_path / "out")
    assert len(table(tmp_path / "out/summary.csv")) == 30
    assert sum(str(place) in (str(tmp_path / "in"), str(tmp_path / "out")) for place in listed) <= 2
