"""Asset checks on the whole corpus. The health job runs them all, and the quick ones are kept current between."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dagster as dg

from kh_assets.naming import Naming
from kh_assets.steps import options_of, step
from kh_core.base import links
from kh_core.control import alerts, waiting
from kh_core.generations import generations, health
from kh_core.generations.generations import Generation
from kh_core.generations.health import Check
from kh_core.hub.hub import Hub
from kh_core.runs import queue
from kh_core.runs.run import Run
from kh_core.sources import source_status
from kh_core.sources.web import feed_status
from kh_core.sync import web_polling

_RUN_SECONDS = 60


class HubCheck(NamedTuple):
    asset: str
    evaluate: Callable[[Hub], Check]
    passes_when: str
    quick: bool = False
    """It reads no chunk, so a sensor can evaluate it at every tick."""
    alerts: bool = True
    """False where it is no fault, or each source alerts for itself."""
    severity: dg.AssetCheckSeverity = dg.AssetCheckSeverity.ERROR

    @property
    def description(self) -> str:
        """Dagster shows this above a failure too, where a bare statement would read as the result."""
        return f"Passes when {self.passes_when}."


def _on_active(check: Callable[[Hub, list[Generation]], Check]) -> Callable[[Hub], Check]:
    """Evaluates each dataset apart, so that a failure can say where it lies."""

    def evaluate(hub: Hub) -> Check:
        found = {active.dataset: check(hub, [active]) for active in generations.of(hub, None, "active")}
        summary = " ".join(f"{dataset}: {each.summary}" for dataset, each in found.items())
        figures = {f"{dataset}: {name}": n for dataset, each in found.items() for name, n in each.figures.items()}
        return Check(check.__name__, all(each.passed for each in found.values()), summary, figures)

    return evaluate


CHECKS = {
    "no_stale_source": HubCheck(
        "source_documents", source_status.freshness, "every source was listed in full lately", quick=True, alerts=False
    ),
    "no_failing_feed": HubCheck(
        "source_documents", feed_status.no_failing_feed, "every feed's last poll succeeded", quick=True, alerts=False
    ),
    "failure_rate": HubCheck(
        "extracted_markdown", source_status.failure_rate, "at most a tenth of a source's documents fail", quick=True
    ),
    "extraction_quality": HubCheck(
        "extracted_markdown", web_polling.extraction_quality, "PullMD scores no page under 0.6"
    ),
    "language_coverage": HubCheck("chunks", health.language_coverage, "the recipe stems the languages of the corpus"),
    "no_chunk_without_a_vector": HubCheck(
        "embeddings", _on_active(health.no_chunk_without_a_vector), "every chunk is whole"
    ),
    "no_orphan": HubCheck("search_index", _on_active(health.no_orphan), "every chunk belongs to a document"),
    "index_recall": HubCheck("search_index", _on_active(health.index_recall), "HNSW finds what an exact search finds"),
    "nothing_waits": HubCheck(
        "search_index",
        waiting.nothing_waits,
        "no work has been put off until the night window",
        quick=True,
        alerts=False,
        severity=dg.AssetCheckSeverity.WARN,
    ),
}
"""Those of the health job."""
BRAKE = HubCheck("search_index", source_status.change_brake, "no source is held", quick=True, alerts=False)
"""This one is part of every ingest."""
_ALL = {**CHECKS, "change_brake": BRAKE}


def _outcome(check: Check, hub: Hub) -> dict[str, Any]:
    return {
        "check_name": check.name,
        "passed": check.passed,
        "description": check.summary,
        "severity": _ALL[check.name].severity,
        "metadata": {**check.figures, "details": dg.MetadataValue.url(links.inspector(hub.home))},
    }


def result_of(check: Check, hub: Hub, asset: dg.AssetKey | None = None) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(asset_key=asset, **_outcome(check, hub))


def _evaluate(hub: Hub, name: str, dagster_run_id: str | None) -> Check:
    check = _ALL[name].evaluate(hub)
    if _ALL[name].alerts:
        alerts.note_check(hub, check, dagster_run_id)
    return check


def health_checks(names: Naming) -> dg.AssetChecksDefinition:
    specs = [dg.AssetCheckSpec(name, asset=names.key(c.asset), description=c.description) for name, c in CHECKS.items()]

    @dg.multi_asset_check(
        name=names.name("health_checks"), specs=specs, can_subset=True, required_resource_keys=names.resource_keys
    )
    def checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        resource, keys = names.hub(context), sorted(context.selected_asset_check_keys)

        def evaluate(run: Run) -> dict[str, Check]:
            return {key.name: _evaluate(run.hub, key.name, context.run.run_id) for key in keys}

        found = step(context, resource, ("", queue.HEALTH), evaluate, options_of(context))
        for key in keys:
            yield result_of(found[key.name], resource.open(), key.asset_key)

    return checks


def refresh_checks(names: Naming, instance: dg.DagsterInstance, hub: Hub) -> None:
    """Evaluates the quick checks, and reports each whose answer Dagster does not show."""
    for name in (name for name, check in _ALL.items() if check.quick):
        key, check = dg.AssetCheckKey(names.key(_ALL[name].asset), name), _evaluate(hub, name, None)
        if not _is_shown(instance, key, check):
            evaluation = dg.AssetCheckEvaluation(asset_key=key.asset_key, **_outcome(check, hub))
            instance.report_runless_asset_event(evaluation)


def _is_shown(instance: dg.DagsterInstance, key: dg.AssetCheckKey, check: Check) -> bool:
    record = instance.get_latest_asset_check_evaluation_record(key)
    if record is None:
        return False
    if not isinstance(shown := record.evaluation, dg.AssetCheckEvaluation):
        # A run has planned it. That is given time to answer, unless it has ended or is a long one.
        run = instance.get_run_by_id(record.run_id)
        return run is not None and not run.is_finished and time.time() - record.create_timestamp < _RUN_SECONDS
    # Dagster stops showing an answer once its asset has been materialised again.
    latest = instance.get_latest_materialization_event(key.asset_key)
    outdated = latest is not None and latest.run_id != record.run_id and latest.timestamp >= record.create_timestamp
    return not outdated and (shown.passed, shown.description) == (check.passed, check.summary)
