"""The worker and reader roles of one database, and the logins that belong to them."""

from collections.abc import Mapping
from typing import Any

import psycopg
from psycopg import sql

from kh_core.db.login import Login
from kh_core.db.names import GROUP_ROLES, Role, name_after
from kh_core.db.setup_queries import ask, define

GRANT_OPTIONS_SINCE = 160000


def provide_roles(connection: psycopg.Connection[Any], logins: Mapping[Role, Login], search_path: str) -> None:
    database, owner = connection.info.dbname, connection.info.user
    for role in GROUP_ROLES:
        group = name_after(database, role)
        if not _exists(connection, group):
            define(connection, "create_role", role=group)
        _join(connection, owner, group)
        if role in logins:
            _provide_login(connection, logins[role], group, search_path)
        if ask(connection, "may_alter_role", role=group).fetchone():
            define(connection, "set_role_search_path", role=group, database=database, path=sql.SQL(search_path))
    if ask(connection, "owns_database").fetchone():
        define(connection, "close_database", database=database)
        worker, reader = (name_after(database, role) for role in GROUP_ROLES)
        define(connection, "open_database", database=database, worker=worker, reader=reader)


def _provide_login(connection: psycopg.Connection[Any], login: Login, group: str, search_path: str) -> None:
    user, password = login.parameters.get("user", group), login.parameters.get("password")
    is_new = not _exists(connection, user)
    if is_new:
        define(connection, "create_role", role=user)
    # A login that someone else made keeps its password.
    if is_new or (user == group and ask(connection, "may_alter_role", role=group).fetchone()):
        # Hashed here, because a provider may log statements.
        secret = connection.pgconn.encrypt_password(password.encode(), user.encode()).decode() if password else None
        define(connection, "allow_login", role=user, secret=sql.Literal(secret))
        define(connection, "set_role_search_path", role=user, database=login.database, path=sql.SQL(search_path))
    if user != group:
        _join(connection, user, group)


def _exists(connection: psycopg.Connection[Any], role: str) -> bool:
    return ask(connection, "find_role", role=role).fetchone() is not None


def _join(connection: psycopg.Connection[Any], member: str, group: str) -> None:
    if not ask(connection, "inherits_role", member=member, role=group).fetchone():
        has_options = connection.info.server_version >= GRANT_OPTIONS_SINCE
        options = sql.SQL("with inherit true, set true" if has_options else "")
        define(connection, "grant_role", role=group, member=member, options=options)
