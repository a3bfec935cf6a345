"""The run queue and the workers' leases."""

from datetime import datetime, timedelta
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class OpenRun(NamedTuple):
    id: int
    dataset: str
    lane: str
    state: str
    nightly: bool
    dagster_run_id: str | None
    created_at: datetime
    started_at: datetime | None


class EndedRun(NamedTuple):
    id: int
    dataset: str
    lane: str
    state: str
    error: str | None
    dagster_run_id: str | None
    ended_at: datetime
    age: timedelta
    failures: int


class RequestedRun(NamedTuple):
    id: int
    dataset: str
    lane: str
    nightly: bool
    listed: bool
    requested_at: datetime


class UnansweredRequest(NamedTuple):
    id: int
    age: timedelta


class RunRecord(NamedTuple):
    id: int
    dataset: str
    lane: str
    state: str
    nightly: bool
    counts: dict[str, int]
    error: str | None
    started_at: datetime | None
    ended_at: datetime | None


class RunningRun(NamedTuple):
    id: int
    dagster_run_id: str
    counts: dict[str, int]
    listed: bool
    age: timedelta


class Worker(NamedTuple):
    dagster_run_id: str
    host: str
    pid: int | None
    lease_until: datetime
    dead: bool
    expired: bool


_file = QueryFile("platform/runs")

enqueue = _file.statement("enqueue")
wait = _file.statement("wait")
stop_waiting = _file.statement("stop_waiting")
open_runs = _file.rows("open_runs", OpenRun)
last_ended = _file.rows("last_ended", EndedRun)
take_requests = _file.rows("take_requests", RequestedRun)
unanswered_requests = _file.rows("unanswered_requests", UnansweredRequest)
ask_again = _file.statement("ask_again")
end_unstarted = _file.statement("end_unstarted")
of_dagster_run = _file.rows("of_dagster_run", RunRecord)
since_upkeep = _file.values("since_upkeep", timedelta)
health_is_due = _file.values("health_is_due", bool)
happenings = _file.values("happenings", str)
prune = _file.statement("prune")
lock_lane = _file.statement("lock_lane")
running = _file.rows("running", RunningRun)
start = _file.statement("start")
add_counts = _file.statement("add_counts")
end = _file.statement("end")
renew_lease = _file.statement("renew_lease")
workers = _file.rows("workers", Worker)
mark_dead = _file.statement("mark_dead")
forget_worker = _file.statement("forget_worker")
