"""A workbook's sheets as Markdown, whichever of Excel's formats it has."""

import re
from collections.abc import Iterable

import anydoc

from kh_core.convert.formats.office.left_out import Tally
from kh_core.convert.formats.office.writer import Writer, joined
from kh_core.convert.grid import Row, grid_markdown
from kh_core.convert.result import Place

Cells = dict[str, list[Row]]  # by the sheet's name

PAGE_WORD = r"(?i:\b(?:page|p|p[aá]gina|seite|sid[ae]|sivu|str[ao]n[ai]?|oldal|sayfa|страница|стр|ページ|페이지)\b)"
# A header's codes choose a font, a colour, a size or a side of the page, or stand for the date or a page's number.
_HEADER_FONT = re.compile(r'&(?:"[^"]*"|K[-+\w]{6}|\d+)')
_HEADER_SIDE = re.compile(r"&[LCR]")
_HEADER_FIELD = re.compile(rf"(?:{PAGE_WORD}[^\w&]*)?&P(?:\W*\w*\W*&N)?|&[A-Z]")


def sheet_cells(blocks: list[anydoc.Block], names: Iterable[str], tally: Tally) -> Cells:
    writer = Writer(tally)
    cells: Cells = {}
    name = next(iter(names), "")  # anydoc names the sheets only where there are several.
    for block in blocks:
        if block.table:
            cells[name] = list(writer.cells(block.table))
        else:
            name = "".join(inline.text or "" for inline in block.content or [])
    return cells


def sheet_parts(cells: Cells, extras: dict[str, list[str]]) -> list[tuple[Place | None, str]]:
    """One part for each sheet that holds anything. `extras` has what stands outside the cells of each visible sheet."""
    others = (name for name in cells if name not in extras)
    bodies = {name: joined([grid_markdown(cells.get(name, [])), *extras.get(name, [])]) for name in [*extras, *others]}
    return [(name, f"## {name}\n\n{body}") for name, body in bodies.items() if body]


def header_text(codes: str) -> str:
    """The words of a sheet's printed header or footer, without "Page 1 of 2"."""
    sides = _HEADER_SIDE.split(_HEADER_FONT.sub("", codes.replace("&&", "\0")))
    return " ".join(word for side in sides for word in _HEADER_FIELD.sub("", side).split()).replace("\0", "&")
