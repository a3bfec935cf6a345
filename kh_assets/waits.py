"""How a run says that its work waits: in its tags, which the list of runs shows, and in its log."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import dagster as dg
from psycopg.types.json import Jsonb

from kh_assets import private_api
from kh_assets.naming import BACKFILL_TAG, START_NOW_TAG, STARTS_TAG, STOPPED_TAG, WAITING_TAG, Naming
from kh_assets.private_api import Context
from kh_core.base.times import written
from kh_core.control.waiting import Wait
from kh_core.control.work import INGEST
from kh_core.db.platform import backfills as backfills_sql
from kh_core.hub.hub import Hub
from kh_core.sync.steps import FIRST, STEPS

_UNFINISHED = [dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "QUEUED", "STARTING", "STARTED")]


def config_of(run: dg.DagsterRun, op: str) -> dict[str, Any]:
    ops: dict[str, Any] = run.run_config.get("ops") or {}  # type: ignore[assignment]
    return (ops.get(op) or {}).get("config") or {}


def note_backfills(names: Naming, instance: dg.DagsterInstance, hub: Hub) -> None:
    """Tells the hub of the sources that backfills have yet to do. Most of their runs are still in Dagster's queue."""
    found, wanted_now, stages = defaultdict[str, list[str]](list), list[str](), set(map(names.key, STEPS))
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED)):
        run, source = record.dagster_run, record.dagster_run.tags.get("dagster/partition")
        if source and BACKFILL_TAG in run.tags and private_api.materialises(run, names.name(INGEST.job), stages):
            is_now = config_of(run, names.name(FIRST)).get("now")
            (wanted_now if is_now else found[run.tags[BACKFILL_TAG]]).append(source)
    backfills_sql.keep_only.run(hub.platform, backfills=Jsonb(found))
    for source in wanted_now:  # its run may be queued behind one that sleeps, and so cannot ask for itself
        backfills_sql.start.run(hub.platform, source=source)


def _tag(context: Context, waiting: str, starts_at: datetime, start_now: str) -> None:
    tags = {WAITING_TAG: waiting, STARTS_TAG: written(starts_at), START_NOW_TAG: start_now}
    private_api.add_tags(context, tags)


def announce(context: Context, wait: Wait | None) -> None:
    if wait:
        _tag(context, wait.reason, wait.starts_at, wait.start_now)
        context.log.warning(str(wait))


def announce_sleep(context: Context, until: datetime | None) -> None:
    """Says that a backfill's run sleeps until then, or with None that it has woken."""
    if until:
        announce(context, Wait("A backfill waits for the night window.", until, INGEST.start_now))
    else:
        _tag(context, "No longer.", datetime.now(UTC), "It has started.")  # Dagster cannot take a tag away
        context.log.info("The wait is over, so the run goes on.")


def cancellation(context: Context, reason: str, wait: Wait | None) -> dg.Failure:
    """Gives the error that ends the run as cancelled. Success would say that its work was done."""
    if wait:
        announce(context, wait)
    else:
        private_api.add_tags(context, {STOPPED_TAG: reason})
    message = f"Put off, with nothing wrong. {wait or reason}"
    private_api.mark_cancelling(context, message)
    return dg.Failure(message, metadata={"exit_status": 0}, allow_retries=False)
