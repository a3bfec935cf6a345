"""Records the syncs that commands made as Dagster runs, whose steps show the stored results and do no work."""

from datetime import timedelta
from functools import lru_cache
from pathlib import Path

import dagster as dg

from kh_assets import jobs
from kh_assets.naming import COMMAND_TAG, Naming
from kh_assets.pipeline import pipeline_assets
from kh_core.base.times import written
from kh_core.control.work import INGEST, Lane, Task
from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs.run import Options
from kh_core.sync import reports
from kh_resources.wiring import resources_for

_REPORTER_TIME = timedelta(seconds=30)
_RUNS_IN_A_TICK = 10


@lru_cache(maxsize=16)
def _job(home: Path, names: Naming) -> dg.JobDefinition:
    """The ingest job alone and without shards, whatever the deployment has."""
    resources = resources_for(home, names.prefix)
    only = dg.Definitions(pipeline_assets(names), jobs=[jobs.ingest_job(names)], resources=resources)
    return only.resolve_job_def(names.name(INGEST.job))


def execute(
    job: dg.JobDefinition,
    instance: dg.DagsterInstance,
    request: dg.RunRequest,
    repository: str,
    run_id: str | None = None,
) -> dg.ExecuteInProcessResult:
    """Runs a job quietly in this process. `repository` is `NAME@LOCATION`, under which the UI files the run."""
    return job.execute_in_process(
        run_config={**request.run_config, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        instance=instance,
        partition_key=request.partition_key,
        raise_on_error=False,
        run_id=run_id,
        tags={**request.tags, ".dagster/repository": repository},
    )


def record(names: Naming, instance: dg.DagsterInstance, hub: Hub, repository: str, run_ids: list[str]) -> None:
    """Records these reports. One whose sync is still under way is followed to its end."""
    for report in reports.take(hub, run_ids):
        if begun := instance.get_run_by_id(report.dagster_run_id):
            if begun.is_finished:
                continue
            instance.delete_run(begun.run_id)  # whoever was recording it has died
        ref = SourceRef(report.dataset, report.lane)
        request = names.request(hub, Task(INGEST, Lane(ref.dataset, ref.name, str(ref)), Options(**report.options)))
        request = request.with_replaced_attrs(tags={**request.tags, COMMAND_TAG: written(report.started_at)})
        names.sync_partitions(instance, hub)
        instance.add_dynamic_partitions(names.name("kh_sources"), [str(ref)])  # it may have been removed since
        execute(_job(hub.home, names), instance, request, repository, report.dagster_run_id)


def record_left_over(names: Naming, context: dg.SensorEvaluationContext, hub: Hub) -> None:
    """Records what a command's own reporter did not, as when its container ended with it."""
    if left := reports.finished(hub, older_than=_REPORTER_TIME)[:_RUNS_IN_A_TICK]:
        location = context.code_location_origin.location_name if context.code_location_origin else ""
        record(names, context.instance, hub, f"{context.repository_name}@{location}", left)
