"""The sensors, all on by default."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import dagster as dg

from kh_assets import waits
from kh_assets.naming import Naming
from kh_assets.steps import redacting_errors
from kh_core.control import alerts, planner, work
from kh_core.control.startup import prepare_for_writing
from kh_core.hub.features import Features
from kh_core.hub.hub import Hub
from kh_core.operations import status
from kh_core.runs import capacity
from kh_core.sync import polling, reports, web_polling
from kh_sensors import dispatch, reporting, upstream
from kh_sensors.connections import KeptConnections

Context = dg.SensorEvaluationContext
Instance = dg.DagsterInstance
Look = Callable[[Context, Instance, Hub], object]
"""What a sensor does before it launches the queued runs."""
_REPORTING_SECONDS = 30
_STATUS_REST, _LONGEST_STATUS_REST = 150, 60.0
"""Counting a large corpus takes a while. If nothing has happened, the next count waits this many times as long."""


def _keeping_current(names: Naming) -> Look:
    shown, rests_until = object(), 0.0

    def look(_: Context, instance: Instance, hub: Hub) -> None:
        nonlocal shown, rests_until
        names.sync_partitions(instance, hub)
        waits.note_backfills(names, instance, hub)
        started, happenings = time.monotonic(), status.happenings(hub)
        if happenings != shown or started >= rests_until or reports.any_wait(hub):
            reporting.catch_up(names, instance, hub, _REPORTING_SECONDS)
            rest = min(_STATUS_REST * (time.monotonic() - started), _LONGEST_STATUS_REST)
            shown, rests_until = happenings, started + rest
        planner.queue_due(hub, [work.HEALTH])

    return look


def sensors(names: Naming, jobs: Sequence[Any], features: Features) -> list[dg.SensorDefinition]:
    """Makes the sensors. `jobs` are those that a queued run can stand for."""
    kept = KeptConnections() if os.environ.get(capacity.KEEP_CONNECTIONS) else None

    def sensor(name: str, seconds: int, look: Look | None, text: str) -> dg.SensorDefinition:
        @dg.sensor(
            name=names.name(name),
            jobs=jobs if look else None,
            minimum_interval_seconds=seconds,
            default_status=dg.DefaultSensorStatus.RUNNING,
            description=text,
            required_resource_keys=None if kept else names.resource_keys,
        )
        def evaluate(context: Context) -> list[dg.RunRequest] | dg.SkipReason:
            def tick(hub: Hub) -> list[dg.RunRequest] | dg.SkipReason:
                if look is None:
                    return dg.SkipReason(f"{alerts.review(hub)} alerts sent.")
                instance = kept.instance if kept else context.instance
                prepare_for_writing(hub)
                look(context, instance, hub)
                return dispatch.requests(names, instance, hub, {job.name for job in jobs})

            return redacting_errors(kept or names.hub(context), tick)

        return evaluate

    def of_hub(work: Callable[[Hub], object]) -> Look:
        return lambda _context, _instance, hub: work(hub)

    optional: list[tuple[bool, str, int, Look, str]] = [
        (features.feeds, "feed_sensor", 5, of_hub(web_polling.watch_feeds), "Polls the feeds that are due."),
        (features.pages, "page_sensor", 15, of_hub(web_polling.watch_pages), "Checks the pages that are due."),
        (features.upstream, "upstream_sensor", 15, upstream.queue_followers, "Syncs a source after one of its deps."),
    ]

    def reconcile(context: Context, instance: Instance, hub: Hub) -> None:
        dispatch.reconcile(instance, hub)
        for is_defined, _, _, look, _ in optional:
            if not is_defined:  # kh.yaml may have turned it on since the code location was loaded
                look(context, instance, hub)

    list_local = of_hub(lambda hub: polling.list_due(hub, "source"))
    curate = of_hub(lambda hub: planner.queue_due(hub, work.CURATION))
    return [
        sensor("folder_sensor", 5, list_local, "Lists the folders and queries that are due."),
        *(sensor(name, seconds, look, text) for is_defined, name, seconds, look, text in optional if is_defined),
        sensor("curation_sensor", 30, curate, "Asks for the work that follows a change to the records."),
        sensor("run_queue_sensor", 10, reconcile, "Starts queued runs, and ends those whose worker has died."),
        sensor(
            "status_sensor", 5, _keeping_current(names), "Reports outside syncs, and keeps checks and pages current."
        ),
        sensor("alert_sensor", 10, None, "Sends an alert when a fault appears, and one when it clears."),
    ]
