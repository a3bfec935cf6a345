"""A workbook with more cells or a wider grid than anydoc takes. It is given a column of cells at a time to format."""

from collections import defaultdict
from collections.abc import Iterator
from html import escape
from itertools import islice

import anydoc
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from kh_core.convert.formats.office import slices
from kh_core.convert.formats.office.left_out import Tally
from kh_core.convert.formats.office.package import Element, Package
from kh_core.convert.formats.office.sheets import Cells, sheet_cells
from kh_core.convert.grid import Merged, Row, with_gaps

_SHEET = (
    '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>{}</sheetData></worksheet>'
)
_FIRST_ROW = '<row><c t="b"><v>1</v></c></row>'  # anydoc's grid starts at the first cell that shows anything.
_ELEMENTS_A_CELL = 5

_Cell = tuple[int, int, str]  # its row, its column, and the XML of a row that holds only it


def large_cells(package: Package, main: str, names: dict[str, str]) -> Cells:
    """`names` has the name of each visible sheet, by its part."""
    strings = [_text(item) for part in package.related(main, "sharedStrings") for item in package.xml(part)]
    worksheets = package.related(main, "worksheet")
    contents = {part: package.read(part) for part in worksheets if part in names}
    for part in [*worksheets, *package.related(main, "sharedStrings")]:
        package.write(part, _SHEET.format("").encode())
    cells: Cells = {}
    for part, content in contents.items():
        package.write(part, content)
        cells[names[part]] = _rows(package, part, strings)
        package.write(part, _SHEET.format("").encode())
    return cells


def _rows(package: Package, part: str, strings: list[str]) -> list[Row]:
    sheet = package.xml(part)
    rows: dict[int, Row] = defaultdict(dict)
    filled = _filled(sheet, strings)
    while batch := list(islice(filled, slices.MOST_ELEMENTS // _ELEMENTS_A_CELL)):
        package.write(part, _SHEET.format(_FIRST_ROW + "".join(xml for _, _, xml in batch)).encode())
        [shown] = sheet_cells(anydoc.to_document(package.saved(), "xlsx").blocks, [], Tally()).values()
        for (row, column, _), text in zip(batch, shown[1:], strict=False):  # Empty cells at the end are left off.
            if text:
                rows[row][column] = text[0]
    last = max(rows, default=0)
    for merge in sheet.iter("{*}mergeCell"):
        left, top, right, bottom = range_boundaries(merge.get("ref"))
        if words := rows.get(top, {}).get(left):
            for row in range(top, min(bottom, last) + 1):
                covered = dict.fromkeys(range(left + 1, right + 1), Merged(words))
                rows[row] = dict(sorted((rows[row] | covered | {left: words}).items()))
    return list(with_gaps(rows))


def _filled(sheet: Element, strings: list[str]) -> Iterator[_Cell]:
    """A row or a cell that does not say where it is follows the one before."""
    number = 0
    for row in sheet.iter("{*}row"):
        number, column = int(row.get("r", number + 1)), 0
        for cell in row.iterchildren("{*}c"):
            column = coordinate_to_tuple(name)[1] if (name := cell.get("r")) else column + 1
            kind, value = cell.get("t", "n"), _text(cell)
            if value and kind == "s":
                value = strings[int(value)]
            if value:
                kind = "str" if kind in ("s", "inlineStr") else kind
                style = int(cell.get("s", 0))
                yield number, column, f'<row><c t="{escape(kind)}" s="{style}"><v>{escape(value)}</v></c></row>'


def _text(holder: Element) -> str:
    """A cell's value or a string's text, without its phonetic guide."""
    pieces = holder.iter("{*}v", "{*}t")
    return "".join(piece.text or "" for piece in pieces if not piece.getparent().tag.endswith("}rPh"))
