"""What makes two conversions the same content, and what a withdrawal knows a text by."""

import hashlib
import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kh_core.base.marks import Marker
from kh_core.convert.result import Converted, Member

_MOST_KEYWORDS = 50_000  # characters; a chunk's terms must stay within Postgres's limit


def body_hash(markdown: str) -> bytes:
    return hashlib.sha256(markdown.encode()).digest()


def text_hash(body: bytes, front_matter: dict[str, Any]) -> bytes:
    """The Markdown's hash with the front matter, which is content too. A withdrawal blocks this."""
    return _extended(body, front_matter)


def record_hash(text: bytes, converted: Converted) -> bytes:
    """The text's hash with whatever else a search finds or shows of it. Copies are one record where this is equal."""
    labels = [converted.title, *(place for _, place in converted.pages if isinstance(place, str))]
    return _extended(text, [label for label in labels if label and label not in converted.markdown])


def _extended(digest: bytes, more: dict[str, Any] | list[str]) -> bytes:
    return hashlib.sha256(digest + json.dumps(more, sort_keys=True).encode()).digest() if more else digest


def keywords(converted: Converted) -> str:
    """The values of the front matter, apart from the title, which is indexed anyway."""
    return " ".join(value for value in _values(converted.front_matter) if value != converted.title)[:_MOST_KEYWORDS]


def _values(node: object) -> Iterator[str]:
    if isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _values(item)
    elif node is not None and not isinstance(node, bool):
        yield str(node)


def member_marks(marker: Marker, member: Member) -> list[bytes]:
    """The marks that a file inside an archive or a message would have if it stood alone."""
    marks = [marker.input(member.input_hash)]
    if member.markdown_hash:
        marks.append(marker.content(text_hash(member.markdown_hash, member.front_matter)))
    if member.own_hash:
        marks.append(marker.content(member.own_hash))
    return marks


def member_pages(marker: Marker, converted: Converted) -> dict[str, Any] | None:
    """For each of the members' marks, the pages that it stands for. Unlike offsets, these outlast a transform."""
    if not converted.members:
        return None
    offsets, spans = [offset for offset, _ in converted.pages], []
    for member in converted.members:
        span = (bisect_right(offsets, member.start) - 1, bisect_left(offsets, member.end)) if member.end else (0, 0)
        spans += [span] * len(member_marks(marker, member))
    return {"pages": len(offsets), "spans": spans}


@dataclass(frozen=True)
class WithdrawnMembers:
    """Tells a converter, in its own process, which members to leave out."""

    id_key: bytes = field(repr=False)
    dataset: str
    blocked: frozenset[bytes]

    def __call__(self, member: Member) -> bool:
        return not self.blocked.isdisjoint(member_marks(Marker(self.id_key, self.dataset), member))
