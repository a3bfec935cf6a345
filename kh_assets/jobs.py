"""The jobs that materialise assets or run their checks, and the night job."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from kh_assets.checks import CHECKS, evaluate_in_step
from kh_assets.naming import GROUP_TAG, HUB_TAG, Naming
from kh_assets.steps import options_of, step
from kh_core.control.work import BUILD, HEALTH, INGEST, UPKEEP, Kind
from kh_core.operations import upkeep
from kh_core.runs import queue
from kh_core.runs.run import Run
from kh_core.sync.steps import STEPS

_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def _definition(names: Naming, kind: Kind) -> dict[str, Any]:
    return {"name": names.name(kind.job), "description": kind.description, "tags": {GROUP_TAG: kind.group}}


def asset_job(names: Naming, kind: Kind, assets: Iterable[str], executor: dg.ExecutorDefinition | None = None) -> Any:
    """It includes no check, since Dagster hides the answer of one that a run has planned."""
    selection = dg.AssetSelection.assets(*map(names.key, assets)).without_checks()
    return dg.define_asset_job(**_definition(names, kind), selection=selection, executor_def=executor)


def asset_jobs(names: Naming, curation: Iterable[Kind]) -> list[Any]:
    # The steps of a kind of curation share a lane and wait on a server, so more processes would gain nothing.
    curating = [asset_job(names, kind, kind.steps, dg.in_process_executor) for kind in curation]
    return [asset_job(names, INGEST, STEPS), asset_job(names, BUILD, BUILD.steps), *curating]


def health_job(names: Naming) -> dg.JobDefinition:
    """A job of one op, so that the checks keep their last answers while it is queued or at work."""

    @dg.op(name=names.name("evaluate_checks"), out={}, required_resource_keys=names.resource_keys)
    def evaluate(context: dg.OpExecutionContext) -> Iterator[dg.AssetCheckEvaluation]:
        yield from evaluate_in_step(names, context, list(CHECKS))

    @dg.job(**_definition(names, HEALTH), executor_def=dg.in_process_executor)
    def health() -> None:
        evaluate()

    return health


def night_job(names: Naming) -> dg.JobDefinition:
    @dg.op(name=names.name("tidy"), required_resource_keys=names.resource_keys)
    def tidy(context: dg.OpExecutionContext) -> None:
        def work(run: Run) -> dict[str, object]:
            unknown = upkeep.report_unknown(run.hub)
            if unknown:
                context.log.warning(f"The catalog does not know these sources, whose documents stay: {unknown}")
            try:
                pruned = _prune_runs(context.instance, queue.hub_id(run.hub))
            except Exception as error:  # Dagster+ keeps its runs itself, and lets no code delete one
                pruned = 0
                context.log.warning(f"This instance would not delete old runs ({type(error).__name__}), so they stay.")
            return {**upkeep.tidy(run), "runs_pruned": pruned, "unknown_sources": unknown}

        figures = step(context, names, ("", queue.UPKEEP), work, options_of(context))
        context.add_output_metadata(figures)

    @dg.job(**_definition(names, UPKEEP), executor_def=dg.in_process_executor)
    def night() -> None:
        tidy()

    return night


def _prune_runs(instance: dg.DagsterInstance, hub_id: str) -> int:
    old = dg.RunsFilter(tags={HUB_TAG: hub_id}, statuses=_ENDED, updated_before=datetime.now(UTC) - upkeep.KEEP_RUNS)
    pruned = 0
    while found := instance.get_run_records(old, limit=200):
        for record in found:
            instance.delete_run(record.dagster_run.run_id)
        pruned += len(found)
    return pruned
