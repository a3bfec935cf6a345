"""Setting up the roles and the schema of either server."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Whereabouts(NamedTuple):
    database: str
    user: str
    pid: int


class SchemaState(NamedTuple):
    search_path: str
    vector_schema: str | None
    stamp: str | None


class ServerVersions(NamedTuple):
    postgres: str
    pgvector: str | None


class DagsterStorage(NamedTuple):
    has_database: bool
    has_schema: bool
    may_create_database: bool


class Room(NamedTuple):
    allowed: int
    free: int


_file = QueryFile("platform/setup")

whereabouts = _file.rows("whereabouts", Whereabouts)
apply_settings = _file.statement("apply_settings")
enter_schema = _file.rows("enter_schema", SchemaState)
versions = _file.rows("versions", ServerVersions)
lock_setup = _file.statement("lock_setup")
lock_setup_for_transaction = _file.statement("lock_setup_for_transaction")
create_pgvector = _file.statement("create_pgvector")
tables = _file.values("tables", str)
create_ledger = _file.statement("create_ledger")
let_worker_own_tables = _file.statement("let_worker_own_tables")
may_share_schema = _file.values("may_share_schema", bool)
share_schema = _file.statement("share_schema")
applied_migrations = _file.values("applied_migrations", str)
record_migration = _file.statement("record_migration")
stamp_schema = _file.statement("stamp_schema")
find_role = _file.values("find_role", bool)
inherits_role = _file.values("inherits_role", bool)
may_alter_role = _file.values("may_alter_role", bool)
create_role = _file.statement("create_role")
allow_login = _file.statement("allow_login")
grant_role = _file.statement("grant_role")
set_role_search_path = _file.statement("set_role_search_path")
owns_database = _file.values("owns_database", bool)
close_database = _file.statement("close_database")
open_database = _file.statement("open_database")
dagster_storage = _file.rows("dagster_storage", DagsterStorage)
current_schema = _file.values("current_schema", str)
create_database = _file.statement("create_database")
create_schema = _file.statement("create_schema")
room = _file.rows("room", Room)
take_seat = _file.values("take_seat", bool)
may_grow = _file.values("may_grow", bool)
