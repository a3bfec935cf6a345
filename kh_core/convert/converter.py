"""The way in: Markdown and text are converted on the spot, everything else in child processes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING, Self, TypeVar

from kh_core.base.errors import DocumentError
from kh_core.base.machine import CORES
from kh_core.convert.readers import convert_file
from kh_core.convert.registry import format_for, too_large_reason, unsupported_reason
from kh_core.convert.result import Converted, IsWithdrawn
from kh_core.convert.signatures import is_plain_text

if TYPE_CHECKING:
    from kh_core.catalog.conversion import Conversion
    from kh_core.convert.pool import IsolatedPool

K = TypeVar("K")
T = TypeVar("T")


class Converter:
    """Safe to share between threads. No process starts until a file needs one."""

    def __init__(self, settings: Conversion, read: Callable[..., Converted] = convert_file) -> None:
        self._settings, self._read = settings, read
        self._workers = settings.workers or min(CORES, 8)  # each may take the whole memory cap
        self._pool: IsolatedPool | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def convert(self, name: str, data: bytes, is_withdrawn: IsWithdrawn | None = None) -> Converted:
        """The members of a container that `is_withdrawn` picks are left out, name and all. It must be picklable."""
        started = self._start(name, data, is_withdrawn)
        return _unless_failed(started.result() if isinstance(started, Future) else started)

    def in_child(self, function: Callable[..., T], *arguments: object) -> T:
        """Calls a function in a child process, under a conversion's limits of time and memory."""
        return _unless_failed(self._started_pool().submit(function, *arguments).result())

    def convert_many(
        self, jobs: Iterable[tuple[K, str, bytes]], is_withdrawn: IsWithdrawn | None = None
    ) -> Iterator[tuple[K, Converted | DocumentError]]:
        """Each job's token with its outcome, in any order. Jobs are drawn only as workers come free."""
        running: dict[Future[Converted | DocumentError], K] = {}
        for token, name, data in jobs:
            started = self._start(name, data, is_withdrawn)
            if not isinstance(started, Future):
                yield token, started
                continue
            running[started] = token
            is_full = len(running) >= 2 * self._workers
            for done in wait(running, None if is_full else 0, FIRST_COMPLETED).done:
                yield running.pop(done), done.result()
        while running:
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(done), done.result()

    def _start(
        self, name: str, data: bytes, is_withdrawn: IsWithdrawn | None
    ) -> Converted | DocumentError | Future[Converted | DocumentError]:
        claimed = format_for(name, self._settings)
        if claimed is None:
            return DocumentError(unsupported_reason(name))
        if reason := too_large_reason(len(data), self._settings):
            return DocumentError(reason)
        if data and not (claimed.is_light and is_plain_text(data)):
            return self._started_pool().submit(self._read, claimed.kind, data, self._settings, is_withdrawn)
        try:
            return self._read(claimed.kind, data, self._settings)
        except DocumentError as error:
            return error

    def _started_pool(self) -> IsolatedPool:
        from kh_core.convert.pool import IsolatedPool

        with self._lock:
            if self._pool is None:
                # Docling's layout pipeline keeps the memory that it has used.
                tasks = 5 if self._settings.pdf == "docling" else 200
                self._pool = IsolatedPool(self._workers, self._settings.timeout, self._settings.memory_mb, tasks)
            return self._pool


def _unless_failed(outcome: T | DocumentError) -> T:
    if isinstance(outcome, DocumentError):
        raise outcome
    return outcome
