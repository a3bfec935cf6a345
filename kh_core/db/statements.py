"""Running named queries, bulk loads and locks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import psycopg

from kh_core.db.queries import query

Connection: TypeAlias = psycopg.Connection[Any]
Row: TypeAlias = Any
"""A named tuple with its query's columns."""

_PARTITION = re.compile(r"\b(content_chunks|chunk_vectors|chunk_terms)_N\b")


class Statements:
    """The queries of one file. In them, `chunk_terms_N` and its like name the partition of %(generation)s."""

    def __init__(self, file: str) -> None:
        self._file = file

    def run(self, connection: Connection, name: str, /, **parameters: object) -> psycopg.Cursor[Row]:
        text: str = query(self._file, name)
        if isinstance(generation := parameters.get("generation"), int):
            text = _PARTITION.sub(rf"kh_generations.\1_{generation}", text)
        # Never prepared: the best plan depends on the size of the batch.
        return connection.execute(text.encode(), parameters or None, prepare=False)

    def all(self, connection: Connection, name: str, /, **parameters: object) -> list[Row]:
        return self.run(connection, name, **parameters).fetchall()

    def one(self, connection: Connection, name: str, /, **parameters: object) -> Row:
        """The first row, or None."""
        return self.run(connection, name, **parameters).fetchone()

    def value(self, connection: Connection, name: str, /, **parameters: object) -> Any:
        row = self.one(connection, name, **parameters)
        return None if row is None else row[0]

    def column(self, connection: Connection, name: str, /, **parameters: object) -> list[Any]:
        return [row[0] for row in self.run(connection, name, **parameters)]

    def copy(self, connection: Connection, name: str, types: str, rows: Iterable[Sequence[object]]) -> None:
        """Feeds a binary COPY, whose columns have these space-separated types."""
        with connection.cursor() as cursor, cursor.copy(query(self._file, name)) as copy:
            copy.set_types(types.split())
            for row in rows:
                copy.write_row(row)


_locks = Statements("knowledge/locks")


@contextmanager
def corpus_lock(connection: Connection, dataset: str, shared: bool = False) -> Iterator[None]:
    """A transaction under the dataset's lock.

    Whatever changes records or erases takes it alone. Stages that only add to caches share it, which is what
    keeps them from storing something that is being withdrawn.
    """
    with connection.transaction():
        _locks.run(connection, "share_corpus" if shared else "take_corpus", dataset=dataset)
        yield


@contextmanager
def claim(connection: Connection, scope: str, parts: Sequence[int] = (0,), wait: bool = False) -> Iterator[list[int]]:
    """Claims those parts of some work that no one else holds. A claim ends with its connection, so with its worker."""
    claimed = _locks.column(connection, "await_claim" if wait else "try_claim", scope=scope, parts=list(parts))
    try:
        yield claimed
    finally:
        if connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            _locks.run(connection, "release_claim", scope=scope, parts=claimed)
        elif connection.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
            connection.close()


def refresh_statistics(connection: Connection, *tables: str) -> None:
    _locks.run(connection, "refresh_statistics", tables=list(tables))
