"""What is said of a document beside its text, and the checks on it where users' code says it."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from kh_core.base.document import Document
from kh_core.base.errors import DocumentError
from kh_core.convert.markdown import clean_characters
from kh_core.convert.metadata import json_safe, parse_date

LONGEST_LABEL = 2048
_MOST_WORKSPACES, _LONGEST_WORKSPACE = 1000, 200
_DEEPEST = 20
_ENCODER = json.JSONEncoder(default=datetime.isoformat, sort_keys=True)


class Labels(NamedTuple):
    url: str | None = None
    title: str | None = None
    author: str | None = None
    dated_at: datetime | None = None
    metadata: dict[str, Any] | None = None

    def to_json(self) -> str:
        return _ENCODER.encode((*self[:-1], self.metadata or None))

    @classmethod
    def from_json(cls, text: str) -> "Labels":
        url, title, author, dated_at, metadata = json.loads(text)
        return cls(url, title, author, parse_date(dated_at), metadata)


def labels_of(document: Document) -> Labels:
    """A document's labels, fit to store. Raises DocumentError, which quotes none of them."""
    dated_at = parse_date(document.date)
    if document.date and not dated_at:
        raise DocumentError("its date cannot be read: give a datetime, a date, or ISO 8601 such as 2026-03-05")
    if not isinstance(document.metadata or {}, Mapping) or _is_too_deep(document.metadata, _DEEPEST):
        raise DocumentError(f"its metadata must be a dict, nested at most {_DEEPEST} deep")
    metadata = json_safe(document.metadata or {})
    author = metadata.get("author")
    author = author if isinstance(author, str) else None
    return Labels(_line(document.url, "url"), _line(document.title, "title"), author, dated_at, metadata or None)


def workspaces_of(given: object) -> list[str]:
    """The names, sorted. One name need not be in a list. Raises DocumentError."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given] if given else []
    names = {clean_characters(str(name)).strip() if isinstance(name, str | int) else "" for name in listed}
    if len(names) > _MOST_WORKSPACES or not all(0 < len(name) <= _LONGEST_WORKSPACE for name in names):
        raise DocumentError(
            f"its workspaces must be at most {_MOST_WORKSPACES:,} names, each of 1 to {_LONGEST_WORKSPACE} characters"
        )
    return sorted(names)


def _line(value: object, field: str) -> str | None:
    line = "" if value is None else " ".join(clean_characters(str(value)).split())
    if len(line) > LONGEST_LABEL:
        raise DocumentError(f"its {field} is over {LONGEST_LABEL:,} characters long")
    return line or None


def _is_too_deep(value: object, allowed: int) -> bool:
    if not isinstance(value, Mapping | list | tuple):
        return False
    items = value.values() if isinstance(value, Mapping) else value
    return not allowed or any(_is_too_deep(item, allowed - 1) for item in items)
