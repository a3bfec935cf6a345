"""Looking up documents and records for an operator."""

from datetime import datetime
from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class RecordNumber(NamedTuple):
    dataset: str
    id: int


class KeyMatch(NamedTuple):
    id: int | None
    dataset: str
    source: str
    record_id: int | None


class RecordKey(NamedTuple):
    key: str
    record_id: int


class DocumentSummary(NamedTuple):
    id: int | None
    key: str
    source: str
    dataset: str
    state: str
    reason: str | None
    title: str | None
    workspaces: list[str]
    extraction_method: str | None
    quality: float | None
    pullmd_share_id: str | None
    url: str | None
    author: str | None
    date: datetime | None
    undated: bool
    stale: bool
    held: bool


class CopyStatus(NamedTuple):
    id: int
    source: str
    key: str
    url: str | None
    title: str | None
    author: str | None
    state: str
    workspaces: list[str]
    served: bool
    extraction_method: str | None
    metadata: dict[str, Any] | None
    hold: str | None
    waits: str | None
    failed_stage: str | None
    reason: str | None
    attempts: int
    retry_at: datetime | None
    excluded: bool


class CopyAccess(NamedTuple):
    source: str
    key: str
    served: bool
    missing: bool
    excluded: bool
    workspaces: list[str]
    served_workspaces: list[str]
    withheld: list[str]
    location: bytes | None
    linked: list[str]
    unlinked: list[str]
    inherited: list[str]
    interests: dict[str, str]
    """The names of those that grant it, by workspace."""


class RecordStatus(NamedTuple):
    chunks: int
    workspaces: list[str]
    versions: int
    superseded_by: int | None


class PhraseMatch(NamedTuple):
    id: int | None
    dataset: str
    source: str | None
    key: str | None
    state: str
    found_in: str


class GenerationSize(NamedTuple):
    generation: int
    chunks: int


class TokenUsage(NamedTuple):
    dataset: str
    lane: str
    space: str
    tokens: int


_file = QueryFile("knowledge/corpus")

record = _file.rows("record", RecordNumber)
by_key = _file.rows("by_key", KeyMatch)
visible_copy = _file.values("visible_copy", int)
deleted_by_mark = _file.rows("deleted_by_mark", KeyMatch)
keys = _file.rows("keys", RecordKey)
is_attached = _file.values("is_attached", bool)
documents = _file.rows("documents", DocumentSummary)
served_markdown = _file.values("served_markdown", str)
copies = _file.rows("copies", CopyStatus)
record_status = _file.rows("record_status", RecordStatus)
find = _file.rows("find", PhraseMatch)
generation_sizes = _file.rows("generation_sizes", GenerationSize)
tokens = _file.rows("tokens", TokenUsage)
access = _file.rows("access", CopyAccess)
