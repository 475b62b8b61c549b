"""Running a job on Dask: a task for each small file, and for each run of tiles in a large one."""

import logging
import pickle
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import WORKERS, on_this_thread, part_of_progress
from bayesbrush.batch.job import Job, Outcome, Plane
from bayesbrush.batch.local import Results, is_large
from bayesbrush.data.image import Image
from bayesbrush.io.export.maps import Export, Rendered
from bayesbrush.io.images.opening import open_image
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.predict.predictor import Predictor

_CELLS_PER_TASK = 8
_TASKS_AHEAD = 3  # for each of the cluster's threads
_PATIENCE = 20  # seconds


def run_on_cluster(job: Job, stems: dict[Path, str], address: str) -> Results:
    with ExitStack() as stack:
        client = _connect(address, stack)
        # Made by a task, not scattered, so that the scheduler can make it again when a worker dies.
        remote_job = client.submit(pickle.loads, pickle.dumps(job))

        def by_tile(export: Export, predictor: Predictor, source: Path, plane: Plane) -> ClassMap:
            cells = predictor.image.bounds.tiles(CELL)
            opening = source, source.stat().st_mtime_ns, tuple(plane.items())
            ahead: deque[Any] = deque()
            limit = _TASKS_AHEAD * max(sum(client.nthreads().values()), 1)

            def rendered() -> Iterator[Rendered]:
                for start in range(0, len(cells), _CELLS_PER_TASK):
                    work = pickle.dumps((export, opening, predictor.estimates, cells[start : start + _CELLS_PER_TASK]))
                    ahead.append(client.submit(_render, remote_job, work, pure=False))
                    if len(ahead) > limit:
                        yield from ahead.popleft().result()
                while ahead:
                    yield from ahead.popleft().result()

            with export.writing(predictor.image) as writer:
                return writer.add(predictor.image, rendered())

        from distributed import as_completed

        large = [source for source in stems if is_large(source)]
        small = {client.submit(_whole, remote_job, s, stems[s], pure=False): s for s in stems if s not in large}
        for future in as_completed(small, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:
                outcome = Outcome(problem=f"The cluster could not finish it: {error!r}.")
            yield small[future], outcome
        for finished, source in enumerate(large, len(small)):
            with part_of_progress(finished / len(stems), 1 / len(stems)):
                outcome = job(source, stems[source], by_tile)
            yield source, outcome


def _connect(address: str, stack: ExitStack) -> Any:
    try:
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise BayesBrushError(
            '--scheduler needs the cluster extra: run pip install ".[cluster]" in the BayesBrush folder.'
        ) from error
    try:
        if address == "local":
            cluster = LocalCluster(
                n_workers=WORKERS,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                silence_logs=logging.CRITICAL,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
            address = stack.enter_context(cluster).scheduler_address
        return stack.enter_context(Client(address, timeout=_PATIENCE, set_as_default=False))
    except (OSError, ValueError) as error:
        raise BayesBrushError(f"No Dask scheduler answered at {address}.") from error


def _whole(job: Job, source: Path, stem: str) -> Outcome:
    with on_this_thread():
        return job(source, stem)


def _render(job: Job, work: bytes) -> list[Rendered]:
    cells: list[Box]
    export, opening, estimates, cells = pickle.loads(work)
    predictor = Predictor(job.model, _opened(*opening), estimates=estimates)
    with on_this_thread():
        return [export.render(predictor, cell) for cell in cells]


@lru_cache(maxsize=1)
def _opened(source: Path, modified: int, plane: tuple[tuple[str, int], ...]) -> Image:
    """`modified` is part of the cache's key, since workers outlive a run."""
    return open_image(source, dict(plane))
