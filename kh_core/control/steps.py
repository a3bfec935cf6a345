"""Carries out one step of a run: takes the lane, keeps the lease, and leaves a record of how it went."""

import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

import psycopg
from psycopg.types.json import Jsonb

from kh_core.archive import push_segments
from kh_core.base import progress
from kh_core.base.errors import HubError
from kh_core.control.startup import join_servers, prepare_for_writing
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.platform import backfills as backfills_sql
from kh_core.db.platform import runs as sql
from kh_core.db.retries import retrying
from kh_core.runs import capacity, leases, queue
from kh_core.runs.run import Paused, Run, WindowClosed
from kh_core.runs.window import is_night, next_opening

Result = TypeVar("Result")
_BEAT_SECONDS = 2.0


class _RanTooLong(Paused):
    pass


def perform(run: Run, dagster_run_id: str, work: Callable[[Run], Result], last: bool = True) -> Result:
    """Does one step. Raises Paused if the work was put off, and HubError, which names no document, if it failed."""
    hub = run.hub
    try:
        result = in_lane(run, dagster_run_id, work)
    except Paused as pause:
        _end(run, dagster_run_id, "succeeded")
        if isinstance(pause, _RanTooLong):
            queue.enqueue(hub, run.dataset, run.lane, {}, nightly=run.options.nightly)
        raise
    except Exception as error:
        failure = _redact(run, error)
    except BaseException:
        hub.close()  # it may have been interrupted in the middle of a statement
        _end(run, dagster_run_id, "cancelled")
        raise
    else:
        if last:
            _end(run, dagster_run_id, "succeeded")
        elif run.options.spans_processes:
            leases.renew(hub, dagster_run_id, own_process=False, between_steps=True)
        return result
    _end(run, dagster_run_id, "failed", str(failure))
    raise failure  # outside the handler, so that the original is not chained to it


def in_lane(run: Run, dagster_run_id: str, work: Callable[[Run], Result], may_sleep: bool = True) -> Result:
    """Does the work under the lane's lease, and leaves the run's record open."""

    run.before_commit = lambda: join_servers(run.hub)

    def attempt() -> Result:
        _follow_backfill(run)
        _take_lane(run, dagster_run_id)
        with _heartbeat(run, dagster_run_id):
            try:
                return work(run)
            finally:
                counts, run.counts = run.counts, Counter()
                with suppress(psycopg.OperationalError):
                    if counts:
                        sql.add_counts.run(run.hub.platform, run=dagster_run_id, counts=Jsonb(dict(counts)))

    while True:
        try:
            return retrying(attempt)()
        except WindowClosed:
            if not (may_sleep and run.options.backfill):
                raise
        _sleep_until_night(run, dagster_run_id)


def archive_pushes(run: Run) -> None:
    with suppress(HubError, psycopg.Error):  # the next sync sends them instead
        push_segments.after_sync(run.hub, run.ref)


def _end(run: Run, dagster_run_id: str, state: str, error: str | None = None) -> None:
    if state != "cancelled":
        archive_pushes(run)
    with suppress(HubError, psycopg.Error):  # with the server away, the lease runs out instead
        retrying(leases.dismiss)(run.hub, dagster_run_id, state, error)
        join_servers(run.hub)


def without_details(error: Exception) -> HubError:
    """An error that is safe to log. An unexpected one could quote a document, so only its type and place are kept."""
    if isinstance(error, HubError):
        failure = HubError(str(error))
        failure.exit_status = error.exit_status
        return failure
    progress.say("".join(traceback.format_exception(error)))
    place = traceback.extract_tb(error.__traceback__)[-1]
    code = f" {error.sqlstate}" if isinstance(error, psycopg.Error) and error.sqlstate else ""
    return HubError(
        f"Stopped by an unexpected {type(error).__name__}{code} in {place.name}: `kh status` has the details."
    )


def _redact(run: Run, error: Exception) -> HubError:
    """Keeps the details on the knowledge server, where a withdrawal can reach them."""
    failure = without_details(error)
    detail = error.detail if isinstance(error, HubError) else "".join(traceback.format_exception(error))
    with suppress(HubError, psycopg.Error):
        join_servers(run.hub)
        sources_sql.note_error.run(run.hub.knowledge, dataset=run.dataset, source=run.lane, detail=detail)
    if detail and isinstance(error, HubError):
        progress.say(detail)
    return failure


def _take_lane(run: Run, dagster_run_id: str) -> None:
    hub, where = run.hub, {"dataset": run.dataset, "lane": run.lane}
    announced = False

    def renew_lease() -> None:
        leases.renew(hub, dagster_run_id, own_process=not run.options.spans_processes)

    while True:
        if run.dataset:  # a job for the whole hub, such as a withdrawal, does not wait behind ingests
            capacity.take_seat(hub, meanwhile=renew_lease)
        renew_lease()
        with hub.platform.transaction():
            sql.lock_lane.run(hub.platform, **where)
            running = sql.running.first(hub.platform, **where)
            if running is None:
                sql.start.run(
                    hub.platform, run=dagster_run_id, nightly=run.options.nightly, listed=run.options.listed, **where
                )
        if running is None or running.dagster_run_id == dagster_run_id:
            break
        leases.end_dead(hub)
        if sql.running.first(hub.platform, **where):
            queue.enqueue(hub, run.dataset, run.lane, {}, launched=True)
            if not announced:
                progress.say(f"Waiting for the run of {run.lane} that is under way.")
                announced = True
            hub.close()  # the run in the lane may need the seat for its next step
            time.sleep(0.25)
    if hub.reload():
        prepare_for_writing(hub)
    elif running is None or run.options.spans_processes:
        prepare_for_writing(hub, only=run.dataset or None)
    if running:  # a step may be too short for a heartbeat
        _pause_if_unwanted(run)
    run.stop = None


def _pause_if_unwanted(run: Run) -> None:
    if not run.lane.startswith("@") and run.ref not in set(run.hub.sources(lambda source: source.enabled)):
        raise Paused("The source was disabled or taken out of the catalog. Its documents stay.")


def _follow_backfill(run: Run) -> None:
    """Once someone has started its backfill, a run no longer waits for the night."""
    if run.options.backfill and backfills_sql.is_started.one(run.hub.platform, id=run.options.backfill):
        run.options = replace(run.options, now=True, nightly=False)


def _sleep_until_night(run: Run, dagster_run_id: str) -> None:
    """Sleeps until the window opens or the backfill is started. It gives the lane up, so other changes run past."""
    sql.end.run(run.hub.platform, run=dagster_run_id, state="succeeded", error=None)
    waking = None
    while run.options.nightly and not is_night(run.hub):
        if (opening := next_opening(run.hub.catalog.night_window, datetime.now(UTC))) != waking:
            run.on_sleep(waking := opening)
        retrying(leases.renew)(run.hub, dagster_run_id, own_process=not run.options.spans_processes)
        run.hub.close()  # which gives up its seat
        time.sleep(_BEAT_SECONDS)
        with suppress(HubError):
            run.hub.reload()
        retrying(_follow_backfill)(run)
    run.on_sleep(None)


@contextmanager
def _heartbeat(run: Run, dagster_run_id: str) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_BEAT_SECONDS):
            try:
                _check_in(run, dagster_run_id)
            except Paused as pause:
                run.stop = run.stop or pause
            except (HubError, psycopg.Error):
                continue  # a server may be restarting
        run.hub.close()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(_BEAT_SECONDS)


def _check_in(run: Run, dagster_run_id: str) -> None:
    """Renews the lease, and raises Paused if the run should not go on."""
    hub = run.hub
    running = sql.running.first(hub.platform, dataset=run.dataset, lane=run.lane)
    if running is None or running.dagster_run_id != dagster_run_id:
        raise Paused("The run lost its lease, so another carries on with its work.")
    leases.renew(hub, dagster_run_id, own_process=not run.options.spans_processes)
    if running.age > queue.LONGEST_RUN:
        raise _RanTooLong("The run has lasted 24 hours, so it is queued anew.")
    if hub.reload():
        prepare_for_writing(hub)
    _pause_if_unwanted(run)
    run.await_night()
