"""Stored faults, and whether each has been announced."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Fault(NamedTuple):
    key: str
    title: str
    advice: str
    announced: bool
    cleared: bool


_file = QueryFile("platform/faults")

raise_fault = _file.statement("raise_fault")
clear = _file.statement("clear")
faults = _file.rows("faults", Fault)
announced = _file.statement("announced")
forget = _file.statement("forget")
expire = _file.statement("expire")
was_reminded = _file.values("was_reminded", bool)
note_reminded = _file.statement("note_reminded")
