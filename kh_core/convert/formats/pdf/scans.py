"""Pages whose text is in a picture, or whose text layer is of no use, read by OCR."""

import hashlib
import math
import re
from dataclasses import dataclass, field, replace

import pypdfium2
from PIL import Image, ImageDraw, ImageFilter

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.pdf.arrangement import arrange
from kh_core.convert.formats.pdf.lines import Piece, letters
from kh_core.convert.formats.pdf.page import Page
from kh_core.convert.formats.pdf.scanned_page import PARTLY_READ, UNREADABLE, Reading, scanned_page
from kh_core.convert.quality import has_words, is_garbled

_FULL_PAGE = 0.22  # words that cover this much of a page are more than a stamp or a signature block
_FULL_PAGE_WORDS = 250
_PREVIEW_SIDE = 800  # pixels
_READING_SIDE = 2000
_CONTRAST = 30  # of 255
_CORNER = ImageFilter.Kernel((3, 3), (1, 0, -1, 0, 0, 0, -1, 0, 1), scale=1)
_LEAST_INK = 60  # pixels of a preview: about a word
_STAMP_LENGTH = 100  # characters: a page number, a date stamp, the scanner's name
_CAPTION = re.compile(r"\bFig(?:ure|\.) \d")


@dataclass
class Scans:
    """Reads such pages of one PDF, and keeps count of what came of them."""

    pdf: pypdfium2.PdfDocument
    settings: Conversion
    has_pictures: bool
    recognised: list[int] = field(default_factory=list)
    unread: dict[str, list[int]] = field(default_factory=dict)  # by the reason
    lost: int = 0  # a picture in which OCR finds nothing is probably just a picture, and does not count
    _seen: dict[bytes, Reading] = field(default_factory=dict)  # slides and letters share one background

    def complete(self, page: Page) -> Page:
        """The page with whatever OCR adds to it."""
        text = " ".join([word.text for word in page.words])
        garbled = is_garbled(text, tolerated=0.3)
        if garbled:
            page.words, text = [], ""
        is_typed = has_words(text)
        if is_typed and not (self.has_pictures and _has_room_for_a_scan(page)):
            return page
        original = self.pdf[page.number - 1]
        preview = _scan_under_text(original, text) if is_typed else None
        if not garbled and (preview is None if is_typed else _is_blank(original)):
            return page
        if not self.settings.ocr:
            self._leave(page, "there is no usable text layer, and conversion.ocr is off", len(text) <= _STAMP_LENGTH)
            return page
        reading = self._read(original, preview)
        if reading.has_unreadable:
            self._leave(
                page, PARTLY_READ if reading.lines else UNREADABLE, not reading.lines and len(text) <= _STAMP_LENGTH
            )
        if lines := _beyond(text, reading.lines):
            self.recognised.append(page.number)
            stamp = arrange(replace(page, after=[])).blocks
            return replace(scanned_page(page.number, lines), before=stamp, after=page.after)
        if not is_typed and not reading.has_unreadable:
            self._leave(page, "OCR made out no text", garbled)
        return page

    def _leave(self, page: Page, why: str, is_lost: bool) -> None:
        self.unread.setdefault(why, []).append(page.number)
        self.lost += is_lost

    def _read(self, page: pypdfium2.PdfPage, preview: Image.Image | None) -> Reading:
        from kh_core.convert.formats.pdf.ocr import recognise, shows_text

        if preview and not shows_text(preview, self.settings):
            return Reading([])
        picture = _render(page, _READING_SIDE)
        key = hashlib.sha256(picture.tobytes()).digest()
        if key not in self._seen:
            self._seen[key] = recognise(picture, self.settings)
        return self._seen[key]


def _has_room_for_a_scan(page: Page) -> bool:
    if len(page.words) > _FULL_PAGE_WORDS:
        return False
    return sum(word.width * word.height for word in page.words) < _FULL_PAGE * page.width * page.height


def _render(page: pypdfium2.PdfPage, side: int) -> Image.Image:
    picture: Image.Image = page.render(scale=side / max(page.get_size())).to_pil()
    return picture


def _ink(picture: Image.Image) -> Image.Image:
    """White wherever the picture has a corner, whatever its colours. Print has many, and a frame has few."""
    corners = picture.convert("L").filter(_CORNER).point(lambda level: 255 * (level > _CONTRAST))
    ImageDraw.Draw(corners).rectangle((0, 0, corners.width - 1, corners.height - 1), outline=0, width=3)
    return corners


def _is_blank(page: pypdfium2.PdfPage) -> bool:
    return _ink(_render(page, _PREVIEW_SIDE)).getbbox() is None


def _scan_under_text(page: pypdfium2.PdfPage, text: str) -> Image.Image | None:
    """The page's pictures, if they may be a scan that the text does not already transcribe. The text is left hidden."""
    images = map(_bounds, page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in images) / math.prod(page.get_size())
    if covered <= 0.5:
        return None
    texts = list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT]))
    paths = list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_PATH]))
    _show([*texts, *paths], False)
    preview = _render(page, _PREVIEW_SIDE)
    _show(paths, True)  # OCR must not read what a black bar covers
    if covered < 0.75 and (len(text) > _STAMP_LENGTH or _CAPTION.search(text)) and not _is_paper(preview):
        return None  # a large figure, which the text describes
    ink = _ink(preview)
    whole = ink.histogram()[255]
    place = pypdfium2.PdfPosConv(page, (0, 0, *preview.size, 0)).to_bitmap
    for left, bottom, right, top in map(_bounds, texts):
        xs, ys = zip(place(left - 2, top + 2), place(right + 2, bottom - 2), strict=True)
        ImageDraw.Draw(ink).rectangle((min(xs), min(ys), max(xs), max(ys)), fill=0)
    return preview if ink.histogram()[255] > max(whole / 2, _LEAST_INK) else None


def _show(parts: list[pypdfium2.PdfObject], is_shown: bool) -> None:
    for part in parts:
        pypdfium2.raw.FPDFPageObj_SetIsActive(part, is_shown)


def _is_paper(picture: Image.Image) -> bool:
    """Whether nearly all of it is pale and without colour."""
    _, saturation, brightness = picture.convert("HSV").split()
    return min(sum(saturation.histogram()[:32]), sum(brightness.histogram()[160:])) > 0.85 * math.prod(picture.size)


def _bounds(part: pypdfium2.PdfObject) -> tuple[float, float, float, float]:
    """On the page. Programs that stamp or merge PDFs wrap the old page in a form, which has its own scale."""
    bounds: tuple[float, float, float, float] = part.get_bounds()
    while part := part.container:
        bounds = part.get_matrix().on_rect(*bounds)
    return bounds


def _beyond(text_layer: str, seen: list[Piece]) -> list[Piece]:
    """The lines from OCR that the text layer lacks. Where both have one, the text layer is the more exact."""
    known = letters(text_layer)
    new = {line for line in seen if letters(line.text) not in known}
    # A short cell of a table can be found in any text by chance.
    return [line for line in seen if line in new or len(letters(line.text)) < 4] if new else []
