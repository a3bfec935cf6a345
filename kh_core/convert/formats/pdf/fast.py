"""The default PDF converter: our layout pass over liteparse's words, with OCR on just the pages that need it."""

from collections.abc import Iterator

import pypdfium2

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.pdf.arrangement import arrange
from kh_core.convert.formats.pdf.blocks import Block, Sheet
from kh_core.convert.formats.pdf.continued_tables import join_tables
from kh_core.convert.formats.pdf.first_page import title_on
from kh_core.convert.formats.pdf.furniture import without_furniture
from kh_core.convert.formats.pdf.lines import Piece
from kh_core.convert.formats.pdf.markup import comments, write_in_answers
from kh_core.convert.formats.pdf.outline import bookmarks_of, mark_headings
from kh_core.convert.formats.pdf.page import Page, page_of
from kh_core.convert.formats.pdf.parsing import parse
from kh_core.convert.formats.pdf.right_to_left import is_right_to_left, read_right_to_left
from kh_core.convert.formats.pdf.scans import Scans
from kh_core.convert.formats.pdf.writing import written
from kh_core.convert.quality import refuse_partial
from kh_core.convert.result import Draft

_NOWHERE = Piece("", 0, 0, 0, 0)


def read_fast(pdf: pypdfium2.PdfDocument, data: bytes, settings: Conversion) -> Draft:
    draft = Draft([], "liteparse")
    scans = Scans(pdf, settings, has_pictures=b"/Image" in data)  # a stream's dictionary is never packed
    sheets = [arrange(page) for page in without_furniture(_pages(pdf, data, scans))]
    refuse_partial(len(sheets), len(pdf))
    _report(scans, draft)
    _read_right_to_left(sheets, data, draft)
    join_tables(sheets)
    mark_headings(sheets, bookmarks_of(pdf))
    draft.title = next((title_on(sheet) for sheet in sheets if sheet.blocks), None)
    draft.parts += written(sheets)
    draft.run_on.update(sheet.number for sheet in sheets if sheet.blocks and sheet.blocks[0].runs_on)
    return draft


def _pages(pdf: pypdfium2.PdfDocument, data: bytes, scans: Scans) -> Iterator[Page]:
    for parsed in parse(data, len(pdf), pdf.is_tagged()):
        page = page_of(parsed, pdf)
        write_in_answers(page, parsed, pdf)
        page.after += [Block("comment", _NOWHERE, text) for text in comments(page, parsed)]
        yield scans.complete(page)


def _read_right_to_left(sheets: list[Sheet], data: bytes, draft: Draft) -> None:
    texts = (" ".join(block.all_text for block in sheet.blocks) for sheet in sheets)
    if known := {number: text for number, text in enumerate(texts, 1) if is_right_to_left(text)}:
        read = dict(read_right_to_left(data, known))
        for number, text in read.items():
            sheet = sheets[number - 1]
            sheet.blocks = [Block("paragraph", _NOWHERE, text), *(b for b in sheet.blocks if b.kind == "comment")]
        draft.method += "+pdfminer" if read else ""


def _report(scans: Scans, draft: Draft) -> None:
    if scans.recognised:
        draft.method += "+rapidocr"
        draft.metadata["ocr_pages"] = scans.recognised
    draft.left_out += [f"{_named(pages)}: {why}" for why, pages in scans.unread.items()]
    if scans.lost > (count := len(scans.pdf)) / 2:
        raise DocumentError(f"only {count - scans.lost:,} of {count:,} pages could be read: {draft.left_out[0]}")


def _named(pages: list[int]) -> str:
    return f"{'page' if len(pages) == 1 else 'pages'} {', '.join(map(str, pages))}"
