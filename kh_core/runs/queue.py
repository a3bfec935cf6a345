"""Run records. In each lane the database allows one running, one queued behind it, and one waiting for night."""

from collections.abc import Mapping
from datetime import timedelta

from psycopg.types.json import Jsonb

from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.platform import reports as reports_sql
from kh_core.db.platform import runs as sql
from kh_core.db.platform.runs import EndedRun, OpenRun, RequestedRun, RunRecord, UnansweredRequest
from kh_core.hub.hub import Hub

BUILD, UPKEEP, HEALTH, DUPLICATES, ENRICHMENT = "@build", "@upkeep", "@health", "@duplicates", "@enrichment"
ANSWERS, INTERESTS, DIGESTS = "@answers", "@interests", "@digests"
LONGEST_RUN = timedelta(hours=24)


def enqueue(
    hub: Hub,
    dataset: str,
    lane: str,
    counts: Mapping[str, int] | None = None,
    *,
    nightly: bool = False,
    launched: bool = False,
) -> None:
    """Queues a run. `counts` are those of the listing, if that is made. With `launched`, the caller starts it."""
    sql.enqueue.run(
        hub.platform, dataset=dataset, lane=lane, counts=Jsonb(dict(counts or {})),
        listed=counts is not None, nightly=nightly, launched=launched,
    )  # fmt: skip


def set_waiting(hub: Hub, dataset: str, lane: str, waiting: bool) -> None:
    (sql.wait if waiting else sql.stop_waiting).run(hub.platform, dataset=dataset, lane=lane)


def open_runs(hub: Hub) -> list[OpenRun]:
    return sql.open_runs.all(hub.platform)


def busy_lanes(runs: list[OpenRun]) -> set[tuple[str, str]]:
    """Of the open runs, each dataset and lane that has one queued or running."""
    return {(run.dataset, run.lane) for run in runs if run.state != "waiting"}


def unavailable_lanes(runs: list[OpenRun], last: Mapping[tuple[str, str], EndedRun]) -> set[tuple[str, str]]:
    """The lanes in which no automatic run should be queued: those that are busy or backing off."""
    return busy_lanes(runs) | {lane for lane, run in last.items() if is_backing_off(run)}


def ran_too_long(record: RunRecord) -> bool:
    return bool(record.started_at and record.ended_at and record.ended_at - record.started_at > LONGEST_RUN)


def last_ended(hub: Hub) -> dict[tuple[str, str], EndedRun]:
    return {(row.dataset, row.lane): row for row in sql.last_ended.all(hub.platform, dataset=None, lane=None)}


def last_of_lane(hub: Hub, dataset: str, lane: str) -> EndedRun | None:
    return sql.last_ended.first(hub.platform, dataset=dataset, lane=lane)


def is_backing_off(last: EndedRun | None) -> bool:
    """After a failure a lane backs off, and after a cancellation it stays quiet for an hour, unless it has news."""
    if last is None or last.state == "succeeded":
        return False
    seconds = 3600 if last.state == "cancelled" else min(15 * 2 ** min(last.failures, 10), 900)
    return last.age < timedelta(seconds=seconds)


def take_requests(hub: Hub) -> list[RequestedRun]:
    """The queued runs that can start and that no one has been asked to launch. Each is given out once."""
    return sql.take_requests.all(hub.platform)


def unanswered_requests(hub: Hub) -> list[UnansweredRequest]:
    return sql.unanswered_requests.all(hub.platform)


def ask_again(hub: Hub, record: int) -> None:
    sql.ask_again.run(hub.platform, id=record)


def end_unstarted(hub: Hub, record: int, dagster_run_id: str | None, state: str) -> None:
    error = "The Dagster run ended before its first step: its page says why." if state == "failed" else None
    sql.end_unstarted.run(hub.platform, id=record, run=dagster_run_id, state=state, error=error)


def of_dagster_run(hub: Hub, dagster_run_id: str) -> list[RunRecord]:
    return sql.of_dagster_run.all(hub.platform, run=dagster_run_id)


def since_upkeep(hub: Hub) -> timedelta:
    return sql.since_upkeep.one(hub.platform, lane=UPKEEP)


def health_is_due(hub: Hub) -> bool:
    """Whether the hub has changed since it was last checked in full, and is now quiet."""
    return sql.health_is_due.one(hub.platform, lane=HEALTH, harmless=[HEALTH, DUPLICATES, ENRICHMENT, ANSWERS])


def prune(hub: Hub, keep: timedelta) -> None:
    sql.prune.run(hub.platform, keep=keep)
    reports_sql.prune.run(hub.platform, keep=keep)


def hub_id(hub: Hub) -> str:
    return str(catalog_sql.hub.one(hub.platform).id)


def awaits_listing(hub: Hub, dataset: str, lane: str) -> bool:
    """Whether any of the requests that the running run answers has asked for a listing."""
    running = sql.running.first(hub.platform, dataset=dataset, lane=lane)
    return running is not None and not running.listed


def running_counts(hub: Hub, dataset: str, lane: str) -> dict[str, int]:
    running = sql.running.first(hub.platform, dataset=dataset, lane=lane)
    return dict(running.counts) if running else {}
