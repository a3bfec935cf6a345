"""The syncs that commands have made, and that Dagster has yet to record."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class Report(NamedTuple):
    dagster_run_id: str
    dataset: str
    lane: str
    options: dict[str, Any]
    steps: dict[str, Any]
    started_at: datetime
    is_over: bool
    """The sync has ended, or its command has died."""
    age: timedelta


_file = QueryFile("platform/reports")
begin = _file.statement("begin")
add_step = _file.statement("add_step")
reports = _file.rows("reports", Report)
forget = _file.statement("forget")
prune = _file.statement("prune")
