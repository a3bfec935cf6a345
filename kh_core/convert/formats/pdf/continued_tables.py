"""A table that runs over pages is one table, under the header that it began with."""

import re
from itertools import pairwise

from kh_core.convert.formats.pdf.blocks import Block, Rows, Sheet
from kh_core.convert.formats.pdf.cells import is_amount, is_figure

# A note may say where the table goes on. Before any other word, as in "sales continued to grow", it is prose.
_CONTINUED = re.compile(r"(?i:\bcont(?:inued|['’]?d|\.))(?!\s+(?!(?:on|from|overleaf|below|next)\b)[a-z])")
_DIGITS = re.compile(r"\d+")
_MARGIN = 0.08  # of the page's height
_FOOT = 0.6  # a table that ends higher up the page was not cut short by it


def join_tables(sheets: list[Sheet]) -> None:
    """Take the header off each table that carries one on. What stood between the parts moves to the table's end."""
    opening: Rows = []  # the first rows of the previous page's last table
    for earlier, later in pairwise(sheets):
        ends, starts = ([block for block in sheet.blocks if block.rows] for sheet in (earlier, later))
        if not ends or not starts:
            continue
        end, start = ends[-1], starts[0]
        opening = opening if end.runs_on else end.rows
        cut, resumed = earlier.blocks.index(end) + 1, later.blocks.index(start)
        below, above = earlier.blocks[cut:], later.blocks[:resumed]
        rows = _further_rows(opening, end, start)
        if (
            rows
            and _is_cut(end, start, earlier)
            and _are_furniture(below, earlier, later)
            and _are_furniture(above, later, earlier)
        ):
            start.rows, start.runs_on = rows, True
            between = {block.text: block for block in (*below, *above)}
            later.blocks[: resumed + 1] = [start, *between.values()]
            del earlier.blocks[cut:]


def _further_rows(opening: Rows, end: Block, start: Block) -> Rows:
    """The later table's rows without a repeated header, or none if it has a header or columns of its own."""
    if len(opening[0]) != len(start.rows[0]):
        return []
    if not any(start.rows[0]):
        return start.rows[1:]
    pairs = enumerate(zip(opening, start.rows, strict=False))
    if repeated := next((number for number, (row, twin) in pairs if _words(row) != _words(twin)), 1):
        return start.rows[repeated:]
    counted = [cell for cell, *above in zip(start.rows[0], *end.rows[-3:], strict=True) if any(map(is_figure, above))]
    return [] if any(counted) and not any(map(is_amount, counted)) else start.rows


def _words(row: list[str]) -> list[list[str]]:
    return [cell.split() for cell in row]


def _is_cut(end: Block, start: Block, sheet: Sheet) -> bool:
    """A page printed from the web can end at any height, so rows with no header carry on wherever it ends."""
    is_low = end.box.bottom > _FOOT * sheet.height or not any(start.rows[0])
    return is_low and end.box.overlap(start.box) > 0.7 * max(end.box.width, start.box.width)


def _are_furniture(blocks: list[Block], sheet: Sheet, neighbour: Sheet) -> bool:
    """Whether the blocks are running headers and footers, comments, or notes that the table continues."""
    patterns = {_DIGITS.sub("", block.text) for block in neighbour.blocks}
    return all(
        block.kind in ("running", "comment")
        or _CONTINUED.search(block.text)
        or block.box.top > (1 - _MARGIN) * sheet.height
        or is_figure(block.text)
        or (not _MARGIN < block.box.bottom / sheet.height < 1 - 2 * _MARGIN and _DIGITS.sub("", block.text) in patterns)
        for block in blocks
    )
