"""One connection to each server for each thread."""

import threading
from collections.abc import Callable

import psycopg

from kh_core.db.names import SERVERS, Server
from kh_core.db.queries import Connection


class PerThread:
    def __init__(self, connect: Callable[[Server], Connection]) -> None:
        self._connect = connect
        self._local = threading.local()

    def get(self, server: Server) -> Connection:
        held: dict[str, Connection] = vars(self._local)
        if server not in held or held[server].closed:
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

    def close(self) -> None:
        """Closes the calling thread's connections."""
        for connection in vars(self._local).values():
            connection.close()
