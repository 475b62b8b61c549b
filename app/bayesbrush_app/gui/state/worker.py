"""Work off the GUI thread. Every callback comes back on it, and none comes from a job that was superseded."""

import ctypes
import platform
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from bayesbrush._util.errors import BayesBrushError, Cancelled
from bayesbrush._util.threads import Monitor, monitored, single_threaded_blas

Result = TypeVar("Result")

_MOST_THREADS = 64  # more than there are lanes, so that none waits for another; they start only as needed
_M_ARENA_MAX = -8
_current = threading.local()


class Priority(Enum):
    URGENT = auto()  # what the user is waiting to see
    NORMAL = auto()
    BACKGROUND = auto()  # it starts only while no urgent lane is busy


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[str], None] | None
    patient: bool
    monitor: Monitor = field(default_factory=Monitor)


def publish(callback: Callable[[Result], None], value: Result) -> None:
    """From inside a job: hand part of its result to the GUI thread."""
    _current.publish(callback, value)


class Workers(QObject):
    idle = Signal()
    refused = Signal(str)  # bad input that the job's owner did not ask to hear about
    crashed = Signal(object)
    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # Python hands over between threads every 5 ms by default, and a repaint waits for many such turns.
        sys.setswitchinterval(0.0005)
        if platform.libc_ver()[0] == "glibc":
            # With a heap for each thread, what one has freed is lost to the others: 250 MiB on a large scan.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
        self._lanes: list[Lane] = []
        self._retired: list[Lane] = []
        self.closed = False
        self.threads = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="bayesbrush-lane")
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def lane(self, queued: bool = False, priority: Priority = Priority.NORMAL) -> "Lane":
        self._lanes.append(Lane(self, queued, priority))
        return self._lanes[-1]

    @property
    def hurried(self) -> bool:
        return any(lane.busy for lane in self._lanes if lane.priority is Priority.URGENT)

    def start_waiting(self) -> None:
        for lane in list(self._lanes):
            lane.start_next()

    def retire(self, lane: "Lane") -> None:
        """It takes no more work, and is dropped once its job has stopped."""
        self._retired.append(lane)
        self._lanes = [kept for kept in self._lanes if kept.busy or kept not in self._retired]
        self._retired = [kept for kept in self._retired if kept.busy]

    @property
    def busy(self) -> bool:
        return any(lane.busy for lane in self._lanes)

    def close(self) -> None:
        self.closed = True
        for lane in list(self._lanes):
            lane.cancel()
        self.threads.shutdown()

    def post(self, call: Callable[[], None]) -> None:
        self._posted.emit(call)

    def _call(self, call: Callable[[], None]) -> None:
        if not self.closed:
            call()


class Lane:
    """One job runs at a time. The newest wins, unless the lane is `queued`, when all run in order."""

    def __init__(self, workers: Workers, queued: bool, priority: Priority) -> None:
        self._workers, self._queued, self.priority = workers, queued, priority
        self._waiting: deque[_Job] = deque()
        self._running: _Job | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None or bool(self._waiting)

    def submit(
        self,
        work: Callable[[], Result],
        done: Callable[[Result], object] | None = None,
        failed: Callable[[str], None] | None = None,
        patient: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """A `patient` job lets a running patient one finish, so that a dragged slider shows every frame it can."""
        if self._workers.closed:
            return
        if not self._queued:
            self._waiting.clear()
            if self._running and not (patient and self._running.patient):
                self._running.monitor.cancelled.set()
        job = _Job(work, done, failed, patient)
        if progress:
            job.monitor = Monitor(lambda share: self._publish(job, progress, share))
        self._waiting.append(job)
        self.start_next()

    def cancel(self) -> None:
        self._waiting.clear()
        if self._running:
            self._running.monitor.cancelled.set()

    def start_next(self) -> None:
        if self.priority is Priority.BACKGROUND and self._waiting and self._workers.hurried:
            return
        if self._running is None and self._waiting and not self._workers.closed:
            self._running = self._waiting.popleft()
            self._workers.threads.submit(self._run, self._running)

    def _run(self, job: _Job) -> None:
        _current.publish = lambda callback, value: self._publish(job, callback, value)
        callback: Callable[[Any], object] | None
        value: object
        try:
            with monitored(job.monitor), single_threaded_blas:
                callback, value = job.done, job.work()
        except Cancelled:
            callback, value = None, None
        except BayesBrushError as error:
            callback, value = job.failed or self._workers.refused.emit, str(error)
        except Exception as error:
            # Not as the job's outcome, which is dropped once the job is cancelled, as `failed` may well do.
            self._workers.post(partial(self._workers.crashed.emit, error))
            callback, value = None, None
            if job.failed:
                self._publish(job, job.failed, "")
        self._workers.post(lambda: self._finish(job, callback, value))

    def _publish(self, job: _Job, callback: Callable[[Any], None], value: object) -> None:
        self._workers.post(lambda: None if job.monitor.cancelled.is_set() else callback(value))

    def _finish(self, job: _Job, callback: Callable[[Any], object] | None, value: object) -> None:
        self._running = None
        try:
            if callback and not job.monitor.cancelled.is_set():
                callback(value)
        finally:
            self.start_next()
            self._workers.start_waiting()
            if not self._workers.busy:
                self._workers.idle.emit()
