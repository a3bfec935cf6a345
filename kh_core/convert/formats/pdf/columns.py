"""Reading order: a page is cut at the gutters between columns of text, and not at those inside a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from kh_core.convert.formats.pdf.cells import is_figure
from kh_core.convert.formats.pdf.lines import Piece, around, is_mid_sentence, lines_of

_MOST_GUTTERS = 8  # that are tried in one region
_NARROWEST = 0.17  # of the region's width


class _Side(NamedTuple):
    """What stands on one side of a gutter."""

    box: Piece
    lines: list[list[Piece]]
    flowing: int  # lines beside the gutter whose sentence goes on in the next
    full: int  # lines of words that take up most of the width
    rows: int  # lines that start with words and end with a figure
    split: int  # lines in which a further run starts at one place

    @property
    def is_prose(self) -> bool:
        is_dense = 3 * self.full > len(self.lines) and not self.rows
        return self.flowing >= max(1, min(len(self.lines) / 4, 3 if is_dense else 5))


def runs_of(words: list[Piece]) -> dict[Piece, list[Piece]]:
    """Words that follow each other closely in a line, by the box around them."""
    runs: list[list[Piece]] = []
    end = foot = float("-inf")
    for word in words:
        _, left, top, right, bottom, _ = word
        height = bottom - top
        if -height < left - end < 0.7 * height and -height < 2 * (bottom - foot) < height:
            runs[-1].append(word)
        else:
            runs.append([word])
        end, foot = right, bottom
    return {run[0] if len(run) == 1 else around(run, " ".join([word.text for word in run])): run for run in runs}


def regions(runs: list[Piece], edges: Sequence[Piece]) -> Iterator[list[Piece]]:
    """The runs in groups that are each read from the top down. An edge drawn across a gutter closes it."""
    waiting = [runs]
    while waiting:
        if region := waiting.pop():
            if parts := _cut(region, edges):
                waiting += reversed(parts)
            else:
                yield region


def _cut(runs: list[Piece], edges: Sequence[Piece]) -> list[list[Piece]]:
    """What is above, left of, right of and below the tallest gutter, if there is one."""
    box = around(runs)
    least, most = box.left + _NARROWEST * box.width, box.right - _NARROWEST * box.width / 2
    starts = Counter(int(run.left) for run in runs if least < run.left < most and _is_wordy(run, 3))
    tried = [x - 2 for x, _ in starts.most_common(_MOST_GUTTERS)]
    ordered = sorted([*runs, *edges], key=lambda piece: piece.top + piece.bottom) if tried else []
    bands = [(x, band) for x in tried for band in _bands(ordered, x)]
    for x, band in sorted(bands, key=lambda found: (-len(found[1]), found[0])):
        band = _trimmed(band, x)
        left, right = [run for run in band if run.left < x], [run for run in band if run.left >= x]
        if (
            left
            and _holds_words(right)
            and _are_columns(_side(left, -1), _side(right, 0), box.width, _is_framed(band, edges, x))
        ):
            inside, top = set(band), around(band).top
            rest = [run for run in runs if run not in inside]
            return [[run for run in rest if run.middle < top], left, right, [run for run in rest if run.middle >= top]]
    return []


def _is_wordy(run: Piece, words: int) -> bool:
    """Chinese and Japanese have no spaces to count."""
    return run.text.count(" ") >= words - 1 or (len(run.text) > 2 * words and run.text[len(run.text) // 2] >= "\u3000")


def _bands(ordered: list[Piece], x: float) -> Iterator[list[Piece]]:
    """The stretches that nothing crosses at x. `ordered` has runs, and edges of no height, from the top down."""
    band: list[Piece] = []
    for piece in ordered:
        if piece.top == piece.bottom and not piece.text and not piece.left + 20 < x < piece.right - 20:
            continue
        if not piece.left < x < piece.right:
            band.append(piece)
        elif band:
            band = [run for run in band if run.middle < piece.top]
            if len(band) > 3:
                yield band
            band = []
    if len(band) > 3:
        yield band


def _trimmed(band: list[Piece], x: float) -> list[Piece]:
    """Without what stands clear above or below the columns, such as the next section's heading or a table's header."""
    slabs: list[list[Piece]] = []
    floor = float("-inf")
    for run in sorted(band, key=lambda run: run.top):
        if run.top - floor > 0.7 * min(run.height, 12):
            slabs.append([])
        slabs[-1].append(run)
        floor = max(floor, run.bottom)

    def is_outside(slab: list[Piece]) -> bool:
        right = [run for run in slab if run.left >= x]
        if not right:
            return len(slab) < 3 and not slab[-1].text.endswith(".")
        return not any(run.left < x + 3 * run.height and not is_figure(run.text) for run in right)

    for edge in 0, -1:
        while slabs and is_outside(slabs[edge]):
            del slabs[edge]
    return [run for slab in slabs for run in slab]


def _holds_words(runs: list[Piece]) -> bool:
    """A quick test that spares the figures of most tables a closer look."""
    return (
        4 * sum(run.text[:1].isalpha() or not run.text for run in runs) > len(runs)
        or sum(_is_wordy(run, 4) for run in runs) > 1
    )


def _is_framed(band: list[Piece], edges: Sequence[Piece], x: float) -> bool:
    """Whether edges cross the gutter close above and below, as they do around a table's rows."""
    box = around(band)
    heights = [edge.top for edge in edges if edge.left + 20 < x < edge.right - 20]
    return all(any(abs(y - end) < 25 for y in heights) for end in (box.top, box.bottom))


def _side(runs: list[Piece], inner: int) -> _Side:
    box, lines = around(runs), lines_of(runs)
    near = [line[inner] if _is_wordy(line[inner], 2) else max(line[:2], key=lambda run: run.width) for line in lines]
    flowing = sum(
        _is_wordy(above, 4) and below.top - above.bottom < above.height and _goes_on(above.text, below.text)
        for above, below in pairwise(near)
    )
    full = sum(_is_wordy(run, 4) and run.width > 0.7 * box.width for run in near)
    rows = sum(len(line) > 1 and is_figure(line[-1].text) and not is_figure(line[0].text) for line in lines)
    starts = Counter(round(run.left) for line in lines for run in line[1:] if run.left > box.left + 4 * run.height)
    return _Side(box, lines, flowing, full, rows, max(starts.values(), default=0))


def _goes_on(above: str, below: str) -> bool:
    return is_mid_sentence(below) and not above.endswith((".", ":", ";"))


def _are_columns(left: _Side, right: _Side, width: float, is_framed: bool) -> bool:
    if left.box.width < _NARROWEST * width * 0.8:
        return False
    starts = [line[0].text for line in right.lines]
    if 2 * sum(is_figure(text) or text == "$" for text in starts) > len(starts):
        return False  # the figures of the labels on the left
    if is_framed and left.flowing <= left.rows > 0:
        return False  # the remarks on the figures on the left
    is_even = 0.75 < left.box.width / max(right.box.width, 1) < 1.33
    if left.split > max(2, 2 * left.rows, left.flowing / 4) and not (is_even and right.flowing > 5 and right.split < 3):
        return False  # the first columns of a table of words
    if any(not run.text for side in (left, right) for line in side.lines for run in line):  # a drawn table
        return True
    if left.is_prose and right.is_prose:
        is_unbroken = all(side.flowing == len(side.lines) - 1 for side in (left, right))
        return is_even or is_unbroken or min(left.flowing, right.flowing) > 2
    if is_even and all(
        side.is_prose or side.rows > 1 or side.full > max(2, len(side.lines) / 2) for side in (left, right)
    ):
        return left.rows > 1 or left.flowing > 2 or not right.rows
    # The cells of a row stand level with each other, but a sidebar keeps its own spacing.
    feet = {round(line[0].bottom) + slack for line in right.lines for slack in (-1, 0, 1)}
    level = sum(round(line[0].bottom) in feet for line in left.lines)
    is_long = max(left.flowing, right.flowing) > 3 and (left.is_prose or right.is_prose)
    return is_long and (level < 0.6 * min(len(left.lines), len(right.lines)) or (is_even and left.flowing > 3))
