"""The search log."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.knowledge.corpus import PhraseMatch
from kh_core.db.queries import QueryFile


class Wording(NamedTuple):
    """The searches and the marks that have exactly this query."""

    query: str
    searches: int
    unanswered: int
    useful: int
    wrong: int
    last_at: datetime


class LatestSearch(NamedTuple):
    query: str
    hits: list[int]
    notice: str | None


class QueryVector(NamedTuple):
    query: str
    embedding: list[float]


class Marked(NamedTuple):
    """How callers marked one record as a hit for one query."""

    query: str | None
    id: int
    key: str | None
    useful: int
    wrong: int


class UnfoundRecord(NamedTuple):
    id: int
    source: str | None
    key: str | None
    title: str | None


_file = QueryFile("knowledge/search_log")

add = _file.statement("add")
mark = _file.values("mark", bool)
wordings = _file.rows("wordings", Wording)
latest = _file.rows("latest", LatestSearch)
vectors = _file.rows("vectors", QueryVector)
marks = _file.rows("marks", Marked)
never_found = _file.rows("never_found", UnfoundRecord)
expire = _file.statement("expire")
find = _file.rows("find", PhraseMatch)
forget = _file.statement("forget")
names = _file.values("names", str)
written_pairs = _file.values("written_pairs", str)
erase = _file.statement("erase")
