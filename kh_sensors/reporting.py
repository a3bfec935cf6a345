"""Brings Dagster up to date with the hub: the syncs that ran outside it, the checks, and the assets' pages."""

import time
from collections.abc import Iterator
from typing import Any

import dagster as dg

from kh_assets import checks, observations
from kh_assets.naming import Naming
from kh_assets.pipeline import metadata_of, pairs_found
from kh_core.db.platform.reports import Report
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sync import reports
from kh_core.sync.steps import STEPS


def catch_up(names: Naming, instance: dg.DagsterInstance, hub: Hub, seconds: float | None = None) -> None:
    """Reports that are not reached within `seconds` wait for the next call."""
    has_reports = reports.any_wait(hub)
    checks.refresh(names, instance, hub, before_reports=has_reports)
    started = time.monotonic()  # only now, or slow checks would leave no time for any report
    for report in reports.take(hub) if has_reports else ():
        if seconds is not None and time.monotonic() - started > seconds:
            break
        for event in _events(names, hub, report):
            instance.report_runless_asset_event(event)
    observations.refresh(names, instance, hub)


def _events(names: Naming, hub: Hub, report: Report) -> Iterator[observations.Event]:
    """A materialisation for each step that succeeded, and an observation for one that did not."""
    ref = SourceRef(report.dataset, report.lane)
    origin: dict[str, Any] = {
        "started_by": report.started_by,
        "started_at": dg.MetadataValue.timestamp(report.started_at),
        "run": report.run,
    }
    if report.ended_at:
        origin["duration_seconds"] = round((report.ended_at - report.started_at).total_seconds(), 2)
    for stage in (stage for stage in STEPS if stage in report.steps):
        key, result = names.key(stage), report.steps[stage]
        if stopped := result["error"] or result["put_off"]:
            yield dg.AssetObservation(key, f"A sync stopped here. {stopped}", origin, str(ref))
        else:
            metadata = origin | metadata_of(hub, ref, stage, result["figures"])
            yield dg.AssetMaterialization(key, f"Synced outside Dagster ({report.started_by}).", metadata, str(ref))
            yield from pairs_found(names, result["figures"])
