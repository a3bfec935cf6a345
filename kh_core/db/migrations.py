"""Bringing one database up to date with sql/SERVER."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg.sql import Identifier, Literal

from kh_core.base.errors import HubError, UsageError
from kh_core.db import exclusive
from kh_core.db.health import require_pgvector
from kh_core.db.login import Login
from kh_core.db.names import GROUP_ROLES, Role, Server, name_after
from kh_core.db.platform import setup as sql
from kh_core.db.queries import Connection
from kh_core.db.roles import provide_roles
from kh_core.db.sessions import lift_time_limits, place_of

PATIENCE_SECONDS = 60.0
_ABOUT_PASSWORDS = re.compile(r"password|control plane", re.IGNORECASE)


@dataclass(frozen=True)
class Scripts:
    """One server's SQL files, by name, in the order that they run."""

    server: Server
    migrations: dict[str, str]
    functions: dict[str, str]
    preparations: dict[str, str]
    """The long parts of the migrations of the same names. They only add, so they run while readers are served."""

    @classmethod
    def read(cls, root: Path, server: Server) -> "Scripts":
        def files(kind: str) -> dict[str, str]:
            return {path.name: path.read_text("utf-8") for path in sorted((root / server / kind).glob("[!.]*.sql"))}

        return cls(server, files("migrations"), files("functions"), files("preparations"))

    @property
    def stamp(self) -> str:
        """Return the comment that marks schema kh as current. Unlike the ledger, a reader can see it."""
        digest = hashlib.sha256(repr((self.migrations, self.functions)).encode()).hexdigest()
        return f"{self.server} {len(self.migrations)} {digest}"

    def pending_migrations(self, stamp: str | None) -> int:
        """Count the migrations that a database lacks. Raise if it is newer than this code, or the other server's."""
        server, applied, _ = stamp.split() if stamp else (self.server, "0", "")
        if server != self.server:
            raise UsageError(f"The {self.server} URL leads to a {server} database: give each server its own.")
        if int(applied) > len(self.migrations):
            raise _newer(self.server)
        return len(self.migrations) - int(applied)


def migrate(connection: Connection, scripts: Scripts, logins: Mapping[Role, Login], hashed: bool = True) -> None:
    """Set up roles and schema as the owner, all or nothing."""
    place = place_of(connection)
    try:
        with connection.transaction():
            lift_time_limits(connection, for_transaction=True)
            sql.lock_setup_for_transaction.run(connection)
            before = sql.enter_schema.one(connection)
            scripts.pending_migrations(before.stamp)
            if scripts.server == "knowledge":
                _provide_pgvector(connection)
                require_pgvector(connection)
            state = sql.enter_schema.one(connection)
            provide_roles(connection, place, logins, state.search_path, hashed)
            if state.stamp != scripts.stamp:
                _apply(connection, place.database, scripts, state.vector_schema)
    except psycopg.errors.InsufficientPrivilege as error:
        raise HubError(
            f"Cannot set up the {scripts.server} database ({error.diag.message_primary}): "
            "connect as its owner, with CREATEROLE."
        ) from error
    except psycopg.Error as error:
        if not _ABOUT_PASSWORDS.search(said := error.diag.message_primary or ""):
            raise
        if not hashed:
            raise HubError(f"The {scripts.server} server refused a login's password ({said}).") from None
        # Neon judges a password's strength, so it refuses a hash. It says so only at the commit.
        migrate(connection, scripts, logins, hashed=False)


def _provide_pgvector(connection: Connection) -> None:
    try:
        sql.create_pgvector.run(connection)
    except (psycopg.errors.InsufficientPrivilege, psycopg.NotSupportedError, psycopg.errors.UndefinedFile) as error:
        raise HubError(
            "The knowledge database lacks pgvector: have its administrator run `CREATE EXTENSION vector` in it."
        ) from error


def _apply(connection: Connection, database: str, scripts: Scripts, vector_schema: str | None) -> None:
    roles: dict[str, str] = {role: name_after(database, role) for role in GROUP_ROLES}

    def run(script: str) -> None:
        text = re.sub(r':"(worker|reader)"', lambda m: Identifier(roles[m[1]]).as_string(connection), script)
        connection.execute(text.encode())

    sql.create_ledger.format(**roles).run(connection)
    if scripts.server == "knowledge":
        sql.let_worker_own_tables.format(**roles).run(connection)
        if vector_schema and sql.may_share_schema.first(connection, schema=vector_schema):
            sql.share_schema.format(schema=vector_schema, **roles).run(connection)
    applied = set(sql.applied_migrations.all(connection))
    if applied - scripts.migrations.keys():
        raise _newer(scripts.server)
    for name, script in scripts.preparations.items():
        if name not in applied:
            run(script)
    _take_tables(connection, scripts.server)
    for name, script in scripts.migrations.items():
        if name not in applied:
            run(script)
            sql.record_migration.run(connection, name=name)
    for script in scripts.functions.values():
        run(script)
    sql.stamp_schema.format(stamp=Literal(scripts.stamp), **roles).run(connection)


def _take_tables(connection: Connection, server: Server) -> None:
    """Takes every lock before the first change, so that an upgrade never holds some while it waits for a reader."""
    try:
        exclusive.take(connection, sql.tables.all(connection), PATIENCE_SECONDS)
    except exclusive.Busy as busy:
        who = f" (process {', '.join(map(str, busy.processes))})" if busy.processes else ""
        raise HubError(
            f"Cannot upgrade the {server} database while a client keeps a transaction open on it{who}: "
            "let that end, then run `kh up`."
        ) from None


def _newer(server: Server) -> HubError:
    return HubError(f"The {server} database was set up by a newer Knowledge Hub: upgrade this installation.")
