"""A SQL query whose every row is a document."""

import hashlib
import re
import sqlite3
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from kh_core.base.errors import DocumentError
from kh_core.catalog.file import Raw
from kh_core.catalog.sources.rows import DatabaseSource
from kh_core.convert.converter import Converter
from kh_core.convert.quality import accept, refuse_long_text
from kh_core.convert.result import Converted, Draft
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.reader import Entry, Inspection, Located, Reader, Token
from kh_core.sources.rows import cells
from kh_core.sources.rows.query import stream_rows

ROW_CONVERTER = "row/1"
_LONGEST_ID = 500
_TABLE = re.compile(r"\b(?:from|join)\s+([^\s(),;]+)", re.IGNORECASE)


class DatabaseReader(Reader):
    """One row cannot be asked for alone, so each waits in a nameless file until the listing knows which changed."""

    keeps_payload = True
    workspace_origin = "the row's workspaces column"

    def __init__(self, hub: Hub, ref: SourceRef, source: DatabaseSource) -> None:
        super().__init__(hub, ref)
        self.source = source
        self._spool = sqlite3.connect("", check_same_thread=False)
        self._spool_lock, self._is_spooled = threading.Lock(), False
        self._spool.execute("create table rows (key text, markdown blob)")

    def entries(self) -> Iterator[Entry]:
        nameless = 0
        self._spool.execute("delete from rows")
        for row in stream_rows(self.source, self.ref.name, self.hub.home):
            key = cells.as_key(row["id"])
            if 0 < len(key) <= _LONGEST_ID:
                yield self._entry(key, row)
            else:
                nameless += 1
        self._spool.execute("create index if not exists by_key on rows (key)")
        self._is_spooled = True
        if nameless:
            self.notes.append(
                f"Rows whose id is null, blank or over {_LONGEST_ID} characters are left out: there are {nameless:,}."
            )

    def _entry(self, key: str, row: dict[str, Any]) -> Entry:
        title, text = " ".join(cells.as_text(row.get("title")).split()), cells.as_text(row["text"])
        workspaces = sorted({*self.source.workspaces, *cells.as_names(row.get("workspaces"))})
        if not text.strip():
            return Entry(key, workspaces=workspaces, skipped="the row's text is null or blank")
        heading = f"# {title}"
        is_titled = not title or text.lstrip().partition("\n")[0].rstrip() == heading
        markdown = (text if is_titled else f"{heading}\n\n{text}").encode()
        self._spool.execute("insert into rows values (?, ?)", (key, markdown))
        fields = {name: cells.as_field(row[name.lower()]) for name in self.source.metadata}
        return Entry(
            key,
            hashlib.sha256(markdown).hexdigest(),
            ROW_CONVERTER,
            len(markdown),
            workspaces,
            url=self.link_to(key),
            title=title or None,
            dated_at=cells.as_time(row.get("updated_at")),
            metadata={name: value for name, value in fields.items() if value is not None} or None,
        )

    def inspect(self, entry: ListedEntry) -> Inspection:
        self.refuse_if_large(entry.size)
        return Inspection(bytes.fromhex(entry.stamp or ""), self._row(entry.key))

    def _row(self, key: str) -> bytes:
        with self._spool_lock:
            if not self._is_spooled:
                deque(self.entries(), maxlen=0)
            found = self._spool.execute("select markdown from rows where key = ?", (key,)).fetchone()
        if found is None:
            raise DocumentError("the query no longer gives this row", transient=True)
        return bytes(found[0])

    def read(self, document: Located) -> tuple[str, bytes]:
        """A row that is tried again after a later stage failed has no payload left, so the query runs again."""
        payload = document.payload if isinstance(document, PendingDocument) else None
        return "row.md", payload or self._row(document.key)

    def convert(
        self, jobs: Iterable[tuple[Token, str, bytes]], converter: Converter
    ) -> Iterator[tuple[Token, Converted | DocumentError]]:
        """A row is no file: it has no encoding to detect, and a line of dashes at its top is not front matter."""
        for token, _, markdown in jobs:
            try:
                refuse_long_text(markdown, self.conversion)
                yield token, accept(Draft([(None, markdown.decode())], "database"))
            except DocumentError as error:
                yield token, error

    def origin(self, settings: Raw) -> str | None:
        """The tables that the query reads, in its database. A URL that holds a password is not on record."""
        if "database" not in settings:
            return None
        tables = {name.strip('"`[]').lower() for name in _TABLE.findall(str(settings.get("query")))}
        database = str(settings["database"])
        return f"{'' if database.startswith('${KH_SECRET_') else database} {sorted(tables)}/"

    def close(self) -> None:
        self._spool.close()
