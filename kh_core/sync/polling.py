"""Automatic listings: of the sources that are due, within one tick of a sensor, and of one that has just changed."""

import threading
import time
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta

from kh_core.catalog.sources.rows import PushSource
from kh_core.control import planner
from kh_core.control.work import INGEST, Lane, Task
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge.sources import SourceState
from kh_core.db.locks import claim
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline.listing import Listing, list_source
from kh_core.runs import queue
from kh_core.runs.run import Options
from kh_core.sources import source_status

_LISTING_SECONDS = 20.0
_TICK_SECONDS = 25.0
_THREADS = 4
_WATCHED_REST, _LONGEST_WATCHED_REST = 200, timedelta(minutes=5)
"""A watched folder rests for this many times as long as its listing took."""
_FEW_DOCUMENTS = 100


class _OutOfTime(Exception):
    pass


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
    """The claim of whoever sees every change to a source as it happens, and answers it with `sync_changed`."""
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
    if rested < max(source.every, 4 * took):  # a slow source is not kept listing all day
        return False
    if "every" in source.model_fields_set or rested >= min(_WATCHED_REST * took, _LONGEST_WATCHED_REST):
        return True
    last = queue.last_of_lane(hub, ref.dataset, ref.name)  # it takes a listing to try a failed run again
    return not _is_watched(hub, ref) or (last is not None and last.state != "succeeded")


def _poll(hub: Hub, ref: SourceRef, too_slow: bool) -> None:
    """Lists one source. If that is too slow or fails, a run takes over, which has no time limit and shows errors."""
    started = time.monotonic()

    def checkpoint() -> None:
        if time.monotonic() - started > _LISTING_SECONDS:
            raise _OutOfTime

    with claim(hub.knowledge, f"listing/{ref}") as claimed:
        if not claimed:
            return
        try:
            if too_slow:
                raise _OutOfTime
            listing = list_source(hub, ref, automatic=True, checkpoint=checkpoint)
        except Exception as error:
            seconds = max(time.monotonic() - started, _LISTING_SECONDS if isinstance(error, _OutOfTime) else 0)
            sources_sql.note_attempt.run(hub.knowledge, dataset=ref.dataset, source=ref.name, seconds=seconds)
            if not queue.is_backing_off(queue.last_of_lane(hub, ref.dataset, ref.name)):
                queue.enqueue(hub, ref.dataset, ref.name)
            return
    if _needs_another_run(hub, ref, listing):
        queue.enqueue(hub, ref.dataset, ref.name, listing.counts)


def sync_changed(hub: Hub, launch: planner.Launch, ref: SourceRef) -> None:
    """Lists a source that has just changed, and launches a small run at once. A large one is queued like any other."""
    listing = list_source(hub, ref, automatic=True, prompted=not isinstance(hub.source(ref), PushSource))
    if not _needs_another_run(hub, ref, listing):
        return
    found = source_status.of_source(hub, ref)
    is_small = found["pending"] - found["waiting"] - found["held"] <= _FEW_DOCUMENTS
    at_once = is_small and not (found["waiting"] and _is_running(hub, ref))  # the night's run may last for hours
    queue.enqueue(hub, ref.dataset, ref.name, listing.counts, launched=at_once)
    if at_once:
        launch(Task(INGEST, Lane(ref.dataset, ref.name, str(ref)), Options(automatic=True, listed=True)))


def _needs_another_run(hub: Hub, ref: SourceRef, listing: Listing) -> bool:
    """A run that is under way will do whatever was known before this listing."""
    news = listing.has_news or listing.counts["added"] or listing.counts["changed"]
    return bool(news or not _is_running(hub, ref)) and planner.needs_run(hub, ref, listing, Options(automatic=True))


def _is_running(hub: Hub, ref: SourceRef) -> bool:
    return any((run.dataset, run.lane, run.state) == (ref.dataset, ref.name, "running") for run in queue.open_runs(hub))
