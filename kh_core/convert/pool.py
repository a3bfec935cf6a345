"""Child processes in which a hang, a crash or a runaway costs one document."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar
from weakref import WeakSet

from loky.backend.context import LokyContext
from loky.backend.process import LokyProcess
from pebble import ProcessExpired, ProcessPool

from kh_core.base.errors import DocumentError
from kh_core.convert import worker

T = TypeVar("T")


class _Redirection:
    """The process that unpickles this sends its standard output to standard error."""

    def __reduce__(self) -> tuple[Callable[[int, int], int], tuple[int, int]]:
        return os.dup2, (2, 1)


def _new_process(**options: Any) -> Any:
    # Otherwise a file of the working folder's, such as email.py, would be taken for the module of that name.
    process = LokyProcess(env={"PYTHONSAFEPATH": "1"}, **options)
    # Loky prints a failure to load the rest of the process, and the parent's standard output may have to be JSON.
    process.__dict__ = {"redirection": _Redirection(), **vars(process)}
    return process


class WorkerContext(LokyContext):  # type: ignore[misc]
    Process = staticmethod(_new_process)


class IsolatedPool:
    def __init__(self, workers: int, timeout: timedelta, memory_mb: int, recycle_after: int) -> None:
        self._seconds = timeout.total_seconds()
        self._memory_mb = memory_mb
        # Loky starts a clean interpreter: unlike fork it is safe among threads, and unlike spawn it does not
        # import the parent's main module, which may be all of Dagster.
        self._new_pool = partial(
            ProcessPool, workers, recycle_after, worker.prepare, (os.getpid(), memory_mb, workers), WorkerContext()
        )
        # The kernel kills a worker when the thread that started it ends, so that thread is ours and not a caller's.
        self._starter = ThreadPoolExecutor(1)
        self._pool: ProcessPool | None = None
        self._tasks = WeakSet[Future[Any]]()
        # A daemon, such as a Celery worker, is refused children lest they be orphaned. Ours die with it.
        if multiprocessing.current_process().daemon:
            multiprocessing.current_process().daemon = False

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T | DocumentError]:
        """Call the function in a child. The future never raises: a failure is its result."""
        outcome: Future[T | DocumentError] = Future()
        task = self._starter.submit(self._schedule, [function, self._memory_mb, *arguments]).result()
        task.add_done_callback(lambda done: outcome.set_result(self._outcome(done)))
        return outcome

    def close(self) -> None:
        self._starter.submit(self._stop).result()
        self._starter.shutdown()

    def _schedule(self, arguments: list[object]) -> Future[Any]:
        if self._pool is None or not self._pool.active:  # a worker killed from outside, mid-message, breaks the pool
            self._stop()
            self._pool = self._new_pool()
        task = self._pool.schedule(worker.run, arguments, timeout=self._seconds)
        self._tasks.add(task)
        return task

    def _stop(self) -> None:
        if self._pool is not None:
            self._pool.stop()  # type: ignore[no-untyped-call]
            self._pool.join()
        # Pebble leaves these unanswered, and a thread that waits for one would keep the process from ending.
        for task in list(self._tasks):
            if not task.done():
                task.set_exception(BrokenExecutor())

    def _outcome(self, task: Future[T | DocumentError]) -> T | DocumentError:
        match task.exception():
            case None:
                return task.result()
            case TimeoutError():
                return DocumentError(
                    f"conversion took longer than {self._seconds:,.0f} seconds: "
                    "split the file, or raise conversion.timeout"
                )
            case ProcessExpired(exitcode=worker.OUT_OF_MEMORY):
                return worker.out_of_memory(self._memory_mb)
            case ProcessExpired(exitcode=status):
                return DocumentError(
                    f"the converter crashed on this file (exit status {status}): export it again from its original"
                )
            case error:
                return DocumentError(f"the converter stopped ({type(error).__name__})", transient=True)
