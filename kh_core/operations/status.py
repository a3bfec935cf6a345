"""The whole hub at a glance."""

from dataclasses import dataclass
from datetime import datetime

from kh_core.control import alerts, waiting, work
from kh_core.control.waiting import Wait
from kh_core.db.knowledge.sources import SourceState
from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.platform import runs as runs_sql
from kh_core.db.platform.runs import EndedRun, OpenRun
from kh_core.generations.health import Check
from kh_core.generations.spending import Spending
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations import rebuilding
from kh_core.pipeline import deletion
from kh_core.records import brake
from kh_core.runs import faults, leases, queue, window
from kh_core.runs.run import Options
from kh_core.sources import source_status
from kh_core.sources.web import feed_status


@dataclass(frozen=True)
class FailingFeed:
    feed: str
    failures: int
    error: str | None
    succeeded_at: datetime | None


@dataclass(frozen=True)
class SourceStatus(source_status.Totals):
    dataset: str
    source: str
    kind: str | None
    state: str
    listed_at: datetime | None
    held_plan: str | None
    waiting: Wait | None
    error: str | None
    error_at: datetime | None
    error_detail: str | None
    failing_feeds: list[FailingFeed]
    problems: list[str]

    @property
    def ref(self) -> SourceRef:
        return SourceRef(self.dataset, self.source)


@dataclass(frozen=True)
class Status:
    catalog_version: int | None
    sources: list[SourceStatus]
    runs: list[OpenRun]
    generations: list[rebuilding.GenerationStatus]
    tokens: int
    faults: list[faults.Fault]


def status(hub: Hub, dataset: str | None = None) -> Status:
    leases.end_dead(hub)
    version = catalog_sql.latest_version.first(hub.platform)
    return Status(
        catalog_version=version.number if version else None,
        sources=[source for source in sources(hub) if dataset in (None, source.dataset)],
        runs=[run for run in queue.open_runs(hub) if dataset in (None, run.dataset)],
        generations=rebuilding.listing(hub, dataset),
        tokens=sum(tokens for (name, _), tokens in Spending(hub).tokens.items() if dataset in (None, name)),
        faults=current_faults(hub),
    )


def current_faults(hub: Hub, apart_from: tuple[str, ...] = ()) -> list[faults.Fault]:
    """The stored faults, and the failed work that no source's row shows, which only a review of alerts would store."""
    failed = alerts.failed_runs(hub, [kind for kind in work.KINDS if kind is not work.INGEST])
    return [*faults.current(hub, (*apart_from, *failed)), *(faults.Fault(*fault) for fault in failed.values())]


def sources(hub: Hub, only: SourceRef | None = None) -> list[SourceStatus]:
    """Every source as it is now, or one. Nothing is written."""
    states, held, failures = source_status.states(hub), brake.held_plans(hub), failed_syncs(hub)
    unknown, stale = deletion.unknown(hub), source_status.stale_sources(hub)
    totals = source_status.totals(hub, [ref for ref in [*hub.sources(), *unknown] if only in (None, ref)])
    feeds = feed_status.failing(hub)
    waits = {SourceRef(lane.dataset, lane.name): wait for lane, wait in waiting.current(hub, [work.INGEST]).items()}

    def of(ref: SourceRef) -> SourceStatus:
        state, settings = states.get(ref), None if ref in unknown else hub.source(ref)
        failure = failures.get(ref)
        conditions = {
            "not in the catalog": settings is None,
            "disabled": settings is not None and not settings.enabled,
            "held": ref in held,
            "failed": failure is not None,
            "stale": ref in stale,
            "feeds failing": ref in feeds,
            "waiting": ref in waits,
            "not listed yet": state is None or (state.listed_at is None and state.complete_at is None),
        }
        return SourceStatus(
            dataset=ref.dataset,
            source=ref.name,
            kind=settings.kind if settings else None,
            state=next((name for name, holds in conditions.items() if holds), "ok"),
            **vars(totals[ref]),
            listed_at=state.complete_at if state else None,
            held_plan=brake.describe(held[ref]) if ref in held else None,
            waiting=waits.get(ref),
            error=failure.error if failure else None,
            error_at=failure.ended_at if failure else None,
            error_detail=state.error_detail if state and failure else None,
            failing_feeds=[FailingFeed(f.label, f.failures, f.error, f.succeeded_at) for f in feeds.get(ref, [])],
            problems=state.problems if state else [],
        )

    return list(map(of, totals))


def happenings(hub: Hub) -> object:
    """Is quick to work out, and differs once anything has happened that a screen should show at once."""
    return (
        runs_sql.happenings.one(hub.platform), hub.catalog_problem, window.is_night(hub),
        feed_status.failing(hub), source_status.stale_sources(hub),
    )  # fmt: skip


def failed_syncs(hub: Hub) -> dict[SourceRef, EndedRun]:
    """The last run of each source that has failed and not recovered."""
    states, known = source_status.states(hub), set(hub.sources())
    ended = {SourceRef(*lane): run for lane, run in queue.last_ended(hub).items() if not lane[1].startswith("@")}
    return {
        ref: run
        for ref, run in ended.items()
        if run.state == "failed" and not (ref in known and ref in states and _has_recovered(hub, states[ref], run))
    }


def no_failed_sync(hub: Hub) -> Check:
    enabled = set(hub.sources(lambda source: source.enabled))
    failed = [f"{ref}: {run.error}" for ref, run in failed_syncs(hub).items() if ref in enabled]
    return Check("no_failed_sync", not failed, " ".join(failed) or "No sync has failed.", {"failed": len(failed)})


def valid_catalog(hub: Hub) -> Check:
    problem = hub.catalog_problem and f"{hub.catalog_problem} Until it is mended, no edit of the file takes effect."
    return Check("valid_catalog", not problem, problem or "kh.yaml is valid.")


def _has_recovered(hub: Hub, state: SourceState, failure: EndedRun) -> bool:
    """A later listing that is complete and leaves nothing to do is a success, although runs are still backing off."""
    listed_since = state.complete_at is not None and state.complete_at > failure.ended_at
    ref = SourceRef(state.dataset, state.name)
    return listed_since and not source_status.has_work(hub, ref, Options(automatic=True))
