"""Writing staged chunks into a generation."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class BehindRecord(NamedTuple):
    id: int
    conversion_id: int | None
    published: bool


class Progress(NamedTuple):
    level_with: int | None
    latest: int


class SizedRecord(NamedTuple):
    id: int
    conversion_id: int | None
    characters: int


class RemovedChunks(NamedTuple):
    chunks: int
    terms: list[int]
    """Those that no chunk holds any longer."""
    words: list[str]
    """The same of the long words."""


_file = QueryFile("knowledge/writing")

behind = _file.rows("behind", BehindRecord)
progress = _file.rows("progress", Progress)
note_level = _file.statement("note_level")
revised_and_behind = _file.rows("revised_and_behind", SizedRecord)
all_behind = _file.rows("all_behind", SizedRecord)
unembedded = _file.rows("unembedded", BehindRecord)
ready = _file.values("ready", int)
lock_partitions = _file.statement("lock_partitions")
count_terms = _file.statement("count_terms")
remove_chunks = _file.rows("remove_chunks", RemovedChunks).format(counts=count_terms.format(chunks="terms", sign=-1))
forget_terms = _file.statement("forget_terms")
shift_chunks = _file.statement("shift_chunks")
add_chunks = _file.values("add_chunks", int).format(counts=count_terms.format(chunks="arriving", sign=1))
mark_published = _file.statement("mark_published")
