"""Which tables the archive holds, and how their rows are packed."""

import gzip
import io
from graphlib import TopologicalSorter
from typing import IO

from psycopg.sql import SQL, Identifier

from kh_core.db.knowledge import archive as sql
from kh_core.db.knowledge.archive import Table
from kh_core.db.queries import Connection, Statement

_DERIVED = (
    *("question_words", "question_codes"),
    *("source_sizes", "served_sizes", "graphs", "unembedded"),
    *("source_cursors", "source_groups", "pair_differences", "search_log", "unpublished_corrections"),
    *("kept_changes", "kept_stamp"),
    *("generations", "publications", "term_counts", "long_words", "content_chunks", "chunk_vectors", "chunk_terms"),
    *("staged_conversions", "staged_chunks", "copy_names", "copy_fields", "binding", "migrations", "git_listings"),
    *("record_changes", "change_commits", "pair_backlog", "copy_openings", "outlines", "review_dates"),
)
BINARY = ("vectors",)
"""As text, a vector is five times as long."""
_BLOCK = 1 << 20


def archived(knowledge: Connection) -> list[Table]:
    """Every table that cannot be worked out from the others, each after those that it refers to."""
    tables = {table.name: table for table in sql.tables.all(knowledge, derived=list(_DERIVED))}
    order = TopologicalSorter({name: table.parents for name, table in tables.items()}).static_order()
    return [tables[name] for name in order if name in tables]


def on(statement: Statement, table: str, columns: list[str]) -> Statement:
    """Fills in the statement's {table} and {columns}."""
    return statement.format(table=Identifier("kh", table), columns=SQL(", ").join(map(Identifier, columns)))


def pack(knowledge: Connection, statement: Statement, file: IO[bytes], level: int = 1) -> int:
    """Gzips the output of a COPY into a file, which is left at its start. Gives the number of rows."""
    packed = gzip.GzipFile("", "wb", level, file, mtime=0)
    with knowledge.cursor() as cursor:
        with io.BufferedWriter(packed, _BLOCK) as buffered, cursor.copy(statement.text(knowledge)) as copy:
            buffered.writelines(copy)
        file.seek(0)
        return cursor.rowcount


def unpack(knowledge: Connection, statement: Statement, file: IO[bytes]) -> None:
    file.seek(0)
    with gzip.open(file) as unpacked, knowledge.cursor() as cursor, cursor.copy(statement.text(knowledge)) as copy:
        while block := unpacked.read(_BLOCK):
            copy.write(block)
