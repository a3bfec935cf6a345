"""The syncs that ran outside Dagster, and that it has yet to take in."""

from datetime import datetime
from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class Report(NamedTuple):
    run: str
    dataset: str
    lane: str
    started_by: str
    steps: dict[str, Any]
    started_at: datetime
    ended_at: datetime | None


_file = QueryFile("platform/reports")
store = _file.statement("store")
oldest = _file.rows("oldest", Report)
forget = _file.statement("forget")
prune = _file.statement("prune")
