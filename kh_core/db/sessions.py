"""What a connection really leads to, and the settings that it is given.

A pooler may stand in between. It refuses settings that are sent with the login, may know the database and the login by
other names, and may give each transaction another session.
"""

from typing import NamedTuple

import psycopg

from kh_core.db.login import Login
from kh_core.db.names import Role, name_after
from kh_core.db.platform import setup as sql
from kh_core.db.queries import Connection

_TIME_LIMITS = (
    "statement_timeout",
    "lock_timeout",
    "transaction_timeout",
    "idle_session_timeout",
    "idle_in_transaction_session_timeout",
)
_NO_TIME_LIMITS = dict.fromkeys(_TIME_LIMITS, "0")


class Place(NamedTuple):
    database: str
    user: str
    tenant: str
    """What a pooler wants after a role's name, as in `role.project`."""
    is_pooled: bool

    def role_of(self, login: Login) -> str:
        return login.parameters.get("user", "").removesuffix(self.tenant)


def place_of(connection: Connection) -> Place:
    found, asked = sql.whereabouts.one(connection), connection.info
    tenant = asked.user.removeprefix(found.user) if asked.user.startswith(f"{found.user}.") else ""
    # A pooler makes up the process number that it announces.
    return Place(found.database, found.user, tenant, is_pooled=found.pid != asked.backend_pid)


def shares_sessions(connection: Connection, login: Login) -> bool:
    """Whether a pooler gives a session to one client after another, as it does in transaction mode."""
    mine, theirs = set[int](), set[int]()
    with login.connect() as other:
        for _ in range(3):
            mine.add(sql.whereabouts.one(connection).pid)
            theirs.add(sql.whereabouts.one(other).pid)
    return len(mine) > 1 or len(theirs) > 1 or mine == theirs


def enter(connection: Connection, place: Place, role: Role, search_path: str) -> None:
    """Readers behind a pooler leave nothing in the session, which the next client might get."""
    if role == "reader" and place.is_pooled:
        connection.prepare_threshold = None
        return
    settings = {"search_path": search_path}
    if role != "reader":  # an index build may take hours, and an idle session holds its claims
        settings |= _NO_TIME_LIMITS
    if role != "owner":  # as the group role, whatever a worker creates belongs to all workers
        settings["role"] = name_after(place.database, role)
    try:
        _apply(connection, settings)
    except (psycopg.errors.InvalidParameterValue, psycopg.errors.InsufficientPrivilege) as error:
        raise psycopg.OperationalError(str(error)) from None  # as good as a refused login


def lift_time_limits(connection: Connection, for_transaction: bool = False) -> None:
    """For set-up, which may migrate for long, or wait for another set-up that does."""
    _apply(connection, _NO_TIME_LIMITS, for_transaction)


def _apply(connection: Connection, settings: dict[str, str], is_local: bool = False) -> None:
    sql.apply_settings.run(connection, names=list(settings), values=list(settings.values()), is_local=is_local)
