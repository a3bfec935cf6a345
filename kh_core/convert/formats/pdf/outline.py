"""Which blocks are headings, and at what level: from bookmarks and tags, and then from numbering and type."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

import pypdfium2

from kh_core.convert.formats.pdf.blocks import Block, Sheet
from kh_core.convert.formats.pdf.cells import DIVISIONS
from kh_core.convert.formats.pdf.lines import Style, letters

_LONGEST = 170  # characters
_DEEPEST = 6
_UNNUMBERED = len(DIVISIONS) + _DEEPEST  # ranks after every kind of numbering
_FOOT = 0.93  # of the page's height
_MOST_REPEATS = 12  # more often than this, words label a form's fields or a list's entries
_DECIMAL = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.?\s+(?=[^\W\d])")
_TWO_SENTENCES = re.compile(r"[a-z]{4}\.\s[A-Z]")
_NO_HEADING = re.compile(
    r"\(.*\)$|.*(?:[,;]|\s(?:and|or|of|the|to))$|.*\bcont(?:inued|['’]d)\)?$|/s/|.*(?:[=☐☒@]|://|\[[x ]\])"
    r"|(?:table|fig(?:ure|\.)|chart|source:)\s*\d*[\d.:]"
    r"|(?:\S+\s){0,3}in\s(?:thousands|millions|billions)\b"
    r"|(?:(?:for the|as of|as at|at)\s|(?:\w+\s)?(?:years?|months|weeks|quarters?)\sended\s).*\d",
    re.IGNORECASE | re.DOTALL,
)


class Bookmark(NamedTuple):
    page: int
    level: int
    title: str


class _Rank(NamedTuple):
    """Headings of one rank share a level. The lesser rank is the more important."""

    declared: int
    smallness: float = 0
    numbering: int = 0
    plainness: tuple[bool, ...] = ()


def bookmarks_of(pdf: pypdfium2.PdfDocument) -> Iterator[Bookmark]:
    for mark in pdf.get_toc():
        if (target := mark.get_dest()) and (index := target.get_index()) is not None:
            try:
                yield Bookmark(index + 1, mark.level + 1, mark.get_title())
            except UnicodeError:  # a broken title is no reason to lose the text
                continue


def mark_headings(sheets: list[Sheet], bookmarks: Iterable[Bookmark] = ()) -> None:
    usual = _body_type(block for sheet in sheets for block in sheet.blocks if block.box.style.size) or Style()
    marks: dict[int, list[Bookmark]] = defaultdict(list)
    for mark in bookmarks:
        marks[mark.page].append(mark)
    ranks: dict[Block, _Rank] = {}
    for sheet in sheets:
        typed = _without_lists(dict(_typed(sheet, _page_type(sheet, usual))), sheet)
        declared = _declared(sheet, typed, marks[sheet.number])
        ranks.update((block, rank) for block in sheet.blocks if (rank := declared.get(block) or typed.get(block)))
    repeats = Counter(block.text for block in ranks)
    ranks = {
        block: rank
        for block, rank in ranks.items()
        if repeats[block.text] <= _MOST_REPEATS or rank.declared <= _DEEPEST
    }
    levels = _levels(list(ranks.values()))
    for block, rank in ranks.items():
        block.level = levels[rank]


def _body_type(blocks: Iterable[Block]) -> Style | None:
    lengths: Counter[Style] = Counter()
    for block in blocks:
        lengths[block.box.style] += len(block.text) + sum(len(row[0]) for row in block.rows) // 4
    return max(lengths, key=lengths.__getitem__, default=None)


def _page_type(sheet: Sheet, usual: Style) -> Style:
    """An appended contract has a type of its own, but small type under a table is only its notes."""
    own = _body_type(block for block in sheet.blocks if len(block.text) > _LONGEST) or usual
    is_notes = own.size < usual.size and (own.is_bold or any(block.rows for block in sheet.blocks))
    return usual if is_notes else own


def _typed(sheet: Sheet, body: Style) -> Iterator[tuple[Block, _Rank]]:
    for block, after in zip_longest(sheet.blocks, sheet.blocks[1:]):
        is_cut = after and after.kind == "paragraph" and after.text[0].islower() and len(block.text) > 60
        is_footer = block.box.top > _FOOT * sheet.height
        if not is_cut and not is_footer and _stands_out(block, body):
            yield block, _rank(block)


def _stands_out(block: Block, body: Style) -> bool:
    text, style = block.text, block.box.style
    if block.kind != "paragraph" or not block.is_uniform or style.is_turned or len(text) > _LONGEST:
        return False
    alphabetic = sum(map(str.isalpha, text))
    if alphabetic < max(2 if text[0] > "\u3000" else 3, len(text) / 2) or text[0].islower() or _NO_HEADING.match(text):
        return False
    is_numbered = _numbering(text) < _UNNUMBERED
    words = len(text.split())
    may_have_full_stop = (is_numbered and words <= 16) or text.isupper() or style.size > 1.3 * body.size
    if (text.endswith((".", "。")) and not may_have_full_stop) or (words > 10 and _TWO_SENTENCES.search(text)):
        return False
    if style.size > 1.12 * body.size:
        return True
    if style.size < 0.85 * body.size or style.is_fixed_width > body.is_fixed_width:
        return False
    if style.is_bold > body.is_bold:
        return True
    is_other = style.size >= body.size and (
        style.font != body.font or style.colour != body.colour or block.is_underlined
    )
    is_capitals = text.isupper() and (is_numbered or (bool(style.size) and block.is_centred))
    return words <= 12 and "\n" not in text and not text.endswith(":") and (is_other or is_capitals)


def _numbering(text: str) -> int:
    for number, division in enumerate(DIVISIONS):
        if division.match(text):
            return number
    found = _DECIMAL.match(text)
    return len(DIVISIONS) + min(found[1].count("."), _DEEPEST - 1) if found else _UNNUMBERED


def _rank(block: Block) -> _Rank:
    style, numbering = block.box.style, _numbering(block.text)
    is_capitals = block.text.isupper() and sum(map(str.isalpha, block.text)) > 6  # and no mere acronym
    marks = style.is_bold, is_capitals, block.is_centred, not style.is_italic, block.is_underlined
    is_numbered = numbering < _UNNUMBERED
    return _Rank(_DEEPEST + 1, -round(style.size), numbering, () if is_numbered else tuple(not mark for mark in marks))


def _without_lists(ranks: dict[Block, _Rank], sheet: Sheet) -> dict[Block, _Rank]:
    """Many lines of one rank with nothing between them are a list, a cover or a chart's labels."""
    runs = ((rank, list(run)) for rank, run in groupby(sheet.blocks, key=ranks.get))
    return {block: rank for rank, run in runs if rank and len(run) < 4 for block in run}


def _declared(sheet: Sheet, typed: dict[Block, _Rank], marks: list[Bookmark]) -> dict[Block, _Rank]:
    """A bookmark names the block with its words, or a heading that has a few words more or fewer."""
    short = [block for block in sheet.blocks if block.kind in ("paragraph", "running") and len(block.text) <= _LONGEST]
    found = {
        block: _Rank(level) for block in short if (level := block.box.style.tagged_level) and block.kind != "running"
    }
    free = {block: text for block in short if marks and (text := letters(block.text))}
    for mark in marks:
        title = letters(mark.title)
        equal = (block for block, text in free.items() if text == title)
        alike = (
            block
            for block, text in free.items()
            if block in typed and (title in text or text in title) and 0.3 < len(title) / len(text) < 3
        )
        if block := next(equal, None) or next(alike, None):
            found[block] = _Rank(min(mark.level, _DEEPEST))
            del free[block]
    return found


def _levels(ranks: list[_Rank]) -> dict[_Rank, int]:
    """Markdown has six levels. Where they are too few, rare ranks such as a cover's give theirs up."""
    counts = Counter(ranks)
    for least in 1, 3, 6:
        levels = _depths(ranks, {rank for rank in counts if counts[rank] >= least or rank.numbering < 2})
        if 20 * sum(levels[rank] > _DEEPEST for rank in ranks) <= len(ranks):
            break
    return {rank: min(level, _DEEPEST) for rank, level in levels.items()}


def _depths(ranks: list[_Rank], outer: set[_Rank]) -> dict[_Rank, int]:
    """Each rank is one level below those of the outer ranks that it often stands under."""
    parents: dict[_Rank, Counter[_Rank | None]] = defaultdict(Counter)
    path: list[_Rank] = []
    for rank in ranks:
        path = [above for above in path if above < rank]
        parents[rank][path[-1] if path else None] += 1
        path += [rank] if rank in outer else []
    depths: dict[_Rank, int] = {}
    for rank, counts in sorted(parents.items()):
        often = max(counts.values()) / 2
        deepest = max(depths[parent] if parent else 0 for parent, count in counts.items() if count >= often)
        depths[rank] = rank.declared if rank.declared <= _DEEPEST else deepest + 1
    return depths
