"""Building a generation's HNSW graph."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Plan(NamedTuple):
    bits: int
    chunks: int
    parts: int
    refined: bool
    parts_needed: int
    bytes: int
    """Of memory for each chunk, while its part is built."""


_file = QueryFile("knowledge/graphs")

plan = _file.rows("plan", Plan)
indexes = _file.values("indexes", str)
condition = _file.values("condition", str)
create = _file.statement("create")
drop = _file.statement("drop")
rename = _file.statement("rename")
note = _file.statement("note")
