"""Which tables the archive holds: every one that cannot be worked out from the others."""

from graphlib import TopologicalSorter

from psycopg.sql import SQL, Identifier

from kh_core.db.knowledge import archive as sql
from kh_core.db.knowledge.archive import Table
from kh_core.db.queries import Connection, Statement

_DERIVED = (
    *("generations", "publications", "term_counts", "content_chunks", "chunk_vectors", "chunk_terms"),
    *("staged_conversions", "staged_chunks", "copy_names", "copy_fields", "binding", "migrations", "git_listings"),
    *("record_changes", "change_commits", "pair_backlog", "outlines"),
)
BINARY = ("vectors",)
"""As text, a vector is five times as long."""


def archived(knowledge: Connection) -> list[Table]:
    """The tables to archive, each after those that it refers to."""
    tables = {table.name: table for table in sql.tables.all(knowledge, derived=list(_DERIVED))}
    order = TopologicalSorter({name: table.parents for name, table in tables.items()}).static_order()
    return [tables[name] for name in order if name in tables]


def on(statement: Statement, table: str, columns: list[str]) -> Statement:
    """Fills in the statement's {table} and {columns}."""
    return statement.format(table=Identifier("kh", table), columns=SQL(", ").join(map(Identifier, columns)))
