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


class StoredKey(NamedTuple):
    key: str
    is_record: bool
    """Otherwise it is listed as skipped."""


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
stored_keys = _file.rows("stored_keys", StoredKey)
folders = _file.values("folders", str)
keys_in = _file.values("keys_in", str)
keys_naming = _file.values("keys_naming", str)
newly_missing = _file.values("newly_missing", str)
convert_again = _file.statement("convert_again")
rename = _file.statement("rename")
hide = _file.statement("hide")
groups = _file.rows("groups", KnownGroup)
keep_group = _file.statement("keep_group")
has_losses = _file.values("has_losses", bool)
note_losses_shared = _file.statement("note_losses_shared")
doubt_groups = _file.statement("doubt_groups")
forget_groups = _file.statement("forget_groups")
mirrored_workspaces = _file.values("mirrored_workspaces", str)
present_keys = _file.values("present_keys", str)
