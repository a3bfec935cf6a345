"""The structure of a Markdown document, as offsets: its sections, code fences, tables and comments.

A full parser gives lines, not offsets, and takes longer than the rest of an ingest.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from kh_core.chunk.links import without_targets
from kh_core.chunk.tables import Table

Page = int | str

_LONGEST_TITLE = 200
_LONGEST_FENCE = 40
# A leading newline is searched for far faster than `^`.
_MARK = re.compile(
    r"""\n(?=[ \t]*+[-#`~=|:*+<\d])(?:
        [ ]{0,3}(?P<hashes>\#{1,6})(?=\s|\Z)(?P<title>.*)
      | [ \t]*+(?:(?:[-*+]|\d{1,9}[.)])[ ]++)?(?P<fence>`{3,}+(?!.*`)|~{3,}+).*
      | [ ]{0,3}(?P<comment><!--)
      | [ ]{0,3}(?P<underline>=++|-++)[ \t\r]*+$
      | (?P<rule>(?=[ \t:|]*+-)(?=[- \t:]*+\|)[- \t:|\r]++$)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_CLOSING_FENCE = re.compile(r"\n[ \t]*+(`{3,}+|~{3,}+)[ \t\r]*+$", re.MULTILINE)
_TABLE_ROWS = re.compile(r"(?:\n(?! {0,3}(?:#{1,6} |```|~~~))[^\n|]*+\|.*)*+")
_LAST_BLANK_LINE = re.compile(r".*\n[ \t\r]*+\n", re.DOTALL)
_OTHER_BLOCK = re.compile(r"^(?: {4}|\t| *+(?:[>|<]|(?:[-*+]|\d+[.)])\s))", re.MULTILINE)
_NON_BLANK = re.compile(r"\S")
_LANGUAGE = re.compile(r"[ \t]?[\w+#.-]{1,20}")


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str


class Fence(NamedTuple):
    code: int
    """Where the line that opens it ends."""
    end: int
    marks: str
    """Its backticks or tildes, indented as they are in the document."""
    language: str


class Section(NamedTuple):
    """The text under one heading, on one page."""

    start: int
    body: int
    """Where the headings that open it end and its text begins."""
    end: int
    headings: tuple[str, ...]
    inherited: int
    """How many of `headings` stand before `start`."""
    page: Page | None


class Outline:
    def __init__(self, markdown: str) -> None:
        self.markdown = markdown
        self.headings: list[Heading] = []
        self._fences: list[Fence] = []
        self._comment_edges: list[int] = []
        self.tables: list[Table] = []
        self._scan()
        self._table_starts = [table.start for table in self.tables]
        self._fence_starts = [fence.code for fence in self._fences]

    def fence_before(self, offset: int) -> Fence | None:
        """The last code block to open at or before `offset`, which may have ended since."""
        index = bisect_right(self._fence_starts, offset) - 1
        return self._fences[index] if index >= 0 else None

    def fence_at(self, offset: int) -> Fence | None:
        fence = self.fence_before(offset)
        return fence if fence and offset < fence.end else None

    def comment_around(self, offset: int) -> tuple[int, int]:
        """The start and end of the HTML comment that `offset` is in. Outside one, both are `offset`."""
        index = bisect_right(self._comment_edges, offset)
        return (self._comment_edges[index - 1], self._comment_edges[index]) if index % 2 else (offset, offset)

    def table_at(self, offset: int) -> Table | None:
        index = bisect_right(self._table_starts, offset) - 1
        return self.tables[index] if index >= 0 and offset < self.tables[index].end else None

    def table_headed_at(self, offset: int) -> Table | None:
        """The table whose caption or header a cut at `offset` would part from its rows."""
        table = self.table_at(offset)
        if table is None and (index := bisect_right(self._table_starts, offset)) < len(self.tables):
            table = self.tables[index]
        return table if table and table.top < offset <= table.rows else None

    def sections(self, pages: Sequence[tuple[int, Page]]) -> list[Section]:
        """Cover the text in order. A heading with no text of its own opens the next section."""
        length = len(self.markdown)
        labels = {min(offset, length): label for offset, label in pages}
        headings = {heading.start: heading for heading in self.headings}
        sections: list[Section] = []
        path: list[Heading] = []
        page: Page | None = None
        start = body = 0
        for offset in sorted({*labels, *headings, length}):
            text = _NON_BLANK.search(self.markdown, body, offset)
            if text or offset in labels or offset == length:
                if not text and offset < length and sections and sections[-1].page == page:
                    # A heading at the foot of a page cannot join its text, so it stays with what is above it.
                    sections[-1] = sections[-1]._replace(end=offset)
                elif first := _NON_BLANK.search(self.markdown, start, offset):
                    titled = [heading for heading in path if heading.title]
                    titles = tuple([heading.title for heading in titled])
                    inherited = sum([heading.start < start for heading in titled])
                    body = text.start() if text else start
                    sections.append(Section(first.start(), body, offset, titles, inherited, page))
                start = offset
            body = offset
            page = labels.get(offset, page)
            if heading := headings.get(offset):
                path = [*(outer for outer in path if outer.level < heading.level), heading]
                body = heading.end
        return sections

    def _scan(self) -> None:
        # With a newline in front, a match starts at its line's offset in the Markdown and ends one past its end.
        text = "\n" + self.markdown
        position, last_comment_end = 0, text.rfind("-->")
        while mark := _MARK.search(text, position):
            previous, start, position = position, mark.start(), mark.end()
            kind = mark.lastgroup
            if kind == "title":
                self._add_heading(start, position - 1, len(mark["hashes"]), _without_closing_hashes(mark["title"]))
            elif kind == "fence":
                position = _fence_end(text, position, mark["fence"])
                self._add_fence(mark, position - 1)
            elif kind == "comment":
                if position <= last_comment_end:
                    position = text.index("-->", position) + len("-->")
                    self._comment_edges += (start, position - 1)
            elif kind == "underline":
                blank = _LAST_BLANK_LINE.match(text, previous, start + 1)
                top = blank.end() - 1 if blank else previous
                title = self.markdown[top:start]
                if title.strip() and not _OTHER_BLOCK.search(title):
                    self._add_heading(top, position - 1, 1 if mark["underline"][0] == "=" else 2, title)
            elif (top := text.rfind("\n", previous, start)) >= 0 and "|" in text[top:start]:
                rows = _TABLE_ROWS.match(text, position)
                position = rows.end() if rows else position
                self.tables.append(Table(self.markdown, previous, top, mark.end(), position - 1))

    def _add_fence(self, mark: re.Match[str], end: int) -> None:
        indent = " " * (mark.start("fence") - mark.start() - 1)
        language = _LANGUAGE.match(mark.string, mark.end("fence"))
        marks = (indent + mark["fence"])[-_LONGEST_FENCE:]
        self._fences.append(Fence(mark.end() - 1, end, marks, language[0] if language else ""))

    def _add_heading(self, start: int, end: int, level: int, title: str) -> None:
        words = without_targets(title.strip()[: 10 * _LONGEST_TITLE])[:_LONGEST_TITLE].split()
        self.headings.append(Heading(start, end, level, " ".join(words)))


def _without_closing_hashes(title: str) -> str:
    bare = title.rstrip().rstrip("#")
    return bare if bare[-1:].isspace() else title


def _fence_end(text: str, position: int, fence: str) -> int:
    while closing := _CLOSING_FENCE.search(text, position):
        position = closing.end(1)
        if closing[1].startswith(fence):
            return position
    return len(text)
