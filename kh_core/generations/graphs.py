"""A generation's HNSW graph: one index on its codes, or several on parts of them where one would not fit in memory."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from psycopg.sql import SQL

from kh_core.db import exclusive
from kh_core.db.knowledge import graphs as sql
from kh_core.db.locks import claim
from kh_core.db.queries import Connection, Statement
from kh_core.generations import partitions


class Grade(NamedTuple):
    links: int
    beam: int


QUICK = Grade(9, 40)
REFINED = Grade(16, 200)
_WORTH_REFINING = 5000  # chunks; a search reads every code of a smaller generation


def exists(knowledge: Connection, number: int) -> bool:
    return _name(number, 0) in sql.indexes.all(knowledge, generation=number)


def build(knowledge: Connection, number: int) -> None:
    """Builds a quick graph, if there is none."""
    with claim(knowledge, "index/chunk_vectors", [number], wait=True):
        if not exists(knowledge, number):
            _build(knowledge, number, QUICK, lambda: None)


def refine(knowledge: Connection, number: int, checkpoint: Callable[[], None] = lambda: None) -> None:
    """Writers wait for each part. Readers use the old graph until the new one replaces it, which may be next time."""
    with claim(knowledge, "index/chunk_vectors", [number], wait=True):
        _build(knowledge, number, REFINED, checkpoint)


def wants_refining(knowledge: Connection, number: int) -> bool:
    """Says whether the graph is a quick one, has outgrown its parts, or has a half-built successor."""
    plan = sql.plan.one(knowledge, generation=number, links=REFINED.links)
    unfinished = any(name.endswith("_spare") for name in sql.indexes.all(knowledge, generation=number))
    return unfinished or plan.parts_needed > plan.parts or (not plan.refined and plan.chunks > _WORTH_REFINING)


def drop(knowledge: Connection, number: int) -> None:
    """It stays if a reader keeps hold of it, since it is dropped only to save time."""
    with suppress(exclusive.Busy), knowledge.transaction():
        _drop(knowledge, number, sql.indexes.all(knowledge, generation=number))


def _build(knowledge: Connection, number: int, grade: Grade, checkpoint: Callable[[], None]) -> None:
    """Each part commits under a name that says what it is, so an interrupted build carries on from the next."""
    if (plan := sql.plan.first(knowledge, generation=number, links=grade.links)) is None:
        return  # the model has yet to say how long its vectors are
    parts = plan.parts_needed
    spares = [f"chunk_vectors_{number}_{part}_of_{parts}_m{grade.links}_spare" for part in range(parts)]

    def create(statement: Statement) -> None:
        with knowledge.transaction():
            partitions.allow_build_memory(knowledge, plan.bytes * plan.chunks // parts)
            statement.run(knowledge, generation=number)

    for part, spare in enumerate(spares):
        if spare not in sql.indexes.all(knowledge, generation=number):
            checkpoint()
            condition = SQL(sql.condition.one(knowledge, part=part, parts=parts))
            statement = sql.create.format(index=spare, bits=plan.bits, condition=condition, **grade._asdict())
            partitions.until_done(partial(create, statement))
    with suppress(exclusive.Busy), knowledge.transaction():
        built = sql.indexes.all(knowledge, generation=number)
        if set(built) >= set(spares):  # or a bulk load has dropped some
            _drop(knowledge, number, [name for name in built if name not in spares])
            for part, spare in enumerate(spares):
                sql.rename.format(index=spare, name=_name(number, part)).run(knowledge)
            sql.note.run(knowledge, generation=number, parts=parts, refined=grade is REFINED)


def _drop(knowledge: Connection, number: int, indexes: list[str]) -> None:
    if indexes:
        exclusive.take(knowledge, [partitions.name_of("chunk_vectors", number)])
    for index in indexes:
        sql.drop.format(index=index).run(knowledge)


def _name(number: int, part: int) -> str:
    return f"chunk_vectors_{number}_{part}_search" if part else f"chunk_vectors_{number}_search"
