"""The schedules, all on by default."""

from datetime import UTC, datetime
from typing import Any

import dagster as dg

from kh_assets.naming import HUB_TAG, Naming
from kh_assets.steps import redacting_errors
from kh_core.control import planner
from kh_core.control.startup import prepare_for_writing
from kh_core.control.work import DIGESTS, Occasion
from kh_core.digests import sending
from kh_core.hub.hub import Hub
from kh_core.runs import queue as run_queue


def schedules(names: Naming, night: dg.JobDefinition, health: Any) -> list[dg.ScheduleDefinition]:
    # Every minute, and not at the opening: the window can change in kh.yaml, and a daemon can start late.
    @dg.schedule(
        name=names.name("night_window"),
        job=night,
        cron_schedule="* * * * *",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        required_resource_keys=names.resource_keys,
    )
    def night_window(context: dg.ScheduleEvaluationContext) -> dg.SkipReason:
        """While the night window is open, queues the builds and large runs that wait for it, and the night job."""

        def queue(hub: Hub) -> int:
            prepare_for_writing(hub)
            return planner.queue_night_work(hub)

        return dg.SkipReason(f"{redacting_errors(names.hub(context), queue)} runs queued.")

    hourly = dg.ScheduleDefinition(
        name=names.name("hourly_health"),
        job=health,
        cron_schedule="17 * * * *",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Runs the checks on the whole corpus.",
    )
    return [night_window, hourly]


def digest_schedule(names: Naming, job: Any) -> dg.ScheduleDefinition:
    # Every minute, since each workspace has a time of its own, and a daemon can start late.
    @dg.schedule(
        name=names.name("daily_digests"),
        job=job,
        cron_schedule="* * * * *",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        required_resource_keys=names.resource_keys,
    )
    def daily_digests(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Asks for each digest whose time has come and which has news, and again for any that a server refused."""

        def requests(hub: Hub) -> list[dg.RunRequest]:
            prepare_for_writing(hub)
            return [
                dg.RunRequest(
                    run_key=f"{lane.dataset}/{day}/{now:%Y-%m-%dT%H:%M}",
                    partition_key=day.isoformat(),
                    run_config=names.run_config({"digests": {"dataset": lane.dataset, "workspaces": workspaces}}),
                    tags={HUB_TAG: run_queue.hub_id(hub)},
                )
                for _, lane, _ in planner.needs(hub, Occasion.DAEMON, [DIGESTS])
                for day, workspaces in sending.due(hub, lane.dataset, now).items()
            ]

        try:
            now = context.scheduled_execution_time
        except dg.DagsterInvariantViolationError:  # it is being tried by hand
            now = datetime.now(UTC)
        return redacting_errors(names.hub(context), requests) or dg.SkipReason("No digest is due.")

    return daily_digests
