"""The documents that are ready to publish or remove."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class ReadyDocument(NamedTuple):
    id: int
    next_conversion_id: int | None
    """None for a document that has become a form template, and so leaves the corpus."""
    conversion_id: int | None
    record_id: int | None
    characters: int


class ChunkCounts(NamedTuple):
    arriving: int
    live: int


_file = QueryFile("knowledge/publication")

ready_documents = _file.rows("ready_documents", ReadyDocument)
sizes = _file.rows("sizes", ChunkCounts)
removable = _file.values("removable", int)
whole_source = _file.values("whole_source", int)
released = _file.values("released", int)
changes_served = _file.values("changes_served", bool)
