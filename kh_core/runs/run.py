"""A run as its stages see it: what it may work on, when it must stop, and how it spreads over threads."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs import capacity
from kh_core.runs.window import is_night

Item = TypeVar("Item")
Result = TypeVar("Result")
_GRACE_SECONDS = 3.0
_COUNTING = threading.Lock()


class Paused(Exception):
    """The run stops at a checkpoint, with nothing wrong. What is left stays in the database for a later one."""


class WindowClosed(Paused):
    """The run is heavy work, and it is day."""


class _Abandoned(Exception):
    """Another thread failed, or the run was interrupted."""


@dataclass(frozen=True)
class Options:
    automatic: bool = False
    """No one asked for it to run now."""
    listed: bool = False
    """Whoever launched it has made its listing."""
    retry_failed: bool = False
    reingest: bool = False
    now: bool = False
    """It takes work that waits for the night, at any hour."""
    nightly: bool = False
    """It takes work that waits for the night, and stops when the window closes."""
    backfill: str | None = None
    """The Dagster backfill that it is part of. Such a run sleeps through the day instead of ending."""
    publishes: bool = False
    """It includes the last stage, so an earlier one may publish what is ready."""
    shards: int = 1
    spans_processes: bool = False


@dataclass
class Run:
    hub: Hub
    dataset: str
    lane: str
    options: Options = field(default_factory=Options)
    counts: Counter[str] = field(default_factory=Counter)
    reingest_requested: bool = False
    stop: BaseException | None = None
    """Set from any thread, and raised at the next checkpoint."""
    before_commit: Callable[[], None] = lambda: None
    """Called before each publication, so that whoever drives the run can bring the two servers level."""
    after_wave: Callable[[], None] = lambda: None
    """Called when part of a large change has been published early, for the work that follows publication."""
    on_sleep: Callable[[datetime | None], None] = lambda _: None
    """Told when a backfill's run will wake, whenever that changes, and None once it has."""

    @property
    def ref(self) -> SourceRef:
        return SourceRef(self.dataset, self.lane)

    @property
    def scope(self) -> dict[str, object]:
        """The parameters of `workable_documents`."""
        options = self.options
        takes = ["size", "reingest"] if options.now or options.nightly else [] if options.automatic else ["size"]
        return {"dataset": self.dataset, "lane": self.lane, "takes": takes}

    @property
    def waits(self) -> str | None:
        """What the vectors of the words that it publishes wait for, should it stop before it has them."""
        return "size" if self.options.nightly else None

    def count(self, counts: Counter[str]) -> None:
        """Adds to what the run's record will show."""
        with _COUNTING:
            self.counts.update(counts)

    def checkpoint(self) -> None:
        if self.stop:
            raise self.stop

    def await_night(self) -> None:
        """Pauses a nightly run by day. Heavy work calls this before it starts."""
        if self.options.nightly and not is_night(self.hub):
            raise WindowClosed("The night window is closed, so the rest waits for it to open.")

    def in_threads(
        self, work: Callable[[Item], Result], items: Iterable[Item], threads: int, stoppable: bool = True
    ) -> list[Result]:
        """Python and Postgres overlap, each thread on its own connection. After a failure, work in hand is finished."""
        waiting = list(items)[::-1]
        results: list[Result] = []
        errors: list[BaseException] = []
        abandoned = _Abandoned()

        def drain() -> None:
            while waiting:
                try:
                    item = waiting.pop()
                except IndexError:
                    return
                if stoppable:
                    self.checkpoint()
                results.append(work(item))

        def guarded() -> None:
            try:
                drain()
            except BaseException as error:
                errors.append(error)
                self.stop = self.stop or abandoned
                self.hub.close()
            else:
                self.hub.pass_connections_on()

        threads = min(threads, len(waiting))
        if threads <= 1 or (threads := min(threads, capacity.spare_threads(self.hub))) <= 1:
            drain()
            return results
        workers = [threading.Thread(target=guarded, daemon=True) for _ in range(threads)]
        try:
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
        except BaseException:
            self.stop = abandoned
            for worker in workers:
                worker.join(_GRACE_SECONDS / len(workers))
            raise
        if self.stop is abandoned:
            self.stop = None
        if errors:  # where calls are nested, a thread may stop for an error before that error arrives here
            raise next((error for error in errors if not isinstance(error, _Abandoned)), errors[0])
        return results
