"""A run that is interrupted, or whose cluster fails it, stops soon and says so."""

import signal
import socket
import threading

import pytest
from distributed import LocalCluster

import bayesbrush as bb
from bayesbrush._util.threads import WORKERS
from bayesbrush.batch import cluster
from bayesbrush.io.export.maps import Export
from pictures import save, stripes
from runs import table

ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture
def ctrl_c_is_heard():
    """A shell starts its background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_is_heard")
@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="Windows cannot signal a thread")
@pytest.mark.parametrize("files", [1, 3], ids=["cores share an image", "an image for each core"])
def test_ctrl_c_stops_within_a_tile_or_two(cli, tmp_path, trained, monkeypatch, files):
    for number in range(files):
        save(tmp_path / f"in/{number}.png", stripes(number, height=100, width=40 * 512)[0])
    render, tiles = Export.render, []

    def interrupt_at_the_third(*arguments):
        tiles.append(arguments[-1])
        if len(tiles) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return render(*arguments)

    monkeypatch.setattr(Export, "render", interrupt_at_the_third)
    status, _, errors = cli("classify", trained, tmp_path / "in", "-o", tmp_path / "out")
    assert (status, "run the command again to resume" in errors) == (130, True)
    assert len(tiles) <= 3 + 2 * WORKERS
    assert not [path for path in tmp_path.glob("out/**/*") if path.is_file() and path.name != "lock"]


def test_a_scheduler_with_no_workers_gets_a_sentence(cli, tmp_path, trained, photo, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 2)
    with LocalCluster(n_workers=0, **ON_LOOPBACK) as empty:
        address = empty.scheduler_address
        status, _, errors = cli("classify", trained, photo, "-o", tmp_path / "out", "--scheduler", address)
    assert (status, f"The Dask scheduler at {address} has had no workers" in errors) == (1, True)


def test_an_address_where_no_scheduler_listens_gets_a_sentence(cli, tmp_path, trained, photo, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        status, _, errors = cli("classify", trained, photo, "-o", tmp_path / "out", "--scheduler", address)
    assert (status, errors) == (1, f"No Dask scheduler answered at {address}.\n")


def test_a_lost_scheduler_gets_a_sentence_and_the_run_resumes(tmp_path, trained, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 5)
    for number in range(20):
        save(tmp_path / f"in/{number}.png", stripes(number)[0])
    project = bb.load_project(trained)
    with LocalCluster(n_workers=1, threads_per_worker=1, **ON_LOOPBACK) as doomed:
        address = doomed.scheduler_address
        with pytest.raises(bb.BayesBrushError, match=r"was lost\. Run the command again to resume"):
            project.run(tmp_path / "in", tmp_path / "out", scheduler=address, progress=lambda _: doomed.close())
    finished = len(table(tmp_path / "out/summary.csv"))
    result = project.run(tmp_path / "in", tmp_path / "out")
    assert (result["resumed"], result["done"], 0 < finished < 20) == (finished, 20 - finished, True)
