"""Runs a sync's steps in this process, which does not load Dagster, and leaves a report for Dagster to take in."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from uuid import uuid4

import orjson
import psycopg
from psycopg.types.json import Jsonb

from kh_core.base import links
from kh_core.base.errors import HubError
from kh_core.control.planner import RunEnd
from kh_core.control.results import StepResult, carry_out
from kh_core.control.work import Task
from kh_core.db.locks import claim
from kh_core.db.platform import reports as sql
from kh_core.db.platform.reports import Report
from kh_core.db.retries import retrying
from kh_core.hub.hub import Hub
from kh_core.runs.run import Run
from kh_core.sync.steps import LAST, STEPS, Step


def run_and_report(hub: Hub, task: Task, started_by: str, steps: Mapping[str, Step] = STEPS) -> RunEnd:
    """Runs the steps in order, until one fails or is put off."""
    run_id, started_at = f"{links.OUTSIDE_DAGSTER}{uuid4()}", task.started_at or datetime.now(UTC)
    options, results = replace(task.options, publishes=LAST in steps), dict[str, StepResult]()
    result = StepResult()
    try:
        for number, (name, step) in enumerate(steps.items(), 1):
            results[name] = StepResult(put_off="The sync was interrupted.")  # unless the step returns
            run = Run(hub, task.lane.dataset, task.lane.name, options)
            results[name] = result = carry_out(run, run_id, step.work, last=number == len(steps))
            if result.ends_the_run:
                break
    finally:
        with suppress(HubError, psycopg.Error):  # with the server away, the run's lease runs out and that is reported
            retrying(lambda: _store(hub, task, run_id, started_by, started_at, results))()
    return RunEnd(run_id, result.error, result.exit_status)


def _store(hub: Hub, task: Task, run_id: str, started_by: str, at: datetime, results: dict[str, StepResult]) -> None:
    sql.store.run(
        hub.platform, run=run_id, dataset=task.lane.dataset, lane=task.lane.name, started_by=started_by,
        steps=Jsonb(results, dumps=orjson.dumps), started_at=at, ended_at=datetime.now(UTC),
    )  # fmt: skip


def any_wait(hub: Hub) -> bool:
    return sql.oldest.first(hub.platform) is not None


def take(hub: Hub) -> Iterator[Report]:
    """Gives the reports, oldest first. Each is forgotten when the caller asks for the next."""
    with claim(hub.platform, "reports", wait=True):
        while report := sql.oldest.first(hub.platform):
            yield report
            sql.forget.run(hub.platform, run=report.run)
