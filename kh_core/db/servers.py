"""Connecting to a hub's two Postgres servers."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import psycopg
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_incrementing

from kh_core.base.errors import HubError, UsageError
from kh_core.db import sessions
from kh_core.db.connection_queue import ConnectionQueue
from kh_core.db.embedded.servers import Embedded
from kh_core.db.health import pgvector_advice
from kh_core.db.login import Login
from kh_core.db.managed import Managed, url_variable
from kh_core.db.migrations import Scripts, migrate
from kh_core.db.names import SERVERS, Role, Server
from kh_core.db.platform import setup as sql
from kh_core.db.queries import SQL_ROOT, Connection
from kh_core.db.sessions import Place

# A server that has answered before is probably restarting; one that never has is probably misnamed.
RESTART_SECONDS = 60.0
FIRST_CONTACT_SECONDS = 8.0
# libpq gives no error code for a failed connection, only text.
REFUSALS = (
    "authentication",
    "password",
    "does not exist",
    "permission denied",
    "not permitted",
    "pg_hba",
    "certificate",
)
ROLES_BY_RIGHTS: tuple[Role, ...] = ("owner", "worker", "reader")


class ServerState(NamedTuple):
    server: Server
    mode: str
    up: bool = False
    postgres: str | None = None
    pgvector: str | None = None
    advice: str | None = None


class _Checked(NamedTuple):
    """A login whose database was found current."""

    login: Login
    place: Place
    search_path: str


class Servers:
    """Connections that start, set up and wait for the servers as needed. Safe to share between threads."""

    def __init__(self, state_dir: Path, mode: Literal["embedded", "managed"], sql_root: Path = SQL_ROOT) -> None:
        self.mode = mode
        self._hosting = Embedded(state_dir) if mode == "embedded" else Managed()
        self._sql_root = sql_root
        self._queue = ConnectionQueue()
        self._checked: dict[tuple[Server, Role], _Checked] = {}

    def connect(self, server: Server, role: Role = "worker") -> Connection:
        """Open an autocommit connection whose rows are named tuples. The caller closes it."""
        known = any(checked == server for checked, _ in list(self._checked))
        patience = RESTART_SECONDS if known else FIRST_CONTACT_SECONDS
        retrying = Retrying(
            retry=retry_if_exception(_may_answer_later),
            wait=wait_incrementing(start=0.1, increment=0.1, max=1),
            stop=stop_after_delay(patience),
            reraise=True,
        )

        def open_when_room(provide_role: bool) -> Connection:
            return self._queue.connect(server, role, lambda: self._open(server, role, provide_role))

        def start_and_open() -> Connection:
            self._hosting.start()
            return open_when_room(provide_role=True)

        # A first refusal may only mean an expired token, or a role that set-up has yet to make.
        with suppress(psycopg.OperationalError):
            return open_when_room(provide_role=False)
        try:
            return retrying(start_and_open)
        except psycopg.OperationalError as error:
            raise self._unreachable(server, error) from None

    def url(self, server: Server, role: Role) -> str:
        """Return a libpq URL for other tools, holding the rights of that role and no more."""
        self.connect(server, role).close()
        login = self._hosting.shareable_login(server, role, self._checked[server, role].place)
        try:
            login.connect().close()
        except psycopg.OperationalError:
            self._set_up(server)  # it may have been set up without the id key, from which the password comes
        return login.url()

    def dagster_url(self) -> str:
        if self._hosting.offers("platform", "owner"):
            self.connect("platform", "owner").close()
        return self._hosting.dagster_login().url("postgresql+psycopg2")

    def id_key(self) -> bytes:
        return self._hosting.id_key()

    def up(self) -> None:
        """Start embedded servers, and bring schemas, roles and logins up to date where we are the owner."""
        self._hosting.start()
        for server in SERVERS:
            role = self._strongest_role(server)
            self._checked.pop((server, role), None)
            self.connect(server, role).close()
            if role == "owner" and self._hosting.extra_logins(server, self._checked[server, role].place):
                self._set_up(server)

    def down(self) -> None:
        self._hosting.stop()

    def grow(self) -> bool:
        """Restart an embedded knowledge server that has outgrown its memory, if it is idle. Say whether it was."""
        return isinstance(self._hosting, Embedded) and self._hosting.grow()

    def describe(self) -> list[ServerState]:
        """Report on each server without starting, changing or waiting for it."""
        return [self._describe(server) for server in SERVERS]

    def _describe(self, server: Server) -> ServerState:
        if self._hosting.is_stopped(server):
            return ServerState(server, self.mode, advice="It starts with the next command, or with `kh up`.")
        try:
            with self._hosting.login(server, self._strongest_role(server)).connect() as connection:
                found = sql.versions.one(connection)
        except psycopg.OperationalError as error:
            return ServerState(server, self.mode, advice=str(self._unreachable(server, error)))
        return ServerState(server, self.mode, True, found.postgres, found.pgvector, pgvector_advice(found.pgvector))

    def _open(self, server: Server, role: Role, provide_role: bool) -> Connection:
        login, checked = self._hosting.login(server, role), self._checked.get((server, role))
        is_checked = checked is not None and checked.login == login
        if provide_role and not is_checked and self._hosting.offers(server, "owner"):
            self._set_up(server)
        connection = login.connect()
        try:
            if not (checked and is_checked):
                checked = self._check(server, role, login, connection)
            sessions.enter(connection, checked.place, role, checked.search_path)
        except BaseException:
            connection.close()
            raise
        self._checked[server, role] = checked
        return connection

    def _check(self, server: Server, role: Role, login: Login, connection: Connection) -> _Checked:
        """Refuses a pooler that will not do, and migrates if need be."""
        place = sessions.place_of(connection)
        if place.is_pooled and role != "reader" and sessions.shares_sessions(connection, login):
            raise UsageError(
                f"The {server} server is behind a pooler in transaction mode, where locks and temporary tables do not "
                f"last. Only readers can use that: point {url_variable(server, 'owner')} and "
                f"{url_variable(server, 'worker')} at the server itself, or at a pooler in session mode."
            )
        scripts, state = Scripts.read(self._sql_root, server), sql.enter_schema.one(connection)
        if state.stamp != scripts.stamp:
            behind = scripts.pending_migrations(state.stamp)
            if self._hosting.offers(server, "owner"):
                self._set_up(server)
                state = sql.enter_schema.one(connection)
            elif behind or not state.stamp:
                raise _needs_owner(server)
        return _Checked(login, place, state.search_path)

    def _set_up(self, server: Server) -> None:
        if not self._hosting.offers(server, "owner"):
            raise _needs_owner(server)
        with self._hosting.login(server, "owner").connect() as connection:
            logins = self._hosting.extra_logins(server, sessions.place_of(connection))
            migrate(connection, Scripts.read(self._sql_root, server), logins)

    def _strongest_role(self, server: Server) -> Role:
        return next((role for role in ROLES_BY_RIGHTS if self._hosting.offers(server, role)), "owner")

    def _unreachable(self, server: Server, error: psycopg.OperationalError) -> HubError:
        cause = str(error).partition("\n")[0].removeprefix("connection failed: ")
        remedy = (
            f"run `kh down` and `kh up`, and read .kh/{server}.log"
            if self.mode == "embedded"
            else f"check that it is running, and check {url_variable(server, 'owner')} or the role's own URL"
        )
        return HubError(f"Cannot connect to the {server} server ({' '.join(cause.split())}): {remedy}.")


def _may_answer_later(error: BaseException) -> bool:
    return isinstance(error, psycopg.OperationalError) and not any(words in str(error) for words in REFUSALS)


def _needs_owner(server: Server) -> HubError:
    return HubError(f"The {server} database needs setting up: run `kh up` with {url_variable(server, 'owner')} set.")
