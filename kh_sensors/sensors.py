"""The sensors, all on by default. The database holds all state, but for what Dagster has told or been told."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dagster as dg

from kh_assets import checks, observations
from kh_assets.naming import Naming
from kh_assets.steps import redacting_errors
from kh_core.control import alerts, planner, work
from kh_core.control.startup import prepare_for_writing
from kh_core.hub.hub import Hub
from kh_core.runs import capacity
from kh_core.sync import polling, web_polling
from kh_sensors import dispatch, reporting, upstream
from kh_sensors.connections import Resident

Context = dg.SensorEvaluationContext
Tick = list[dg.RunRequest] | dg.SkipReason
_STATUS_REST, _LONGEST_STATUS_REST = 150, 60.0
"""Counting a large corpus takes a while, so `kh ui` then rests this many times as long, up to these seconds."""


def sensors(names: Naming, jobs: Sequence[Any]) -> list[dg.SensorDefinition]:
    """Makes the sensors. `jobs` are those that a queued run can stand for."""
    resident = Resident() if os.environ.get(capacity.KEEP_CONNECTIONS) else None
    rests_until = 0.0

    def requesting(look: Callable[[Hub], object]) -> Callable[[Context, Hub], Tick]:
        def tick(context: Context, hub: Hub) -> Tick:
            prepare_for_writing(hub)
            look(hub)
            return dispatch.requests(names, context.instance, hub)

        return tick

    def reconcile(context: Context, hub: Hub) -> Tick:
        reporting.record_left_over(names, context, hub)
        return requesting(partial(dispatch.reconcile, context.instance))(context, hub)

    def poll_feeds(context: Context, hub: Hub) -> Tick:
        if not web_polling.has_feeds(hub):
            return dg.SkipReason("No source has feeds.")
        return requesting(web_polling.watch_feeds)(context, hub)

    def follow_upstream(context: Context, hub: Hub) -> Tick:
        if not any(hub.sources(upstream.follows_assets)):
            return dg.SkipReason("No source has deps.")
        return requesting(partial(upstream.queue_followers, context))(context, hub)

    def show(context: Context, hub: Hub) -> Tick:
        nonlocal rests_until
        prepare_for_writing(hub)
        names.sync_partitions(context.instance, hub)
        if (started := time.monotonic()) >= rests_until:
            checks.refresh_checks(names, context.instance, hub)
            shown = observations.report_changes(names, context.instance, hub, set((context.cursor or "").split()))
            context.update_cursor(" ".join(sorted(shown)))
            if resident:
                rests_until = started + min(_STATUS_REST * (time.monotonic() - started), _LONGEST_STATUS_REST)
        planner.queue_due(hub, [work.HEALTH])
        return dispatch.requests(names, context.instance, hub)

    def alert(_: Context, hub: Hub) -> Tick:
        return dg.SkipReason(f"{alerts.review(hub)} alerts sent.")

    def sensor(name: str, seconds: int, tick: Callable[[Context, Hub], Tick], text: str) -> dg.SensorDefinition:
        @dg.sensor(
            name=names.name(name),
            jobs=None if tick is alert else jobs,
            minimum_interval_seconds=seconds,
            default_status=dg.DefaultSensorStatus.RUNNING,
            description=text,
            required_resource_keys=None if resident else names.resource_keys,
        )
        def evaluate(context: Context) -> Tick:
            if resident is None:
                return redacting_errors(names.hub(context), partial(tick, context))
            return redacting_errors(resident, partial(resident.tick, tick, context))

        return evaluate

    list_local = partial(polling.list_due, sensor="source")
    curate = partial(planner.queue_due, kinds=work.CURATION)
    return [
        sensor("folder_sensor", 5, requesting(list_local), "Lists the folders and queries that are due."),
        sensor("feed_sensor", 5, poll_feeds, "Polls the feeds that are due."),
        sensor("page_sensor", 15, requesting(web_polling.watch_pages), "Checks the pages and sitemaps that are due."),
        sensor("upstream_sensor", 15, follow_upstream, "Syncs a source when one of its deps is materialised."),
        sensor("curation_sensor", 30, requesting(curate), "Asks for the work that follows a change to the records."),
        sensor("run_queue_sensor", 10, reconcile, "Starts queued runs, and ends those whose worker has died."),
        sensor("status_sensor", 10, show, "Keeps the checks and the assets' pages in step with the hub."),
        sensor("alert_sensor", 10, alert, "Sends an alert when a fault appears, and one when it clears."),
    ]
