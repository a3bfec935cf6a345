"""Syncs one source: lists it, decides whether that leaves anything to do, and launches or queues the run."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from kh_core.archive import push_segments
from kh_core.base.errors import HubError
from kh_core.control.planner import Launch, RunEnd
from kh_core.control.work import INGEST, Lane, Task
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.retries import retrying
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline.listing import Listing, list_source
from kh_core.runs import queue
from kh_core.runs.run import Options
from kh_core.sources import source_status

_FEW_DOCUMENTS = 100


class TooSlow(Exception):
    """A listing needs more time than its caller can give, so it is left to a run."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


def sync(
    hub: Hub,
    ref: SourceRef,
    options: Options,
    launch: Launch | None = None,
    *,
    prompted: bool = False,
    checkpoint: Callable[[], None] = lambda: None,
) -> tuple[Listing | None, list[RunEnd]]:
    """Gives the listing, unless it failed, and the runs that were launched.

    With no `launch` the run is queued for Dagster, as is a large automatic one. `prompted` and `checkpoint` are
    those of `list_source`.
    """
    started_at, listing = datetime.now(UTC), _list(hub, ref, options, prompted, checkpoint)
    if not _needs_run(hub, ref, listing, options):
        push_segments.after_sync(hub, ref)  # as a run does when it ends
        return listing, []
    counts, ends = listing.counts if listing else None, list[RunEnd]()
    if launch is None or (options.automatic and not _is_small(hub, ref)):
        queue.enqueue(hub, ref.dataset, ref.name, counts)
        return listing, []
    task = Task(INGEST, Lane(ref.dataset, ref.name, str(ref)), replace(options, listed=bool(listing)), started_at)
    while True:
        queue.enqueue(hub, ref.dataset, ref.name, counts, launched=True)
        ends.append(end := launch(task))
        # A run stops after a day, and there may be no daemon to carry on with the rest.
        cut_short = not end.error and any(map(queue.ran_too_long, queue.of_dagster_run(hub, end.run_id)))
        if not (cut_short and source_status.has_work(hub, ref, options)):
            return listing, ends
        counts, task = Listing().counts, Task(INGEST, task.lane, replace(options, listed=True))


def _list(hub: Hub, ref: SourceRef, options: Options, prompted: bool, checkpoint: Callable[[], None]) -> Listing | None:
    """Gives None if the listing fails. The run then lists for itself, with no time limit, and records any error."""
    started, automatic = time.monotonic(), options.automatic
    try:
        checkpoint()
        return retrying(list_source)(
            hub, ref, automatic=automatic, retry_failed=options.retry_failed, prompted=prompted, checkpoint=checkpoint
        )
    except Exception as error:
        if automatic:
            seconds = max(time.monotonic() - started, error.seconds if isinstance(error, TooSlow) else 0)
            sources_sql.note_attempt.run(hub.knowledge, seconds=seconds, **ref.where)
        elif not isinstance(error, HubError):
            raise
        return None


def _needs_run(hub: Hub, ref: SourceRef, listing: Listing | None, options: Options) -> bool:
    last = queue.last_of_lane(hub, ref.dataset, ref.name)
    is_resting = options.automatic and queue.is_backing_off(last)
    if listing is None:
        return not is_resting
    if listing.has_news:
        return True
    is_fresh = listing.counts["added"] or listing.counts["changed"]
    # A run that is under way will do whatever was known before this listing.
    if not is_fresh and (is_resting or (options.automatic and _is_running(hub, ref))):
        return False
    return source_status.has_work(hub, ref, options) or (last is not None and last.state != "succeeded")


def _is_small(hub: Hub, ref: SourceRef) -> bool:
    """Whether the work is little, and will not wait behind the night's run, which may last for hours."""
    found = source_status.of_source(hub, ref)
    is_little = found["pending"] - found["waiting"] - found["held"] <= _FEW_DOCUMENTS
    return is_little and not (found["waiting"] and _is_running(hub, ref))


def _is_running(hub: Hub, ref: SourceRef) -> bool:
    return any((run.dataset, run.lane, run.state) == (ref.dataset, ref.name, "running") for run in queue.open_runs(hub))
