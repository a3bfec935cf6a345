"""A workspace's latest digests as an Atom feed (RFC 4287). Whatever comes from a document is text in it."""

from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5

from lxml import etree
from lxml.builder import ElementMaker

from kh_core.base.wording import one_line
from kh_core.digests.reading import Digest, Item
from kh_core.digests.text import PageOf, link_of, name_of

DIGESTS = 7
"""How many the feed holds, so that a reader which polls seldom misses none."""
_MOST_ENTRIES = 1000
_NAMESPACES = {None: "http://www.w3.org/2005/Atom", "kh": "urn:knowledge-hub:digest"}
_ATOM, _OURS = (ElementMaker(namespace=name, nsmap=_NAMESPACES) for name in _NAMESPACES.values())


def feed(digest: Digest, address: str, page_of: PageOf) -> bytes:
    items = digest.items[:_MOST_ENTRIES]
    updated = max((item.added_at for item in items), default=datetime.fromtimestamp(0, UTC))
    root = _ATOM.feed(
        _ATOM.id(uuid5(NAMESPACE_URL, address).urn),
        _ATOM.title(f"Digest for {one_line(digest.workspace)}", type="text"),
        _ATOM.updated(_moment(updated)),
        _ATOM.author(_ATOM.name("Knowledge Hub")),
        _ATOM.link(rel="self", type="application/atom+xml", href=address),
        *(_entry(address, item, page_of) for item in items),
    )
    written: bytes = etree.tostring(root, xml_declaration=True, encoding="utf-8", pretty_print=True)
    return written


def _entry(address: str, item: Item, page_of: PageOf) -> object:
    """Its id stays the same when its digest is made, and each change has an id of its own."""
    occasion = item.added_at.timestamp() if item.change == "changed" else ""
    others = [f"Also in {other.source}: {name_of(other)}" for other in item.other_sources]
    reason = [f"The model's reason: {item.reason}"] if item.reason else []
    return _ATOM.entry(
        _ATOM.id(uuid5(NAMESPACE_URL, f"{address}/{item.id}/{occasion}").urn),
        _ATOM.title(name_of(item), type="text"),
        _ATOM.updated(_moment(item.added_at)),
        *([_ATOM.published(_moment(item.date))] if item.date else []),
        _ATOM.link(rel="alternate", href=link_of(item, page_of)),
        *(_ATOM.link(rel="related", href=link_of(each, page_of), title=name_of(each)) for each in item.other_sources),
        *(_ATOM.category(term=name) for name in dict.fromkeys([item.interest, *item.interests])),
        _ATOM.summary("\n".join([one_line(item.extract), *reason, *others]), type="text"),
        *(_OURS(name, one_line(str(getattr(item, name)))) for name in ("interest", "change", "key", "citation")),
        _OURS.record(str(item.id)),
    )


def _moment(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")
