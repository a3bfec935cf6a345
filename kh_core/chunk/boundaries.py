"""Where to cut a stretch of text that is too long for one chunk.

Each possible cut has a price, set by what it would break and by a hash of the words after it, and the cheapest set of
cuts wins. Paying per cut fills the chunks. The hash makes the same cuts win again after an edit, where packing from
the top would move every later one.
"""

import re
from array import array
from collections.abc import Iterator
from heapq import heappop, heappush
from zlib import crc32

from kh_core.chunk.frames import closing, reach
from kh_core.chunk.outline import Outline

# Coarsest first. A finer kind is tried only between two cuts that are too far apart.
_SEPARATORS = (
    re.compile(r"\n[ \t\r]*+\n\s*"),
    re.compile(r"\n\s*"),
    re.compile(r"(?<= \|) (?=[^|])"),
    re.compile(r"[.!?]\s+|[。！？।؟]\s*"),
    re.compile(r"[\s，、；]+"),
)
_CELLS = 2
_HASH_RANGE = 2**32
_PRICES = (0, 1, 2, 2, 3, 4)
"""For each kind of separator, and for a cut within a word. A cell's end is as good as a sentence's."""
_PRICE_PER_LEVEL = _HASH_RANGE // 4
_PRICE_OF_STRANDING = _HASH_RANGE * 8
_HASHED_CHARACTERS = 48


def cuts(outline: Outline, start: int, body: int, end: int, size: int) -> list[int]:
    """Offsets from `start` to `end`, each piece within `size` with its frame, none parting `body` from above."""
    markdown = outline.markdown
    floor = body if start < body < reach(outline, start, size) else start
    offsets, came_from = array("q", [start]), array("q", [0])
    # The cuts that a chunk could still start from: total price, minus the index (later wins a tie), reach.
    open_cuts = [(0, 0, reach(outline, start, size))]
    for offset, level in _candidates(outline, start, end, floor, size, 0):
        while open_cuts[0][2] < offset:
            heappop(open_cuts)
        price, origin, _ = open_cuts[0]
        hashed = crc32(markdown[offset : offset + _HASHED_CHARACTERS].encode(errors="replace"))
        # Squaring makes a few cuts nearly free, and those stop an edit's effect from spreading.
        price += _PRICES[level] * _PRICE_PER_LEVEL + hashed * hashed // _HASH_RANGE
        price += _PRICE_OF_STRANDING * _strands_a_frame(outline, offset)
        heappush(open_cuts, (price, -len(offsets), reach(outline, offset, size)))
        offsets.append(offset)
        came_from.append(-origin)
    chosen = [len(offsets) - 1]
    while chosen[-1]:
        chosen.append(came_from[chosen[-1]])
    return [offsets[index] for index in reversed(chosen)]


def _strands_a_frame(outline: Outline, offset: int) -> bool:
    """Whether a cut here would part a table's caption or header from its rows, or a fence from all of its code."""
    if outline.table_headed_at(offset):
        return True
    if fence := outline.fence_at(offset):
        return offset <= fence.code + len(fence.marks) or offset >= fence.end - len(fence.marks)
    return False


def _candidates(outline: Outline, start: int, end: int, floor: int, size: int, level: int) -> Iterator[tuple[int, int]]:
    """Each possible cut after `start` with its level, then `end`. Each is within reach of the one before."""
    if level == len(_SEPARATORS):
        step = max(1, size // 8)
        for offset in (*range(max(start + step, floor + 1), end, step), end):
            yield offset, level
        return
    offsets = (match.end() for match in _SEPARATORS[level].finditer(outline.markdown, max(start, floor), end))
    while start < end:
        offset = next(offsets, end)
        if level == 0 and offset < end and closing(outline, offset):
            continue
        if level == _CELLS and offset < end and not outline.table_at(offset):
            continue
        if offset - start > size // 3 and offset > reach(outline, start, size):
            yield from (cut for cut in _candidates(outline, start, offset, floor, size, level + 1) if cut[0] < offset)
        yield offset, level
        start = offset
