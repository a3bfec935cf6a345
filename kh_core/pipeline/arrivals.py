"""Publishes the words of new documents while the rest are still being converted, where that is slow."""

import threading
import time
from collections.abc import Callable

from kh_core.db.knowledge import moves as moves_sql
from kh_core.db.knowledge import publication as sql
from kh_core.pipeline.widening.marked_map import MarkedMap
from kh_core.runs.run import Run

PAUSE_SECONDS = 5.0
SLOW_CONVERSION = 50  # documents a second; above it, publishing in one go is quicker, and the wait is short


class Arrivals:
    def __init__(self, run: Run, publish: Callable[[], None]) -> None:
        self._run, self._publish, self._publishing = run, publish, threading.Lock()
        self._started, self._converted = time.monotonic(), 0
        self._due = self._started + PAUSE_SECONDS

    def note(self, documents: int) -> None:
        """Called from any thread when so many more conversions have been stored."""
        self._converted += documents
        now = time.monotonic()
        if now < self._due or self._converted > SLOW_CONVERSION * (now - self._started):
            return
        if self._publishing.acquire(blocking=False):
            try:
                if self._only_adds():
                    self._publish()
                # Publishing takes a fifth of the time at most.
                self._due = time.monotonic() + max(PAUSE_SECONDS, 4 * (time.monotonic() - now))
            finally:
                self._publishing.release()

    def _only_adds(self) -> bool:
        """The brake and the rules on moved and copied texts judge any other change whole, once it is converted."""
        run, hub = self._run, self._run.hub
        return (
            run.options.publishes
            and run.options.shards == 1
            and hub.datasets[run.dataset].brake.tokens is None
            and not MarkedMap(hub, run.ref).is_divided
            and not sql.changes_served.one(hub.knowledge, **run.scope)
            and not moves_sql.departures.all(hub.knowledge, **run.scope)
        )
