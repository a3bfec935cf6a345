"""Each source's status: its documents by state, and whether it needs a run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from kh_core.db.knowledge import source_status as sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge.sources import SourceState
from kh_core.generations import generations
from kh_core.generations.health import Check
from kh_core.generations.spending import Spending
from kh_core.hub.hub import Hub, SourceRef
from kh_core.records import brake
from kh_core.runs.run import Options, Run

_MOST_FAILURES = 0.1
_RECORDED = ("indexed", "pending", "missing", "failed")
STATES = (*_RECORDED, "skipped")


@dataclass(frozen=True)
class Totals:
    """What a source holds, and what has been spent on it."""

    documents: dict[str, int]
    searchable: int
    chunks: int
    unembedded: int
    tokens: int
    cost: float | None

    @property
    def total(self) -> int:
        return sum(self.documents[state] for state in STATES)


def of_source(hub: Hub, ref: SourceRef) -> Counter[str]:
    """Documents by state, and how many are held or waiting."""
    return Counter(sql.of_source.one(hub.knowledge, **ref.where)._asdict())


def totals(hub: Hub, refs: Iterable[SourceRef]) -> dict[SourceRef, Totals]:
    numbers, spending = [generation.number for generation in generations.of(hub, None, "active")], Spending(hub)

    def of(ref: SourceRef) -> Totals:
        searchable, chunks = sql.served.first(hub.knowledge, numbers=numbers, **ref.where) or (0, 0)
        return Totals(
            documents=dict(of_source(hub, ref)),
            searchable=searchable,
            chunks=chunks,
            unembedded=sql.unembedded.one(hub.knowledge, numbers=numbers, **ref.where),
            tokens=spending.tokens[ref.dataset, ref.name],
            cost=spending.cost(ref.dataset, ref.name),
        )

    return {ref: of(ref) for ref in refs}


def unembedded(hub: Hub, ref: SourceRef) -> int:
    """The chunks that are found by their words, and still lack a vector."""
    numbers = [generation.number for generation in generations.of(hub, ref.dataset, "active")]
    return sql.unembedded.one(hub.knowledge, numbers=numbers, **ref.where)


def states(hub: Hub) -> dict[SourceRef, SourceState]:
    return {SourceRef(row.dataset, row.name): row for row in sources_sql.states.all(hub.knowledge)}


def has_work(hub: Hub, ref: SourceRef, options: Options) -> bool:
    active = generations.active(hub, ref.dataset).number
    scope = Run(hub, ref.dataset, ref.name, options).scope
    return sql.has_work.one(hub.knowledge, number=active, **scope)


def _stale_limits(hub: Hub) -> dict[SourceRef, timedelta]:
    """How long each enabled source may go with no complete listing: three of its intervals, and at least six hours."""
    enabled = hub.sources(lambda source: source.enabled)
    return {ref: max(3 * hub.source(ref).every, timedelta(hours=6)) for ref in enabled}


def note_stale_limits(hub: Hub) -> None:
    """Stores the limits for a server's metrics, since a reader has no catalog."""
    limits = _stale_limits(hub)
    datasets, names = [ref.dataset for ref in limits], [ref.name for ref in limits]
    sql.note_stale_limits.run(hub.knowledge, datasets=datasets, names=names, limits=list(limits.values()))


def stale_sources(hub: Hub) -> list[SourceRef]:
    known = states(hub)
    return [
        ref
        for ref, limit in _stale_limits(hub).items()
        if (state := known.get(ref)) and state.now - (state.complete_at or state.created_at) > limit
    ]


def freshness(hub: Hub) -> Check:
    stale = [str(ref) for ref in stale_sources(hub)]
    summary = (
        f"Not listed in full for too long: {', '.join(stale)}. `kh status` says why."
        if stale
        else "No source is stale."
    )
    return Check("no_stale_source", not stale, summary, {"stale": len(stale)})


def failure_rate(hub: Hub) -> Check:
    counted = {str(ref): of_source(hub, ref) for ref in hub.sources()}
    rates = {name: round(c["failed"] / max(sum(c[state] for state in _RECORDED), 1), 3) for name, c in counted.items()}
    bad = [name for name, rate in rates.items() if rate > _MOST_FAILURES]
    summary = (
        f"Over a tenth of the documents fail in {', '.join(bad)}: `kh documents --state failed` gives the reasons."
        if bad
        else "Few documents fail, or none."
    )
    return Check("failure_rate", not bad, summary, rates)


def change_brake(hub: Hub) -> Check:
    plans = brake.held_plans(hub)
    advice = [
        f"{ref} is held at the brake: {brake.describe(plan)}. Its old content keeps serving. Putting the files back "
        "ends the hold. If the change is meant, launch the `approve` job, "
        f"or run `kh approve {ref} --plan {plan.digest}`."
        for ref, plan in plans.items()
    ]
    figures = {str(ref): brake.describe(plan) for ref, plan in plans.items()}
    return Check("change_brake", not plans, " ".join(advice) or "No source is held.", figures)
