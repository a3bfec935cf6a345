"""Arabic and Hebrew pages. PDFium, under liteparse, swaps the letters of the lam-alef ligature; Docling does not."""

import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, pairwise

from kh_core.convert.formats.pdf.lines import Piece, paragraphs, rows

_LETTER = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and _LETTER.search(text) is not None


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and len(_LETTER.findall(text)) > len(text) / 5


def read_right_to_left(data: bytes, numbers: list[int]) -> Iterator[tuple[int, str]]:
    from docling_parse.pdf_parser import DoclingPdfParser

    document = DoclingPdfParser(loglevel="fatal").load(io.BytesIO(data))
    for number in numbers:
        page = document.get_page(number)
        pieces = [
            Piece(cell.text.strip(), *cell.rect.to_bounding_box().to_top_left_origin(page.dimension.height).as_tuple())
            for cell in page.textline_cells
            if cell.text.strip()
        ]
        document.unload_pages((number, number + 1))
        if pieces:
            # NFKC turns the shaped forms of letters, which nobody types, into the letters.
            yield number, unicodedata.normalize("NFKC", paragraphs((row[0], _line(row)) for row in rows(pieces)))
    document.unload()


def _line(row: list[Piece]) -> str:
    """A row in logical order: from the right, but with each run of Latin text and numbers from the left."""
    ordered: list[Piece] = []
    for is_native, run in groupby(reversed(row), key=lambda piece: bool(_LETTER.search(piece.text))):
        ordered += list(run)[:: 1 if is_native else -1]
    return ordered[0].text + "".join(_gap(before, piece) + piece.text for before, piece in pairwise(ordered))


def _gap(before: Piece, after: Piece) -> str:
    """Nothing, where the parser has cut one word in two."""
    touching = abs(before.left - after.right) < after.height / 10
    return "" if touching and _LETTER.match(before.text[-1]) and _LETTER.match(after.text) else " "
