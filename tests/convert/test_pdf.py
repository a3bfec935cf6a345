import io
import subprocess
import sys
from datetime import UTC, datetime

import pypdfium2
import pytest

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.readers import convert_file
from tests.support import documents


def pages_of(result):
    ends = [offset for offset, _ in result.pages[1:]] + [None]
    return {page: result.markdown[start:end].strip() for (start, page), end in zip(result.pages, ends, strict=True)}


def test_text_keeps_its_page_past_a_blank_one(converter):
    result = converter.convert("a.pdf", documents.pdf(["First things", "", "Last things"], title="Minutes"))
    assert pages_of(result) == {1: "First things", 3: "Last things"}
    assert (result.title, result.date) == ("Minutes", datetime(2024, 3, 1, 11, tzinfo=UTC))
    assert result.metadata == {"page_count": 3}


def test_printed_page_numbers_go_and_other_lone_numbers_stay(converter):
    pages = ["Cover\n2024", "One\n11", "Two\n12", "Three\nPage 4 of 20", "Total\n480"]
    assert converter.convert("a.pdf", documents.pdf(pages)).markdown.split() == [
        "Cover",
        "2024",
        "One",
        "Two",
        "Three",
        "Total",
        "480",
    ]


def test_quotation_marks_built_from_single_ones_are_joined(converter):
    data = documents.pdf(["The term ``net sales`` is defined below."], characters={"`": "’"})
    assert converter.convert("a.pdf", data).markdown == 'The term "net sales" is defined below.\n'


def test_a_stamped_scan_keeps_its_stamp_once_and_gains_its_text(converter):
    data = documents.stamped(documents.scan("Signed in Bergen"), "Received 4 March")
    assert converter.convert("a.pdf", data).markdown.strip("# ") == "Received 4 March\n\nSigned in Bergen\n"


def test_an_attached_file_is_read_as_a_member(converter):
    document = pypdfium2.PdfDocument(documents.pdf(["Covering letter"]))
    document.new_attachment("terms.txt").set_data(b"Payment within thirty days")
    document.save(file := io.BytesIO())
    pages = pages_of(converter.convert("a.pdf", file.getvalue()))
    assert pages[1] == "Covering letter"
    assert pages["terms.txt"].endswith("Payment within thirty days")


def test_a_title_that_a_program_made_up_is_ignored(converter):
    assert converter.convert("a.pdf", documents.pdf(["Text"], title="Microsoft Word - draft3.doc")).title is None


def test_a_1200_page_pdf_arrives_whole(converter):
    texts = {number: f"This is the text of leaf {number} in the book." for number in range(1, 1201)}
    assert pages_of(converter.convert("a.pdf", documents.pdf(list(texts.values())))) == texts


def test_ocr_reads_just_the_pages_without_text(converter):
    result = converter.convert("a.pdf", documents.joined(documents.pdf(["Typed"]), documents.scan("Signed in Bergen")))
    assert pages_of(result) == {1: "Typed", 2: "Signed in Bergen"}
    assert (result.method, result.metadata["ocr_pages"]) == ("liteparse+rapidocr", [2])


def test_without_ocr_a_scanned_page_is_listed_and_a_mostly_scanned_file_fails():
    typed, scan, settings = documents.pdf(["Typed"]), documents.scan("Signed"), Conversion(ocr=False)
    result = convert_file("pdf", documents.joined(typed, scan), settings)
    assert result.metadata["left_out"] == ["page 2: there is no usable text layer, and conversion.ocr is off"]
    with pytest.raises(DocumentError, match="only 1 of 3 pages"):
        convert_file("pdf", documents.joined(typed, scan, scan), settings)


@pytest.mark.slow
def test_a_garbled_text_layer_is_replaced_by_ocr(converter):
    text = "Payment is due within thirty days"
    data = documents.pdf([text], characters={letter: chr(0xE000 + ord(letter)) for letter in text if letter != " "})
    assert converter.convert("a.pdf", data).markdown == f"{text}\n"


def test_arabic_is_in_logical_order_with_its_ligatures(converter):
    letters = {"a": "م", "b": "لا", "c": "س", "d": "ل", "e": "ا", "f": "ك", "g": "ي", "h": "ع"}
    result = converter.convert("a.pdf", documents.pdf(["afgdh abcde"], characters=letters))
    assert result.markdown == "السلام عليكم\n"


@pytest.mark.parametrize(
    ("drawn", "read"),
    [
        ("1,250.75 cba NEW XL 365 fed", "דהו NEW XL 365 אבג 1,250.75"),
        ("cbaNEW fed", "דהו NEW אבג"),
        ("cba 20 10 fed", "דהו 10 20 אבג"),
        ("cba (fed) cba", "אבג (דהו) אבג"),
        (r"cba \)fed\( cba", "אבג (דהו) אבג"),
    ],
)
def test_numbers_latin_words_and_brackets_keep_their_sense_in_a_hebrew_line(drawn, read):
    data = documents.pdf([drawn], characters=dict(zip("abcdef", "אבגדהו", strict=True)))
    assert convert_file("pdf", data, Conversion()).markdown == f"{read}\n"


def test_a_right_to_left_page_that_only_pdfium_can_read_keeps_its_words():
    data = documents.pdf(["cba"], characters=dict(zip("abc", "אבג", strict=True)))
    result = convert_file("pdf", data.replace(b"/Type /Page ", b"/Kind /Page "), Conversion())
    assert (result.method, result.markdown) == ("liteparse", "אבג\n")


def test_pdf_html_and_csv_do_not_import_docling():
    script = """
import sys
from kh_core.catalog.conversion import Conversion
from kh_core.convert.readers import convert_file
for kind, data in ("pdf", sys.stdin.buffer.read()), ("html", b"<p>Text"), ("csv", b"a,b"):
    convert_file(kind, data, Conversion())
print(*{"docling", "docling_core", "rapidocr"} & set(sys.modules))
"""
    run = subprocess.run([sys.executable, "-c", script], input=documents.pdf(["Text"]), capture_output=True, check=True)
    assert run.stdout.strip() == b""
