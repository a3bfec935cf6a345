"""Finds which pages of a container's stored text each of its members' marks stands for."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple, Self

from kh_core.base.marks import Marker
from kh_core.db.knowledge.containers import ContainerText
from kh_core.records import content

_HEADING = re.compile(r"# (.+)\n\n")


class Span(NamedTuple):
    first: int = 0
    stop: int = 0
    is_exact: bool = True
    """If not, the member is one of several in these pages."""

    @property
    def is_empty(self) -> bool:
        """The member was not read."""
        return self.first == self.stop

    def among(self, kept: list[int]) -> Self:
        """The same in a text that has only these of the pages."""
        return self._replace(first=bisect_left(kept, self.first), stop=bisect_left(kept, self.stop))


@dataclass
class _Member:
    path: str
    first: int
    body: int
    """The offset at which its text starts, after its heading."""
    stop: int = 0
    own_end: int | None = None
    """Where the first file inside it starts."""


def spans_of(text: ContainerText, marker: Marker) -> list[Span]:
    """One for each of its `member_marks`."""
    stored = text.member_pages
    if stored and stored["pages"] == len(text.pages):
        spans = [Span(*span) for span in stored["spans"]]
        edges = {page for span in spans for page in span[:2] if 0 < page < len(text.pages) and not span.is_empty}
        if all(text.markdown.startswith("#", text.pages[page][0]) for page in edges):
            return spans
    return _matched(text, marker)


def _matched(text: ContainerText, marker: Marker) -> list[Span]:
    """Works them out where release 2.0.0 stored none, or a transform has moved the pages.

    The marks are in the members' order: each one's bytes, its text if it was read, and a message's own text. A text
    that still gives its mark is known for sure, and the marks between two such are shared out by counting.
    """
    marks, offsets = text.member_marks, [*(offset for offset, _ in text.pages), len(text.markdown) + 1]
    spans, unknown = list[Span](), list[Span]()

    def share_out(count: int) -> list[Span]:
        if count == 2 * len(unknown):
            return [span for span in unknown for _ in range(2)]
        if text.is_transformed or not text.pages:
            return [Span(0, len(text.pages), is_exact=False)] * count
        if len(unknown) > 1:
            return [Span(unknown[0].first, max(span.stop for span in unknown), is_exact=False)] * count
        return (unknown or [Span()]) * count

    def mark_of(start: int, end: int) -> bytes:
        return marker.content(content.body_hash(text.markdown[start : end - 1]))

    for member in _members(text):
        span, end = Span(member.first, member.stop), offsets[member.stop]
        try:
            place = marks.index(mark_of(member.body, end), len(spans) + 1)
        except ValueError:
            unknown.append(span)
            continue
        has_own = marks[place + 1 : place + 2] == [mark_of(member.body, member.own_end or end)]
        spans += share_out(place - 1 - len(spans)) + [span] * (2 + has_own)
        unknown.clear()
    return spans + share_out(len(marks) - len(spans))


def _members(text: ContainerText) -> list[_Member]:
    """Each starts a page, under a heading with its name, and its pages are named after its path."""
    found, around = list[_Member](), list[_Member]()
    for page, (offset, place) in enumerate([*text.pages, (len(text.markdown), "")]):
        while around and not str(place).startswith((f"{around[-1].path}/", f"{around[-1].path}, ")):
            around.pop().stop = page
        while heading := _HEADING.match(text.markdown, offset):
            path = f"{around[-1].path}/{heading[1]}" if around else heading[1]
            if place != path and not str(place).startswith((f"{path}/", f"{path}, ")):
                break
            if around:
                around[-1].own_end = around[-1].own_end or offset
            offset = heading.end()
            around.append(_Member(path, page, offset))
            found.append(around[-1])
    return found
