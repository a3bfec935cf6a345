"""What a dry run reads from a listing's temporary tables."""

from typing import NamedTuple

from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.queries import QueryFile


class PlannedChange(NamedTuple):
    key: str
    change: str


class Departed(NamedTuple):
    id: int
    key: str
    conversion_id: int


_file = QueryFile("knowledge/preview")

gather = _file.statement("gather")
next_documents = _file.rows("next_documents", PendingDocument)
plan = _file.rows("plan", PlannedChange)
skipped = _file.values("skipped", int)
present = _file.values("present", int)
cached = _file.values("cached", bytes)
departures = _file.rows("departures", Departed)
dimensions = _file.values("dimensions", int)
