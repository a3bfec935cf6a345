"""A source's documents by state, and whether it has work."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class StateCounts(NamedTuple):
    indexed: int
    pending: int
    missing: int
    failed: int
    skipped: int
    held: int
    waiting: int


class Served(NamedTuple):
    documents: int
    chunks: int


class FeedFailure(NamedTuple):
    dataset: str
    source: str
    number: int
    label: str
    failures: int
    error: str
    succeeded_at: datetime | None


_file = QueryFile("knowledge/source_status")

of_source = _file.rows("of_source", StateCounts)
served = _file.rows("served", Served)
failing_feeds = _file.rows("failing_feeds", FeedFailure)
note_stale_limits = _file.statement("note_stale_limits")
has_work = _file.values("has_work", bool)
unembedded = _file.values("unembedded", int)
