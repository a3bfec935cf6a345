"""A command syncs without loading Dagster, and leaves a report from which Dagster records the run."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime, timedelta

import orjson
from psycopg.types.json import Jsonb

from kh_core.control.results import StepResult
from kh_core.control.waiting import Wait
from kh_core.db.locks import claim
from kh_core.db.platform import reports as sql
from kh_core.db.platform.reports import Report
from kh_core.db.retries import retrying
from kh_core.hub.hub import Hub
from kh_core.runs import leases
from kh_core.runs.run import Run

_POLL_SECONDS = 0.5


@retrying
def begin(run: Run, dagster_run_id: str) -> None:
    leases.renew(run.hub, dagster_run_id)  # a report without a lease is one whose command has died
    options = Jsonb(asdict(run.options))
    sql.begin.run(run.hub.platform, run=dagster_run_id, dataset=run.dataset, lane=run.lane, options=options)


@retrying
def add_step(hub: Hub, dagster_run_id: str, step: str, result: StepResult, last: bool) -> None:
    sql.add_step.run(hub.platform, run=dagster_run_id, step=Jsonb({step: result}, dumps=orjson.dumps), last=last)


@retrying
def await_step(hub: Hub, dagster_run_id: str, step: str) -> StepResult | None:
    """Gives a step's result as soon as the command has it, or None if this run is no command's."""
    while report := sql.reports.first(hub.platform, run=dagster_run_id):
        if stored := report.steps.get(step):
            wait = stored["wait"]
            wait = wait and Wait(**wait | {"starts_at": datetime.fromisoformat(wait["starts_at"])})
            return StepResult(**stored | {"wait": wait})
        if report.is_over:
            return StepResult(error=leases.DIED, exit_status=1)
        time.sleep(_POLL_SECONDS)
        leases.end_dead(hub)
    return None


def finished(hub: Hub, older_than: timedelta = timedelta()) -> list[str]:
    """The runs that have ended, oldest first."""
    found = sql.reports.all(hub.platform, run=None)
    return [report.dagster_run_id for report in found if report.is_over and report.age >= older_than]


def take(hub: Hub, dagster_run_ids: list[str]) -> Iterator[Report]:
    """Gives those reports that no one else is recording. Each is forgotten when the caller asks for the next."""
    for dagster_run_id in dagster_run_ids:
        with claim(hub.platform, f"report/{dagster_run_id}") as claimed:
            if claimed and (report := sql.reports.first(hub.platform, run=dagster_run_id)):
                yield report
                sql.forget.run(hub.platform, run=dagster_run_id)
