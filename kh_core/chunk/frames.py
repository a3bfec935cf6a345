"""What a part of a split table or code block needs around it to be read alone: caption and header, or fences."""

import re
from collections.abc import Iterator
from itertools import pairwise

from kh_core.chunk.outline import Outline

_DEEPEST_INDENT = 80
_LEADING_BAR = re.compile(r"(?<!\\)\|[| ]*")


def openings(outline: Outline, start: int, end: int) -> list[str]:
    """What goes before a chunk that starts in a table or a code block, then less of it for where room is short."""
    if table := outline.table_at(start):
        if start < table.rows:
            return [table.caption, ""] if start == table.start else [""]
        header = table.header_for(start, end)
        return [table.caption + header, header, ""]
    if fence := outline.fence_at(start):
        before = outline.markdown[max(0, start - _DEEPEST_INDENT) : start].rpartition("\n")[2]
        return [f"{fence.marks}{fence.language}\n{before if before.isspace() else ''}", ""]
    return [""]


def closing(outline: Outline, end: int) -> str:
    """What goes after a chunk that ends inside a code block.

    No other chunk ends in a line break, which is how SQL tells this line from the passage that it cites.
    """
    fence = outline.fence_at(end)
    return f"\n{fence.marks}\n" if fence else ""


def counted_opening(outline: Outline, start: int, size: int) -> str:
    """The part of the opening that takes its room out of `size`. What would crowd out the rest comes on top."""
    for text in openings(outline, start, start + size):
        if len(text) <= size * 2 // 3:
            return text
    return ""


def reach(outline: Outline, start: int, size: int) -> int:
    """How far a chunk from `start` can go and still have room for its frame."""
    end = start + size - len(counted_opening(outline, start, size))
    if (fence := outline.fence_before(end)) and end < fence.end + (room := len(fence.marks) + 2):
        return max(end - room, start + max(1, size // 3))
    return end


def framed(outline: Outline, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The stretches of a piece that make chunks. They leave a cut header to the rows, which all carry it."""
    markdown = outline.markdown
    start, end = _trimmed(markdown, start, end)
    if (table := outline.table_headed_at(end)) and table.lends_header and end > table.start:
        end = table.top
    if (table := outline.table_at(start)) and table.lends_header and table.start < start < table.rows:
        start = table.rows
    edges = [start, end]
    if table and table.rows < start < table.end and (row := table.row_around(start)):
        # The rest of a cut row stands alone, under the columns that it reaches.
        edges.insert(1, min(row.end, end))
        if bar := _LEADING_BAR.match(markdown, start, edges[1]):
            edges[0] = bar.end()
    if (last := outline.table_at(end)) and last.caption_below and edges[-2] < last.start:
        edges.insert(-1, last.start)  # so that the caption can be put before it
    for left, right in pairwise(edges):
        left, right = _trimmed(markdown, left, right)
        if left < right and not (table and not markdown[left:right].strip("| ")):
            yield left, right


def _trimmed(markdown: str, start: int, end: int) -> tuple[int, int]:
    piece = markdown[start:end].lstrip()
    return end - len(piece), end - len(piece) + len(piece.rstrip())
