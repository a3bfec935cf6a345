"""Clearing an embedded server's write-ahead log, as its superuser."""

from kh_core.db.queries import QueryFile

_file = QueryFile("knowledge/write_ahead_log")

is_recycled = _file.values("is_recycled", bool)
stop_recycling = _file.statement("stop_recycling")
reload_settings = _file.statement("reload_settings")
tables = _file.values("tables", str)
vacuum = _file.statement("vacuum")
last_file = _file.values("last_file", str)
next_file = _file.values("next_file", str)
checkpoint = _file.statement("checkpoint")
