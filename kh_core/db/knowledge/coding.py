"""Giving a generation's chunks the codes of their vectors."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Awaited(NamedTuple):
    record_id: int
    conversion_id: int
    chunks: int
    """Those that lack a vector."""


_file = QueryFile("knowledge/coding")

add_vectors = _file.statement("add_vectors")
note_unembedded = _file.values("note_unembedded", int)
find_centre = _file.statement("find_centre")
code_again = _file.statement("code_again")
awaited = _file.rows("awaited", Awaited)
try_again = _file.statement("try_again")
count = _file.values("count", int)
