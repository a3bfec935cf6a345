"""A table in Markdown: where its parts are, and what a passage of it needs before it to be read alone."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kh_core.base.figures import header_depth

_LONGEST_HEADER = 4000
_LONGEST_NAME = 300
_LONGEST_LABEL = 100
_LONGEST_CAPTION = 400
_CAPTION_LINES = 4
_BAR = re.compile(r"(?<!\\)\|")
_NOT_A_CAPTION = re.compile(r"[-*+] |\d+[.)] |[>|<]|\{[{%:]|[\W_]*$")
_NAMED = re.compile(r"[*_]*(?:Tab(?:le|elle|leau|la|ella|ela|el|\.)|Exhibit|Schedule|Таблица|表) ?[A-Z]?[\d:]", re.I)
_UNITS = re.compile(r"\bin (?:\S+ )?(?:thousands|millions|billions)\b|^[*_]*\(.*\)\W*$", re.IGNORECASE)
_ENDS_A_SENTENCE = re.compile(r"(?:[^\W\d_]{4}|[\d)%])[.!?][*_\"”]*$|[。！？]$")
_SENTENCE_START = re.compile(r"(?<=[a-z\d)][.!?]) +(?=[*_]*[A-Z])|(?<=[。！？])")
_NEXT_PARAGRAPH = re.compile(r"\s*\n(.{1,400})(?:\n\s*+(?!\|)|\Z)")


class Row(NamedTuple):
    start: int
    end: int
    bars: list[int]
    """Where each cell ends."""
    label: str


@dataclass
class Table:
    markdown: str
    after: int
    """Where the heading, code or table before it ends."""
    start: int
    rule_end: int
    end: int
    _last_row: Row | None = None

    @cached_property
    def _header(self) -> tuple[int, list[str]]:
        """Where the rows begin, and each column's name. Markdown allows one header row, so others pass as rows."""
        names = _cells(self.markdown[self.start : self.rule_end].partition("\n")[0])
        lines = self.markdown[self.rule_end : min(self.end, self.rule_end + 4 * _LONGEST_HEADER)].split("\n", 8)[:8]
        rows = [names, *map(_cells, lines)]
        depth = header_depth(rows)
        names = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*rows[:depth], strict=True)]
        return self.rule_end + sum(len(line) + 1 for line in lines[: depth - 1]), names

    @property
    def rows(self) -> int:
        return self._header[0]

    @cached_property
    def lends_header(self) -> bool:
        """Whether its rows carry every word of the header, which then needs no chunk. A paragraph is no name."""
        return self.rows < self.end and max(map(len, self._header[1]), default=0) <= _LONGEST_NAME

    @cached_property
    def _caption(self) -> tuple[int, str]:
        floor = max(self.after, self.start - 4 * _LONGEST_CAPTION)
        top, position, lines = self.start, self.start + 1, list[str]()
        for written in reversed(self.markdown[floor : self.start].split("\n")):
            position -= len(written) + 1
            if not (line := written.strip()):
                continue
            room = _LONGEST_CAPTION - sum(map(len, lines))
            if _NOT_A_CAPTION.match(line) or len(lines) == _CAPTION_LINES:
                break
            last = _SENTENCE_START.split(line.rstrip("。"))[-1]
            if len(line) > room or not (_NAMED.match(line) or (last == line and _is_title(line))):
                if len(last) <= room and (last.endswith((":", "：")) or _UNITS.search(last) or "table" in last.split()):
                    lines.insert(0, last)
                break
            top = position
            lines.insert(0, line)
            if _NAMED.match(line) or (line.endswith(":") and line.count(" ") > 4):
                break
        return top, "".join(f"{line}\n\n" for line in lines)

    @cached_property
    def caption_below(self) -> str:
        below = _NEXT_PARAGRAPH.match(self.markdown, self.end)
        return f"{below[1]}\n\n" if below and _NAMED.match(below[1]) and not _NAMED.match(self._caption[1]) else ""

    @property
    def top(self) -> int:
        """Where the lines that are only its caption start."""
        return self._caption[0]

    @property
    def caption(self) -> str:
        """Its title and units, or the sentence that introduces it."""
        return self._caption[1] + self.caption_below

    def row_around(self, offset: int) -> Row | None:
        """The row that a cut at `offset` falls within. A long row is asked about at every word, so the last is kept."""
        if self.markdown[offset - 1] == "\n":
            return None
        if not (self._last_row and self._last_row.start <= offset <= self._last_row.end):
            start = self.markdown.rfind("\n", self.start, offset) + 1
            end = found if (found := self.markdown.find("\n", offset, self.end)) >= 0 else self.end
            start = end - len(self.markdown[start:end].lstrip())
            first = start + self.markdown.startswith("|", start)
            bars = [bar.start() for bar in _BAR.finditer(self.markdown, first, end)]
            self._last_row = Row(start, end, bars, _cut(self.markdown[first : [*bars, end][0]].strip(), _LONGEST_LABEL))
        return self._last_row if offset > self._last_row.start else None

    @cached_property
    def _whole_header(self) -> str:
        is_fit_as_typed = self.rows == self.rule_end and self.lends_header
        return self.markdown[self.start : self.rows] if is_fit_as_typed else _header_of(self._header[1])

    def header_for(self, start: int, end: int) -> str:
        """The header, and for a passage that starts within a row, the row's label and the cells that it passes over.

        Of a very wide header, a part of one row has the first column and those that it reaches.
        """
        is_wide, row = self.rows - self.start > _LONGEST_HEADER, self.row_around(start)
        passed = bisect_left(row.bars, start) if row else 0
        lead = "" if row is None else f"| {row.label} | " if passed else "| "
        if is_wide and (reached := row or self.row_around(start + 1)) and (row or end <= reached.end):
            names = self._header[1]
            return _header_of(names[: min(passed, 1)] + names[passed : bisect_left(reached.bars, end) + 1]) + lead
        return self._whole_header + lead + " | " * (passed - 1)


def _header_of(names: list[str]) -> str:
    return f"| {' | '.join(_cut(name, _LONGEST_NAME) for name in names)} |\n{'| --- ' * len(names)}|\n"


def _cells(line: str) -> list[str]:
    cells = _BAR.split(line.strip().removeprefix("|"))
    return [cell.strip() for cell in (cells if cells[-1] else cells[:-1])]


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _is_title(line: str) -> bool:
    return not _ENDS_A_SENTENCE.search(line) or _UNITS.search(line) is not None
