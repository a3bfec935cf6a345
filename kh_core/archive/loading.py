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
                    _load_pack(knowledge, store, table, held[table.name], name)
                advance(1)
            for column in table.numbered:
                names = {"name": Literal(f"kh.{table.name}"), "column": Literal(column)}
                tables.on(sql.resume_numbering, table.name, [column]).format(**names).run(knowledge)
    if manifest["format"] == 1:
        sql.upgrade_format_1.run(knowledge)
    if "push_log" not in held:
        push_log_sql.log_undated.run(knowledge)
    sql.note_loaded.run(knowledge, archived_at=manifest["made_at"])
    refresh_statistics(knowledge, *(table.name for table in wanted))


def _load_pack(knowledge: Connection, store: Store, table: Table, held: dict[str, Any], name: str) -> None:
    types = dict(zip(table.columns, table.types, strict=True))
    unknown = "bytea" if held["encoding"] == "binary" else "text"  # takes any value of a column that has since gone
    definitions = SQL(", ").join(
        Identifier(column) + SQL(f" {types.get(column, unknown)}") for column in held["columns"]
    )
    common = [column for column in held["columns"] if column in types]
    with tempfile.TemporaryFile() as file:
        if not store.get(name, file) or not file.tell():
            raise FileNotFoundError
        sql.prepare_unpacked.format(definitions=definitions).run(knowledge)
        tables.unpack(knowledge, sql.copy_unpacked.format(encoding=Literal(held["encoding"])), file)
    tables.on(sql.keep_unpacked, table.name, common).run(knowledge)
