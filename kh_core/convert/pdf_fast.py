"""The default PDF converter: liteparse, helped by OCR and Docling's parser on just the pages that need them."""

import re
from collections.abc import Iterator

import pypdfium2
from liteparse import LiteParse

from kh_core.convert.quality import has_words, is_garbled, refuse_partial
from kh_core.convert.result import Draft
from kh_core.convert.right_to_left import is_right_to_left, read_right_to_left
from kh_core.errors import DocumentError

_BATCH_PAGES = 250  # bounds memory, which otherwise holds an object for every run of text in the file
_STAMP_LENGTH = 100  # a scan may carry this much real text: a page number, a date stamp, the scanner's name
_EMPTY_FENCE = re.compile(r"```text\s*```")


def read_fast(pdf: pypdfium2.PdfDocument, data: bytes, ocr: bool) -> Draft:
    pages = dict(_text_layers(data, len(pdf)))
    refuse_partial(len(pages), len(pdf))
    draft = Draft([], "liteparse")

    if right_to_left := [number for number, text in pages.items() if is_right_to_left(text)]:
        pages.update(read_right_to_left(data, right_to_left))
        draft.method += "+docling_parse"

    recognised: list[int] = []
    unread: list[int] = []
    lost = 0  # a picture in which OCR finds nothing is probably just a picture, and does not count
    for number, text in pages.items():
        garbled = is_garbled(text, tolerated=0.3)
        if not garbled and (len(text) > _STAMP_LENGTH or not _is_picture(pdf[number - 1], has_words(text))):
            continue
        usable = "" if garbled else text
        seen = _recognise(pdf[number - 1]) if ocr else ""
        if len(seen) > len(usable):
            recognised.append(number)
        elif not ocr or not has_words(usable):
            unread.append(number)
            lost += garbled or not ocr
        pages[number] = max(usable, seen, key=len)

    draft.parts = list(pages.items())
    if recognised:
        draft.method += "+rapidocr"
        draft.metadata["ocr_pages"] = recognised
    if unread:
        why = "OCR made out no text" if ocr else "there is no usable text layer, and conversion.ocr is off"
        draft.left_out.append(f"{'page' if len(unread) == 1 else 'pages'} {', '.join(map(str, unread))}: {why}")
    if lost > len(pages) / 2:
        raise DocumentError(f"only {len(pages) - lost:,} of {len(pages):,} pages could be read: {draft.left_out[0]}")
    return draft


def _text_layers(data: bytes, page_count: int) -> Iterator[tuple[int, str]]:
    parser = LiteParse(
        output_format="markdown",
        ocr_enabled=False,
        max_pages=page_count,  # by default it stops at 1,000 without a word
        keep_headers_footers=True,  # by default it takes real captions for running headers
        image_mode="off",
        extract_links=False,
        continue_on_page_error=True,
        quiet=True,
    )
    for batch in parser.parse_batches(data, batch_size=_BATCH_PAGES):
        for page in batch.result.pages:
            yield page.page_num, _EMPTY_FENCE.sub("", page.markdown).strip()


def _is_picture(page: pypdfium2.PdfPage, has_text: bool) -> bool:
    """Whether the page shows more than its text layer holds. A blank page does not."""
    if not has_text:
        darkest, lightest = page.render(scale=min(1, 600 / max(page.get_size())), grayscale=True).to_pil().getextrema()
        return bool(lightest - darkest > 40)
    images = (image.get_bounds() for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _recognise(page: pypdfium2.PdfPage) -> str:
    from kh_core.convert.ocr import recognise

    return recognise(page)
