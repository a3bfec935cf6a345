"""A generation's three partitions: making, indexing, attaching and dropping them. Every step can be repeated."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from psycopg import errors
from psycopg.sql import Identifier

from kh_core.base.errors import HubError
from kh_core.db import exclusive
from kh_core.db.knowledge import partitions as sql
from kh_core.db.locks import claim, corpus_lock
from kh_core.db.queries import Connection, Statement

if TYPE_CHECKING:
    from kh_core.generations.generations import Generation

TABLES = ("content_chunks", "chunk_vectors", "chunk_terms")
_TERMS_MEMORY = 2**28  # with less, GIN is built in more passes


def define(knowledge: Connection, statement: Statement, number: int, table: str) -> None:
    """Runs a statement on one partition of a generation, with the names of that partition and its index filled in."""
    statement.format(
        parent=Identifier("kh", table),
        partition=Identifier("kh_generations", f"{table}_{number}"),
        index=f"{table}_{number}_search",
        number=number,
    ).run(knowledge)


def has_records(knowledge: Connection, dataset: str) -> bool:
    return sql.has_records.one(knowledge, dataset=dataset)


def has_vectors(knowledge: Connection, generation: "Generation") -> bool:
    return sql.has_vectors.one(knowledge, dataset=generation.dataset, space=generation.space)


def create(knowledge: Connection, generation: "Generation") -> None:
    """A dataset's first generation is attached at once, so that documents can be found as they arrive."""
    number = generation.number
    known = sql.generation.first(knowledge, number=number)
    if known is None:
        with corpus_lock(knowledge, generation.dataset):
            identity = {"dataset": generation.dataset, "fingerprint": generation.fingerprint, "space": generation.space}
            languages = generation.stored_recipe["language"]
            if sql.register.run(knowledge, number=number, languages=languages, **identity):
                for table in TABLES:
                    define(knowledge, sql.create, number, table)
                define(knowledge, sql.leave_vacuum_to_upkeep, number, "chunk_vectors")
    elif (known.dataset, known.fingerprint) != (generation.dataset, generation.fingerprint):
        raise HubError(
            f"The two servers disagree about generation {number}, as when only the platform server is restored: "
            "restore both from the same backup."
        )
    if (
        generation.state == "active"
        and not (known and known.attached)
        and not has_records(knowledge, generation.dataset)
    ):
        attach(knowledge, number)


def is_attached(knowledge: Connection, number: int) -> bool:
    return any(known.attached for known in sql.generation.all(knowledge, number=number))


def attach(knowledge: Connection, number: int) -> None:
    with knowledge.transaction():
        if sql.set_attached.run(knowledge, number=number, attached=True):
            for table in TABLES:
                if sql.detach_pending.first(knowledge, partition=name_of(table, number)) is None:
                    define(knowledge, sql.attach, number, table)


def missing_indexes(knowledge: Connection, number: int) -> list[str]:
    return sql.missing_indexes.all(knowledge, number=number)


def index_terms(knowledge: Connection, number: int) -> None:
    def build() -> None:
        with knowledge.transaction():
            allow_build_memory(knowledge, _TERMS_MEMORY)
            define(knowledge, sql.index_chunk_terms, number, "chunk_terms")

    with claim(knowledge, "index/chunk_terms", [number], wait=True):
        if "chunk_terms" in missing_indexes(knowledge, number):
            for table in ("content_chunks", "chunk_terms"):
                define(knowledge, sql.analyse, number, table)
            until_done(build)


def allow_build_memory(knowledge: Connection, size: int) -> None:
    """Limits the transaction's index builds to about so many bytes."""
    sql.fit_build_memory.run(knowledge, bytes=size)


def until_done(statement: Callable[[], None]) -> None:
    """A withdrawal cancels an index build or a vacuum that is in its way, which then starts again."""
    while True:
        try:
            return statement()
        except errors.QueryCanceled as error:
            if "user request" not in str(error):
                raise


def drop_terms_index(knowledge: Connection, number: int) -> None:
    """It stays if a reader keeps hold of it, since it is dropped only to save time."""
    if not sql.is_indexed.one(knowledge, number=number):
        return
    with suppress(exclusive.Busy), knowledge.transaction():
        exclusive.take(knowledge, [name_of("chunk_terms", number)])
        define(knowledge, sql.drop_index, number, "chunk_terms")


def drop(knowledge: Connection, number: int) -> bool:
    """Readers that still hold this generation's head are told to ask again; none gets an empty answer.

    If a reader keeps hold of the tables, they are emptied, and a later call drops them.
    """
    with claim(knowledge, "drop", [number], wait=True):
        known = sql.generation.first(knowledge, number=number)
        if known is None:
            return False
        sql.set_attached.run(knowledge, number=number, attached=False)
        try:
            _detach(knowledge, number)
            with knowledge.transaction():
                exclusive.take(knowledge, [name_of(table, number) for table in TABLES])
                _clear(knowledge, known.dataset, number, sql.drop)
                sql.forget.run(knowledge, number=number)
        except exclusive.Busy:
            _clear(knowledge, known.dataset, number, sql.empty)
            return False
    return True


def _detach(knowledge: Connection, number: int) -> None:
    for table in TABLES:
        pending = sql.detach_pending.first(knowledge, partition=name_of(table, number))
        if pending is not None:
            exclusive.wait_until_free(knowledge, [table, name_of(table, number)])
            try:
                with exclusive.impatiently(knowledge):
                    define(knowledge, sql.finish_detach if pending else sql.detach, number, table)
            except errors.ObjectNotInPrerequisiteState:  # another generation's detach is unfinished
                raise exclusive.Busy from None


def _clear(knowledge: Connection, dataset: str, number: int, statement: Statement) -> None:
    with corpus_lock(knowledge, dataset):
        sql.forget_contents.run(knowledge, number=number)
        for table in TABLES:
            define(knowledge, statement, number, table)


def name_of(table: str, number: int) -> str:
    return f"kh_generations.{table}_{number}"
