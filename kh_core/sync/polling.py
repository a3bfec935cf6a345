"""The automatic listings of the sources that are due, within one tick of a sensor."""

import threading
import time
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta

from kh_core.catalog.sources.rows import PushSource
from kh_core.db.knowledge.sources import SourceState
from kh_core.db.locks import claim
from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs import queue
from kh_core.runs.run import Options
from kh_core.sources import source_status
from kh_core.sync import driver

_LISTING_SECONDS = 20.0
_TICK_SECONDS = 25.0
_THREADS = 4
_WATCHED_REST, _LONGEST_WATCHED_REST = 200, timedelta(minutes=5)
"""Between its listings, a watched folder waits this many times as long as one took, and at most so long."""


def list_due(hub: Hub, sensor: str) -> int:
    """Lists the due sources of one sensor, and gives their number. What is left is first in line at the next tick."""
    states = source_status.states(hub)
    due = [
        ref
        for ref in hub.sources(lambda source: source.enabled and source.sensor == sensor)
        if _is_due(hub, ref, states)
    ]
    due.sort(key=lambda ref: states[ref].listed_at or datetime.min.replace(tzinfo=UTC), reverse=True)
    total, closing = len(due), time.monotonic() + _TICK_SECONDS

    def drain() -> None:
        with hub:
            while due and time.monotonic() < closing:
                try:
                    ref = due.pop()
                except IndexError:
                    return
                # The time of a listing of feeds may have gone on a poll, which an automatic one does not make.
                polled = hub.source(ref).sensor == "feed"
                _poll(hub, ref, too_slow=not polled and (states[ref].listing_seconds or 0) >= _LISTING_SECONDS)

    # A share that has gone away can block a thread for good, so the tick does not wait on any for long.
    threads = [threading.Thread(target=drain, daemon=True) for _ in range(min(_THREADS, total))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(closing + _LISTING_SECONDS + 5 - time.monotonic(), 0))
    return total - len(due)


def watch_claim(hub: Hub, ref: SourceRef) -> AbstractContextManager[list[int]]:
    """The lock that a watcher holds while it sees every change to a source, so that the sensor can list it less."""
    return claim(hub.knowledge, f"watched/{ref}")


def _is_watched(hub: Hub, ref: SourceRef) -> bool:
    with watch_claim(hub, ref) as is_free:
        return not is_free


def _is_due(hub: Hub, ref: SourceRef, states: dict[SourceRef, SourceState]) -> bool:
    source, state = hub.source(ref), states.get(ref)
    if state is None:
        return False
    if state.listed_at is None:
        return not (isinstance(source, PushSource) and _is_watched(hub, ref))
    rested, took = state.now - state.listed_at, timedelta(seconds=state.listing_seconds or 0)
    last = queue.last_of_lane(hub, ref.dataset, ref.name)
    if last and last.state == "failed" and not queue.is_backing_off(last):  # a retry does not wait for the interval
        return (ref.dataset, ref.name) not in queue.busy_lanes(queue.open_runs(hub))
    if rested < max(source.every, 4 * took):  # a slow source is not kept listing all day
        return False
    if "every" in source.model_fields_set or rested >= min(_WATCHED_REST * took, _LONGEST_WATCHED_REST):
        return True
    return not _is_watched(hub, ref) or (last is not None and last.state != "succeeded")


def _poll(hub: Hub, ref: SourceRef, too_slow: bool) -> None:
    started = time.monotonic()

    def checkpoint() -> None:
        if too_slow or time.monotonic() - started > _LISTING_SECONDS:
            raise driver.TooSlow(_LISTING_SECONDS)

    with claim(hub.knowledge, f"listing/{ref}") as claimed:
        if claimed:
            driver.sync(hub, ref, Options(automatic=True), checkpoint=checkpoint)
