"""The reader role's functions on the knowledge server."""

from datetime import datetime
from typing import Any, NamedTuple, TypedDict

from kh_core.db.queries import QueryFile


class Classification(TypedDict):
    content_type: str | None
    primary_domain: str | None
    primary_subtopic: str | None


class Mention(TypedDict):
    key: str
    name: str
    type: str
    mentions: int


class Hit(NamedTuple):
    """A passage. What describes a copy is None where the reader may see none of the record's copies."""

    citation: str
    id: int
    source: str | None
    key: str | None
    url: str | None
    title: str | None
    date: datetime | None
    headings: list[str]
    page: int | str | None
    text: str
    score: float
    stale: bool
    extraction_method: str | None
    metadata: dict[str, Any]
    workspaces: list[str]
    similarity: float | None
    context: str | None
    classification: Classification | None
    entities: list[Mention]
    undated: bool
    """The document has no date of its own, so `date` is the time of its last change."""
    section: str | None
    """Its section's number in the document's outline."""
    corrected: bool
    """A curator has corrected the document's text, title or date."""
    review_overdue: bool


class Version(NamedTuple):
    version: int
    served_from: datetime
    served_until: datetime | None
    """None for the present one."""
    title: str | None
    characters: int
    corrected: bool
    """Its text is a curator's."""


class Heading(NamedTuple):
    section: str
    level: int
    title: str
    page: int | str | None
    characters: int
    """The length of its section, with the subsections."""


class Group(NamedTuple):
    """A source or a workspace."""

    name: str
    documents: int


class MetadataField(NamedTuple):
    name: str
    type: str
    documents: int
    values: list[str]
    lowest: float | str | None
    highest: float | str | None


class ListedDocument(NamedTuple):
    id: int
    source: str
    key: str
    url: str | None
    title: str | None
    date: datetime | None
    metadata: dict[str, Any]
    workspaces: list[str]
    cursor: int
    classification: Classification | None
    entities: list[Mention]
    undated: bool


class Entity(NamedTuple):
    key: str
    name: str
    type: str
    documents: int
    spellings: list[str]


_file = QueryFile("knowledge/reading", prepared=True)

search = _file.rows("search", Hit)
get_document = _file.values("get_document", dict[str, Any])
list_versions = _file.values("list_versions", list[dict[str, Any]])
outline = _file.values("outline", list[dict[str, Any]])
contexts = _file.values("contexts", list[str | None])
resolve_citation = _file.values("resolve_citation", dict[str, Any])
unknown_names = _file.values("unknown_names", str)
features = _file.values("features", str)
list_sources = _file.rows("list_sources", Group)
list_workspaces = _file.rows("list_workspaces", Group)
list_fields = _file.rows("list_fields", MetadataField)
list_entities = _file.rows("list_entities", Entity)
list_documents = _file.rows("list_documents", ListedDocument)
