"""Reads the archive into an empty knowledge server. Columns are matched by name, so the schema may have moved on."""

import tempfile
from typing import Any

from psycopg.sql import SQL, Identifier, Literal

from kh_core.archive import layout, tables
from kh_core.archive.store import Store
from kh_core.base import progress
from kh_core.db.knowledge import archive as sql
from kh_core.db.knowledge import push_log as push_log_sql
from kh_core.db.knowledge.archive import Table
from kh_core.db.locks import refresh_statistics
from kh_core.db.queries import Connection


def load(knowledge: Connection, store: Store, manifest: dict[str, Any]) -> None:
    """The caller holds a transaction."""
    held = manifest["tables"]
    wanted = [table for table in tables.archived(knowledge) if table.name in held]
    sql.forget_lineage.run(knowledge)
    with progress.task("Reading the archive", sum(len(held[table.name]["packs"]) for table in wanted)) as advance:
        for table in wanted:
            for name in held[table.name]["packs"]:
                with layout.reading(name):
                    _unpack(knowledge, store, table, held[table.name], name)
                    common = [column for column in held[table.name]["columns"] if column in table.columns]
                    tables.on(sql.keep_unpacked, table.name, common).run(knowledge)
                advance(1)
            for column in table.numbered:
                names = {"name": Literal(f"kh.{table.name}"), "column": Literal(column)}
                tables.on(sql.resume_numbering, table.name, [column]).format(**names).run(knowledge)
    if manifest["format"] == 1:
        sql.upgrade_format_1.run(knowledge)
    if "push_log" not in held:
        push_log_sql.log_undated.run(knowledge)
    sql.note_unfinished.run(knowledge, unfinished=True)
    refresh_statistics(knowledge, *(table.name for table in wanted))


def rows_of(knowledge: Connection, store: Store, manifest: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """The archive's rows of one table as JSON, for a server that has rows of its own. An empty manifest has none."""
    (table,) = (table for table in tables.archived(knowledge) if table.name == name)
    held, rows = manifest.get("tables", {}).get(name, {}), []
    for pack in held.get("packs", ()):
        with layout.reading(pack):
            _unpack(knowledge, store, table, held, pack)
        rows += sql.unpacked.all(knowledge)
    return rows


def _unpack(knowledge: Connection, store: Store, table: Table, held: dict[str, Any], name: str) -> None:
    types = dict(zip(table.columns, table.types, strict=True))
    unknown = "bytea" if held["encoding"] == "binary" else "text"  # takes any value of a column that has since gone
    definitions = SQL(", ").join(
        Identifier(column) + SQL(f" {types.get(column, unknown)}") for column in held["columns"]
    )
    with tempfile.TemporaryFile() as file:
        if not store.get(name, file) or not file.tell():
            raise FileNotFoundError
        sql.prepare_unpacked.format(definitions=definitions).run(knowledge)
        tables.unpack(knowledge, sql.copy_unpacked.format(encoding=Literal(held["encoding"])), file)
