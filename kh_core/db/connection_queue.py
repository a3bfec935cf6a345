"""Waiting for a connection to a server that has none to spare."""

import threading
from collections.abc import Callable
from weakref import WeakSet

import psycopg
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_random

from kh_core.base import progress
from kh_core.base.errors import HubError
from kh_core.db.names import Role, Server
from kh_core.db.platform import setup as sql
from kh_core.db.queries import Connection

# Someone is waiting for a reader's answer.
PATIENCE_SECONDS: dict[Role, float] = {"owner": 600, "worker": 600, "reader": 8}
# One for a thread's other server, and one for Dagster, which waits only a few seconds.
_LEFT_FREE = 2
# libpq gives no error code for a failed connection, only text.
_FULL = ("too many clients", "too many connections", "remaining connection slots", "max_client_conn", "max clients")


class _Full(Exception):
    pass


class ConnectionQueue:
    """Lets threads connect as there is room.

    A worker's thread that holds no connection takes one only if it leaves some free. So those that hold one can
    always get their second and finish, however many others wait.
    """

    def __init__(self) -> None:
        self._local = threading.local()

    def connect(self, server: Server, role: Role, connect: Callable[[], Connection]) -> Connection:
        held: WeakSet[Connection] = vars(self._local).setdefault("held", WeakSet())
        is_newcomer = role == "worker" and all(connection.closed for connection in held)
        waiting = Retrying(
            retry=retry_if_exception_type(_Full),
            wait=wait_random(0.1, 1),
            stop=stop_after_delay(PATIENCE_SECONDS[role]),
            before_sleep=lambda state: _announce(server) if state.attempt_number == 3 else None,
            reraise=True,
        )
        try:
            connection = waiting(_connect_if_room, connect, is_newcomer)
        except _Full:
            raise HubError(
                f"The {server} server has no connection to spare: stop some of its other clients, "
                "or raise `max_connections` or the login's connection limit."
            ) from None
        held.add(connection)
        return connection


def _connect_if_room(connect: Callable[[], Connection], is_newcomer: bool) -> Connection:
    try:
        connection = connect()
    except psycopg.OperationalError as error:
        if any(words in str(error) for words in _FULL):
            raise _Full from None
        raise
    if is_newcomer and sql.room.one(connection).free < _LEFT_FREE:
        connection.close()
        raise _Full
    return connection


def _announce(server: Server) -> None:
    progress.say(f"Waiting for a free connection to the {server} server.")
