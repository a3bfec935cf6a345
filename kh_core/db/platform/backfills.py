"""Dagster's unfinished backfills."""

from kh_core.db.queries import QueryFile

_file = QueryFile("platform/backfills")
keep_only = _file.statement("keep_only")
start = _file.statement("start")
is_started = _file.values("is_started", bool)
waiting = _file.values("waiting", str)
