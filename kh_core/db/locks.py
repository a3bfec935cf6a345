"""The corpus lock, and claims that share work between workers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psycopg

from kh_core.db.knowledge import locks as sql
from kh_core.db.queries import Connection


@contextmanager
def corpus_lock(
    connection: Connection, dataset: str, shared: bool = False, keeps_vectors: bool = False
) -> Iterator[None]:
    """Opens a transaction under the dataset's lock.

    Whatever changes records or erases takes it alone. Stages that only add to caches share it, which is what
    keeps them from storing something that is being withdrawn. Publishing `keeps_vectors`, so embedding goes on.
    """
    with connection.transaction():
        (sql.share_corpus if shared else sql.take_corpus).run(connection, dataset=dataset)
        if not shared and not keeps_vectors:
            sql.take_vectors.run(connection, dataset=dataset)
        yield


@contextmanager
def vector_lock(connection: Connection, dataset: str) -> Iterator[None]:
    """Opens a transaction that adds to the vector cache, and that holds up every change but a publication."""
    with connection.transaction():
        sql.share_vectors.run(connection, dataset=dataset)
        yield


@contextmanager
def claim(connection: Connection, scope: str, parts: Sequence[int] = (0,), wait: bool = False) -> Iterator[list[int]]:
    """Claims those parts of some work that no one else holds. A claim ends with its connection, so with its worker."""
    claimed = (sql.await_claim if wait else sql.try_claim).all(connection, scope=scope, parts=list(parts))
    try:
        yield claimed
    finally:
        if connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            sql.release_claim.run(connection, scope=scope, parts=claimed)
        elif connection.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
            connection.close()


def refresh_statistics(connection: Connection, *tables: str) -> None:
    sql.refresh_statistics.run(connection, tables=list(tables))
