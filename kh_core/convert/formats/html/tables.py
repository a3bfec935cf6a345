"""A page's tables. Markdown has no merged cells and one header row, so they are laid out here."""

import re
from collections.abc import Callable
from itertools import takewhile

from lxml.html import Element, HtmlElement

from kh_core.convert.formats.html.tree import HEADINGS, MARK, integer
from kh_core.convert.grid import Cell, spread, table_markdown

# Such a table lays out the page, and what it holds would be squeezed into one line of one cell.
_LAYOUT_TABLES = """descendant::table[
    @role='presentation' or descendant::table or descendant::h1[ancestor::td] or descendant::h2[ancestor::td]
    or descendant::pre[contains(., '\n') or descendant::br]
    or (count(descendant::tr) = 1 and not(descendant::th) and (descendant::p or descendant::li or descendant::pre))]"""
_PARTS_OF_NO_TABLE = """descendant::*[
    self::td or self::th or self::tr or self::tbody or self::thead or self::tfoot][not(ancestor::table)]"""
_PLACE = re.compile(rf"^(?P<margin>(?:[> ]|[-*+] |\d+\. )*){MARK}(?P<own_line>\d+){MARK}|{MARK}(\d+){MARK}", re.M)

Write = Callable[[HtmlElement], str]


def with_tables(region: HtmlElement, write: Write) -> str:
    """The region as `write` gives it, but with each table laid out by the rules that all formats share."""
    for table in region.xpath(_LAYOUT_TABLES):
        table.tag = "div"
    for part in region.xpath(_PARTS_OF_NO_TABLE):
        part.tag = "div"
    tables: list[str] = []
    for table in region.xpath("descendant::table"):
        tables.append(_take_cells(table, write))
        table.append(place := Element("p"))
        place.text = f"{MARK}{len(tables) - 1}{MARK}"

    def put_back(place: re.Match[str]) -> str:
        if (margin := place["margin"]) is None:
            return f"\n\n{tables[int(place[3])]}\n\n"
        return margin + tables[int(place["own_line"])].replace("\n", "\n" + re.sub("[^>]", " ", margin))

    return _PLACE.sub(put_back, write(region)) if tables else write(region)


def _take_cells(table: HtmlElement, write: Write) -> str:
    """Empties the cells into Markdown. The caption, and whatever else stands outside them, stays in the tree."""
    groups: dict[HtmlElement, list[HtmlElement]] = {}
    for cell in table.xpath("descendant::*[self::td or self::th][not(ancestor::td or ancestor::th)]"):
        groups.setdefault(cell.getparent(), []).append(cell)
    order = {"thead": 0, "tfoot": 2}
    rows = sorted(groups, key=lambda row: order.get(row.getparent().tag, 1))
    header = takewhile(lambda row: row.getparent().tag == "thead" or _are_headers(groups[row]), rows)
    header_rows = len(list(header))
    texts = iter(_texts([cell for row in rows for cell in groups[row]], write))
    cells = [
        [Cell(next(texts), _span(cell, "colspan") or 1, _span(cell, "rowspan") or len(rows)) for cell in groups[row]]
        for row in rows
    ]
    for part in list(table.iter("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")):
        if part.tag in ("td", "th"):
            part.clear(keep_tail=True)
        part.tag = "div"
    return table_markdown(spread(cells), header_rows)


def _are_headers(cells: list[HtmlElement]) -> bool:
    named = [cell.tag for cell in cells if cell.text_content().strip()]
    return set(named) == {"th"} and (len(named) > 1 or cells[0].tag != "th" or len(cells) == 1)


def _span(cell: HtmlElement, attribute: str) -> int:
    return max(0, integer(cell.get(attribute), 1))


def _texts(cells: list[HtmlElement], write: Write) -> list[str]:
    """Each cell on one line. Those that hold markup are written in one call."""
    marked_up, together = [cell for cell in cells if len(cell)], Element("div")
    for cell in marked_up:
        for block in list(cell.iter(*HEADINGS, "pre", "blockquote", "hr")):
            block.tag = "code" if block.tag == "pre" else "div"
        together.extend([mark := Element("p"), content := Element("div")])
        mark.text, content.text, content[:] = MARK, cell.text, list(cell)
    written = dict(zip(marked_up, write(together).split(MARK)[1:], strict=True)) if marked_up else {}
    return [" ".join(written.get(cell, cell.text or "").split()) for cell in cells]
