"""Running headers and footers, which are kept once, and printed page numbers, which are dropped."""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from kh_core.convert.formats.pdf.blocks import Block
from kh_core.convert.formats.pdf.cells import Line, line_of
from kh_core.convert.formats.pdf.lines import lines_of
from kh_core.convert.formats.pdf.page import Page

_REACH = 4  # pages on either side, enough for headers that alternate
_MOST_LINES = 4
_BAND = 0.16  # of the page's height
_MARGIN = 0.1
_LARGEST_TYPE = 12  # points; a larger line that counts with the pages is a title, such as a slide's
_MOST_FRONT_PAGES = 300  # a number inside a line that is further from its page's counts something else
_NUMBER = re.compile(r"(?<![\d.,])\d{1,5}(?![.,]?\d)")
_PAGE_NUMBER = re.compile(r"[-–— ]*(?:page |[A-Z]{1,3} ?- ?)?(\d{1,5})(?: ?(?:of|/) ?\d{1,5})?[-–— ]*", re.IGNORECASE)
_ROMAN = re.compile(r"[ivx]{1,6}")
_TOP, _BOTTOM = attrgetter("top"), attrgetter("bottom")
_UNITS = re.compile(r"\(.*\)")


class _Candidate(NamedTuple):
    line: Line
    keys: list[str]  # its text, and the same with each number counted from the page's
    gap: float  # to the next line inwards, in lines


class _Margins(NamedTuple):
    page: Page
    top: list[_Candidate]  # both from the edge inwards
    bottom: list[_Candidate]


def without_furniture(pages: Iterable[Page]) -> Iterator[Page]:
    """A line is furniture if it stands at the same edge of nearby pages, with only furniture beyond it."""
    kept: set[str] = set()
    window: deque[_Margins | None] = deque([None] * (2 * _REACH), maxlen=2 * _REACH + 1)
    for margins in chain(map(_margins, pages), [None] * _REACH):
        window.append(margins)
        if own := window[_REACH]:
            others = [other for other in window if other and other is not own]
            top = _furniture(own.top, [other.top for other in others], own.page, kept)
            bottom = _furniture(own.bottom, [other.bottom for other in others], own.page, kept)
            _take_out(own.page, top, bottom, kept)
            yield own.page


def _margins(page: Page) -> _Margins:
    """A footer is sought under the last text, since pages printed from the web end at any height."""
    words = [word for word in page.words if not word.style.is_turned]
    band = _BAND * page.height
    by_top, by_bottom = sorted(words, key=_TOP), sorted(words, key=_BOTTOM)
    head = bisect_left(by_top, band, key=_TOP)
    foot = bisect_right(by_bottom, by_bottom[-1].bottom - band / 2, key=_BOTTOM) if words else 0
    top, bottom = lines_of(by_top[:head]), lines_of(by_bottom[foot:])[::-1]
    rest_top = by_top[head].top if head < len(words) else page.height
    rest_bottom = by_bottom[foot - 1].bottom if foot else 0
    upper, lower = (list(map(line_of, lines[: _MOST_LINES + 1])) for lines in (top, bottom))
    below = [*(line.box.top for line in upper[1:]), rest_top]
    above = [*(line.box.bottom for line in lower[1:]), rest_bottom]
    return _Margins(
        page,
        [_candidate(line, y - line.box.bottom, page) for line, y in zip(upper[:_MOST_LINES], below, strict=False)],
        [_candidate(line, line.box.top - y, page) for line, y in zip(lower[:_MOST_LINES], above, strict=False)],
    )


def _candidate(line: Line, gap: float, page: Page) -> _Candidate:
    text = line.box.text
    counted = [
        f"{text[: found.start()]}\0{int(found[0]) - page.number}\0{text[found.end() :]}"
        for found in _NUMBER.finditer(text)
        if abs(int(found[0]) - page.number) < _MOST_FRONT_PAGES or _PAGE_NUMBER.fullmatch(text)
    ]
    return _Candidate(line, [text, *counted], gap / max(line.box.height, 1))


def _furniture(
    own: list[_Candidate], others: list[list[_Candidate]], page: Page, kept: set[str]
) -> list[tuple[Line, str]]:
    """The lines at one edge that are furniture, each with what it is known by on every page."""
    found: list[tuple[Line, str]] = []
    count = 0
    for candidate in own:
        is_known = candidate.line.box.text in kept and not found
        if (key := candidate.line.box.text if is_known else _repeated(candidate, others, page)) is None:
            break
        found.append((candidate.line, key))
        # The header of a table repeats too, but its rows follow closely.
        is_header = any(len(line.cells) > 1 for line, _ in found[count:])
        if not key or is_known or candidate.gap > (1.2 if is_header else 0.3):
            count = len(found)
    return found[:count]


def _repeated(candidate: _Candidate, others: list[list[_Candidate]], page: Page) -> str | None:
    """The key by which the line recurs, which is empty for a page number."""
    line, box = candidate.line, candidate.line.box
    text, *counted = candidate.keys
    twins = {key: [twin.line.box for edge in others for twin in edge if key in twin.keys] for key in candidate.keys}
    if number := _PAGE_NUMBER.fullmatch(text):
        return "" if int(number[1]) == page.number or any(twins[key] for key in counted) else None
    if _ROMAN.fullmatch(text) and candidate.gap > 1:
        return ""
    in_margin = not _MARGIN < box.middle / page.height < 1 - _MARGIN
    is_high = box.top < _BAND * page.height
    is_footer = not is_high and candidate.gap > 1 and len(line.words) <= 12 and not text.endswith(".")
    if not (in_margin or is_high or is_footer) or _UNITS.fullmatch(text) or len(line.cells) > 3:
        return None
    in_place = sum(abs(twin.top - box.top) < box.height for twin in twins[text])
    is_on_both_pages = len(others) == in_place == 1 and in_margin and candidate.gap > 1
    if not line.amounts and (in_place > 1 or is_on_both_pages or (is_footer and len(twins[text]) > 3)):
        return text
    if (in_margin or is_footer) and box.style.size <= _LARGEST_TYPE and candidate.gap > 0.8 and len(line.amounts) < 2:
        return next((re.sub(r"\0.*\0", "", key) for key in counted if len(twins[key]) > 2), None)
    return None


def _take_out(page: Page, top: list[tuple[Line, str]], bottom: list[tuple[Line, str]], kept: set[str]) -> None:
    gone = {id(word) for line, _ in (*top, *bottom) for word in line.words}
    if not (rest := [word for word in page.words if id(word) not in gone]):
        return  # it is all that the page says
    page.words = rest
    for lines, blocks in (top, page.before), (bottom[::-1], page.after):
        for line, key in lines:
            if key and key not in kept:
                kept.add(key)
                blocks.append(Block("running", line.box, line.box.text))
