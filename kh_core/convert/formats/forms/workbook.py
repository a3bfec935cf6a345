"""The rows of an Excel form, with its drop-down lists."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from kh_core.convert.formats.forms.fields import Cell, Row
from kh_core.convert.formats.office.package import RELATIONSHIP_ID, Element, Package

_MOST_CHOICES = 300


def workbook_rows(data: bytes) -> Iterator[Row]:
    # Read-only, a sheet costs what it holds, and not what its furthest cell would span.
    book, package = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True), Package(data)
    parts = sheet_parts(package)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        yield Row("table", {})
        if len(visible) > 1:
            yield Row("heading", {0: Cell(sheet.title, sheet.title)})
        yield from _sheet_rows(sheet, package.xml(parts[sheet.title]))


def sheet_parts(package: Package) -> dict[str, str]:
    """The part that holds each sheet, by the sheet's name."""
    main = package.main_part("xl/workbook.xml")
    listed = package.xml(main).iterfind("{*}sheets/{*}sheet")
    return {sheet.get("name"): part for sheet in listed if (part := package.target(main, sheet.get(RELATIONSHIP_ID)))}


def _sheet_rows(sheet: Any, root: Element) -> Iterator[Row]:
    lists = list(_drop_down_lists(sheet, root))
    merges = (CellRange(merge.get("ref")) for merge in root.iter("{*}mergeCell"))
    merged = {(merge.min_row, merge.min_col) for merge in merges if merge.max_col > merge.min_col}
    sheet.reset_dimensions()  # some programs write wrong ones
    for number, row in enumerate(sheet.iter_rows(), 1):
        if not (written := [cell for cell in row if cell.value is not None and str(cell.value).strip()]):
            continue
        texts = {cell.column: " ".join(str(cell.value).split()) for cell in written}
        offered = {area.min_col: choices for area, choices in lists if area.min_row <= number <= area.max_row}
        places = {column: f"{sheet.title}!{get_column_letter(column)}{number}" for column in sorted({*texts, *offered})}
        cells = {column: Cell(texts.get(column, ""), at, offered.get(column, ())) for column, at in places.items()}
        yield Row("row", cells, all(cell.font.b or (number, cell.column) in merged for cell in written))


def _drop_down_lists(sheet: Any, root: Element) -> Iterator[tuple[CellRange, tuple[str, ...]]]:
    """Read from the XML, since openpyxl drops the lists that Excel takes from another sheet."""
    for rule in root.iterfind(".//{*}dataValidation[@type='list']"):
        choices = _choices(sheet, "".join(text for part in rule.iterfind("{*}formula1") for text in part.itertext()))
        for area in (rule.get("sqref") or rule.findtext("{*}sqref", "")).split():
            with suppress(TypeError):  # whole columns, written without rows
                yield CellRange(area), choices


def _choices(sheet: Any, formula: str) -> tuple[str, ...]:
    """A list that is written out, or lies in a range. One that a formula works out gives none."""
    book, formula = sheet.parent, formula.strip().removeprefix("=")
    if formula.startswith('"'):
        return tuple(filter(None, map(str.strip, formula.strip('"').split(","))))
    if formula in book.defined_names:
        formula = book.defined_names[formula].attr_text
    name, _, area = formula.rpartition("!")
    with suppress(KeyError, ValueError, TypeError):
        source, cells = book[name.strip("'").replace("''", "'")] if name else sheet, CellRange(area)
        last = min(cells.max_row, cells.min_row + _MOST_CHOICES)
        rows = source.iter_rows(cells.min_row, last, cells.min_col, cells.max_col, values_only=True)
        return tuple(str(value) for row in rows for value in row if value is not None)
    return ()
