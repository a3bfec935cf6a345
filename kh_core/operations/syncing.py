"""Syncing sources: one listing each, and a run only where that finds something to do."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields

from kh_core.catalog.sources.rows import PushSource
from kh_core.control import alerts, planner
from kh_core.control.planner import Launch
from kh_core.control.work import INGEST, Occasion, Task
from kh_core.db.platform import backfills as backfills_sql
from kh_core.erasure import pullmd_copies
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations.lookup import find_source
from kh_core.pipeline import reingest as marking
from kh_core.pipeline.forecast import Forecast
from kh_core.pipeline.listing import Listing
from kh_core.records import brake
from kh_core.runs import faults, leases, queue
from kh_core.runs.run import Options
from kh_core.sources import source_status
from kh_core.sync import driver


@dataclass(frozen=True)
class SourceFigures:
    """What became, or would become, of a source's documents."""

    source: str
    dataset: str
    state: str
    added: int = 0
    changed: int = 0
    moved: int = 0
    unchanged: int = 0
    missing: int = 0
    removed: int = 0
    failed: int = 0
    skipped: int = 0
    embedded: int = 0
    tokens: int = 0

    @property
    def ref(self) -> SourceRef:
        return SourceRef(self.dataset, self.source)


COUNTS = tuple(each.name for each in fields(SourceFigures) if each.type is int)


def _figures(ref: SourceRef, state: str, counts: Mapping[str, int]) -> SourceFigures:
    return SourceFigures(ref.name, ref.dataset, state, **{name: counts.get(name, 0) for name in COUNTS})


@dataclass(frozen=True)
class Synced(SourceFigures):
    """Its state is succeeded, failed, held, waiting or disabled."""

    pending: int | None = None
    """None if the source was disabled from the start, and so not looked at."""
    run: str | None = None
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    exit_status: int = 0

    def attention(self) -> str | None:
        """Says what needs attention, if anything does, and names no document."""
        if self.error:
            return f"{self.source}: {self.error}"
        if self.state == "held":
            return f"{self.source} is held at the brake: undo the change, or run `kh approve {self.ref}`."
        if self.failed:
            return (
                f"{self.source}: {self.failed:,} of its documents failed, and `kh documents --state failed` says why."
            )
        if self.notes:
            return f"{self.source}: its listing may be incomplete, and the result's `notes` say why."
        return None


@dataclass(frozen=True)
class Marked(SourceFigures):
    waiting: int = 0


@dataclass(frozen=True)
class Previewed(SourceFigures):
    to_embed: int = 0
    would_hold: bool = False
    plan: list[dict[str, str]] = field(default_factory=list)
    """Each key that would change, and how."""
    forecast: Forecast | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Ingested:
    sources: list[Synced]
    notes: list[str]
    """What other work waits, was done as well, or failed."""


@dataclass(frozen=True)
class Approved:
    plan: str
    synced: list[Synced]


@dataclass(frozen=True)
class Maintained:
    runs: list[str]
    sources: list[Synced]
    errors: list[str]
    faults: list[faults.Fault]


def chosen(hub: Hub, dataset: str | None, source: str | None) -> list[SourceRef]:
    """The one source that is named, or all those of a dataset or of the hub."""
    if source:
        return [find_source(hub, source, dataset)]
    within = dataset and hub.choose_dataset(dataset)
    return [ref for ref in hub.sources() if within in (None, ref.dataset)]


def ingest(hub: Hub, launch: Launch, refs: Iterable[SourceRef], retry_failed: bool = False) -> Ingested:
    """Syncs the sources, does the other work that should not wait for a daemon, and sends any alerts."""
    synced = [_sync(hub, launch, ref, Options(retry_failed=retry_failed)) for ref in refs]
    notes: list[str | None] = []
    for kind, lane, need in planner.needs(hub, Occasion.AFTER_INGEST):
        notes.append(need.note)
        if need.light:
            notes.append(launch(Task(kind, lane, Options(automatic=True))).error)
    pullmd_copies.delete_due(hub)
    alerts.review_if_wanted(hub)
    if any(source.run for source in synced):
        hub.grow()
    return Ingested(synced, list(filter(None, notes)))


def sync(hub: Hub, launch: Launch, refs: Iterable[SourceRef], options: Options) -> list[Synced]:
    """Syncs the sources, and sends any alerts."""
    synced = [_sync(hub, launch, ref, options) for ref in refs]
    alerts.review_if_wanted(hub)
    return synced


def sync_changed(hub: Hub, launch: Launch, ref: SourceRef) -> None:
    """Syncs a source that has just changed: a small change at once, and a large one by way of Dagster's queue."""
    leases.end_dead(hub)
    if ref in hub.sources(lambda source: source.enabled):
        prompted = not isinstance(hub.source(ref), PushSource)
        for end in driver.sync(hub, ref, Options(automatic=True), launch, prompted=prompted)[1]:
            end.check()


def dry_run(hub: Hub, ref: SourceRef) -> Previewed:
    """Works out what a sync would change and cost, and stores nothing."""
    from kh_core.pipeline.preview import preview

    counts, would_hold, plan, notes, forecast = preview(hub, ref)
    figures = vars(_figures(ref, "dry run", counts))
    return Previewed(
        **figures, to_embed=counts["to_embed"], would_hold=would_hold, plan=plan, forecast=forecast, notes=notes
    )


def approve(hub: Hub, launch: Launch | None, ref: SourceRef, plan: str | None = None) -> Approved:
    """Releases the plan that is held at the brake, and carries it out, or with no `launch` queues a run that will."""
    approved = brake.describe(brake.approve(hub, ref, plan))
    if launch is None:
        queue.enqueue(hub, ref.dataset, ref.name)
    return Approved(approved, sync(hub, launch, [ref], Options()) if launch else [])


def request_reingest(hub: Hub, refs: Iterable[SourceRef]) -> list[Marked]:
    """Marks the documents of those sources that are enabled, to be fetched and converted again."""
    enabled = [ref for ref in refs if hub.source(ref).enabled]
    return [Marked(ref.name, ref.dataset, "waiting", waiting=marking.request(hub, ref)) for ref in enabled]


def maintain(hub: Hub, launch: Launch) -> Maintained:
    """Does the night's work now."""
    leases.end_dead(hub)
    backfills_sql.start.run(hub.platform, source=None)
    synced, outcomes, options = [], [], Options(now=True)
    for kind, lane, need in planner.needs(hub, Occasion.MAINTENANCE):
        if not need.light and not need.heavy:
            continue
        if kind is INGEST:
            synced.append(_sync(hub, launch, SourceRef(lane.dataset, lane.name), options))
        else:
            outcomes.append(launch(Task(kind, lane, options)))
    alerts.review(hub)
    errors = [outcome.error for outcome in outcomes if outcome.error]
    return Maintained([outcome.run_id for outcome in outcomes], synced, errors, faults.current(hub))


def _sync(hub: Hub, launch: Launch, ref: SourceRef, options: Options) -> Synced:
    if not hub.source(ref).enabled:
        return Synced(ref.name, ref.dataset, "disabled")
    leases.end_dead(hub)
    listed, ends = driver.sync(hub, ref, options, launch)
    listing, outcome = listed or Listing(), ends[-1] if ends else planner.RunEnd("", None)
    counts = Counter(listing.counts)
    for record in (record for end in ends for record in queue.of_dagster_run(hub, end.run_id)):
        counts.update({name: record.counts.get(name, 0) for name in ("removed", "embedded", "tokens")})
        followed = record.counts.get("followed", 0)  # listed as new, and found to be moves once they were read
        counts.update(moved=followed, added=-followed)

    found = source_status.of_source(hub, ref)
    state = "failed" if outcome.error else _state(hub, ref, found, options.nightly)
    figures = _figures(ref, state, {**counts, **{name: found[name] for name in ("missing", "failed", "skipped")}})
    return Synced(
        **vars(figures),
        pending=found["pending"],
        run=outcome.run_id or None,
        error=outcome.error,
        notes=listing.problems + listing.notes,
        exit_status=outcome.exit_status,
    )


def _state(hub: Hub, ref: SourceRef, found: Counter[str], nightly: bool) -> str:
    """The state of a source whose run had no error, which is so too if it was disabled or the night window closed."""
    if found["pending"]:
        hub.reload()
    if ref not in hub.sources(lambda source: source.enabled):
        return "disabled"
    return "held" if found["held"] else "waiting" if nightly and found["waiting"] else "succeeded"
