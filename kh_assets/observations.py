"""The hub as it is now, as observations of its assets. A materialisation tells only what one run did."""

import hashlib
from collections.abc import Iterator
from typing import Any

import dagster as dg

from kh_assets.naming import Naming
from kh_core.base import links
from kh_core.base.times import written
from kh_core.control import waiting, work
from kh_core.control.results import Figures
from kh_core.hub.hub import Hub
from kh_core.operations import rebuilding, status
from kh_core.sources.web import feed_status
from kh_core.sync.steps import totals

Event = dg.AssetObservation | dg.AssetMaterialization
_NOTHING_WAITS = "Nothing waits."


def _of_sources(names: Naming, hub: Hub) -> Iterator[dg.AssetObservation]:
    known, feeds = set(hub.sources()), feed_status.failing(hub)
    for source in status.sources(hub):
        if (ref := source.ref) not in known:
            continue
        metadata = {"source": str(ref), "state": source.state, "waiting_work": str(source.waiting or _NOTHING_WAITS)}
        if source.error:
            metadata["error"] = f"{written(source.error_at)}: {source.error}"
        if ref in feeds:
            metadata["failing_feeds"] = feed_status.describe(feeds[ref])
        details = {"details": dg.MetadataValue.url(links.inspector(hub.home, f"sources/{ref}"))}
        for asset in ("source_documents", "search_index"):
            yield dg.AssetObservation(
                names.key(asset), f"{ref}: {source.state}.", metadata | totals(hub, source.ref) | details, str(ref)
            )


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
    for kind in work.CURATION:
        waits = " ".join(map(str, waiting.current(hub, [kind]).values()))
        for asset in kind.steps:
            yield dg.AssetObservation(names.key(asset), metadata={"waiting_work": waits or _NOTHING_WAITS})


def report_changes(names: Naming, instance: dg.DagsterInstance, hub: Hub, shown: set[str]) -> set[str]:
    """Reports the events whose digests are not among those `shown`, and gives the digests of all."""
    latest = instance.get_latest_materialization_event(names.key("generations"))
    displaced = latest is not None and bool(latest.run_id)  # a run's figures have taken the overview's place
    digests = set()
    for event in (*_of_sources(names, hub), *_of_generations(names, hub), *_of_curation(names, hub)):
        digests.add(digest := hashlib.sha256(repr(event).encode()).hexdigest()[:16])
        if digest not in shown or (displaced and isinstance(event, dg.AssetMaterialization)):
            instance.report_runless_asset_event(event)
    return digests
