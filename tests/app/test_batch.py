import shutil
import sys

import numpy as np
import pytest
import tifffile

import bayesbrush as bb
from bayesbrush._util.errors import Cancelled
from bayesbrush._util.threads import Monitor, monitored
from bayesbrush.analysis import Analysis
from bayesbrush.batch import local
from bayesbrush.batch.options import Options
from bayesbrush.batch.run import run_batch
from pictures import load, save, stripes
from runs import contents, table


def areas_in(folder):
    return table(folder / "areas.csv")


def maps_in(folder):
    return {path.name: load(path) for path in folder.glob("*_classes.*")}


def test_bad_files_are_named_and_no_output_overwrites_another(cli, tmp_path, trained):
    inputs = tmp_path / "in 图片"
    good = [
        save(inputs / name, stripes(seed, noise=60)[0])
        for seed, name in enumerate(["a/x.png", "b/x.png", "x.jpg", "X.PNG"])
    ]
    save(inputs / "grey.png", stripes()[0][..., 0])
    (inputs / "corrupt.png").write_bytes(good[0].read_bytes()[:99])
    status, output, errors = cli("classify", trained, inputs, "-o", tmp_path / "out")
    assert (status, output) == (1, "Classified 4 images; 2 failed.\n")
    assert "corrupt.png could not be read" in errors
    assert "grey.png has 1 8-bit channel" in errors
    found, classifier = maps_in(tmp_path / "out"), bb.load_project(trained).classifier
    assert len({name.casefold() for name in found}) == 4
    assert {classifier.classify(bb.read_image(path)).tobytes() for path in good} == {
        m.tobytes() for m in found.values()
    }
    rows = areas_in(tmp_path / "out")
    assert {row["image"] for row in rows} == {path.relative_to(inputs).as_posix() for path in good}
    assert sum(int(row["pixels"]) for row in rows) == 4 * 60 * 90


def test_results_beside_the_inputs_neither_replace_them_nor_become_inputs(cli, tmp_path, trained):
    folder = tmp_path / "in"
    save(folder / "x.png", stripes(1)[0])
    lookalike = save(folder / "x_classes.png", stripes(2)[0]).read_bytes()
    assert cli("classify", trained, folder, "-o", folder)[:2] == (0, "Classified 2 images.\n")
    assert cli("classify", trained, folder, "-o", folder)[:2] == (0, "Classified 0 images; 2 already done.\n")
    assert (folder / "x_classes.png").read_bytes() == lookalike


def test_an_interrupted_run_resumes_and_changes_are_redone(cli, tmp_path, trained):
    paths = [save(tmp_path / f"in/{n}.png", stripes(n)[0]) for n in range(12)]
    analysis, out = Analysis.open(trained), tmp_path / "out"
    monitor = Monitor(lambda share: share > 0.2 and monitor.cancelled.set())
    with monitored(monitor), pytest.raises(Cancelled):
        run_batch(analysis, paths, out, Options())
    assert not list(out.glob("*.partial"))
    summary = run_batch(analysis, paths, out, Options())
    assert (summary.done + summary.resumed, summary.resumed > 2, summary.done > 0) == (12, True, True)
    assert len(areas_in(out)) == 12 * 4
    (out / "0_classes.png").unlink()
    save(paths[1], stripes(99)[0])
    assert cli("classify", trained, *paths, "-o", out)[1] == "Classified 2 images; 10 already done.\n"
    assert cli("classify", trained, *paths, "-o", out, "--reject-cost", 0.1)[1] == "Classified 12 images.\n"


def test_every_plane_of_a_stack_is_classified_with_its_pixel_size(cli, tmp_path, trained):
    stack = np.array([stripes(z, noise=60)[0] for z in range(3)])
    options = {"imagej": True, "resolution": (2, 2), "metadata": {"axes": "ZYXS", "unit": "um"}}
    tifffile.imwrite(tmp_path / "s.tif", stack, **options)
    shutil.copy(tmp_path / "s.tif", tmp_path / "s_Z1.tif")
    assert cli("classify", trained, tmp_path / "s.tif", tmp_path / "s_Z1.tif", "-o", tmp_path / "out")[0] == 0
    assert len(maps_in(tmp_path / "out")) == 6
    classifier = bb.load_project(trained).classifier
    for z, plane in enumerate(stack, 1):
        np.testing.assert_array_equal(tifffile.imread(tmp_path / f"out/s_Z{z}_classes.tif"), classifier.classify(plane))
    row = areas_in(tmp_path / "out")[0]
    assert (float(row["area"]), row["unit"]) == (int(row["pixels"]) / 4, "µm²")


def test_an_image_of_another_depth_is_refused(cli, tmp_path, trained):
    tifffile.imwrite(tmp_path / "deep.tif", stripes()[0].astype(np.uint16) * 257)
    status, _, errors = cli("classify", trained, tmp_path / "deep.tif", "-o", tmp_path / "out")
    assert (status, "16-bit" in errors, "8-bit" in errors) == (1, True, True)


@pytest.fixture
def mixed_inputs(tmp_path, monkeypatch):
    """Small files, and one that counts as large, so that it goes by tile."""
    monkeypatch.setattr(local, "_SHARED_ABOVE", 100_000)
    for seed in range(4):
        save(tmp_path / f"in/{seed}.png", stripes(seed, noise=60)[0])
    tifffile.imwrite(tmp_path / "in/large.tif", stripes(noise=60, height=40, width=17_000)[0], tile=(256, 256))
    return tmp_path / "in"


def test_a_local_cluster_writes_the_same_files(cli, tmp_path, trained, mixed_inputs):
    for name, extra in ("here", []), ("cluster", ["--scheduler", "local"]):
        assert cli("classify", trained, mixed_inputs, "-o", tmp_path / name, "--risk", *extra)[0] == 0
    assert len(contents(tmp_path / "here")) == 13
    assert contents(tmp_path / "here") == contents(tmp_path / "cluster")


def test_workers_that_die_part_way_change_nothing(tmp_path, trained, mixed_inputs):
    import psutil
    from distributed import LocalCluster

    analysis, deaths = Analysis.open(trained), [0.1, 0.82]  # among the small files, and among the tiles
    run_batch(analysis, [mixed_inputs], tmp_path / "here", Options())
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster:

        def kill_a_worker(share):
            if deaths and share > deaths[0]:
                psutil.Process(cluster.workers[len(deaths) - 1].pid).kill()
                deaths.pop(0)

        with monitored(Monitor(kill_a_worker)):
            summary = run_batch(analysis, [mixed_inputs], tmp_path / "cluster", Options(), cluster.scheduler_address)
    assert (deaths, summary.failures) == ([], [])
    assert contents(tmp_path / "here") == contents(tmp_path / "cluster")


def test_the_missing_cluster_extra_is_named(cli, tmp_path, trained, photo, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, errors = cli("classify", trained, photo, "-o", tmp_path / "out", "--scheduler", "local")
    assert (status, "cluster extra" in errors) == (1, True)
