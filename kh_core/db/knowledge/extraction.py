"""The documents to convert, and the cache of conversions."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class CacheHit(NamedTuple):
    id: int
    conversion_id: int | None
    input_hash: bytes
    cached: int
    compare: bool


class ConversionText(NamedTuple):
    id: int
    markdown: str


class DocumentRange(NamedTuple):
    part: int
    documents: int


class PendingDocument(NamedTuple):
    """A document to convert, as its source's reader is given it."""

    id: int
    key: str
    location: bytes | None
    converter: str
    payload: bytes | None
    input_hash: bytes
    url: str | None
    conversion_id: int | None
    fidelity: int
    served_input: bytes | None
    """The input of the text that it serves, unless only the converter has changed since."""
    has_workspaces: bool

    @property
    def page_url(self) -> str:
        """The URL under which a web document was listed."""
        return self.url or self.key


_file = QueryFile("knowledge/extraction")

recall_untransformed = _file.statement("recall_untransformed")
cached_conversions = _file.rows("cached_conversions", CacheHit)
texts = _file.rows("texts", ConversionText)
attach_cached = _file.statement("attach_cached")
ranges_to_convert = _file.rows("ranges_to_convert", DocumentRange)
to_convert = _file.rows("to_convert", PendingDocument)
prepare = _file.statement("prepare")
copy_extracted = _file.copy(
    "copy_extracted",
    "int8 bytea text bytea text bytea bytea bytea text text timestamptz jsonb jsonb text int2 bool bool text bytea "
    "bytea[] jsonb bytea text text text timestamptz jsonb",
)
inherit_marks = _file.statement("inherit_marks")
drop_outdated = _file.statement("drop_outdated")
drop_withdrawn = _file.statement("drop_withdrawn")
cache_conversions = _file.statement("cache_conversions")
attach_extracted = _file.statement("attach_extracted")
relabel = _file.statement("relabel")
note_blank = _file.statement("note_blank")
