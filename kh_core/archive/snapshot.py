"""The night's copy. New packs are written first, then the manifest, and only then is anything deleted."""

import hashlib
import io
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from psycopg.sql import SQL, Literal

from kh_core.archive import archived_log, layout, tables
from kh_core.archive.store import Store, open_store
from kh_core.base.errors import HubError
from kh_core.db.knowledge import archive as sql
from kh_core.db.knowledge.archive import ServerState, Table
from kh_core.db.locks import claim
from kh_core.db.queries import Connection, Statement
from kh_core.hub.hub import Hub

_CACHES = {
    "conversions": (["id", "dataset", "input_hash", "content_hash", "converter", "created_at"], "characters + 500"),
    "vectors": (["text_hash", "space", "dataset", "created_at"], "pg_column_size(embedding) + 100"),
}
"""The columns that identify a row, and SQL for its size. Rows never change, so a pack is known without being read."""
PACK_BYTES = 16_000_000


def take(hub: Hub, checkpoint: Callable[[], None]) -> Counter[str]:
    store, knowledge = open_store(hub), hub.knowledge
    with claim(knowledge, "archive", wait=True):
        layout.check_owner(hub, store, writing=True)
        archived_log.exchange(hub, store)
        present = store.names(layout.PACKS)
        with knowledge.transaction():
            sql.see_one_moment.run(knowledge)
            state = sql.state.one(knowledge)
            _refuse_to_lose(layout.read(store, layout.MANIFEST), state)
            packer = _Packer(knowledge, store, present, checkpoint)
            contents = {table.name: packer.pack(table) for table in tables.archived(knowledge)}
        manifest = {"made_at": datetime.now(UTC).isoformat(), **state._asdict(), "tables": contents}
        layout.write(store, layout.MANIFEST, manifest)
        wanted = {name for table in contents.values() for name in table["packs"]}
        for name in present - wanted:
            store.delete(name)
    return Counter(packs_written=len(wanted - present), packs_deleted=len(present - wanted))


def _refuse_to_lose(manifest: dict[str, Any] | None, state: ServerState) -> None:
    if manifest and not manifest["is_empty"] and (state.is_empty or state.lineage != manifest["lineage"]):
        raise HubError(
            "The archive holds a corpus that this knowledge server does not, so it was left as it is: start from an "
            f"empty knowledge server to have it rebuilt, or delete the archive's {layout.MANIFEST} to replace it."
        )


class _Packer:
    def __init__(self, knowledge: Connection, store: Store, present: set[str], checkpoint: Callable[[], None]) -> None:
        self._knowledge, self._store, self._present, self._checkpoint = knowledge, store, present, checkpoint

    def pack(self, table: Table) -> dict[str, Any]:
        encoding = "binary" if table.name in tables.BINARY else "text"
        if table.name in _CACHES:
            columns = [column for column in table.columns if column != "unused_since"]
            packs = list(self._pack_cache(table.name, columns, encoding))
        else:
            columns = table.columns
            packs = list(self._pack_whole(table.name, columns))
        return {"columns": columns, "encoding": encoding, "packs": packs}

    def _pack_whole(self, table: str, columns: list[str]) -> Iterator[str]:
        with self._copy(tables.on(sql.copy_whole, table, columns), 1) as (file, rows):
            if rows:
                name = f"{layout.PACKS}/{table}-{hashlib.file_digest(file, 'sha256').hexdigest()[:32]}.gz"
                if name not in self._present:
                    file.seek(0)
                    self._store.put(name, file)
                yield name

    def _pack_cache(self, table: str, columns: list[str], encoding: str) -> Iterator[str]:
        sql.prepare_plan.run(self._knowledge)
        identity, size = _CACHES[table]
        tables.on(sql.plan, table, identity).format(size=SQL(size), pack_bytes=PACK_BYTES).run(self._knowledge)
        for planned in sql.planned_packs.all(self._knowledge, columns=columns):
            name = f"{layout.PACKS}/{table}-{planned.digest}.gz"
            if name not in self._present:
                part = sql.copy_part.format(part=Literal(planned.part), encoding=Literal(encoding))
                level = 0 if encoding == "binary" else 1  # vectors hardly shrink
                with self._copy(tables.on(part, table, columns), level) as (file, _):
                    self._store.put(name, file)
            yield name

    @contextmanager
    def _copy(self, statement: Statement, level: int) -> Iterator[tuple[io.BufferedRandom, int]]:
        """Through a file with no name, which takes no memory and which no crash leaves behind."""
        self._checkpoint()
        with tempfile.TemporaryFile() as file:
            yield file, tables.pack(self._knowledge, statement, file, level)
