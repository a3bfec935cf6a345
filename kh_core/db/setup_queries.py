"""Running the queries in sql/platform/queries/setup.sql, which serve both servers."""

from typing import Any

import psycopg
from psycopg import sql

from kh_core.db.queries import query


def ask(connection: psycopg.Connection[Any], name: str, /, **parameters: object) -> psycopg.Cursor[Any]:
    return connection.execute(query("platform/setup", name), parameters or None)


def define(connection: psycopg.Connection[Any], name: str, /, **parts: str | sql.Composable) -> None:
    """Run a statement that takes no parameters, with each {part} quoted as a name unless it is composed already."""
    quoted = {key: sql.Identifier(part) if isinstance(part, str) else part for key, part in parts.items()}
    connection.execute(sql.SQL(query("platform/setup", name)).format(**quoted))
