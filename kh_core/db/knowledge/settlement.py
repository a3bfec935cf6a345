"""Updating records when their copies change or go."""

from typing import NamedTuple

from kh_core.db.knowledge.extraction import ConversionText
from kh_core.db.queries import QueryFile


class Copy(NamedTuple):
    """A source document, with the version that it is about to serve if it is `changing`."""

    id: int
    source: str
    url: str | None
    record: int
    conversion: int | None
    content: bytes | None
    role: str | None
    """What its text is to its URL: the `page`, an `excerpt` that stands in for it, or an `entry` that links to it."""
    missing: bool
    changing: bool
    edited: bool
    """Its input has changed, and not only its converter."""
    shared_links: list[str]


_file = QueryFile("knowledge/settlement")

copies = _file.rows("copies", Copy)
related_records = _file.values("related_records", int)
titled_texts = _file.rows("titled_texts", ConversionText)
drop_shared_links = _file.statement("drop_shared_links")
hand_over_links = _file.statement("hand_over_links")
hand_over_versions = _file.statement("hand_over_versions")
new_records = _file.values("new_records", int)
inherit = _file.statement("inherit")
merge = _file.statement("merge")
excuse_moved = _file.statement("excuse_moved")
remove_documents = _file.values("remove_documents", int)
release_overtaken = _file.statement("release_overtaken")
update_documents = _file.statement("update_documents")
update_records = _file.statement("update_records")
empty_records = _file.statement("empty_records")
