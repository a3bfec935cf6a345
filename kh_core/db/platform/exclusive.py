"""Locks that shut readers out, on either server."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Holder(NamedTuple):
    pid: int
    transaction: str


_file = QueryFile("platform/exclusive")

holders = _file.rows("holders", Holder)
swap_lock_timeout = _file.values("swap_lock_timeout", str)
lock = _file.statement("lock")
