"""Blocking calls, made on a few threads that each hold one connection to each server."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock, Thread, current_thread
from typing import TypeVar

import psycopg

from kh_core.base.errors import HubError

Result = TypeVar("Result")
CALL_SECONDS = 30


class _Call:
    """One piece of work. Its thread cannot go on to the next while it is being cancelled."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._thread: Thread | None = None

    def run(self, work: Callable[[], Result]) -> Result:
        self._thread = current_thread()
        try:
            return work()
        finally:
            with self._lock:
                self._thread = None

    def cancel(self, cancel: Callable[[Thread], None]) -> None:
        with self._lock:
            if self._thread:
                cancel(self._thread)


class Threads:
    def __init__(self, count: int, name: str, cancel: Callable[[Thread], None] = lambda _: None) -> None:
        """`cancel` stops what a thread is doing, once no one waits for it."""
        self._pool, self._cancel = ThreadPoolExecutor(count, name), cancel

    async def call(self, work: Callable[[], Result], seconds: float = CALL_SECONDS) -> Result:
        call = _Call()
        try:
            async with asyncio.timeout(seconds):
                return await asyncio.get_running_loop().run_in_executor(self._pool, call.run, work)
        except TimeoutError:
            await asyncio.to_thread(call.cancel, self._cancel)
            raise HubError(f"There was no answer within {seconds} seconds: try again.") from None
        except psycopg.Error as error:  # its text may quote the request
            raise HubError(f"A database server failed ({type(error).__name__}): try again.") from None
