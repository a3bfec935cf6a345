"""The hub as it is now, as observations of its assets. A materialisation tells only what one run did."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from kh_assets.naming import Naming
from kh_core.base import links
from kh_core.base.times import written
from kh_core.control import waiting, work
from kh_core.control.results import Figures
from kh_core.hub.features import features_of
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations import rebuilding, status
from kh_core.sources.web import feed_status
from kh_core.sync.steps import figures_of

Event = dg.AssetObservation | dg.AssetMaterialization
OF_SOURCES = ("source_documents", "search_index")
_NOTHING_WAITS = "Nothing waits."


def with_details(hub: Hub, ref: SourceRef, figures: Figures) -> Figures:
    """Adds a link to the source's page in the inspector, which says why its failed records failed."""
    if "failed_records" not in figures:
        return figures
    page = dg.MetadataValue.url(links.inspector(hub.home, f"sources/{ref}"))
    return figures | {"failed_records": dg.MetadataValue.json(figures["failed_records"]), "details": page}


def refresh_sources(names: Naming, instance: dg.DagsterInstance, hub: Hub, only: SourceRef | None = None) -> None:
    """A page shows the latest value of each key since the last materialisation, so every key is always given."""
    known, feeds = set(hub.sources()), feed_status.failing(hub)
    for source in status.sources(hub, only):
        if (ref := source.ref) not in known:
            continue
        metadata = {
            "source": str(ref),
            "state": source.state,
            "waiting_work": str(source.waiting or _NOTHING_WAITS),
            "error": f"{written(source.error_at)}: {source.error}" if source.error else "None.",
        }
        if hub.source(ref).sensor == "feed":
            metadata["failing_feeds"] = feed_status.describe(feeds[ref]) if ref in feeds else "None."
        figures = with_details(hub, ref, metadata | figures_of(hub, ref, source))
        for asset in OF_SOURCES:
            _show(instance, dg.AssetObservation(names.key(asset), f"{ref}: {source.state}.", figures, str(ref)))


def _gate(generation: rebuilding.GenerationStatus) -> Figures:
    checks = (generation.checks or {}).values()
    verdicts = " ".join(f"{'Passed' if check['passed'] else 'FAILED'}: {check['summary']}" for check in checks)
    figures = {f"gate: {check['name']}, {name}": n for check in checks for name, n in check["figures"].items()}
    return {"gate": verdicts or "It has not been through the gate.", **figures}


def _of_generations(names: Naming, hub: Hub) -> Iterator[Event]:
    """An asset's overview shows no observation, so the generation that answers is reported as materialised."""
    for overview in rebuilding.overviews(hub):
        dataset, latest = overview.dataset, next(iter(overview.switches), None)
        switches = [dg.TableRecord({"time": written(each.at), "switch": each.change}) for each in overview.switches]
        for generation in overview.generations:
            metadata: dict[str, Any] = {
                "generation": f"{dataset}/{generation.number} is {generation.state}",
                "active_generation": str(overview.active),
                "previous_generation": str(overview.previous or "none"),
                "last_switch": f"{latest.change} at {written(latest.at)}" if latest else "none",
                "waiting_work": str(overview.waiting or _NOTHING_WAITS),
                **_gate(generation),
                "switches": dg.MetadataValue.table(switches) if switches else "none",
                "details": dg.MetadataValue.url(links.inspector(hub.home, "generations")),
            }
            description = f"Generation {overview.active} answers the searches of {dataset}."
            event = dg.AssetMaterialization if generation.state == "active" else dg.AssetObservation
            yield event(names.key("generations"), description, metadata, f"{dataset}/{generation.number}")


def _of_curation(names: Naming, hub: Hub) -> Iterator[dg.AssetObservation]:
    for kind in work.curation(features_of(hub.catalog)):
        waits = " ".join(map(str, waiting.current(hub, [kind]).values()))
        for asset in kind.steps:
            yield dg.AssetObservation(names.key(asset), metadata={"waiting_work": waits or _NOTHING_WAITS})


def refresh(names: Naming, instance: dg.DagsterInstance, hub: Hub) -> None:
    refresh_sources(names, instance, hub)
    latest = instance.get_latest_materialization_event(names.key("generations"))
    displaced = latest is not None and bool(latest.run_id)  # a build's figures have taken the overview's place
    for event in (*_of_generations(names, hub), *_of_curation(names, hub)):
        _show(instance, event, again=displaced and isinstance(event, dg.AssetMaterialization))


def _show(instance: dg.DagsterInstance, event: Event, again: bool = False) -> None:
    """Reports an event, unless the latest one on its page says the same."""
    page = dg.AssetRecordsFilter(event.asset_key, [event.partition] if event.partition else None)
    records = [*instance.fetch_materializations(page, 1).records, *instance.fetch_observations(page, 1).records]
    latest = max(records, key=lambda record: record.storage_id, default=None)
    shown = latest and (latest.asset_materialization or latest.asset_observation)
    if again or not shown or (shown.description, shown.metadata) != (event.description, event.metadata):
        instance.report_runless_asset_event(event)
