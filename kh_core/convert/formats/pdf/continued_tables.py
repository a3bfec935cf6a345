"""A table that runs over pages is one table, under the header that it began with."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from kh_core.convert.formats.pdf.aligned_tables import is_figure
from kh_core.convert.formats.pdf.page import Block

_CONTINUED = re.compile(r"\bcont(?:inued|['’]?d|\.)", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_MARGIN = 0.08  # of the page's height
_FOOT = 0.6  # a table that ends higher up the page was not cut short by it


@dataclass
class Layout:
    """What is kept of a page to tell whether a table runs on from it or on to it."""

    height: float
    blocks: list[Block]

    @property
    def tables(self) -> list[Block]:
        return [block for block in self.blocks if block.rows]


def join_tables(pages: dict[int, str], layouts: dict[int, Layout]) -> set[int]:
    """Take the header off each table that carries one on, and return the pages that now start with such rows.

    Running headers, footers and comments that stood between the two parts move to the end of the table.
    """
    run_on: set[int] = set()
    header: list[list[str]] = []
    last = ""  # the Markdown of the previous page's last table, as it now stands
    for number, layout in layouts.items():
        tables = layout.tables
        first = tables[0].box.text if tables else ""
        before, found, after = pages[number].partition(first) if first else ("", "", "")
        repeated = _repeated_rows(header, tables[0].rows) if found else 0
        if found and last and repeated < len(tables[0].rows) and _runs_on(layouts[number - 1], layout, repeated):
            head, _, tail = pages[number - 1].rpartition(last)
            pages[number - 1] = head + last
            between = list(dict.fromkeys(filter(None, map(str.strip, f"{tail}\n\n{before}".split("\n\n")))))
            lines = first.split("\n")
            first = "\n".join([lines[0], *lines[2:]][repeated:])
            pages[number] = "\n\n".join([first, *between]) + after
            run_on.add(number)
        if tables and (len(tables) > 1 or number not in run_on):
            header = tables[-1].rows
        last = tables[-1].box.text if len(tables) > 1 else first
        if last not in pages[number]:  # the page was read again by other means
            last = ""
    return run_on


def _repeated_rows(header: list[list[str]], rows: list[list[str]]) -> int:
    return next((number for number, pair in enumerate(zip(header, rows, strict=False)) if pair[0] != pair[1]), 1)


def _runs_on(earlier: Layout, later: Layout, repeated: int) -> bool:
    end, start = earlier.tables[-1], later.tables[0]
    below = (block for block in earlier.blocks if block.box.middle > end.box.bottom)
    above = (block for block in later.blocks if block.box.middle < start.box.top)
    return (
        len(end.rows[0]) == len(start.rows[0])
        and end.box.bottom > _FOOT * earlier.height
        and end.box.overlap(start.box) > 0.7 * max(end.box.width, start.box.width)
        and _are_furniture(below, earlier, later)
        and _are_furniture(above, later, earlier)
        and (repeated > 0 or not _is_header(start.rows[0], end.rows[-3:]))
    )


def _are_furniture(blocks: Iterable[Block], page: Layout, neighbour: Layout) -> bool:
    """Whether the blocks are running headers and footers, page numbers, or notes that the table continues."""
    texts = {block.box.text for block in neighbour.blocks}
    patterns = {_DIGITS.sub("", text) for text in texts}
    return all(
        box.text in texts
        or _CONTINUED.search(box.text)
        or box.top > (1 - _MARGIN) * page.height
        or is_figure(box.text.strip("# "))
        or (not _MARGIN < box.bottom / page.height < 1 - 2 * _MARGIN and _DIGITS.sub("", box.text) in patterns)
        for box in (block.box for block in blocks)
    )


def _is_header(row: list[str], last_rows: list[list[str]]) -> bool:
    """Whether the row has words in all of the columns that have held figures."""
    counted = [cell for cell, *above in zip(row, *last_rows, strict=True) if all(map(is_figure, above))]
    return any(counted) and not any(map(is_figure, counted))
