"""Which of two versions is the newer, and on what evidence."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from kh_core.convert.metadata import parse_date
from kh_core.duplicates.version import Version

_STATED = re.compile(
    r"\b(?:dated?|effective|updated|revised|reviewed|issued|published|modified|valid from|as of)\b[^\n\d]{0,20}?"
    r"\b(\d{4}-\d\d-\d\d|\d\d?(?:st|nd|rd|th)? [a-z]{3,9} \d{4}"
    r"|[a-z]{3,9} \d\d?(?:st|nd|rd|th)?, \d{4}|[a-z]{3,9} \d{4})\b",
    re.IGNORECASE,
)
_MARGIN = 1000  # a document dates itself at its head or foot; dates in between are about other things
_REVISION_FIELDS = ("updated", "lastmod", "modified", "last_modified_at")


class Order(NamedTuple):
    older: Version
    newer: Version
    evidence: str


def order(one: Version, other: Version) -> Order:
    one, other = sorted((one, other), key=lambda version: version.id)
    for kind, ours, theirs in _clues(one, other):
        if ours is not None and theirs is not None and ours != theirs:
            older, newer = (one, other) if ours < theirs else (other, one)
            return Order(older, newer, f"{kind}: {_contrast(max(ours, theirs), min(ours, theirs))}")
    return Order(one, other, "no date or version mark tells them apart: the later record is taken as the newer")


def _clues(one: Version, other: Version) -> Iterator[tuple[str, Any, Any]]:
    """Strongest first. Saving or exporting an old file renews its properties, but not the date in its text."""
    stated, recorded = (_stated_date(one), _stated_date(other)), (_recorded_date(one), _recorded_date(other))
    yield "the document's own date, stated in its text", *stated
    yield "the document's own date", *recorded
    if not all(stated) and not all(recorded):
        yield "the document's own date", stated[0] or recorded[0], stated[1] or recorded[1]
    labels = {"title": (one.title_label, other.title_label), "name": (one.name_label, other.name_label)}
    for place, (ours, theirs) in labels.items():
        yield f"version number in the {place}", ours.number or None, theirs.number or None
        yield f"date in the {place}", ours.date or None, theirs.date or None
    for place, (ours, theirs) in labels.items():
        yield f"version mark in the {place}", ours.status, theirs.status
        yield f"version number in the {place}", ours.number or (1,), theirs.number or (1,)
    yield "the file's date", one.modified_at, other.modified_at


def _contrast(later: Any, earlier: Any) -> str:
    if isinstance(later, datetime):
        form = "%Y-%m-%d" if later.date() != earlier.date() else "%Y-%m-%d %H:%M:%S"
        return f"{later:{form}} against {earlier:{form}}"
    if isinstance(later, tuple):
        return " against ".join(".".join(map(str, parts)) for parts in (later, earlier))
    return "the newer is marked as final or revised" if later > 0 else "the older is marked as a draft or as old"


def _stated_date(version: Version) -> datetime | None:
    found = _STATED.findall(f"{version.markdown[:_MARGIN]}\n{version.markdown[-_MARGIN:]}")
    texts = (re.sub(r"(?i)(?<=\d)(st|nd|rd|th)", "", text) for text in found)
    return max(filter(None, (parse_date(text) or parse_date(f"1 {text}") for text in texts)), default=None)


def _recorded_date(version: Version) -> datetime | None:
    """From front matter, properties or a feed. A revision often keeps `date` and adds `updated`."""
    revised = (parse_date(value) for key, value in version.metadata.items() if key.lower() in _REVISION_FIELDS)
    return max(filter(None, (version.dated_at, *revised)), default=None)
