"""The delay between requests to one host.

A sensor, a run and a command are separate processes that may all want one host, so the time of its last request is
kept in a file that they share.
"""

import asyncio
import fcntl
import os
import struct
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from kh_core.web.fetch.errors import NotAsked
from kh_core.web.fetch.shared_files import shared_file

_TIME = struct.Struct("d")


class Pacer:
    def __init__(self, delay: float) -> None:
        self._delays: defaultdict[str, float] = defaultdict(lambda: delay)
        self._queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def slow_down(self, host: str, delay: float) -> None:
        self._delays[host] = max(self._delays[host], delay)

    async def turn(self, host: str, start_by: float | None = None) -> None:
        """Returns when the host may be asked, unless that would be after `start_by` on the monotonic clock."""
        async with self._queues[host]:
            wait = 0.0
            while start_by is None or time.monotonic() + wait <= start_by:
                if wait:
                    await asyncio.sleep(wait)
                if not (wait := self._claim(host)):
                    return
        raise NotAsked("its turn did not come in the time allowed", transient=True)

    def answered(self, host: str) -> None:
        """Counts the delay from now, since a request reaches its host some time after its turn."""
        if self._delays[host]:
            with self._last_request(host) as file:
                os.pwrite(file, _TIME.pack(time.time()), 0)

    def _claim(self, host: str) -> float:
        """Books a request for now and returns 0, or returns how many seconds there are to wait."""
        if not (delay := self._delays[host]):
            return 0
        with self._last_request(host) as file:
            since: float = time.time() - _TIME.unpack(os.pread(file, _TIME.size, 0).ljust(_TIME.size, b"\0"))[0]
            if 0 <= since < delay:
                return delay - since
            os.pwrite(file, _TIME.pack(time.time()), 0)
        return 0

    @contextmanager
    def _last_request(self, host: str) -> Iterator[int]:
        with shared_file(host) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
