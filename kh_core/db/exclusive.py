"""Locks that shut readers out.

Postgres queues every reader behind a request for such a lock, so one reader with an open transaction would stop them
all. The lock is therefore asked for only once its present holders have gone, and only for a moment.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from psycopg import errors
from psycopg.sql import SQL

from kh_core.db.platform import exclusive as sql
from kh_core.db.queries import Connection

PATIENCE_SECONDS = 3.0
_MOMENT = "50ms"  # long enough for the searches under way to end
_POLL_SECONDS = 0.02


class Busy(Exception):
    """Another session kept hold of the tables."""

    def __init__(self, processes: Sequence[int] = ()) -> None:
        self.processes = processes


def take(connection: Connection, tables: Sequence[str], seconds: float | None = None) -> None:
    """Locks the tables, in this order, until the caller's transaction ends. Their names are written as in SQL."""
    deadline = time.monotonic() + (PATIENCE_SECONDS if seconds is None else seconds)
    while tables:
        wait_until_free(connection, tables, deadline)
        with suppress(errors.LockNotAvailable), connection.transaction(), _waiting_at_most(connection, _MOMENT):
            sql.lock.format(tables=SQL(", ").join(map(SQL, tables))).run(connection)
            return
        if time.monotonic() > deadline:
            raise Busy


def wait_until_free(connection: Connection, tables: Sequence[str], deadline: float | None = None) -> None:
    """Waits for the transactions that use the tables now, and not for later ones."""
    deadline = deadline or time.monotonic() + PATIENCE_SECONDS
    holders = set(sql.holders.all(connection, tables=list(tables)))
    while holders:
        if time.monotonic() > deadline:
            raise Busy(sorted(holder.pid for holder in holders))
        time.sleep(_POLL_SECONDS)
        holders &= set(sql.holders.all(connection, tables=list(tables)))


@contextmanager
def impatiently(connection: Connection) -> Iterator[None]:
    """For a statement that waits for readers without blocking any, and cannot run in a transaction."""
    try:
        with _waiting_at_most(connection, f"{PATIENCE_SECONDS * 1000:.0f}ms"):
            yield
    except errors.LockNotAvailable:
        raise Busy from None


@contextmanager
def _waiting_at_most(connection: Connection, wait: str) -> Iterator[None]:
    usual = sql.swap_lock_timeout.one(connection, wait=wait)
    try:
        yield
    finally:
        with suppress(errors.InFailedSqlTransaction):  # whose rollback puts the setting back
            sql.swap_lock_timeout.one(connection, wait=usual)
