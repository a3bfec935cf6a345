"""The cursors of sources that follow a change log, and the groups that their permissions name."""

from datetime import timedelta
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class LastCursor(NamedTuple):
    cursor: str
    since_full: timedelta


class Unsettled(NamedTuple):
    key: str
    location: bytes | None
    is_due: bool
    """Otherwise only its note says whether it is."""


class KnownGroup(NamedTuple):
    name: str
    problem: str | None
    age: timedelta


_file = QueryFile("knowledge/services")

last_cursor = _file.rows("last_cursor", LastCursor)
unsettled = _file.rows("unsettled", Unsettled)
unsettle = _file.statement("unsettle")
keep_cursor = _file.statement("keep_cursor")
forget_cursor = _file.statement("forget_cursor")
confirm_deletions = _file.statement("confirm_deletions")
stored_keys = _file.values("stored_keys", str)
keys_under = _file.values("keys_under", str)
keys_at = _file.values("keys_at", str)
rename = _file.statement("rename")
hide_gone = _file.statement("hide_gone")
groups = _file.rows("groups", KnownGroup)
keep_group = _file.statement("keep_group")
forget_groups = _file.statement("forget_groups")
mirrored_workspaces = _file.values("mirrored_workspaces", str)
present_keys = _file.values("present_keys", str)
