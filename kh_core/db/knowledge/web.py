"""Watched pages and redirects."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from kh_core.db.queries import QueryFile


class WatchedPage(NamedTuple):
    mark: bytes
    version: UUID | None
    lastmod: str | None
    etag: str | None
    last_modified: str | None
    digest: bytes | None
    is_gone: bool | None
    error: str | None
    to_key: str | None
    is_document: bool
    document_url: str | None
    is_sound: bool
    is_pending: bool
    is_rendered: bool
    is_blocked: bool
    just_checked: bool


class ClosedPage(NamedTuple):
    key_mark: bytes
    closed_until: datetime


class StoredText(NamedTuple):
    """A document's conversion."""

    key: str
    input_hash: bytes
    converter: str
    markdown: str
    method: str
    title: str | None
    dated_at: datetime | None
    metadata: dict[str, Any]
    pages: list[Any]
    fidelity: int


class Address(NamedTuple):
    id: int
    key: str
    url: str | None


class PoorPages(NamedTuple):
    dataset: str
    source: str
    documents: int


_file = QueryFile("knowledge/web")

watched = _file.rows("watched", WatchedPage)
watch = _file.statement("watch")
unwatch_others = _file.statement("unwatch_others")
note_check = _file.statement("note_check")
note_read = _file.statement("note_read")
note_closed = _file.statement("note_closed")
closed = _file.rows("closed", ClosedPage)
read_elsewhere = _file.rows("read_elsewhere", StoredText)
note_redirect = _file.statement("note_redirect")
holder = _file.values("holder", int)
rekey = _file.values("rekey", int)
remember_keys = _file.statement("remember_keys")
block = _file.statement("block")
release = _file.statement("release")
poor_extractions = _file.rows("poor_extractions", PoorPages)
addresses = _file.rows("addresses", Address)
hide_secret = _file.statement("hide_secret")
