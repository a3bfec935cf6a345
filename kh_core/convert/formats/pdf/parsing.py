"""The words and strokes that liteparse finds on each page, turned so that most of the text is upright."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from liteparse import LiteParse, ParsedPage

# These bound memory, which otherwise holds an object for every word and every stroke in the file.
_BATCH_PAGES = 50
_BATCH_BYTES = 3_000_000

_parser = partial(
    LiteParse,
    output_format="text",
    ocr_enabled=False,
    image_mode="off",
    extract_links=False,
    extract_text_metadata=True,
    emit_word_boxes=True,
    extract_vector_graphics=True,
    extract_annotations=True,
    extract_form_fields=True,
    continue_on_page_error=True,
    quiet=True,
)


def parse(data: bytes, page_count: int, is_tagged: bool = False) -> Iterator[ParsedPage]:
    size = max(1, min(_BATCH_PAGES, page_count * _BATCH_BYTES // len(data)))
    # Without max_pages it stops at 1,000 without a word.
    parser = partial(_parser, max_pages=page_count, extract_structure_tree=is_tagged)
    for batch in parser().parse_batches(data, batch_size=size):
        pages = {page.page_num: page for page in batch.result.pages}
        if turned := [(number, angle) for number, page in pages.items() if (angle := _angle(page))]:
            numbers = ",".join(str(number) for number, _ in turned)
            again = parser(target_pages=numbers, page_orientation_corrections=turned)
            pages.update((page.page_num, page) for page in again.parse(data).pages)
        yield from pages.values()


def _angle(page: ParsedPage) -> int:
    """The right angle, clockwise, at which most of the page's text lies."""
    lengths: Counter[int] = Counter()
    for item in page.text_items:
        lengths[round(item.rotation) % 360] += len(item.text)
    return max((0, 90, 180, 270), key=lengths.__getitem__)
