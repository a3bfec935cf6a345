"""The default PDF converter: liteparse, helped by OCR and Docling's parser on just the pages that need them."""

import re
from typing import NamedTuple

import pypdfium2
from liteparse import ParsedPage

from kh_core.base.errors import DocumentError
from kh_core.convert.formats.pdf.continued_tables import Layout, join_tables
from kh_core.convert.formats.pdf.hyphens import Break, Spelling, breaks_in, line_breaks
from kh_core.convert.formats.pdf.markup import comments, write_in_answers
from kh_core.convert.formats.pdf.overlooked import overlooked
from kh_core.convert.formats.pdf.page import Page
from kh_core.convert.formats.pdf.page_numbers import without_page_numbers
from kh_core.convert.formats.pdf.parsing import parse, respaced
from kh_core.convert.formats.pdf.right_to_left import is_right_to_left, read_right_to_left
from kh_core.convert.formats.pdf.scans import Scans, has_room_for_a_scan
from kh_core.convert.formats.pdf.tables import find_tables
from kh_core.convert.quality import refuse_partial
from kh_core.convert.result import Draft

_DOUBLED_QUOTES = re.compile(r"''(?<!\w'')(\w[^\n]{0,300}?)''(?!\w)")  # typesetters build " from two single quotes


class _Reading(NamedTuple):
    """What is kept of a page once its words have been laid out."""

    markdown: str
    raw_text: str
    comments: list[str]
    breaks: set[Break]
    layout: Layout
    is_sparse: bool
    is_trimmed: bool


def read_fast(pdf: pypdfium2.PdfDocument, data: bytes, ocr: bool) -> Draft:
    draft = Draft([], "liteparse")
    readings = {parsed.page_num: _read_page(parsed, pdf) for parsed in parse(data, len(pdf))}
    refuse_partial(len(readings), len(pdf))
    pages = {number: reading.markdown for number, reading in readings.items()}

    if right_to_left := [number for number, text in pages.items() if is_right_to_left(text)]:
        pages.update(read_right_to_left(data, right_to_left))
        draft.method += "+docling_parse"

    scans = Scans(pdf, ocr)
    has_pictures = b"/Image" in data  # spares loading the pages again; a stream's dictionary is never packed
    for number, text in pages.items():
        pages[number] = scans.complete(number, text, may_be_stamped=has_pictures and readings[number].is_sparse)
    _report(scans, draft)

    pages = without_page_numbers(pages)
    for number in scans.recognised:
        readings[number].breaks.update(breaks_in(pages[number]))
    spelling = Spelling(
        [*(reading.raw_text for reading in readings.values()), *map(pages.__getitem__, scans.recognised)]
    )
    spelling.mend_across_pages(pages)
    pages = {number: "\n\n".join([text, *readings[number].comments]) for number, text in pages.items()}
    draft.run_on.update(join_tables(pages, {number: reading.layout for number, reading in readings.items()}))
    for number, text in pages.items():
        draft.parts.append((number, _DOUBLED_QUOTES.sub(r'"\1"', spelling.mend(text, readings[number].breaks))))

    if trimmed := [number for number, reading in readings.items() if reading.is_trimmed]:
        draft.left_out.append(f"{_named(trimmed)}: a line in the top or bottom margin")
    return draft


def _read_page(parsed: ParsedPage, pdf: pypdfium2.PdfDocument) -> _Reading:
    page = Page(parsed)
    write_in_answers(page, pdf)
    find_tables(page)
    markdown = page.markdown
    body, margins = overlooked(parsed, markdown)
    return _Reading(
        markdown=respaced(f"{markdown}\n\n{body}".strip(), parsed, pdf),
        raw_text="\n".join(item.text for item in parsed.text_items),
        comments=comments(page),
        breaks=line_breaks(parsed.text_items),
        layout=Layout(parsed.height, page.blocks),
        is_sparse=has_room_for_a_scan(parsed),
        is_trimmed=bool(margins),
    )


def _report(scans: Scans, draft: Draft) -> None:
    if scans.recognised:
        draft.method += "+rapidocr"
        draft.metadata["ocr_pages"] = scans.recognised
    if scans.unread:
        why = "OCR made out no text" if scans.ocr else "there is no usable text layer, and conversion.ocr is off"
        draft.left_out.append(f"{_named(scans.unread)}: {why}")
    if scans.lost > (count := len(scans.pdf)) / 2:
        raise DocumentError(f"only {count - scans.lost:,} of {count:,} pages could be read: {draft.left_out[0]}")


def _named(pages: list[int]) -> str:
    return f"{'page' if len(pages) == 1 else 'pages'} {', '.join(map(str, pages))}"
