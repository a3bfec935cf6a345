"""What a PDF says besides plain, upright lines."""

import io
import re
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.pdf import read_pdf
from kh_core.convert.quality import accept
from tests.support.pdfs import SIDE, annotation, drawn, prose, rule, square, table, text, tick_box

SAMPLES = Path(__file__).parents[1] / "samples" / "awkward"
LINES = ("A sheet turned by the viewer lists the winding holes between", "the two basins, with their lengths.")


def convert(data, **settings):
    return accept(read_pdf(data, Conversion(**settings)))


def said(data):
    return " ".join(convert(data).markdown.split())


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("annotations", ["Stall name: Gingerbread Corner", "> Comment: Deadline moved to Candlemas"]),
        ("hyphenation", ["old embankment and", "complete reconstruction.", "long-term", "HX-2291"]),
        ("rotated", ["hoggin every third year, and the lock", "winding holes between the two basins, with their"]),
        ("scan-with-long-stamp", ["under reference 88-1204", "thatching reed"]),
        ("table-across-pages", ["| Crate 35 | 55 | 545 | | Crate 36 | 56 | 552 | | Crate 37 |"]),
        ("ticked-first-box", ["[x] Vegan [ ] Coeliac"]),
    ],
)
def test_an_awkward_pdf_says_what_it_shows(name, phrases):
    markdown = said((SAMPLES / f"pdf-{name}.pdf").read_bytes())
    assert [phrase for phrase in phrases if phrase not in markdown] == []


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_page_reads_as_an_upright_one(angle):
    page = prose(*LINES) + table([["Lock", "Rise"], ["Hatton", "7"], ["Foxton", "9"]], top=200)
    assert said(drawn(page, rotate=angle)) == said(drawn(page))


@pytest.mark.parametrize("angle", [90, 270])
def test_the_upright_heading_of_a_sideways_page_is_kept_whole(angle):
    x, y, step = (100, 600, 14) if angle == 90 else (600, 100, -14)
    sideways = "".join(text(x + step * number, y, line, angle=angle) for number, line in enumerate(LINES))
    markdown = said(drawn(text(60, 30, "Quarterly report on the little waterways") + sideways))
    assert " ".join(LINES) in markdown
    assert "Quarterly report on the little waterways" in markdown


@pytest.mark.parametrize(
    ("left", "right", "word"),
    [
        ("main", "tenance", "maintenance"),
        ("with", "out", "without"),
        ("neighbour", "hood", "neighbourhood"),
        ("Kuber", "netes", "Kubernetes"),
        ("cost", "effective", "cost-effective"),
        ("colour", "coded", "colour-coded"),
        ("state-of-the", "art", "state-of-the-art"),
        ("Anglo", "Saxon", "Anglo-Saxon"),
        ("pre", "and", "pre- and"),
        ("dem", "and", "demand"),
        ("1", "2", "1-2"),
    ],
)
def test_a_hyphen_at_a_lines_end_stays_only_if_the_word_has_one(left, right, word):
    page = prose(f"The committee met 12 times and asked the surveyor about the {left}-", f"{right} matter this year.")
    assert f"about the {word} matter" in said(drawn(page))


@pytest.mark.parametrize("word", ["co-operate", "dataset"])
def test_a_broken_word_is_spelt_as_the_document_spells_it_elsewhere(word):
    left, right = ("co", "operate") if "-" in word else ("data", "set")
    pages = prose(f"The committee asked about the word {left}-", f"{right} this year."), prose(f"It is {word} here.")
    assert f"the word {word} this year" in said(drawn(*pages))


def test_a_german_compound_is_not_taken_for_two_english_words():
    page = prose("Der Ausschuss besuchte gestern zusammen unseren Winter-", "sport und schrieb einen langen Bericht.")
    assert "Wintersport" in said(drawn(page))


def test_a_document_that_breaks_no_words_keeps_the_hyphens_that_end_its_lines():
    page = prose("Their long-term plan is a long-", "term one, with XML-", "based tools for the in-", "home market.")
    assert said(drawn(page)) == "Their long-term plan is a long-term one, with XML-based tools for the in-home market."


def test_a_space_that_a_slanted_letter_leans_over_still_parts_two_words():
    slanted = "BT /F 11 Tf 1 0 0.333 1 60 586 Tm [(the Harbours Act of) -300 (2012 applies.)] TJ ET\n"
    assert said(drawn(prose("The trustees of the two basins agree that") + slanted)).endswith("Act of 2012 applies.")


def test_a_word_that_a_page_break_cuts_is_whole():
    assert "old embankment, they" in said(drawn(prose("They walked the old embank-"), prose("ment, they said.")))


def test_each_box_shows_its_state_beside_its_label():
    page = text(60, 100, "Member?") + text(150, 100, "Yes") + text(230, 100, "No") + text(60, 130, "I agree")
    boxes = [tick_box(132, 101, "a", False), tick_box(212, 101, "b", True), tick_box(150, 131, "c", True)]
    assert said(drawn(page, annotations=boxes)) == "Member? [ ] Yes [x] No I agree [x]"


def test_a_box_in_a_table_is_in_its_cell():
    page = table([["Check", "Passed", "Failed"], ["Brakes", "", ""], ["Lights", "", ""]])
    boxes = [tick_box(200 + 130 * x, 136 + 20 * y, f"b{x}{y}", x == y) for x in (0, 1) for y in (0, 1)]
    assert "| Brakes | [x] | [ ] | | Lights | [ ] | [x] |" in said(drawn(page, annotations=boxes))


@pytest.mark.parametrize("mark", [rule(60, 120, 70, 110) + rule(60, 110, 70, 120), text(62, 118, "X", 8)])
def test_a_box_that_is_only_drawn_shows_its_state(mark):
    page = square(60, 100) + text(76, 99, "Tea") + square(60, 120) + text(76, 119, "Coffee") + mark
    assert said(drawn(page)) == "[ ] Tea [x] Coffee"


def test_a_value_that_the_file_does_not_draw_is_read_unless_it_is_hidden():
    fields = [
        annotation("Widget", 120, 103, "/FT /Tx /T (t1) /V (Ada Quill)", width=200),
        annotation("Widget", 120, 303, "/FT /Tx /T (t2) /TU (Town) /V (Leeds)", width=200),
        annotation("Widget", 120, 403, "/FT /Tx /T (t3) /V (internal) /F 2", width=200),
        annotation("Widget", 120, 503, "/FT /Tx /T (t4) /V (swordfish) /Ff 8192", width=200),
    ]
    assert re.fullmatch(r"Name: Ada Quill (Town: )?Leeds", said(drawn(text(60, 100, "Name:"), annotations=fields)))


def test_a_comment_quotes_the_text_that_it_marks():
    corners = f"58 {SIDE - 90} 98 {SIDE - 90} 58 {SIDE - 103} 98 {SIDE - 103}"
    note = annotation("Highlight", 58, 103, f"/Contents (Which one?) /QuadPoints [{corners}]", width=40)
    assert said(drawn(prose(*LINES), annotations=[note])).endswith('> Comment on "A sheet": Which one?')


def on_a_scan(printed, overlay, share=1, paper="white"):
    """A page that is a picture of the words, wrapped in a form as stamping programs do, under a drawing."""
    image = Image.new("RGB", (SIDE, SIDE), paper)
    ImageDraw.Draw(image).text((60, 400), printed, fill="black", font=ImageFont.load_default(24), anchor="ls")
    image.save(scan := io.BytesIO(), "PDF", resolution=720)
    document = pypdfium2.PdfDocument.new()
    page = document.new_page(SIDE, SIDE)
    for source, zoom in (scan, 10 * share), (drawn(overlay), 1):
        layer = pypdfium2.PdfDocument(source).page_as_xobject(0, document).as_pageobject()
        layer.transform(pypdfium2.PdfMatrix().scale(zoom, zoom))
        page.insert_obj(layer)
    page.gen_content()
    document.save(file := io.BytesIO())
    return file.getvalue()


def test_a_scan_is_read_under_a_long_signature_block():
    block = prose(*(f"Signed digitally by clerk {number} of the county records office." for number in range(12)))
    result = convert(on_a_scan("Twelve bales of reed", block))
    assert "clerk 11 of the county" in result.markdown
    assert result.markdown.endswith("Twelve bales of reed\n")


def test_ocr_does_not_read_what_a_black_bar_covers():
    page = text(60, 30, "Released by the clerk") + f"210 {SIDE - 410} 300 40 re f\n"
    assert said(on_a_scan("Our agent is      Marlowe", page)).strip("# ") == "Released by the clerk Our agent is"


@pytest.mark.parametrize(("paper", "is_scan"), [("white", True), ("lightblue", False)])
def test_a_shrunken_scan_is_told_from_a_large_figure(paper, is_scan):
    result = convert(on_a_scan("Twelve bales of reed", prose(*LINES, *LINES, top=30), 0.8, paper), ocr=False)
    assert ("left_out" in result.metadata) == is_scan


@pytest.mark.parametrize("printed", ["Twelve bales of reed", ""])
def test_a_transcribed_scan_and_a_plain_background_need_no_ocr(printed):
    result = convert(on_a_scan(printed, text(60, 400, "Twelve bales of reed", 24)), ocr=False)
    assert "left_out" not in result.metadata
