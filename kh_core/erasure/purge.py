"""Applies one entry of the withdrawal log. It works from marks alone, so it suits any backup."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from psycopg import errors
from psycopg.types.json import Jsonb

from kh_core.db.knowledge import corrections as corrections_sql
from kh_core.db.knowledge import pullmd as pullmd_sql
from kh_core.db.knowledge import search_log as search_log_sql
from kh_core.db.knowledge import settlement as settlement_sql
from kh_core.db.knowledge import withdrawal as sql
from kh_core.db.locks import corpus_lock
from kh_core.db.platform.withdrawals import Withdrawal
from kh_core.db.queries import Connection
from kh_core.erasure import containers
from kh_core.generations import writing
from kh_core.hub.hub import Hub
from kh_core.records import corrections, updating, workspaces

Result = TypeVar("Result")


class Losses(NamedTuple):
    """The other records that a withdrawal has taken something from, as its receipt lists them."""

    push_again: list[int]
    corrections_cut: list[int]
    corrections_erased: list[int]


def urgently(knowledge: Connection, dataset: str, work: Callable[[], Result]) -> Result:
    """Takes every lock first. An index build or a vacuum that is in the way is cancelled, and starts again."""
    milliseconds = 500
    while True:
        try:
            with knowledge.transaction():
                sql.be_impatient.run(knowledge, milliseconds=str(milliseconds))
                with corpus_lock(knowledge, dataset):
                    for generation in sql.generations.all(knowledge, dataset=dataset):
                        writing.wait_for_indexes(knowledge, generation)
                    return work()
        except (errors.LockNotAvailable, errors.DeadlockDetected):
            sql.cancel_index_work.run(knowledge)
            milliseconds = min(milliseconds * 2, 8000)  # so that a queue of long publications cannot starve it


def apply(hub: Hub, entry: Withdrawal, known_records: Sequence[int] = ()) -> Losses:
    knowledge, where = hub.knowledge, {"dataset": entry.dataset, "marks": entry.marks}
    sql.lock_log.run(knowledge)
    sql.apply.run(
        knowledge, withdrawn_on=entry.withdrawn_on, curation=entry.curation and Jsonb(entry.curation), **where
    )
    if entry.curation:
        workspaces.apply(knowledge, entry.dataset, entry.curation, entry.marks, known_records)
        return Losses([], [], [])
    written = search_log_sql.written_pairs.all(knowledge, **where)  # blocking their marks deletes them
    sql.block.run(knowledge, **where)
    records = sorted({*known_records, *sql.marked_records.all(knowledge, **where)})
    sql.spare_pushes.run(knowledge, records=list(set(records).difference(known_records)))
    bereft = corrections_sql.of_records.all(knowledge, records=records)
    documents = sql.release_documents.all(knowledge, records=records, **where)
    names = written + search_log_sql.names.all(knowledge, documents=documents)
    settlement_sql.remove_documents.run(knowledge, documents=documents)
    updating.empty(knowledge, records)
    sql.stop_arrivals.run(knowledge, **where)
    damaged = containers.cut_withdrawn(hub, entry.dataset)
    sql.reopen_containers.run(knowledge, **where)
    sql.erase_addresses.run(knowledge, **where)

    holders = corrections_sql.holding_withdrawn.all(knowledge, dataset=entry.dataset)
    cut = containers.cut_corrections(hub, entry.dataset)
    corrected = corrections.erase_withdrawn(knowledge, entry.dataset, bereft)
    conversions = sql.unshared_conversions.all(knowledge, records=records, corrected=corrected, **where)
    for generation in sql.holding_generations.all(knowledge, records=records, conversions=conversions, **where):
        writing.remove(knowledge, generation.number, generation.records)
    search_log_sql.erase.run(knowledge, dataset=entry.dataset, records=records, conversions=conversions, names=names)
    pullmd_sql.make_due.run(knowledge, records=records, conversions=conversions, **where)
    sql.erase_vectors.run(knowledge, conversions=conversions, **where)
    sql.erase_conversions.run(knowledge, records=records, conversions=conversions, **where)
    return Losses(
        damaged,
        corrections_cut=[record for record, correction in holders if correction in cut],
        corrections_erased=[record for record, correction in holders if correction not in cut],
    )
