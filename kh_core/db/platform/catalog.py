"""The hub's identity, its catalog versions and the deletions that they record."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from kh_core.db.queries import QueryFile


class HubIdentity(NamedTuple):
    id: UUID
    key_check: bytes | None
    last_record: int
    last_narrowing: int
    last_withdrawal: int


class CatalogVersion(NamedTuple):
    content: dict[str, Any]
    number: int


class Removal(NamedTuple):
    dataset: str
    source: str
    """Empty for a whole dataset."""
    removed_at: datetime


class Deletion(NamedTuple):
    dataset: str
    source: str
    applied: bool
    number: int
    recorded_by: str
    recorded_at: datetime
    deletion: dict[str, str] | None


class PastSource(NamedTuple):
    name: str
    settings: dict[str, Any]


class VersionedSource(NamedTuple):
    number: int
    name: str
    settings: dict[str, Any]


_file = QueryFile("platform/catalog")

hub = _file.rows("hub", HubIdentity)
set_key_check = _file.values("set_key_check", bytes)
note_last_record = _file.statement("note_last_record")
lock_catalog = _file.statement("lock_catalog")
record_version = _file.values("record_version", int)
latest_version = _file.rows("latest_version", CatalogVersion)
deletions = _file.rows("deletions", Deletion)
removals = _file.rows("removals", Removal)
record_deletions = _file.statement("record_deletions")
deletion_applied = _file.statement("deletion_applied")
forget_deletion = _file.statement("forget_deletion")
past_sources = _file.rows("past_sources", PastSource)
push_sources = _file.rows("push_sources", VersionedSource)
created_at = _file.values("created_at", datetime)
