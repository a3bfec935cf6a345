"""A page's glyphs in the order in which they are drawn, each with all the letters that it stands for."""

import io
from collections.abc import Iterator
from typing import Any

from pdfminer.converter import PDFLayoutAnalyzer
from pdfminer.layout import LTChar
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.utils import decode_text

from kh_core.convert.formats.pdf.lines import Piece, around


def glyphs_of(data: bytes, numbers: list[int]) -> Iterator[tuple[int, list[Piece]]]:
    """The numbers of the pages count from 1, and are in order. A damaged page is not given, nor are those after it."""
    resources = PDFResourceManager()
    pages = PDFPage.get_pages(io.BytesIO(data), {number - 1 for number in numbers}, maxpages=numbers[-1])
    try:
        for number, page in zip(numbers, pages, strict=False):
            collector = _Collector(resources)
            PDFPageInterpreter(resources, collector).process_page(page)
            yield number, [glyph for glyph in collector.glyphs if glyph.text]
    except MemoryError:
        raise
    except Exception:  # pdfminer raises anything at all on damage that PDFium has already read past
        return


class _Collector(PDFLayoutAnalyzer):
    def __init__(self, resources: PDFResourceManager) -> None:
        super().__init__(resources)
        self.glyphs: list[Piece] = []
        self._spans: list[tuple[int, object]] = []  # where each open one starts, and the text that it says it is

    def render_char(self, *arguments: Any) -> float:
        advance = super().render_char(*arguments)
        drawn = self.cur_item._objs.pop()
        assert isinstance(drawn, LTChar)
        self.glyphs.append(Piece(drawn.get_text(), *_upright_box(drawn)))
        return advance

    def handle_undefined_char(self, font: Any, cid: int) -> str:
        return ""

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        self._spans.append((len(self.glyphs), props.get("ActualText") if isinstance(props, dict) else None))

    def end_tag(self) -> None:
        start, text = self._spans.pop() if self._spans else (0, None)
        if isinstance(text, bytes) and (drawn := self.glyphs[start:]):
            # Marks above and below a letter would move the whole off its line.
            widest = max(drawn, key=lambda glyph: glyph.width)
            self.glyphs[start:] = [around(drawn, decode_text(text))._replace(top=widest.top, bottom=widest.bottom)]


def _upright_box(glyph: LTChar) -> tuple[float, float, float, float]:
    """Its left, top, right and bottom, with the page turned so that the glyph stands upright."""
    across, up = glyph.matrix[:2]
    if abs(up) > abs(across):
        return (glyph.y0, glyph.x0, glyph.y1, glyph.x1) if up > 0 else (-glyph.y1, -glyph.x1, -glyph.y0, -glyph.x0)
    return (glyph.x0, -glyph.y1, glyph.x1, -glyph.y0) if across > 0 else (-glyph.x1, glyph.y0, -glyph.x0, glyph.y1)
