"""Applies one entry of the withdrawal log. It works from marks alone, so it needs no key and suits any backup."""

from psycopg import errors

from kh_core.db.statements import Connection, Row, Statements, corpus_lock
from kh_core.hub import Hub
from kh_core.index import settlement, writing

_sql = Statements("knowledge/withdrawal")
_settlement = Statements("knowledge/settlement")


def purge(hub: Hub, entry: Row) -> None:
    """Readers wait for this, so it waits for no index: a build in its way is cancelled, and starts again."""
    while True:
        try:
            with corpus_lock(hub.knowledge, entry.dataset):
                _sql.run(hub.knowledge, "be_impatient")
                return _purge(hub.knowledge, entry)
        except (errors.LockNotAvailable, errors.DeadlockDetected):
            _sql.run(hub.knowledge, "cancel_index_builds")


def _purge(knowledge: Connection, entry: Row) -> None:
    where = {"dataset": entry.dataset, "marks": entry.marks}
    if not _sql.run(knowledge, "apply", **entry._asdict()).rowcount:
        return
    _sql.run(knowledge, "block", **where)
    records = _sql.column(knowledge, "marked_records", **where)
    documents = _sql.column(knowledge, "release_documents", records=records, **where)
    _settlement.run(knowledge, "remove_documents", documents=documents)
    settlement.empty(knowledge, records)
    _sql.run(knowledge, "stop_arrivals", **where)

    conversions = _sql.column(knowledge, "unshared_conversions", records=records, **where)
    for generation in _sql.all(knowledge, "holding_generations", records=records, conversions=conversions, **where):
        writing.remove(knowledge, generation.number, generation.records)
    _sql.run(knowledge, "erase_vectors", conversions=conversions, **where)
    _sql.run(knowledge, "erase_conversions", records=records, conversions=conversions, **where)
