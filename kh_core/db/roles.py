"""The worker and reader roles of one database, and the logins that belong to them."""

from collections.abc import Mapping

from psycopg.sql import SQL, Literal

from kh_core.db.login import Login
from kh_core.db.names import GROUP_ROLES, Role, name_after
from kh_core.db.platform import setup as sql
from kh_core.db.queries import Connection
from kh_core.db.sessions import Place

GRANT_OPTIONS_SINCE = 160000


def provide_roles(
    connection: Connection, place: Place, logins: Mapping[Role, Login], search_path: str, hashed: bool
) -> None:
    """Passwords are sent `hashed` where the server takes that, because a provider may log statements."""
    database, owner = place.database, place.user
    for role in GROUP_ROLES:
        group = name_after(database, role)
        if not _exists(connection, group):
            sql.create_role.format(role=group).run(connection)
        _join(connection, owner, group)
        if role in logins:
            _provide_login(connection, place, logins[role], group, search_path, hashed)
        if sql.may_alter_role.first(connection, role=group):
            sql.set_role_search_path.format(role=group, database=database, path=SQL(search_path)).run(connection)
    if sql.owns_database.first(connection):
        sql.close_database.format(database=database).run(connection)
        worker, reader = (name_after(database, role) for role in GROUP_ROLES)
        sql.open_database.format(database=database, worker=worker, reader=reader).run(connection)


def _provide_login(
    connection: Connection, place: Place, login: Login, group: str, search_path: str, hashed: bool
) -> None:
    user, password = place.role_of(login) or group, login.parameters.get("password")
    is_new = not _exists(connection, user)
    if is_new:
        sql.create_role.format(role=user).run(connection)
    # A login that someone else made keeps its password.
    if is_new or (user == group and sql.may_alter_role.first(connection, role=group)):
        if password and hashed:
            password = connection.pgconn.encrypt_password(password.encode(), user.encode(), b"scram-sha-256").decode()
        sql.allow_login.format(role=user, secret=Literal(password or None)).run(connection)
        sql.set_role_search_path.format(role=user, database=place.database, path=SQL(search_path)).run(connection)
    if user != group:
        _join(connection, user, group)


def _exists(connection: Connection, role: str) -> bool:
    return sql.find_role.first(connection, role=role) is not None


def _join(connection: Connection, member: str, group: str) -> None:
    if not sql.inherits_role.first(connection, member=member, role=group):
        has_options = connection.info.server_version >= GRANT_OPTIONS_SINCE
        options = SQL("with inherit true, set true" if has_options else "")
        sql.grant_role.format(role=group, member=member, options=options).run(connection)
