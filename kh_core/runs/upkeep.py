"""The night job's work on the two servers."""

from collections import Counter
from datetime import timedelta

from kh_core.db.statements import Statements, corpus_lock
from kh_core.hub import Hub
from kh_core.index import catching_up, generations, health, partitions
from kh_core.index.generations import Generation
from kh_core.runs import deletion, faults, records
from kh_core.runs.run import Run

_sql = Statements("knowledge/upkeep")
KEEP_UNUSED = timedelta(days=30)
KEEP_RUNS = timedelta(days=30)
OVERDUE = timedelta(hours=36)
_REBUILD_ABOVE = 0.2  # of rows dead; HNSW is rebuilt sooner than it is vacuumed


def tidy(run: Run) -> Counter[str]:
    hub = run.hub
    counts = deletion.apply_pending(hub)
    counts["generations_dropped"] = generations.drop_expired(hub)
    for dataset in hub.datasets:
        run.checkpoint()
        counts["records_mended"] += health.mend(hub, generations.active(hub, dataset))
        catching_up.keep_live_current(Run(hub, dataset, run.lane))
        counts += _clear_caches(hub, dataset)
        for generation in generations.of(hub, dataset, *generations.LIVE):
            run.checkpoint()
            counts += _vacuum(hub, generation)
    records.prune(hub, KEEP_RUNS)
    return counts


def report_unknown(hub: Hub) -> list[str]:
    unknown = [str(ref) for ref in deletion.unknown(hub)]
    if unknown:
        advice = f"{', '.join(unknown)}: put each back in kh.yaml, or delete it with `kh remove` or `kh drop`."
        faults.raise_(hub, "unknown", "The corpus holds sources that the catalog does not know", advice)
    else:
        faults.clear(hub, "unknown")
    return unknown


def _clear_caches(hub: Hub, dataset: str) -> Counter[str]:
    where = {"dataset": dataset, "keep": KEEP_UNUSED}
    with corpus_lock(hub.knowledge, dataset):
        _sql.run(hub.knowledge, "note_unused", **where)
        conversions = _sql.value(hub.knowledge, "clear_conversions", **where)
        _sql.run(hub.knowledge, "clear_references", **where)
        vectors = _sql.run(hub.knowledge, "clear_vectors", **where).rowcount
    return Counter(conversions_cleared=conversions, vectors_cleared=vectors)


def _vacuum(hub: Hub, generation: Generation) -> Counter[str]:
    """Writers are held off by a lock on a second connection, since a vacuum cannot run in a transaction."""
    knowledge, number = hub.knowledge, generation.number
    with hub.services.connect(hub.servers, "knowledge") as gate, corpus_lock(gate, generation.dataset):
        indexed = not partitions.missing_indexes(knowledge, number) and _sql.value(
            knowledge, "is_filled", number=number
        )
        rebuild = indexed and _sql.value(knowledge, "dead_share", number=number) > _REBUILD_ABOVE
        if rebuild:
            partitions.define(knowledge, "reindex", number, "chunk_vectors")
        for table in partitions.TABLES:
            partitions.define(knowledge, "vacuum", number, table)
            partitions.define(knowledge, "analyse", number, table)
        # Older releases of pgvector can lose rows from the graph in a vacuum.
        if indexed and not rebuild and health.recall_of(hub, number) < health.LEAST_RECALL:
            partitions.define(knowledge, "reindex", number, "chunk_vectors")
            rebuild = True
    return Counter(generations_vacuumed=1, indexes_rebuilt=int(bool(rebuild)))
