"""Digests: their items, their making and their sending."""

from datetime import date, datetime
from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class News(NamedTuple):
    workspace: str
    document_id: int
    record_id: int
    is_change: bool
    feed: bytes | None


class ToldCopy(NamedTuple):
    workspace: str
    record_id: int
    story: int
    day: date | None


class RecentEntry(NamedTuple):
    workspace: str
    record_id: int
    story: int
    day: date | None
    feed: bytes


class Opening(NamedTuple):
    record_id: int
    embedding: bytes


class Waiting(NamedTuple):
    workspace: str
    since: datetime | None
    last_day: date | None


class Sendings(NamedTuple):
    workspace: str
    day: date
    destinations: int
    """How many there were when it was made."""
    sendings: dict[str, str]


_file = QueryFile("knowledge/digests")

news = _file.rows("news", News)
told_copies = _file.rows("told_copies", ToldCopy)
recent_stories = _file.rows("recent_stories", RecentEntry)
openings = _file.rows("openings", Opening)
add_items = _file.statement("add_items")
recall_told = _file.statement("recall_told")
waiting = _file.rows("waiting", Waiting)
make = _file.statement("make")
forget_old = _file.statement("forget_old")
sendings = _file.rows("sendings", Sendings)
note_sendings = _file.statement("note_sendings")
names = _file.values("names", str)
state = _file.values("state", dict[str, Any])
take_in = _file.statement("take_in")
get = _file.values("get", dict[str, Any])
