"""Dagster's unfinished backfills. Each waits for the night, and is started, as a whole."""

from kh_core.db.queries import QueryFile

_file = QueryFile("platform/backfills")
keep_only = _file.statement("keep_only")
start = _file.statement("start")
is_started = _file.values("is_started", bool)
holds_back = _file.values("holds_back", bool)
