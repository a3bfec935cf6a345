"""What the inspector's pages show."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Feed(NamedTuple):
    number: int
    label: str
    polled_at: datetime
    succeeded_at: datetime | None
    due_at: datetime | None
    failures: int
    error: str | None


class DocumentState(NamedTuple):
    record_id: int | None
    dataset: str
    source: str
    key: str
    state: str
    hold: str | None
    is_held: bool
    failed_stage: str | None
    reason: str | None
    attempts: int
    stale: bool
    excluded: bool
    superseded_by: int | None
    expired: bool


class StoredChunk(NamedTuple):
    ordinal: int
    start_offset: int
    end_offset: int
    page: int | str | None
    headings: list[str]
    text: str


class Pushed(NamedTuple):
    key: str
    stamp: str
    workspaces: list[str]


_file = QueryFile("knowledge/inspection")

read_only = _file.statement("read_only")
documents = _file.rows("documents", DocumentState)
sharing_terms = _file.values("sharing_terms", str)
feeds = _file.rows("feeds", Feed)
chunks = _file.rows("chunks", StoredChunk)
pushed = _file.rows("pushed", Pushed)
