"""Asset checks on the whole corpus. The health job runs them all, and the quick ones are kept current between."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import dagster as dg

from kh_assets import private_api
from kh_assets.naming import Naming
from kh_assets.steps import options_of, step
from kh_core.base import links
from kh_core.control import alerts, waiting
from kh_core.generations import generations, health
from kh_core.generations.generations import Generation
from kh_core.generations.health import Check
from kh_core.hub.hub import Hub
from kh_core.operations import status
from kh_core.reviews import overdue
from kh_core.runs import queue
from kh_core.runs.run import Run
from kh_core.sources import source_status
from kh_core.sources.web import feed_status
from kh_core.sync import web_polling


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
    "valid_catalog": HubCheck("source_documents", status.valid_catalog, "kh.yaml is valid", quick=True, alerts=False),
    "no_failed_sync": HubCheck(
        "source_documents", status.no_failed_sync, "every source's last sync succeeded", quick=True, alerts=False
    ),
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
    "no_overdue_review": HubCheck(
        "search_index",
        overdue.no_overdue_review,
        "no record is past its review date",
        quick=True,
        alerts=False,
        severity=dg.AssetCheckSeverity.WARN,
    ),
    "change_brake": HubCheck("search_index", source_status.change_brake, "no source is held", quick=True, alerts=False),
}


def _key(names: Naming, name: str) -> dg.AssetCheckKey:
    return dg.AssetCheckKey(names.key(CHECKS[name].asset), name)


def _evaluate(names: Naming, hub: Hub, name: str, dagster_run_id: str | None = None) -> dg.AssetCheckEvaluation:
    check = CHECKS[name].evaluate(hub)
    if CHECKS[name].alerts:
        alerts.note_check(hub, check, dagster_run_id)
    metadata = {**check.figures, "details": dg.MetadataValue.url(links.inspector(hub.home))}
    asset, severity = names.key(CHECKS[name].asset), CHECKS[name].severity
    return dg.AssetCheckEvaluation(asset, name, check.passed, metadata, severity=severity, description=check.summary)


def evaluate_in_step(names: Naming, context: private_api.Context, chosen: list[str]) -> list[dg.AssetCheckEvaluation]:
    def evaluate(run: Run) -> dict[str, dg.AssetCheckEvaluation]:
        return {name: _evaluate(names, run.hub, name, context.run.run_id) for name in chosen}

    found = step(context, names, ("", queue.HEALTH), evaluate, options_of(context))
    return [found[name] for name in chosen]


def health_checks(names: Naming) -> dg.AssetChecksDefinition:
    specs = [dg.AssetCheckSpec(name, asset=names.key(c.asset), description=c.description) for name, c in CHECKS.items()]

    @dg.multi_asset_check(
        name=names.name("health_checks"), specs=specs, can_subset=True, required_resource_keys=names.resource_keys
    )
    def checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        for each in evaluate_in_step(names, context, sorted(key.name for key in context.selected_asset_check_keys)):
            yield dg.AssetCheckResult(
                asset_key=each.asset_key, check_name=each.check_name, passed=each.passed,
                description=each.description, severity=each.severity, metadata=each.metadata,
            )  # fmt: skip

    return checks


def _answer(names: Naming, instance: dg.DagsterInstance, hub: Hub, name: str) -> dg.AssetCheckEvaluation | None:
    """A quick check is evaluated now. Any other keeps its last answer until the health job gives a new one."""
    if CHECKS[name].quick:
        return _evaluate(names, hub, name)
    if (latest := private_api.latest_answer(instance, _key(names, name))) is None:
        return None
    last = latest[0]
    return dg.AssetCheckEvaluation(
        last.asset_key, name, last.passed, last.metadata, severity=last.severity, description=last.description
    )


def answers_for(names: Naming, instance: dg.DagsterInstance, hub: Hub, asset: str) -> list[dg.AssetCheckEvaluation]:
    found = (_answer(names, instance, hub, name) for name, check in CHECKS.items() if check.asset == asset)
    return [answer for answer in found if answer is not None]


def refresh(names: Naming, instance: dg.DagsterInstance, hub: Hub, before_reports: bool = False) -> None:
    """Reports each answer that Dagster does not show, or that it would hide once outside syncs are reported.

    Dagster hides an answer when its asset is materialised again, unless both are of the same run or both of none.
    """
    for name in CHECKS:
        if (answer := _answer(names, instance, hub, name)) is None:
            continue
        if latest := private_api.latest_answer(instance, _key(names, name)):
            shown, run_id, at = latest
            event = instance.get_latest_materialization_event(answer.asset_key)
            is_hidden = event is not None and event.run_id != run_id and event.timestamp >= at
            is_same = (shown.passed, shown.description) == (answer.passed, answer.description)
            if is_same and not is_hidden and not (before_reports and run_id):
                continue
        instance.report_runless_asset_event(answer)
