"""Scans, photographs and screenshots, read by OCR."""

import io
import re
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageOps, ImageStat

from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.pdf.arrangement import arrange
from kh_core.convert.formats.pdf.scanned_page import PARTLY_READ, UNREADABLE, Reading, scanned_page
from kh_core.convert.formats.pdf.writing import written
from kh_core.convert.quality import refuse_long
from kh_core.convert.result import Draft

MOST_PIXELS = 120_000_000  # of one page: A1 at 300 dpi has 70 million

_TOO_LARGE = f"the picture is over the limit of {MOST_PIXELS // 1_000_000} megapixels: save it at a lower resolution"
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP")
_WORD = re.compile(r"[^\W_]{3}|[\u3040-\u9fff]{2}")  # OCR sees a stray letter or two in leaves and brickwork
_LEAST_SIDE = 10  # pixels


def read_picture(data: bytes, settings: Conversion) -> Draft:
    if not settings.ocr:
        raise NothingToRead("pictures are read by OCR, and conversion.ocr is off")
    readings = dict(enumerate((_read(page, settings) for page in _pages(data, settings.max_pages)), 1))
    sheets = [arrange(scanned_page(number, reading.lines)) for number, reading in readings.items() if reading.lines]
    unreadable = [str(number) for number, reading in readings.items() if reading.has_unreadable]
    if not sheets:
        raise DocumentError(UNREADABLE) if unreadable else NothingToRead("OCR made out no text in the picture")
    texts = dict(written(sheets))
    if len(readings) == 1:
        return Draft([(None, texts[1])], "rapidocr", left_out=[PARTLY_READ] if unreadable else [])
    draft = Draft(
        [(number, texts.get(number, "")) for number in readings], "rapidocr", metadata={"page_count": len(readings)}
    )
    if blank := [
        str(number) for number, reading in readings.items() if not reading.lines and not reading.has_unreadable
    ]:
        draft.left_out.append(f"pages on which OCR made out no text: {', '.join(blank)}")
    if unreadable:
        draft.left_out.append(f"pages {', '.join(unreadable)}: {UNREADABLE}")
    return draft


def _read(page: Image.Image, settings: Conversion) -> Reading:
    from kh_core.convert.formats.pdf.ocr import recognise, shows_text

    if min(page.size) < _LEAST_SIDE or not shows_text(page, settings):
        return Reading([])
    reading = recognise(page, settings)
    return reading if any(_WORD.search(line.text) for line in reading.lines) else reading._replace(lines=[])


def _pages(data: bytes, max_pages: int) -> Iterator[Image.Image]:
    """Each page as a viewer shows it. Only a TIFF has several: the frames of other files are films or previews."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
            refuse_long(count, max_pages)
            for number in range(count):
                image.seek(number)
                if image.width * image.height > MOST_PIXELS:
                    raise DocumentError(_TOO_LARGE)
                yield ImageOps.exif_transpose(_with_square_pixels(_opaque(image)))
    except Image.DecompressionBombError:
        raise DocumentError(_TOO_LARGE) from None
    except (OSError, SyntaxError, EOFError):  # Pillow's ways of saying that a file is broken
        raise DocumentError("the picture is damaged or cut short: copy or export it again from its original") from None


def _opaque(image: Image.Image) -> Image.Image:
    """In eight-bit grey or colour, with a background that its ink shows up on."""
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white
        wide = image.convert("F")
        lightest = float(np.asarray(wide).max()) or 1
        return wide.point(lambda value: value * (255 / lightest)).convert("L")
    if not image.has_transparency_data:
        return image.convert("L" if image.mode in ("1", "L") else "RGB")
    layer = image.convert("RGBA")
    ink = ImageStat.Stat(layer.convert("L"), layer.getchannel("A"))
    is_pale = ink.sum[0] > 240 * ink.count[0]
    page = Image.alpha_composite(Image.new("RGBA", layer.size, "black" if is_pale else "white"), layer).convert("RGB")
    page.info = layer.info
    return page


def _with_square_pixels(image: Image.Image) -> Image.Image:
    """A fax has half as many dots to the inch down the page as across it."""
    across, down = image.info.get("dpi", (1, 1))
    return image.resize((image.width, image.height * 2)) if 0 < 1.5 * down < across < 2.5 * down else image
