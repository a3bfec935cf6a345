"""Builds a hub's Dagster definitions. Nothing is contacted until something runs."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import dagster as dg

from kh_assets import jobs
from kh_assets.checks import health_checks
from kh_assets.curation import curation_assets, interests_asset
from kh_assets.digests import digests_asset
from kh_assets.generations import generations_asset
from kh_assets.naming import Naming
from kh_assets.operations import operation_jobs
from kh_assets.pipeline import pipeline_assets
from kh_core.control import work
from kh_core.hub.features import features_at
from kh_resources.wiring import resources_for
from kh_sensors.schedules import digest_schedule, schedules
from kh_sensors.sensors import sensors


def build_definitions(
    home: Path | str | None = None,
    *,
    key_prefix: str | None = None,
    resources: Mapping[str, object] | None = None,
    executor: dg.ExecutorDefinition | None = dg.in_process_executor,
    shards: int = 1,
) -> dg.Definitions:
    """`key_prefix` goes before every asset key and name, and after every resource key. `resources` replace ours.

    Conversion and embedding each split into `shards` steps, for `executor` to spread. To merge with other
    definitions and leave them their own executor, pass None.
    """
    names, features = Naming(key_prefix), features_at(Path(home) if home else None)
    curation = curation_assets(names, features.enrichment)
    assets = [*pipeline_assets(names, shards, features.deps), generations_asset(names), *curation]
    digesting = []
    if features.interests:
        assets += [interests_asset(names), digests_asset(names, features.timezone)]
        digesting.append(jobs.asset_job(names, work.DIGESTS, work.DIGESTS.steps, dg.in_process_executor))
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        linked = dg.with_source_code_references(assets)
    night, health = jobs.night_job(names), jobs.health_job(names)
    queued = [*jobs.asset_jobs(names, work.curation(features)), night, health]
    return dg.Definitions(
        assets=linked,
        asset_checks=[health_checks(names)],
        jobs=[*queued, *digesting, *operation_jobs(names)],
        sensors=sensors(names, queued, features),
        schedules=[*schedules(names, night, health), *(digest_schedule(names, job) for job in digesting)],
        resources=resources_for(home, key_prefix, resources),
        executor=executor,
    )
