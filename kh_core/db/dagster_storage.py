"""A place for Dagster's tables on a managed platform server."""

import psycopg

from kh_core.base.errors import UsageError
from kh_core.db import sessions
from kh_core.db.login import Login
from kh_core.db.names import name_after
from kh_core.db.platform import setup as sql

SCHEMA = "kh_dagster"


def make_dagster_storage(owner: Login) -> Login:
    """Return the login for Dagster's tables. If they have no place yet, make a database, or failing that a schema."""
    with owner.connect() as connection:
        place = sessions.place_of(connection)
        database = name_after(place.database, "dagster")
        sessions.lift_time_limits(connection)
        sql.lock_setup.run(connection)
        found = sql.dagster_storage.one(connection, database=database, schema=SCHEMA)
        if found.has_schema or not (found.has_database or found.may_create_database):
            if not found.has_schema:
                sql.create_schema.format(schema=SCHEMA).run(connection)
            login = owner.replacing(options=f"{owner.parameters.get('options', '')} -csearch_path={SCHEMA}".lstrip())
        else:
            if not found.has_database:
                sql.create_database.format(database=database).run(connection)
                sql.close_database.format(database=database).run(connection)
            login = owner.replacing(dbname=database)
    if place.is_pooled and not _arrives(login, SCHEMA if login.database != database else None):
        raise UsageError(
            "The pooler does not lead to Dagster's tables: set KH_DAGSTER_URL to a database that is Dagster's alone."
        )
    return login


def _arrives(login: Login, schema: str | None) -> bool:
    """A pooler may not know a new database, and refuses or ignores a search path."""
    try:
        with login.connect() as connection:
            return schema in (None, sql.current_schema.first(connection))
    except psycopg.OperationalError:
        return False
