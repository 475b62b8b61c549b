"""Damaged project files are refused, and no failure while saving costs the last good one."""

import errno
import io
import json
import os
import random
import shutil
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from bayesbrush.evaluation.map_check import estimate
from bayesbrush.io.export.render import Stretch
from bayesbrush.io.project.project_file import read_project, write_project
from bayesbrush.measure.areas import areas
from bayesbrush.project.training import Trainer

FORMAT_1 = Path(__file__).parent / "fixtures" / "format_1"
every_project = pytest.mark.parametrize("name", ["auto", "mixture", "histogram"])
ODD_VALUES = [None, True, 0, -1, 2, 300, 10**19, 0.5, 1e300, -1e300, "", "x-bit", "arrays/2.npy", [], [[]], [-9], {}]


@pytest.fixture
def path(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    return tmp_path / "histogram.bbrush"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def edit_document(path, change):
    members = members_of(path)
    change(document := json.loads(members["project.json"]))
    rewrite(path, members | {"project.json": json.dumps(document)})


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def use(path):
    """What the window does with a project that it opens."""
    analysis = Analysis.open(path)
    project, pixels = analysis.project, np.asarray(bb.read_image(FORMAT_1 / "first.png"))[:6, :6]
    for image in analysis.images.values():
        Stretch.of(image, project.display)(image.read(image.bounds))
    for entry in project.images:
        areas(project, np.ones(256, int), entry.pixel_size)
        if entry.check:
            estimate(entry.check, project)
    project.samples()
    classifier = bb.Classifier(analysis.model(), project.loss)
    np.testing.assert_allclose(classifier.posteriors(pixels).sum(axis=2), 1, atol=1e-4)
    return classifier.classify(pixels)


def places_in(node, skip=()):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if key not in skip:
            yield node, key
            yield from places_in(child, skip)


def test_a_newer_format_is_refused_by_name_and_left_untouched(path):
    edit_document(path, lambda document: document.update(format_version=99, classes="reshaped"))
    before = path.read_bytes()
    with pytest.raises(bb.BayesBrushError, match="newer version"):
        bb.load_project(path)
    assert path.read_bytes() == before


def test_damaged_bytes_are_refused_or_harmless(path):
    sound, expected, rng, refused = path.read_bytes(), use(path), random.Random(0), 0
    for turn in range(150):
        damaged, at = bytearray(sound), rng.randrange(len(sound))
        damaged[at : len(sound) if turn % 5 == 0 else at + 2] = rng.randbytes(rng.choice([0, 2, 2, 2]))
        path.write_bytes(damaged)
        try:
            np.testing.assert_array_equal(use(path), expected)
        except bb.BayesBrushError:
            refused += 1
        assert path.read_bytes() == damaged
    assert refused > 100


def works(path):
    with suppress(bb.BayesBrushError):
        use(path)
        return True
    return False


@every_project
def test_edited_documents_work_or_give_our_own_error(path, name):
    members, rng, outcomes = members_of(path.with_stem(name)), random.Random(0), set()
    for _ in range(80):
        document = json.loads(members["project.json"])
        node, key = rng.choice(list(places_in(document, skip=("trace", "loss"))))
        node[key] = rng.choice(ODD_VALUES)
        rewrite(path, members | {"project.json": json.dumps(document)})
        outcomes.add(works(path))
    assert outcomes == {True, False}


@every_project
def test_edited_arrays_work_or_give_our_own_error(path, name):
    members, rng, outcomes = members_of(path.with_stem(name)), random.Random(0), set()
    changes = (
        lambda array: array * 0,
        lambda array: array[:0],
        lambda array: array[..., 1:],
        lambda array: array[None],
        lambda array: array[::-1],
        lambda array: (-array.astype(float)).astype(array.dtype if array.dtype.kind in "if" else int),
        lambda array: array.astype(np.uint16) + 300,
        lambda array: array * 1e300 if np.abs(array).max() < 1e7 else array,
    )
    for _ in range(40):
        member = rng.choice(sorted(set(members) - {"project.json"}))
        with np.errstate(all="ignore"):
            array = rng.choice(changes)(np.load(io.BytesIO(members[member])))
        rewrite(path, members | {member: npy(array)})
        outcomes.add(works(path))
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    "change",
    [{"start_means": {"1": [[1, 2], [1]]}}, {"prior_scatter": [[1, 2], [1]]}, {"prior_mean": []}, {"prior_nu": 0}],
    ids=str,
)
@pytest.mark.parametrize("model", ["mixture", "bayesian"])
def test_edited_settings_refit_or_give_our_own_error(path, model, change):
    edit_document(path, lambda document: document["settings"].update(change, model=model, components=1))
    with suppress(bb.BayesBrushError):
        assert Trainer().model(read_project(path).project, {}).class_ids == (1, 3, 7)


@pytest.mark.parametrize("where", ["zip", "array"])
def test_a_huge_claimed_size_is_refused_before_any_allocation(path, where):
    if where == "zip":
        data = bytearray(path.read_bytes())
        at = data.rindex(b"PK\x01\x02") + 24
        data[at : at + 4] = (2**31).to_bytes(4, "little")
        path.write_bytes(data)
    else:
        header = {"descr": "<i8", "fortran_order": False, "shape": (10**9,)}
        np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
        rewrite(path, members_of(path) | {"arrays/0.npy": buffer.getvalue()})
    tracemalloc.start()
    try:
        with pytest.raises(bb.BayesBrushError, match="could not be read"):
            read_project(path)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_pickle_in_a_project_is_never_run(path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (path.with_name("ran"),)

    rewrite(path, members_of(path) | {"arrays/0.npy": npy(np.array([Marker()]))})
    with pytest.raises(bb.BayesBrushError):
        read_project(path)
    assert not path.with_name("ran").exists()


def test_a_full_disk_keeps_the_old_file(path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    opened, before, files = read_project(path), path.read_bytes(), set(path.parent.iterdir())
    for step in ("numpy.lib.format.write_array", "zipfile.ZipFile.writestr", "os.fsync"):
        with monkeypatch.context() as patch:
            patch.setattr(step, full)
            with pytest.raises(bb.BayesBrushError, match="No space left"):
                write_project(path, opened.project, opened.fit)
        assert path.read_bytes() == before
        assert set(path.parent.iterdir()) == files


# One fresh interpreter forks the victims, because starting a hundred would be slow and forking pytest unsafe.
KILLER = """
import os, random, signal, sys, time
from dataclasses import replace
from pathlib import Path
from bayesbrush.io.project.project_file import read_project, write_project

path, rng = Path(sys.argv[1]), random.Random(0)
opened = read_project(path)

def save(seed):
    write_project(path, replace(opened.project, settings=replace(opened.project.settings, seed=seed)), opened.fit)

start = time.perf_counter()
save(0)
duration = time.perf_counter() - start
for turn in range(1, 101):
    ready, signal_ready = os.pipe()
    if (victim := os.fork()) == 0:
        try:
            os.write(signal_ready, b".")
            for _ in range(100):
                save(turn)
        finally:
            os._exit(1)
    os.read(ready, 1)
    time.sleep(rng.uniform(0, min(2 * duration, 0.03)))
    os.kill(victim, signal.SIGKILL)
    os.waitpid(victim, 0)
    os.close(ready), os.close(signal_ready)
    print(read_project(path).project.settings.seed)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_during_a_save_leaves_the_old_file_or_the_new(path):
    done = subprocess.run([sys.executable, "-c", KILLER, path], capture_output=True, text=True)
    seeds = [0, *map(int, done.stdout.split())]
    assert len(seeds) == 101, done.stderr
    assert all(seeds[turn] in (seeds[turn - 1], turn) for turn in range(1, 101))
    assert list(path.parent.glob(".*.partial")), "no kill landed inside a save"
    assert len(list(path.parent.glob("*.bbrush"))) == 3
