"""Looks each new or changed record up among the others: vectors propose a few, and their words must agree."""

from psycopg.types.json import Jsonb

from kh_core.base import progress
from kh_core.db.knowledge import duplicates as sql
from kh_core.db.knowledge.duplicates import Neighbour, Proposal
from kh_core.db.locks import corpus_lock
from kh_core.db.queries import Connection
from kh_core.duplicates import decisions, likeness, report
from kh_core.duplicates.sieve import Sieve
from kh_core.generations import generations, graphs
from kh_core.hub.hub import Hub
from kh_core.runs import backlog
from kh_core.runs.run import Paused, Run

_BATCH = 100
_REACH = {"probes": 4, "hits": 8, "candidates": 6, "size_ratio": 0.4}


def behind(hub: Hub, dataset: str) -> list[int]:
    """The records to look up, and the older of each pair that the catalog wants confirmed."""
    return _with_unconfirmed(hub, dataset, _unscanned(hub, dataset))


def _with_unconfirmed(hub: Hub, dataset: str, unscanned: list[int]) -> list[int]:
    return sorted({*unscanned, *(pair.older for pair in _to_confirm(hub, dataset))})


def indexed_generation(hub: Hub, dataset: str) -> int | None:
    """The active generation, once it has its HNSW index. Without that, each probe would read every vector."""
    for generation in generations.of(hub, dataset, "active"):
        if graphs.exists(hub.knowledge, generation.number):
            return generation.number
    return None


def scan(run: Run) -> dict[str, int]:
    run.await_night()
    unscanned = _unscanned(run.hub, run.dataset)
    taken = set(backlog.taken_by(run, _with_unconfirmed(run.hub, run.dataset, unscanned)))
    records = [record for record in unscanned if record in taken]
    sieve = Sieve()
    with progress.task("Looking for near-duplicates", len(records)) as advance:

        def scan_batch(start: int) -> int:
            batch = records[start : start + _BATCH]
            proposed = _scan_batch(run, batch, sieve)
            advance(len(batch))
            return proposed

        # One thread's index probes overlap the other's comparisons.
        proposed = sum(run.in_threads(scan_batch, range(0, len(records), _BATCH), threads=2))
    confirmed = 0
    for pair in _to_confirm(run.hub, run.dataset):
        run.checkpoint()
        if taken.intersection(pair):
            confirmed += decisions.confirm_proposal(run.hub.knowledge, run.dataset, pair.older, pair.newer)
    return {"scanned": len(records), "proposed": proposed, "confirmed": confirmed}


def _unscanned(hub: Hub, dataset: str) -> list[int]:
    number = indexed_generation(hub, dataset)
    return sql.unscanned.all(hub.knowledge, dataset=dataset, generation=number) if number else []


def _to_confirm(hub: Hub, dataset: str) -> list[Proposal]:
    automatic = hub.datasets[dataset].duplicates.confirm == "automatic"
    return sql.unconfirmed.all(hub.knowledge, dataset=dataset) if automatic else []


def _neighbours(knowledge: Connection, number: int, records: list[int]) -> list[Neighbour]:
    with knowledge.transaction():
        sql.prefer_index.run(knowledge)
        return sql.neighbours.all(knowledge, generation=number, records=records, **_REACH)


def _scan_batch(run: Run, records: list[int], sieve: Sieve) -> int:
    knowledge = run.hub.knowledge
    if (number := indexed_generation(run.hub, run.dataset)) is None:
        raise Paused("A bulk load has begun, so the rest of the scan waits for it.")
    texts = dict(sql.present.all(knowledge, records=records))
    earlier = [(pair.older, pair.newer) for pair in sql.pairs_of.all(knowledge, records=records, states=["proposed"])]
    pairs = {(min(pair), max(pair)) for pair in (*_neighbours(knowledge, number, records), *earlier)}
    texts |= sql.present.all(knowledge, records=list({record for pair in pairs for record in pair} - set(records)))
    pairs = sieve.unsettled(pairs, texts)
    likely, versions = sieve.sift(knowledge, pairs, texts)
    alike = {
        (one, other): decisions.weigh(versions[one], versions[other])
        for one, other in likely
        if likeness.are_versions(versions[one], versions[other])
    }
    differences = report.differences_of([(pair["older"], pair["newer"]) for pair in alike.values()], versions)
    with corpus_lock(knowledge, run.dataset):
        # A record that was edited or withdrawn meanwhile leaves nothing here. If it still exists, it is scanned anew.
        present = sql.present.all(knowledge, records=list(texts))
        unchanged = {row.id for row in present if row.conversion_id and row.conversion_id == texts[row.id]}
        unlike = pairs - alike.keys()
        for older, newer in earlier:
            if (min(older, newer), max(older, newer)) in unlike:
                sql.retract.run(knowledge, older=older, newer=newer)
        proposals = [proposal for pair, proposal in alike.items() if unchanged.issuperset(pair)]
        sql.propose.run(knowledge, dataset=run.dataset, pairs=Jsonb(proposals))
        report.keep_differences(knowledge, differences, versions)
        sql.note_scanned.run(knowledge, records=list(unchanged.intersection(records)))
    sieve.settle((pair for pair in likely if unchanged.issuperset(pair)), texts)
    return len(proposals)
