"""A place for Dagster's tables on a managed platform server."""

from kh_core.db.login import Login
from kh_core.db.names import name_after
from kh_core.db.setup_queries import ask, define

SCHEMA = "kh_dagster"


def make_dagster_storage(owner: Login) -> Login:
    """Use what is there already; else make a database, or a schema where the owner may not."""
    database = name_after(owner.database, "dagster")
    with owner.connect() as connection:
        ask(connection, "lock_setup")
        (found,) = ask(connection, "dagster_storage", database=database, schema=SCHEMA)
        if found.has_schema or not (found.has_database or found.may_create_database):
            if not found.has_schema:
                define(connection, "create_schema", schema=SCHEMA)
            return owner.setting("search_path", SCHEMA)
        if not found.has_database:
            define(connection, "create_database", database=database)
            define(connection, "close_database", database=database)
        return owner.replacing(dbname=database)
