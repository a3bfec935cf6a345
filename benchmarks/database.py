"""What the race asks of any tool's database."""

import time
from typing import Any

import psycopg


def value(url: str, query: str, *parameters: object) -> Any:
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(query, parameters).fetchall()[0][0]


def execute(url: str, *statements: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def size_in_bytes(url: str) -> int:
    return int(value(url, "select pg_database_size(current_database())"))


def has_hnsw_index(url: str) -> bool:
    return bool(value(url, "select count(*) from pg_class c join pg_am a on a.oid = c.relam where a.amname = 'hnsw'"))


def settle(url: str) -> None:
    """Lets the server finish its background work, which would otherwise be charged to the next command."""
    while value(url, "select count(*) from pg_stat_activity where backend_type = 'autovacuum worker'"):
        time.sleep(0.2)
    execute(url, "checkpoint")
