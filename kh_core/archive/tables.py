"""Which tables the archive holds: every one that cannot be worked out from the others."""

from graphlib import TopologicalSorter

from psycopg import sql

from kh_core.db.queries import query
from kh_core.db.statements import Connection, Row, Statements

_sql = Statements("knowledge/archive")
_DERIVED = (
    *("generations", "publications", "term_counts", "content_chunks", "chunk_vectors", "chunk_terms"),
    *("staged_conversions", "staged_chunks", "binding", "migrations"),
)
BINARY = ("vectors",)
"""As text, a vector is five times as long."""


def archived(knowledge: Connection) -> list[Row]:
    """Each comes after those that it refers to."""
    tables = {table.name: table for table in _sql.all(knowledge, "tables", derived=list(_DERIVED))}
    order = TopologicalSorter({name: table.parents for name, table in tables.items()}).static_order()
    return [tables[name] for name in order if name in tables]


def statement(name: str, table: str, columns: list[str], /, **parts: sql.Composable) -> sql.Composed:
    return sql.SQL(query("knowledge/archive", name)).format(
        table=sql.Identifier("kh", table),
        columns=sql.SQL(", ").join(map(sql.Identifier, columns)),
        **parts,
    )
