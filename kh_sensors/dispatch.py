"""Turns queued run records into Dagster runs, and ends either one when the other has ended."""

from datetime import timedelta

import dagster as dg

from kh_assets import private_api
from kh_assets.naming import HUB_TAG, RECORD_TAG, Naming
from kh_core.control import planner
from kh_core.control.work import curation
from kh_core.hub.features import features_of
from kh_core.hub.hub import Hub
from kh_core.runs import faults, leases, queue

_STATES = {dg.DagsterRunStatus.SUCCESS: "succeeded", dg.DagsterRunStatus.CANCELED: "cancelled"}
_LAUNCH_TIME = timedelta(minutes=2)
_RELOAD_FAULT = "code location"


def requests(
    names: Naming, instance: dg.DagsterInstance, hub: Hub, jobs: set[str]
) -> list[dg.RunRequest] | dg.SkipReason:
    """`jobs` are those that the code location has. A run of any other stays queued until that is reloaded."""
    found = [names.request(hub, task, record) for record, task in planner.take_queued(hub)]
    if found:
        names.sync_partitions(instance, hub)
    if undefined := sorted({str(request.job_name) for request in found} - jobs):
        advice = f"kh.yaml has turned on the job {undefined[0]}: reload the code location, or restart its server."
        faults.raise_(hub, _RELOAD_FAULT, "Dagster's code location is out of date", advice)
    elif all(names.name(kind.job) in jobs for kind in curation(features_of(hub.catalog))):
        faults.clear(hub, _RELOAD_FAULT)
    return [request for request in found if request.job_name in jobs] or dg.SkipReason("Nothing is behind.")


def reconcile(instance: dg.DagsterInstance, hub: Hub) -> None:
    """Ends each run whose worker is dead or whose Dagster run has ended. One that is only long is left alone."""
    for worker in leases.listed(hub):
        run = instance.get_run_by_id(worker.dagster_run_id)
        if run is not None and run.is_finished:
            state = _STATES.get(run.status, "failed")
            leases.dismiss(hub, run.run_id, state, leases.DIED if state == "failed" else None)
    for worker in leases.end_dead(hub):
        if worker.dead:
            if (run := instance.get_run_by_id(worker.dagster_run_id)) is not None and not run.is_finished:
                private_api.mark_failed(instance, run, leases.DIED)
            leases.dismiss(hub, worker.dagster_run_id, "failed", leases.DIED)
    for record in queue.unanswered_requests(hub):
        tags = {HUB_TAG: queue.hub_id(hub), RECORD_TAG: str(record.id)}
        run = next((each.dagster_run for each in instance.get_run_records(dg.RunsFilter(tags=tags), limit=1)), None)
        if run is not None and run.is_finished:
            queue.end_unstarted(hub, record.id, run.run_id, _STATES.get(run.status, "failed"))
        elif record.age > _LAUNCH_TIME and (run is None or run.status != dg.DagsterRunStatus.QUEUED):
            queue.ask_again(hub, record.id)
