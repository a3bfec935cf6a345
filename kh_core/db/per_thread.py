"""One connection to each server for each thread."""

import threading
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakKeyDictionary

import psycopg

from kh_core.db.names import SERVERS, Server
from kh_core.db.queries import Connection

_CANCEL_SECONDS = 5


class PerThread:
    def __init__(self, connect: Callable[[Server], Connection]) -> None:
        self._connect = connect
        self._local = threading.local()
        self._opened: WeakKeyDictionary[threading.Thread, dict[str, Connection]] = WeakKeyDictionary()
        self._spare: dict[Server, list[Connection]] = {server: [] for server in SERVERS}

    def get(self, server: Server) -> Connection:
        held: dict[str, Connection] = vars(self._local)
        if server not in held or held[server].closed:
            self._opened[threading.current_thread()] = held
            try:
                held[server] = self._spare[server].pop()
            except IndexError:
                held[server] = self._connect(server)
        return held[server]

    def answer(self) -> bool:
        """Whether the calling thread has a connection to each server, and each still works. None is opened."""
        held: dict[str, Connection] = vars(self._local)
        try:
            for connection in held.values():
                connection.execute("")
        except psycopg.OperationalError:
            return False
        return len(held) == len(SERVERS)

    def cancel(self, thread: threading.Thread) -> None:
        """Cancels whatever statement that thread is waiting for."""
        for connection in list(self._opened.get(thread, {}).values()):
            with suppress(psycopg.OperationalError):
                connection.cancel_safe(timeout=_CANCEL_SECONDS)

    def pass_on(self) -> None:
        """Leaves the calling thread's connections to the next thread. A new one would have to fill its caches again."""
        for server in SERVERS:
            if (connection := vars(self._local).pop(server, None)) and not connection.closed:
                self._spare[server].append(connection)

    def close(self) -> None:
        """Closes the calling thread's connections, and those that were passed on."""
        for spare in self._spare.values():
            with suppress(IndexError):
                while True:
                    spare.pop().close()
        for connection in vars(self._local).values():
            connection.close()
