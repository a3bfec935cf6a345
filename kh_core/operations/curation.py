"""Near-duplicates and enrichment: bringing them up to date, and deciding about a pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from kh_core.archive import kept
from kh_core.base.errors import Outdated, UsageError
from kh_core.catalog.versions import curator
from kh_core.control import alerts, work
from kh_core.control.planner import Launch
from kh_core.db.knowledge import duplicates as duplicates_sql
from kh_core.db.knowledge import enrichment as sql
from kh_core.db.knowledge.duplicates import ReportedPair
from kh_core.db.knowledge.enrichment import RecordEnrichment, TaskFailure
from kh_core.db.locks import corpus_lock
from kh_core.duplicates import decisions, report, scan
from kh_core.enrichment import stage
from kh_core.enrichment.tasks import tasks_of
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import find_records, find_source
from kh_core.records.supersession import Decision
from kh_core.runs import queue
from kh_core.runs.run import Options

Docs = Sequence[str | int]
"""Two documents, each by its key or its record's number."""


@dataclass(frozen=True)
class Decided:
    older_id: int
    newer_id: int
    state: str
    workspaces_gained: list[str]


@dataclass(frozen=True)
class DecidedAll:
    state: str
    pairs: int


@dataclass(frozen=True)
class Duplicates:
    pairs: list[ReportedPair]
    scanned: bool
    """False while the dataset has no vector index to scan with."""


@dataclass(frozen=True)
class Enriched:
    classifications: int
    q_a_extractions: int
    entity_mentions: int
    tokens: int
    failed: list[TaskFailure]


def duplicates(
    hub: Hub, launch: Launch, dataset: str, states: Sequence[str], sources: Sequence[str] = (), limit: int | None = None
) -> Duplicates:
    """Scans the records that are new or changed, and lists the pairs in these states that touch these sources."""
    names = _source_names(hub, dataset, sources)
    if scan.behind(hub, dataset):
        _run(hub, launch, work.Task(work.DUPLICATES, work.Lane(dataset, queue.DUPLICATES), Options()))
    pairs = report.pairs(hub.knowledge, dataset, states, names, limit)
    return Duplicates(pairs, bool(scan.indexed_generation(hub, dataset)))


def _source_names(hub: Hub, dataset: str, sources: Sequence[str]) -> list[str] | None:
    return [find_source(hub, name, dataset, known_to_catalog=False).name for name in sources] or None


def enrich(hub: Hub, launch: Launch, dataset: str, retry_failed: bool = False) -> Enriched:
    """Enriches the records that are new or changed, and gives the dataset's totals."""
    if hub.datasets[dataset].enrichment is None:
        raise UsageError(f"Enrichment is off: name a chat model under `datasets.{dataset}.enrichment.model`.")
    if stage.behind(hub, dataset, retry_failed):
        lane = work.Lane(dataset, queue.ENRICHMENT)
        _run(hub, launch, work.Task(work.ENRICHMENT, lane, Options(retry_failed=retry_failed)))
    tasks = list(tasks_of(hub.datasets[dataset].enrichment))
    totals = sql.totals.one(hub.knowledge, dataset=dataset, lane=queue.ENRICHMENT)
    return Enriched(*totals, sql.failures.all(hub.knowledge, dataset=dataset, tasks=tasks))


def enrichment_of(hub: Hub, doc: str, dataset: str | None = None) -> RecordEnrichment:
    """What is stored for one document."""
    _, (record,) = find_records(hub, [doc], dataset)
    return sql.of_record.one(hub.knowledge, record=record)


def _run(hub: Hub, launch: Launch, task: work.Task) -> None:
    outcome = launch(task)
    alerts.review_if_wanted(hub)
    outcome.check()


def confirm(
    hub: Hub,
    docs: Docs,
    dataset: str | None = None,
    newer: str | int | None = None,
    share_workspaces: bool = False,
    by: str | None = None,
    seen: str | None = None,
) -> Decided:
    """Supersedes the older of two records. The evidence says which that is, unless `newer` names the other.

    Here and below, `seen` is the pair's `standing` as the caller saw it, and a decision on any other is refused.
    """
    dataset, (one, other, *chosen) = find_records(hub, (*docs, newer) if newer else docs, dataset)
    if chosen == [one]:
        one, other = other, one
    elif chosen not in ([], [other]):
        raise UsageError("--newer must be one of the two documents.")
    decide = partial(decisions.confirm, share_workspaces=share_workspaces, as_given=bool(chosen))
    return _signed(hub, dataset, one, other, decide, by, seen)


def dismiss(
    hub: Hub, docs: Docs, dataset: str | None = None, by: str | None = None, seen: str | None = None
) -> Decided:
    """Says that two records are not versions of one another."""
    dataset, (one, other) = find_records(hub, docs, dataset)
    return _signed(hub, dataset, one, other, decisions.dismiss, by, seen)


def undo(hub: Hub, docs: Docs, dataset: str | None = None, by: str | None = None, seen: str | None = None) -> Decided:
    """Takes back a confirmation or a dismissal."""
    dataset, (one, other) = find_records(hub, docs, dataset)
    return _signed(hub, dataset, one, other, decisions.undo, by, seen)


def standing(hub: Hub, one: int, other: int) -> str | None:
    """Stands for a pair's state and its two texts."""
    return duplicates_sql.standing.first(hub.knowledge, one=one, other=other)


def _signed(
    hub: Hub, dataset: str, one: int, other: int, decide: Callable[..., Decision], by: str | None, seen: str | None
) -> Decided:
    """Makes a decision, and notes in the same transaction who made it."""
    with corpus_lock(hub.knowledge, dataset):
        if seen is not None and seen != standing(hub, one, other):
            raise Outdated("The pair has changed since you saw it, so nothing was changed: look at it again.")
        done = Decided(**decide(hub.knowledge, dataset, one, other))
        duplicates_sql.sign.run(hub.knowledge, older=done.older_id, newer=done.newer_id, by=curator(by), at=None)
    kept.send(hub)
    return done


def dismiss_all(
    hub: Hub,
    dataset: str | None = None,
    sources: Sequence[str] = (),
    by: str | None = None,
    undo: bool = False,
    seen: str | None = None,
) -> DecidedAll:
    """Dismisses the proposals that touch these sources, or else all. With `undo`, it takes dismissals back.

    It scans nothing first, so it dismisses no pair that could not have been listed.
    `seen` is the `digest` of their total.
    """
    if sources:
        dataset = find_source(hub, sources[0], dataset, known_to_catalog=False).dataset
    dataset = hub.choose_dataset(dataset)
    count = decisions.decide_all(hub.knowledge, dataset, _source_names(hub, dataset, sources), curator(by), undo, seen)
    kept.send(hub)
    return DecidedAll("proposed" if undo else "dismissed", count)
