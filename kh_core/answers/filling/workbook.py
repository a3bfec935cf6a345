"""Writes into the cells of an Excel form. Its XML is edited, since a library would drop what it does not know."""

import operator
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from lxml import etree
from openpyxl.utils import get_column_letter
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from kh_core.answers.filling import entries
from kh_core.answers.filling.entries import Entered, LeftBlank
from kh_core.convert.formats.forms import wording
from kh_core.convert.formats.forms.fields import Cell, Field, fields_in, is_answer_space
from kh_core.convert.formats.forms.workbook import sheet_parts, workbook_rows
from kh_core.convert.formats.office.package import TRUE, XML_SPACE, Element, Package

_LONGEST_CELL = 32_767
_MOST_PASSED_OVER = 20
_COMPARISONS = {
    "equal": operator.eq,
    "notEqual": operator.ne,
    "lessThan": operator.lt,
    "lessThanOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterThanOrEqual": operator.ge,
}
Area = tuple[int, int, int, int]
"""First column and row, then last column and row."""


class Workbook:
    def __init__(self, data: bytes) -> None:
        self._package = Package(data)
        self._parts = sheet_parts(self._package)
        self._sheets: dict[str, _Sheet] = {}
        self.fields = list(fields_in(workbook_rows(data)))

    def enter(self, field: Field, text: str) -> Entered:
        name, _, reference = field.place.rpartition("!")
        if name not in self._sheets:
            self._sheets[name] = _Sheet(self._package.xml(self._parts[name]))
        sheet = self._sheets[name]
        row, column = coordinate_to_tuple(reference)
        if field.layout.choice_columns:
            return _mark(sheet, field, name, row, text)
        row, column = _place_for(sheet, field, row, column)
        there = field.layout.row.cells.get(column) if row == coordinate_to_tuple(reference)[0] else None
        written, place = there.text if there else "", f"{name}!{get_column_letter(column)}{row}"
        choice = entries.choice_in(text, (there and there.choices) or field.choices) if field.choices else None
        if choice and (ticked := _with_tick(written, choice)):
            sheet.write(row, column, ticked)
        elif choice and there and there.choices:
            sheet.write(row, column, choice, is_number=re.fullmatch(r"0|[1-9]\d{0,14}", choice) is not None)
        else:
            entries.check_length(text, field.word_limit, field.character_limit)
            sheet.write(row, column, text, sheet.validates_as_number(row, column, text))
            return Entered(text, place)
        return Entered(choice, place, _comment(sheet, field, row, text) if entries.says_more(text, choice) else None)

    def saved(self, comment: bytes) -> bytes:
        for name, sheet in self._sheets.items():
            if sheet.is_changed:
                self._package.write(self._parts[name], sheet.root)
        self._ask_for_calculation()
        return self._package.copy(comment)

    def _ask_for_calculation(self) -> None:
        """Excel trusts the results that it stored itself, so a count of answered questions would stay as it was."""
        main = self._package.main_part("xl/workbook.xml")
        settings = (root := self._package.xml(main)).find("{*}calcPr[@calcId]")
        if settings is None or settings.get("fullCalcOnLoad") in TRUE:
            return
        has_formulas = (re.search(rb"<(?:\w+:)?f[ >]", self._package.read(part)) for part in self._parts.values())
        if any(sheet.is_changed for sheet in self._sheets.values()) and any(has_formulas):
            settings.set("fullCalcOnLoad", "1")
            self._package.write(main, root)


def _with_tick(written: str, label: str) -> str | None:
    box = entries.box_for(written, label)
    return written[: box.start()] + entries.ticked(box[0]) + written[box.end() :] if box else None


def _mark(sheet: "_Sheet", field: Field, name: str, row: int, text: str) -> Entered:
    """Marks the answer's choice in a table that has a column for each."""
    choice = entries.choice_in(text, field.choices)
    column = entries.column_for(field.layout, choice)
    if column is None or not sheet.takes_a_value(row, column):
        raise LeftBlank(entries.NO_PLACE)
    there = field.layout.row.cells.get(column, Cell("", ""))
    if len(there.choices) > 1:
        raise LeftBlank("its cell's list has several marks, so a person must choose")
    sheet.write(row, column, _with_tick(there.text, "") or next(iter(there.choices), "X"))
    remark = _comment(sheet, field, row, text) if entries.says_more(text, choice) else None
    return Entered(choice, f"{name}!{get_column_letter(column)}{row}", remark)


def _place_for(sheet: "_Sheet", field: Field, row: int, column: int) -> tuple[int, int]:
    """The column of answers, or else a list on the right, a box under a wide question, or the first free cell."""
    cells, columns = field.layout.row.cells, field.layout.columns

    def is_free(place: int) -> bool:
        written = cells[place].text if place in cells else ""
        return sheet.takes_a_value(row, place) and (not written or is_answer_space(written))

    if "answer" in columns:
        if not is_free(columns["answer"]):
            raise LeftBlank("its cell already holds a value or a formula")
        return row, columns["answer"]
    beside = [place for place in cells if place > column and place not in field.layout.taken_columns]
    if listed := [place for place in beside if cells[place].choices and is_free(place)]:
        return row, listed[0]
    last = sheet.merged(row, column)[2]
    if last > column and sheet.merged(row + 1, column)[2] > column and sheet.is_empty(row + 1, column):
        return row + 1, column
    for place in range(last + 1, last + _MOST_PASSED_OVER):
        if place in field.layout.taken_columns or sheet.is_hidden(place):
            continue
        written = cells[place].text if place in cells else ""
        has_box = any(entries.box_for(written, each) for each in field.choices)
        if is_free(place) and (not written or wording.PROMPT.fullmatch(written) or has_box):
            return row, place
        if written and not is_answer_space(written) and not columns:  # it has been answered, or is another question
            break
    raise LeftBlank(entries.NO_PLACE)


def _comment(sheet: "_Sheet", field: Field, row: int, text: str) -> str:
    """Writes the whole answer beside its choice, if the form has a column for that. Gives the remark."""
    if (column := field.layout.columns.get("comment")) and sheet.is_empty(row, column):
        with suppress(LeftBlank):
            entries.check_length(text, field.word_limit, field.character_limit)
            sheet.write(row, column, text, sheet.validates_as_number(row, column, text))
            return f"the whole answer is in {get_column_letter(column)}{row}"
    return entries.ONLY_THE_CHOICE


@cache
def _area(reference: str) -> Area:
    first_column, first_row, last_column, last_row = range_boundaries(reference)
    return first_column or 1, first_row or 1, last_column or 16_384, last_row or 1_048_576


def _holds(area: Area, row: int, column: int) -> bool:
    return area[0] <= column <= area[2] and area[1] <= row <= area[3]


class _Sheet:
    def __init__(self, root: Element) -> None:
        self.root, self.is_changed = root, False
        self._space = f"{{{etree.QName(root).namespace}}}"
        self._rows: dict[int, Element] = {}
        number = 0
        for row in root.iterfind("{*}sheetData/{*}row"):  # a row or a cell need not say where it is
            self._rows[number := int(row.get("r", number + 1))] = row
        self._merges: dict[int, list[Area]] = {}
        for merge in root.iterfind("{*}mergeCells/{*}mergeCell"):
            area = _area(merge.get("ref"))
            for number in range(area[1], area[3] + 1):
                self._merges.setdefault(number, []).append(area)
        self._rules = [
            (_area(reference), rule)
            for rule in root.iter("{*}dataValidation")
            for reference in (rule.get("sqref") or rule.findtext("{*}sqref", "")).split()
        ]

    def merged(self, row: int, column: int) -> Area:
        areas = (area for area in self._merges.get(row, ()) if _holds(area, row, column))
        return next(areas, (column, row, column, row))

    def takes_a_value(self, row: int, column: int) -> bool:
        cell = dict(self._cells(row)).get(column)
        return self.merged(row, column)[:2] == (column, row) and (cell is None or cell.find("{*}f") is None)

    def is_empty(self, row: int, column: int) -> bool:
        cell = dict(self._cells(row)).get(column)
        return self.takes_a_value(row, column) and (cell is None or not "".join(cell.itertext()).strip())

    def is_hidden(self, column: int) -> bool:
        return self._of_column(column, "hidden") in TRUE

    def validates_as_number(self, row: int, column: int, text: str) -> bool:
        """Whether the cell takes the text as a number. Raises if its validation would refuse it, or might."""
        entries.check_length(text, characters=_LONGEST_CELL)
        rule = next((rule for area, rule in self._rules if _holds(area, row, column)), None)
        kind = "none" if rule is None else rule.get("type", "none")
        if kind == "textLength" and not _passes(rule, len(text)):
            raise LeftBlank(f"the answer has {len(text):,} characters, which is outside its cell's limit")
        if kind in ("none", "textLength"):
            return False
        number = {"whole": r"-?\d{1,15}", "decimal": r"-?\d{1,15}(?:\.\d{1,15})?"}.get(kind)
        if not (number and re.fullmatch(number, text) and _passes(rule, float(text))):
            raise LeftBlank("its cell's validation does not take this answer, or cannot be checked")
        return True

    def write(self, row: int, column: int, text: str, is_number: bool = False) -> None:
        """Text is stored as an inline string, which is never read as a formula, whatever it starts with."""
        cell = self._cell(row, column)
        cell[:] = []
        cell.attrib.pop("t", None)
        if is_number:
            etree.SubElement(cell, f"{self._space}v").text = text
        else:
            cell.set("t", "inlineStr")
            string = etree.SubElement(etree.SubElement(cell, f"{self._space}is"), f"{self._space}t", XML_SPACE)
            string.text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text)  # Excel reads _x0041_ as A
        if (extent := self.root.find("{*}dimension")) is not None and not _holds(
            area := _area(extent.get("ref")), row, column
        ):
            first, last = get_column_letter(min(area[0], column)), get_column_letter(max(area[2], column))
            extent.set("ref", f"{first}{min(area[1], row)}:{last}{max(area[3], row)}")
        self.is_changed = True

    def _cells(self, row: int) -> Iterator[tuple[int, Element]]:
        column = 0
        for cell in self._rows[row].iterfind("{*}c") if row in self._rows else ():
            column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
            yield column, cell

    def _cell(self, row: int, column: int) -> Element:
        """A new cell looks as its row or its column says."""
        if row not in self._rows:  # the row above it holds the question
            self._rows[row] = etree.Element(f"{self._space}row", r=str(row))
            self._rows[row - 1].addnext(self._rows[row])
        line, cells = self._rows[row], dict(self._cells(row))
        if column not in cells:
            cells[column] = etree.Element(f"{self._space}c", r=f"{get_column_letter(column)}{row}")
            if style := line.get("s") if line.get("customFormat") in TRUE else self._of_column(column, "style"):
                cells[column].set("s", style)
            line.insert(sum(other < column for other in cells), cells[column])
            line.attrib.pop("spans", None)  # a hint of the row's extent, which need not be given
        return cells[column]

    def _of_column(self, column: int, name: str) -> str | None:
        runs = self.root.iterfind("{*}cols/{*}col")
        return next((run.get(name) for run in runs if int(run.get("min")) <= column <= int(run.get("max"))), None)


def _passes(rule: Element, value: float) -> bool:
    """A bound that is a formula cannot be checked, and so fails."""
    try:
        bounds = [float("".join(part.itertext())) for part in rule.iterchildren("{*}formula1", "{*}formula2")]
    except ValueError:
        return False
    if (test := rule.get("operator", "between")) in _COMPARISONS:
        return bool(bounds and _COMPARISONS[test](value, bounds[0]))
    return len(bounds) == 2 and (bounds[0] <= value <= bounds[1]) == (test == "between")
