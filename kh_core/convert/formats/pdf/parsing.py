"""liteparse's reading of each page, with the page turned so that most of its text is upright."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

import pypdfium2
from liteparse import LiteParse, ParsedPage

from kh_core.convert.formats.pdf.overlooked import is_turned

# These bound memory, which otherwise holds an object for every word and every stroke in the file.
_BATCH_PAGES = 100
_BATCH_BYTES = 3_000_000

_parser = partial(
    LiteParse,
    output_format="markdown",
    ocr_enabled=False,
    keep_headers_footers=True,  # by default it takes real captions for running headers
    image_mode="off",
    extract_links=False,
    extract_blocks=True,
    emit_word_boxes=True,
    extract_vector_graphics=True,
    extract_annotations=True,
    extract_form_fields=True,
    continue_on_page_error=True,
    quiet=True,
)


def parse(data: bytes, page_count: int) -> Iterator[ParsedPage]:
    size = max(1, min(_BATCH_PAGES, page_count * _BATCH_BYTES // len(data)))
    # Without max_pages it stops at 1,000 without a word.
    for batch in _parser(max_pages=page_count).parse_batches(data, batch_size=size):
        pages = {page.page_num: page for page in batch.result.pages}
        if turned := [(number, angle) for number, page in pages.items() if (angle := _angle(page))]:
            numbers = ",".join(str(number) for number, _ in turned)
            again = _parser(max_pages=page_count, target_pages=numbers, page_orientation_corrections=turned)
            pages.update((page.page_num, page) for page in again.parse(data).pages)
        yield from pages.values()


def respaced(markdown: str, page: ParsedPage, pdf: pypdfium2.PdfDocument) -> str:
    """liteparse puts spaces inside the words of text that is still on its side. PDFium's own text has none."""
    turned = [item.text.strip() for item in page.text_items if is_turned(item) and " " in item.text.strip()]
    plain = pdf[page.page_num - 1].get_textpage().get_text_range() if turned else ""
    for text in turned:
        if text not in plain and (found := re.search(" ?".join(map(re.escape, text.split())), plain)):
            markdown = markdown.replace(text, found[0])
    return markdown


def _angle(page: ParsedPage) -> int:
    """The right angle, clockwise, at which most of the page's text lies."""
    lengths: Counter[int] = Counter()
    for item in page.text_items:
        lengths[round(item.rotation) % 360] += len(item.text)
    return max((0, 90, 180, 270), key=lengths.__getitem__)
