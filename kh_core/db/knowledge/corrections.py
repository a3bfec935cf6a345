"""What curators have corrected."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from kh_core.db.queries import QueryFile


class ServedText(NamedTuple):
    id: int
    document: int
    is_named: bool
    """That copy was asked for, and not the whole record."""
    copies: int
    key: str
    workspaces: list[str]
    version: int
    original: int
    markdown: str
    pages: list[Any]
    own_title: str | None
    metadata: dict[str, Any]
    title: str | None
    date: datetime | None
    corrected_conversion: int | None
    corrected_title: str | None
    corrected_date: datetime | None
    corrected: bool
    lapsed: UUID | None
    state: str


class Content(NamedTuple):
    """What a correction replaces. None leaves that part as it is."""

    markdown: str | None
    title: str | None
    date: datetime | None


class Unpublished(NamedTuple):
    dataset: str
    ids: list[int]


class Holder(NamedTuple):
    id: int
    correction: UUID


class Erased(NamedTuple):
    id: UUID
    conversion_id: int | None


class Decision(NamedTuple):
    has_lapsed: bool
    decided_by: str
    decided_at: datetime
    parts: str


_file = QueryFile("knowledge/corrections")

served = _file.rows("served", ServedText)
has_doubtful_copies = _file.values("has_doubtful_copies", bool)
content = _file.rows("content", Content)
store_text = _file.values("store_text", int)
decide = _file.values("decide", UUID)
learn_originals = _file.statement("learn_originals")
end_lapsed = _file.statement("end_lapsed")
accept_lapses = _file.statement("accept_lapses")
look_again = _file.values("look_again", int)
note_unpublished = _file.statement("note_unpublished")
unpublished = _file.rows("unpublished", Unpublished)
note_published = _file.statement("note_published")
of_record = _file.rows("of_record", Decision)
of_records = _file.values("of_records", UUID)
holding_withdrawn = _file.rows("holding_withdrawn", Holder)
erase_withdrawn = _file.rows("erase_withdrawn", Erased)
forget_texts = _file.statement("forget_texts")
expire = _file.statement("expire")
names = _file.values("names", str)
state = _file.values("state", dict[str, Any])
take_in = _file.values("take_in", UUID)
