"""Atom's tombstones (RFC 6721), by which a feed says that an entry was deleted. feedparser does not keep them."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from kh_core.web.dates import parse_date
from kh_core.web.feeds.entries import Entry
from kh_core.web.feeds.markup import storable

_NAMESPACE = "http://purl.org/atompub/tombstones/1.0"
_START = re.compile(rb"<\?xml|<(?:\w+:)?(?:feed|rss)\b")


class Tombstone(NamedTuple):
    guid: str
    deleted_at: datetime | None


def tombstones_in(body: bytes) -> list[Tombstone]:
    if _NAMESPACE.encode() not in body.replace(b"\0", b""):
        return []
    from lxml import etree

    # A server may print warnings ahead of the feed. feedparser reads past them, and lxml would not.
    xml = body[start.start() :] if (start := _START.search(body)) else body
    try:
        root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False, no_network=True, recover=True))
    except etree.XMLSyntaxError:
        return []
    return [
        Tombstone(storable(guid), parse_date(element.get("when")))
        for element in ([] if root is None else root.iter(f"{{{_NAMESPACE}}}deleted-entry"))
        if (guid := element.get("ref", "").strip())
    ]


def surviving(entries: Iterable[Entry], tombstones: Iterable[Tombstone]) -> list[Entry]:
    """An entry that was updated after its deletion has been published again."""
    deletions: dict[str, list[datetime | None]] = {}
    for guid, deleted_at in tombstones:
        deletions.setdefault(guid, []).append(deleted_at)
    return [
        entry
        for entry in entries
        if all(when and entry.latest and entry.latest > when for when in deletions.get(entry.guid, ()))
    ]
