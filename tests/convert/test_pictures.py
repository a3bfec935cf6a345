import io
import random

import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFilter, ImageFont

from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.picture import read_picture

TEXT = "Deliveries arrive\nbefore the market"


def printed(text=TEXT, mode="L", paper="white", ink="black"):
    image = Image.new(mode, (260, 90), paper)
    ImageDraw.Draw(image).text((15, 12), text, fill=ink, font=ImageFont.load_default(24), spacing=8)
    return image


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def read(data, **settings):
    return read_picture(data, Conversion(**settings))


def mirrored(kind):
    """OCR could not read this by turning it."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 5
    return saved(printed().transpose(Image.Transpose.TRANSPOSE), kind, exif=exif)


PICTURES = {
    "webp": lambda: saved(printed(), "WEBP"),
    "cmyk": lambda: saved(printed().convert("CMYK"), "JPEG"),
    "exif in a jpeg": lambda: mirrored("JPEG"),
    "exif in a tiff": lambda: mirrored("TIFF"),
    "black on nothing": lambda: saved(printed(mode="RGBA", paper=(0, 0, 0, 0)), "PNG"),
    "white on nothing": lambda: saved(printed(mode="RGBA", paper=(255, 255, 255, 0), ink="white"), "PNG"),
    "sixteen bits": lambda: saved(printed(ink=40).convert("I").point(lambda v: v * 257).convert("I;16"), "PNG"),
    "fax": lambda: saved(
        printed().resize((780, 135)).convert("1", dither=Image.Dither.NONE), "TIFF", compression="group3", dpi=(204, 98)
    ),
    "on its left side": lambda: saved(printed().rotate(90, expand=True), "PNG"),
    "on its right side": lambda: saved(printed().rotate(270, expand=True), "PNG"),
    "upside down": lambda: saved(printed().rotate(180), "PNG"),
}


@pytest.mark.parametrize("picture", PICTURES)
def test_a_picture_reads_the_same_however_it_was_saved(picture):
    assert read(PICTURES[picture]()).parts == [(None, TEXT)]


def test_a_tiff_keeps_its_pages_and_lists_those_without_text():
    draft = read(saved(printed("First leaf"), "TIFF", save_all=True, append_images=[printed(""), printed("Last leaf")]))
    assert draft.parts == [(1, "First leaf"), (2, ""), (3, "Last leaf")]
    assert draft.left_out == ["pages on which OCR made out no text: 2"]


def test_a_long_receipt_is_not_cut_through_a_line():
    receipt = Image.new("L", (260, 1100), "white")
    receipt.paste(printed(), (0, 720))
    assert read(saved(receipt, "PNG")).parts[0][1].split() == TEXT.split()


def test_a_lone_line_on_a_large_page_is_read():
    page = Image.new("L", (2480, 3508), "white")
    page.paste(printed("Backup failed"), (300, 400))
    assert read(saved(page, "PNG")).parts == [(None, "Backup failed")]


def test_a_word_that_a_line_break_cuts_is_whole():
    assert read(saved(printed("The old embank-\nment gave way"), "PNG")).parts == [
        (None, "The old embankment gave way")
    ]


def test_a_photo_without_text_has_nothing_to_read():
    blots = Image.frombytes("RGB", (40, 30), random.Random(1).randbytes(3600)).resize((1200, 900))
    with pytest.raises(NothingToRead, match="no text"):
        read(saved(blots.filter(ImageFilter.SHARPEN), "JPEG"))


def test_without_ocr_a_picture_has_nothing_to_read():
    with pytest.raises(NothingToRead, match="ocr is off"):
        read(saved(printed(), "PNG"), ocr=False)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_picture_of_too_many_pixels_is_refused_by_its_header(side):
    small = saved(Image.new("L", (300, 300)), "JPEG")
    with pytest.raises(DocumentError, match="120 megapixels"):
        read(small.replace((300).to_bytes(2) * 2, side.to_bytes(2) * 2, 1))


def test_a_tiff_of_too_many_pages_is_refused():
    with pytest.raises(DocumentError, match="max_pages"):
        read(saved(printed(), "TIFF", save_all=True, append_images=[printed()]), max_pages=1)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_a_picture_that_is_cut_short_fails_and_is_not_skipped(kind):
    with pytest.raises(DocumentError, match="cut short") as failure:
        read(saved(printed(), kind)[:900])
    assert not isinstance(failure.value, NothingToRead)
