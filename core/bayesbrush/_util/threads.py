"""Work on all cores, with cancellation and progress that reach through any depth of calls."""

import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from bayesbrush._util.errors import Cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a tile's features, so the cap on threads is also a cap on memory.
WORKERS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 6)


@dataclass(frozen=True)
class Monitor:
    """The handle on one piece of work: set `cancelled` to stop it; `progress` hears the share done."""

    progress: Callable[[float], None] = lambda share: None
    cancelled: threading.Event = field(default_factory=threading.Event)


_monitor: contextvars.ContextVar[Monitor | None] = contextvars.ContextVar("monitor", default=None)
# Set when the caller of a `parallel_map` has left, as on Ctrl-C. Its items then stop at their next checkpoint.
_abandoned: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar("abandoned", default=None)
_in_pool = contextvars.ContextVar("in_pool", default=False)


@contextmanager
def monitored(monitor: Monitor | None) -> Iterator[None]:
    token = _monitor.set(monitor)
    try:
        yield
    finally:
        _monitor.reset(token)


@contextmanager
def part_of_progress(start: float, share: float) -> Iterator[None]:
    """Within this block, progress from 0 to 1 counts as `share` of the whole. With no share it is mute."""
    outer = _monitor.get() or Monitor()

    def forward(done: float) -> None:
        if share:
            outer.progress(start + share * done)

    with monitored(Monitor(forward, outer.cancelled)):
        yield


def checkpoint(share_done: float | None = None) -> None:
    """Raise `Cancelled` if the work in hand was cancelled; otherwise report its progress, if given."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise Cancelled
    if monitor := _monitor.get():
        if monitor.cancelled.is_set():
            raise Cancelled
        if share_done is not None:
            monitor.progress(share_done)


def give_way(seconds: float) -> None:
    """Wait before starting heavy work that the user's next move may well cancel."""
    if monitor := _monitor.get():
        monitor.cancelled.wait(seconds)
    checkpoint()


class _SingleThreadedBlas:
    """BLAS's thread count is global, so it is restored only when the last of our threads leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *details: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.close()


_controller = cache(ThreadpoolController)
single_threaded_blas = _SingleThreadedBlas()


@contextmanager
def on_this_thread() -> Iterator[None]:
    """For work whose cores someone else shares out."""
    token = _in_pool.set(True)
    try:
        with single_threaded_blas:
            yield
    finally:
        _in_pool.reset(token)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, None]:
    """Results in order, computed a few ahead on all cores. A nested call runs on its caller's thread."""

    def run(item: Item) -> Result:
        checkpoint()
        return function(item)

    def run_in_pool(item: Item) -> Result:
        _in_pool.set(True)
        _abandoned.set(abandoned)
        return run(item)

    abandoned = threading.Event()
    with single_threaded_blas:
        if len(items) < 2 or WORKERS == 1 or _in_pool.get():
            yield from map(run, items)
            return
        pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="bayesbrush")
        try:
            ahead: deque[Future[Result]] = deque()
            for item in items:
                ahead.append(pool.submit(contextvars.copy_context().run, run_in_pool, item))
                if len(ahead) > 2 * WORKERS:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def for_each(function: Callable[[Item], object], items: Sequence[Item]) -> None:
    """For many quick items with no results. Each core takes the next itself, so no thread is woken between them."""
    waiting, done, reporting = deque(items), count(1), threading.Lock()

    def work(_: int) -> None:
        try:
            while True:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                function(item)
                with reporting:  # so that progress never steps back
                    checkpoint(next(done) / len(items))
        finally:
            waiting.clear()  # after a failure, the others stop too

    list(parallel_map(work, range(min(WORKERS, len(items)))))


def with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    try:
        for done, item in enumerate(items, 1):
            yield item
            checkpoint(done / total)
    finally:
        # A traceback keeps the generator alive, and with it a pool's threads, unless it is closed here.
        if isinstance(items, Generator):
            items.close()
