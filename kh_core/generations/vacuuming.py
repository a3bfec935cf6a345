"""Vacuums a generation. Autovacuum leaves its vectors alone, since inserts that race a vacuum can damage HNSW."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from kh_core.db.knowledge import partitions as sql
from kh_core.db.queries import Connection
from kh_core.generations import graphs, health, partitions
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub

_VECTORS = "chunk_vectors"
_REBUILD_ABOVE = 0.1  # of rows dead; past that, a new graph is made sooner than the old one is repaired


def vacuum(hub: Hub, generation: Generation, checkpoint: Callable[[], None]) -> Counter[str]:
    knowledge, number = hub.knowledge, generation.number
    indexed = graphs.exists(knowledge, number)
    rebuild = indexed and (
        graphs.wants_refining(knowledge, number) or sql.dead_share.one(knowledge, number=number) > _REBUILD_ABOVE
    )
    if rebuild:
        graphs.refine(knowledge, number, checkpoint)
    partitions.until_done(lambda: _vacuum_vectors(knowledge, generation))
    for table in partitions.TABLES:
        if table != _VECTORS:
            partitions.until_done(partial(partitions.define, knowledge, sql.vacuum, number, table))
        partitions.define(knowledge, sql.analyse, number, table)
    # Older releases of pgvector can lose rows from the graph in a vacuum.
    if indexed and not rebuild and health.recall_of(hub, number) < health.LEAST_RECALL:
        graphs.refine(knowledge, number, checkpoint)
        rebuild = True
    return Counter(generations_vacuumed=1, indexes_rebuilt=int(rebuild))


def _vacuum_vectors(knowledge: Connection, generation: Generation) -> None:
    sql.hold_writers.run(knowledge, dataset=generation.dataset)
    try:
        partitions.define(knowledge, sql.vacuum, generation.number, _VECTORS)
    finally:
        if not knowledge.closed:
            sql.release_writers.run(knowledge, dataset=generation.dataset)
