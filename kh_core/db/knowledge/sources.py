"""The registered sources, and the tie to the platform server."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from kh_core.db.queries import QueryFile


class Binding(NamedTuple):
    platform_id: UUID | None
    last_withdrawal: int
    last_narrowing: int
    last_record: int


class PrivateSettings(NamedTuple):
    dataset: str
    name: str
    private_settings: dict[str, Any]
    review: dict[str, Any] | None


class ChangedSource(NamedTuple):
    dataset: str
    name: str


class AskedFor(NamedTuple):
    dataset: str
    name: str
    version: str


class SourceState(NamedTuple):
    dataset: str
    name: str
    listed_at: datetime | None
    complete_at: datetime | None
    created_at: datetime
    synced_at: datetime | None
    listing_seconds: float | None
    problems: list[str]
    error_detail: str | None
    now: datetime


_file = QueryFile("knowledge/sources")

binding = _file.rows("binding", Binding)
bind = _file.statement("bind")
skip_record_numbers = _file.statement("skip_record_numbers")
changed = _file.rows("changed", ChangedSource)
register = _file.values("register", list[str])
private_settings = _file.rows("private_settings", PrivateSettings)
blocked = _file.values("blocked", bytes)
all_blocked = _file.values("all_blocked", bytes)
states = _file.rows("states", SourceState)
asked_for = _file.rows("asked_for", AskedFor)
note_error = _file.statement("note_error")
note_attempt = _file.statement("note_attempt")
note_synced = _file.statement("note_synced")
