"""The paragraphs and rows of a Word form, with its drop-down lists."""

from collections.abc import Iterator
from itertools import count

from kh_core.convert.formats.forms.fields import Cell, Row
from kh_core.convert.formats.office.package import TRUE, Element, Package, keep_first_choices
from kh_core.convert.formats.office.word_styles import Styles, W, value

_MARKS = {f"{W}tab": " ", f"{W}br": " ", f"{W}p": " ", f"{W}noBreakHyphen": "-", f"{W}checkBox": "☐"}
_WRAPPERS = (f"{W}sdt", f"{W}sdtContent", f"{W}customXml")
_PROMPT = "Choose an item."


def word_rows(data: bytes) -> Iterator[Row]:
    package = Package(data)
    return rows_in(package, package.xml(package.main_part("word/document.xml")))


def rows_in(package: Package, root: Element) -> Iterator[Row]:
    """Takes out of the tree whatever Word does not show."""
    styles = Styles(package, package.main_part("word/document.xml"))
    keep_first_choices(root)
    for run in styles.runs_with(root, "vanish", TRUE):
        run.clear()
    paragraphs, tables = count(1), count(1)
    for block in _children(root.find(f"{W}body"), "p", "tbl"):
        if block.tag == f"{W}tbl":
            yield from _table_rows(block, f"table {next(tables)}")
            continue
        cell, style = _cell(block, f"paragraph {next(paragraphs)}"), value(block, "pPr/pStyle")
        name = (styles.of_style(style, "name") or "").lower()
        if name not in ("title", "subtitle") and not name.startswith("toc "):
            level = value(block, "pPr/outlineLvl") or styles.of_style(style, "pPr/outlineLvl")
            is_heading = name.startswith("heading ") or level not in (None, "9")
            yield Row("heading" if is_heading else "paragraph", {0: cell}, _is_bold(block))


def _children(parent: Element, *names: str) -> Iterator[Element]:
    """Also those that a content control wraps."""
    for child in parent:
        if child.tag in _WRAPPERS:
            yield from _children(child, *names)
        elif child.tag.removeprefix(W) in names:
            yield child


def _table_rows(table: Element, place: str) -> Iterator[Row]:
    yield Row("table", {})
    for number, row in enumerate(_children(table, "tr"), 1):
        cells, column, is_merged = {}, 0, False
        for cell in _children(row, "tc"):
            cells[column] = _cell(cell, f"{place}, row {number}")
            column += (span := int(value(cell, "tcPr/gridSpan") or 1))
            is_merged |= span > 1 and bool(cells[column - span].text)
        # A label in bold beside an empty cell is a field, so only a row with nowhere to answer is stressed.
        yield Row("row", cells, is_merged and all(cell.text for cell in cells.values()))
        for inner in row.iterfind(f"{W}tc/{W}tbl"):
            yield from _table_rows(inner, f"{place}, row {number}, inner table")


def _cell(element: Element, place: str) -> Cell:
    controls = [*element.iter(f"{W}sdt"), *([owner] if (owner := control_around(element)) is not None else [])]
    lists = [found for control in controls for found in control.iterfind(f"{W}sdtPr/*/{W}listItem")]
    choices = [item.get(f"{W}displayText") or item.get(f"{W}value") for item in lists if item.get(f"{W}value")]
    choices += [entry.get(f"{W}val") for entry in element.iter(f"{W}listEntry")]
    # What a control shows before it is filled in is no part of the question.
    inputs = [control for control in controls if _is_input(control)]
    left_out = {text for part in (*inputs, *element.findall(f"{W}tbl")) for text in part.iter(f"{W}t")}
    pieces = (_MARKS.get(part.tag, part.text or "") for part in element.iter(f"{W}t", *_MARKS) if part not in left_out)
    takes_input = bool(inputs) or next(element.iter(f"{W}ffData"), None) is not None
    offered = tuple(choice for choice in choices if choice and choice != _PROMPT)
    return Cell(" ".join("".join(pieces).split()), place, offered, takes_input, element)


def control_around(element: Element) -> Element | None:
    parent = element.getparent()
    return parent.getparent() if parent.tag == f"{W}sdtContent" else None


def _is_input(control: Element) -> bool:
    return any(value(control, f"sdtPr/{name}") for name in ("showingPlcHdr", "dropDownList", "comboBox"))


def _is_bold(paragraph: Element) -> bool:
    return all(value(run, "rPr/b") in TRUE for run in paragraph.iter(f"{W}r") if run.findtext(f"{W}t", "").strip())
