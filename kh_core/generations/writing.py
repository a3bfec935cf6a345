"""Writes records into a generation, touching only the chunks that differ. A writer holds the corpus lock."""

from collections import Counter
from collections.abc import Sequence

from kh_core.db.knowledge import coding as coding_sql
from kh_core.db.knowledge import writing as sql
from kh_core.db.knowledge.writing import BehindRecord, SizedRecord
from kh_core.db.locks import corpus_lock
from kh_core.db.queries import Connection


def behind(knowledge: Connection, generation: int, records: Sequence[int]) -> list[BehindRecord]:
    """Those of the records whose version in the generation is not their current one."""
    return sql.behind.all(knowledge, generation=generation, records=list(records))


def all_behind(knowledge: Connection, generation: int, dataset: str) -> list[SizedRecord]:
    """Once a generation has been found level, only the records that have changed since are compared."""
    where = {"generation": generation, "dataset": dataset}
    with corpus_lock(knowledge, dataset, shared=True):
        level_with, latest = sql.progress.one(knowledge, **where)
        query = sql.all_behind if level_with is None else sql.revised_and_behind
        if not (found := query.all(knowledge, after=level_with, **where)):
            sql.note_level.run(knowledge, revision=latest, **where)
    return found


def compare_all_next_time(knowledge: Connection, generation: int) -> None:
    sql.note_level.run(knowledge, generation=generation, revision=None)


def unready(knowledge: Connection, generation: int, lane: str, records: Sequence[BehindRecord]) -> set[int]:
    """The conversions that must be staged before these records can be written."""
    wanted = {record.conversion_id for record in records if record.conversion_id is not None}
    return wanted - set(sql.ready.all(knowledge, generation=generation, lane=lane, conversions=list(wanted)))


def wait_for_indexes(knowledge: Connection, generation: int) -> None:
    """Called before taking the corpus lock, which is not to be held while an index is built."""
    sql.lock_partitions.run(knowledge, generation=generation)


def write(
    knowledge: Connection, generation: int, lane: str, records: Sequence[BehindRecord], waits: str | None
) -> Counter[str]:
    """Chunks whose vectors are not in the cache go without. `waits` says what those then wait for, if anything."""
    counts = Counter[str]()
    known = [record for record in records if record.published]
    where = {"generation": generation, "lane": lane, "known": [record.id for record in known]}
    if known:
        counts["chunks_removed"] = _remove_chunks(knowledge, where | _columns(known))
        sql.shift_chunks.run(knowledge, **where, **_columns(known))
    if any(record.conversion_id for record in records):
        counts["chunks_added"] = sql.add_chunks.one(knowledge, **where, **_columns(records))
    if records:
        sql.mark_published.run(knowledge, **where, **_columns(records))
        _add_vectors(knowledge, generation, lane, [record.id for record in records], waits)
    return counts


def complete(knowledge: Connection, generation: int, lane: str, records: Sequence[int], waits: str | None) -> None:
    """Gives published records the vectors that have been cached since, if their present version is staged."""
    lacking = sql.unembedded.all(knowledge, generation=generation, lane=lane, records=list(records))
    still = set(_add_vectors(knowledge, generation, lane, [record.id for record in lacking], waits))
    # A later release may split a text otherwise than the one that published it.
    write(knowledge, generation, lane, [record for record in lacking if record.id in still], waits)


def _add_vectors(knowledge: Connection, generation: int, lane: str, records: list[int], waits: str | None) -> list[int]:
    """Gives the records that still lack some."""
    where = {"generation": generation, "lane": lane, "records": records}
    if coding_sql.add_vectors.run(knowledge, **where) and coding_sql.find_centre.run(knowledge, **where):
        coding_sql.code_again.run(knowledge, **where)
    return coding_sql.note_unembedded.all(knowledge, waits=waits, **where)


def remove(knowledge: Connection, generation: int, records: Sequence[int]) -> None:
    where = {"generation": generation, "lane": "", "records": list(records), "conversions": [None] * len(records)}
    _remove_chunks(knowledge, where)
    sql.mark_published.run(knowledge, **where)


def _columns(records: Sequence[BehindRecord]) -> dict[str, object]:
    return {"records": [record.id for record in records], "conversions": [record.conversion_id for record in records]}


def _remove_chunks(knowledge: Connection, where: dict[str, object]) -> int:
    removed = sql.remove_chunks.one(knowledge, **where)
    if removed.terms or removed.words:
        sql.forget_terms.run(knowledge, terms=removed.terms, words=removed.words, **where)
    return removed.chunks
