"""Running a job on Dask: a task for each small file, and for each run of tiles in a large one."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from bayesbrush._util.boxes import CELL
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.installation import needs_extra
from bayesbrush._util.threads import WORKERS, checkpoint, on_this_thread, part_of_progress
from bayesbrush.batch.job import Job
from bayesbrush.batch.local import Results, by_size
from bayesbrush.batch.outcome import Outcome
from bayesbrush.data.image import Image
from bayesbrush.io.export.maps import Export, Rendered
from bayesbrush.io.files import file_stamp
from bayesbrush.io.images.listing import Source
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.training import FEATURE_BYTES

_CELLS_PER_TASK = 8
_TASKS_AHEAD = 3  # for each of the cluster's threads
_PATIENCE = 20  # seconds, for a scheduler or its first worker
_POLL = 0.5  # seconds


def run_on_cluster(job: Job, stems: dict[Source, str], address: str) -> Results:
    with ExitStack() as stack:
        try:
            cluster = _Cluster(_connect(address, stack), address, job)
            small, large = by_size(list(stems))
            futures = cluster.ahead((_whole, source, stems[source]) for source in small)
            for source, future in zip(small, futures, strict=True):
                try:
                    outcome = cluster.result(future)
                except ConnectionError:
                    raise
                except Exception as error:
                    outcome = Outcome(problem=f"The cluster could not finish it: {error!r}.")
                checkpoint()
                yield source, outcome
            for finished, source in enumerate(large, len(small)):
                with part_of_progress(finished / len(stems), 1 / len(stems)):
                    outcome = job(source, stems[source], partial(cluster.rendered, source))
                yield source, outcome
        except ConnectionError as error:
            raise BayesBrushError(f"{error} Run the command again to resume.") from error


class _ClusterLost(ConnectionError):
    """It ends the run, where any other failure costs one file."""


class _Cluster:
    def __init__(self, client: Any, address: str, job: Job) -> None:
        self._client, self._address = client, address
        self._had_workers = time.monotonic()
        while not (threads := self._threads()):
            time.sleep(_POLL)
        self._limit = _TASKS_AHEAD * threads
        # Made by a task, not scattered, so that the scheduler can make it again when a worker dies.
        self._job = client.submit(pickle.loads, pickle.dumps(job))

    def ahead(self, tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """The futures of (function, *arguments) in order, each submitted a little before it is wanted."""
        waiting: deque[Any] = deque()
        for function, *arguments in tasks:
            self._require_scheduler()
            waiting.append(self._client.submit(function, self._job, pickle.dumps(arguments), pure=False))
            if len(waiting) > self._limit:
                yield waiting.popleft()
        yield from waiting

    def result(self, future: Any) -> Any:
        while not future.done():
            with suppress(Exception):  # a task's own failure is raised below
                future.exception(timeout=_POLL)
            if not future.done():
                # Workers may have joined since the start.
                self._limit = max(self._limit, _TASKS_AHEAD * self._threads())
        self._had_workers = time.monotonic()
        if future.status == "cancelled":
            raise self._lost()
        return future.result()

    def rendered(self, source: Source, export: Export, predictor: Predictor) -> Iterator[Rendered]:
        cells, image = predictor.image.bounds.tiles(CELL), (source, file_stamp(source.path), predictor.image.plane)
        runs = (cells[start : start + _CELLS_PER_TASK] for start in range(0, len(cells), _CELLS_PER_TASK))
        adapted = replace(predictor.adapted, reference=None)  # the workers have that already
        for future in self.ahead((_render, export, *image, adapted, run) for run in runs):
            yield from self.result(future)

    def _threads(self) -> int:
        checkpoint()
        self._require_scheduler()
        try:
            threads = int(sum(self._client.nthreads().values()))
        except (OSError, AttributeError) as error:
            raise self._lost() from error
        if threads:
            self._had_workers = time.monotonic()
        elif time.monotonic() - self._had_workers > _PATIENCE:
            raise _ClusterLost(f"The Dask scheduler at {self._address} has had no workers for {_PATIENCE} seconds.")
        return threads

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> _ClusterLost:
        return _ClusterLost(f"The connection to the Dask scheduler at {self._address} was lost.")


def _connect(address: str, stack: ExitStack) -> Any:
    try:
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise BayesBrushError(f"--scheduler {needs_extra('cluster')}") from error
    # Its own account of a lost scheduler would bury our one sentence.
    logger = logging.getLogger("distributed")
    stack.callback(logger.setLevel, logger.level)
    logger.setLevel(logging.CRITICAL)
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


def _whole(job: Job, arguments: bytes) -> Outcome:
    with on_this_thread():
        return job(*pickle.loads(arguments))


def _render(job: Job, arguments: bytes) -> list[Rendered]:
    export, source, stamp, plane, adapted, cells = pickle.loads(arguments)
    image, features = _opened(job, source, stamp)
    image = image.at_plane(plane)
    predictor = Predictor(job.mapper.model, image, features, job.mapper.painted.on(image), adapted=adapted)
    with on_this_thread():
        return [export.render(predictor, cell) for cell in cells]


@lru_cache(maxsize=1)
def _opened(job: Job, source: Source, stamp: object) -> tuple[Image, FeatureStore]:
    """`stamp` is part of the cache's key, since workers outlive a run. A stack's planes share their features."""
    image = job.open(source)
    return image, FeatureStore(FEATURE_BYTES if image.stack else 0)
