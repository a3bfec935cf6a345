"""Documents that users' code gives: those of `python` sources, and those that are pushed."""

from datetime import datetime
from typing import Any, NamedTuple

from kh_core.db.knowledge.web import StoredText
from kh_core.db.queries import QueryFile


class Holder(NamedTuple):
    """What a push source holds under a key."""

    given_mark: bytes
    key_mark: bytes
    key: str
    stamp: str
    """Empty where nothing was pushed under this very key."""
    workspaces: list[str]
    writer: str
    is_page: bool
    is_lost: bool
    """It has failed, and its original is gone."""


class Released(NamedTuple):
    """A slot whose document was deleted or withdrawn."""

    given_mark: bytes
    key_mark: bytes
    workspaces: list[str]


class Pushed(NamedTuple):
    id: int
    key: str
    stamp: str
    converter: str
    size: int
    workspaces: list[str]
    url: str | None
    title: str | None
    author: str | None
    dated_at: datetime | None
    metadata: dict[str, Any] | None


class AddedPage(NamedTuple):
    key: str
    stamp: str
    converter: str
    url: str
    workspaces: list[str]


class Original(NamedTuple):
    key_mark: bytes
    input_hash: bytes
    converter: str
    name: str
    title: str | None
    is_kept: bool
    data: bytes | None
    """Only if it is small."""


class Unfinished(NamedTuple):
    key: str
    key_mark: bytes
    has_slot: bool


class Unconverted(NamedTuple):
    """A put whose text no record holds yet."""

    dataset: str
    source: str
    key: str
    key_mark: bytes
    place_mark: bytes | None
    name: str
    title: str | None
    input_hash: bytes
    record_id: int | None
    state: str
    marks: list[bytes]
    """Of its bytes, and of its text where that came back from the archive."""
    member_marks: list[bytes]
    is_readable: bool
    """It has an original, on which no converter has failed."""
    matches: bool


class Unlisted(NamedTuple):
    dataset: str
    source: str
    mark: bytes
    is_page: bool


_file = QueryFile("knowledge/supplied")

is_current = QueryFile("knowledge/supplied", prepared=True).values("is_current", bool)
commit_durably = _file.statement("commit_durably")
has_withdrawals = _file.values("has_withdrawals", bool)
holders = _file.rows("holders", Holder)
released = _file.rows("released", Released)
prepare = _file.statement("prepare")
copy_arriving = _file.copy(
    "copy_arriving",
    "text bytea bool text bytea bytea text text int8 text[] text text text timestamptz jsonb bytea bytea bytea text",
)
store = _file.statement("store")
links_to = _file.values("links_to", bytes)
leave_pages = _file.statement("leave_pages")
narrow = _file.statement("narrow")
sources_left = _file.values("sources_left", str)
hand_over = _file.statement("hand_over")
left_unfinished = _file.rows("left_unfinished", Unfinished)
adopt = _file.values("adopt", bytes)
narrow_earlier = _file.statement("narrow_earlier")
unconverted = _file.rows("unconverted", Unconverted)
unlisted = _file.rows("unlisted", Unlisted)
matches = _file.values("matches", bool)
delete = _file.statement("delete")
release = _file.statement("release")
next_pushed = _file.rows("next_pushed", Pushed)
added_pages = _file.rows("added_pages", AddedPage)
by_limited_callers = _file.values("by_limited_callers", bytes)
originals = _file.rows("originals", Original)
data = _file.values("data", bytes)
converted_originals = _file.values("converted_originals", int)
forget_pushed = _file.statement("forget_pushed")
forget_entries = _file.statement("forget_entries")
kept_text = _file.rows("kept_text", StoredText)
