"""The boxes that a PDF form offers, each with the words that are printed before it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import pypdfium2
from liteparse import FormField, ParsedPage

from kh_core.convert.formats.forms.fields import Cell, Row
from kh_core.convert.formats.forms.wording import asks
from kh_core.convert.formats.pdf.arrangement import arrange
from kh_core.convert.formats.pdf.lines import Piece, lines_of, paragraphs, spaced
from kh_core.convert.formats.pdf.outline import mark_headings
from kh_core.convert.formats.pdf.page import Page, page_of, piece
from kh_core.convert.formats.pdf.parsing import parse

_PUSH_BUTTON = 1 << 16  # a field's flag in the PDF standard


class _Widget(NamedTuple):
    field: FormField
    box: Piece

    @property
    def is_tick(self) -> bool:
        return self.field.checked is not None


def widget_rows(data: bytes) -> list[Row]:
    """Gives nothing for a PDF that is only printed."""
    with closing(pypdfium2.PdfDocument(data)) as pdf:
        rows = [row for parsed in parse(data, len(pdf)) for row in _page_rows(page_of(parsed, pdf), parsed)]
    return rows if any(row.kind == "field" for row in rows) else []


def _page_rows(page: Page, parsed: ParsedPage) -> Iterator[Row]:
    place = f"page {parsed.page_num}"
    fields = [field for field in parsed.form_fields or () if not field.field_flags & _PUSH_BUTTON]
    by_box = {piece(field.id, field.rect): field for field in fields if field.rect}
    headings = _headings(page)
    words = [word for word in page.words if not any(heading.holds(word) for heading in headings)]
    titles, floor = sorted(headings, key=lambda box: -box.top), 0.0
    for line in lines_of(by_box):
        while titles and titles[-1].top < line[0].top:
            yield Row("heading", {0: Cell(titles.pop().text, place)})
        above = [word for word in words if floor < word.middle < line[0].top]
        paragraph = paragraphs((each[0], spaced(each)) for each in lines_of(above)).rpartition("\n\n")[2]
        level = [word for word in words if line[0].top <= word.middle <= line[0].bottom]
        yield from _line_rows([_Widget(by_box[box], box) for box in line], level, " ".join(paragraph.split()), place)
        floor = max(box.bottom for box in line)
    yield from (Row("heading", {0: Cell(title.text, place)}) for title in reversed(titles))


def _headings(page: Page) -> list[Piece]:
    mark_headings([sheet := arrange(page)])
    headings = (block.box._replace(text=" ".join(block.text.split())) for block in sheet.blocks if block.level)
    return [heading for heading in headings if not asks(heading.text)]


def _line_rows(widgets: Sequence[_Widget], words: Sequence[Piece], above: str, place: str) -> Iterator[Row]:
    """A box's label is the words on its left, or else above it. The words after a tick box are one of the choices."""

    def between(left: float, right: float) -> str:
        return " ".join(map(spaced, lines_of(word for word in words if left < word.centre < right)))

    edges = [0.0, *(edge for widget in widgets for edge in (widget.box.left, widget.box.right)), float("inf")]
    for number, widget in enumerate(widgets):
        field, follows_tick = widget.field, number > 0 and widgets[number - 1].is_tick
        before, after = between(*edges[2 * number : 2 * number + 2]), between(*edges[2 * number + 2 : 2 * number + 4])
        label = ("" if follows_tick else before) or (above if number == 0 else "")
        choices = (after or field.export_value or "Yes",) if widget.is_tick else tuple(field.options)
        if widget.is_tick and not label:
            yield Row("paragraph", {0: Cell("", place, choices)})
        else:
            label = label or field.alternate_name or field.name or ""
            yield Row("field", {0: Cell(label, f"{place}, field {field.name}", choices, takes_input=True)})
