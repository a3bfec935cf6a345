"""Builds a hub's Dagster definitions. Nothing is read or contacted until something runs."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import dagster as dg

from kh_assets import jobs
from kh_assets.checks import health_checks
from kh_assets.generations import generations_asset
from kh_assets.naming import Naming
from kh_assets.operations import operation_jobs
from kh_assets.pipeline import pipeline_assets
from kh_resources.wiring import resources_for
from kh_sensors.curation import curation_definitions
from kh_sensors.schedules import schedules
from kh_sensors.sensors import sensors


def build_definitions(
    home: Path | str | None = None,
    *,
    key_prefix: str | None = None,
    resources: Mapping[str, object] | None = None,
    executor: dg.ExecutorDefinition | None = dg.in_process_executor,
    shards: int = 1,
) -> dg.Definitions:
    """`key_prefix` goes before every asset key and name. `resources` replace ours of the same key.

    Conversion and embedding each split into `shards` steps, for `executor` to spread. To merge with other
    definitions and leave them their own executor, pass None.
    """
    names = Naming(key_prefix)
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        assets = dg.with_source_code_references([*pipeline_assets(names, shards), generations_asset(names)])
    ingest, build = jobs.ingest_job(names), jobs.build_job(names)
    health = jobs.health_job(names)
    # These have one step each, and a withdrawal must not queue behind hours of shards.
    night, *operations = (
        job.with_executor_def(dg.in_process_executor) for job in (jobs.night_job(names), *operation_jobs(names))
    )
    corpus = dg.Definitions(
        assets=assets,
        asset_checks=[health_checks(names)],
        jobs=[ingest, build, night, health, *operations],
        sensors=sensors(names, [ingest, build, night]),
        schedules=schedules(names, night, health),
        resources=resources_for(home, resources),
        executor=executor,
    )
    return dg.Definitions.merge(corpus, curation_definitions(names))
