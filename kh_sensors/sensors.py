"""The sensors, all on by default. Their cursors stay empty, since the database holds all state."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dagster as dg

from kh_assets.naming import Naming
from kh_assets.stepping import discreetly
from kh_core.admission import admit
from kh_core.hub import Hub
from kh_core.runs import faults, watching
from kh_resources.hub import KnowledgeHub
from kh_sensors import dispatch

Tick = list[dg.RunRequest] | dg.SkipReason


def sensors(names: Naming, jobs: Sequence[Any]) -> list[dg.SensorDefinition]:
    """`jobs` are those that a queued record can stand for."""

    def watch(kinds: Sequence[str], instance: dg.DagsterInstance, hub: Hub) -> Tick:
        admit(hub)
        watching.list_due(hub, kinds)
        return dispatch.requests(names, instance, hub)

    def tend_queue(instance: dg.DagsterInstance, hub: Hub) -> Tick:
        admit(hub)
        dispatch.reconcile(instance, hub)
        return dispatch.requests(names, instance, hub)

    def alert(_: dg.DagsterInstance, hub: Hub) -> Tick:
        return dg.SkipReason(f"{faults.review(hub)} alerts sent.")

    def sensor(
        name: str, seconds: int, tick: Callable[[dg.DagsterInstance, Hub], Tick], text: str
    ) -> dg.SensorDefinition:
        @dg.sensor(
            name=names.name(name),
            jobs=None if tick is alert else jobs,
            minimum_interval_seconds=seconds,
            default_status=dg.DefaultSensorStatus.RUNNING,
            description=text,
        )
        def evaluate(context: dg.SensorEvaluationContext, knowledge_hub: KnowledgeHub) -> Tick:
            return discreetly(knowledge_hub, partial(tick, context.instance))

        return evaluate

    return [
        sensor(
            "folder_sensor", 5, partial(watch, ["folder", "database"]), "Lists the folders and queries that are due."
        ),
        sensor("feed_sensor", 5, partial(watch, ["feeds", "opml", "urls", "sitemap"]), "Polls what is due on the web."),
        sensor("run_queue_sensor", 5, tend_queue, "Starts queued runs, and ends those whose worker has died."),
        sensor("alert_sensor", 10, alert, "Sends an alert when a fault appears, and one when it clears."),
    ]
