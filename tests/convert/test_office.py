import io
import re
import zipfile
from pathlib import Path

import docx
import odfdo
import pytest

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.converter import Converter
from tests.support import documents, office

TABLE = "| Item | Price |\n| --- | --- |\n| Tea | 2 |"
ROWS = [["Item", "Price"], ["Tea", "2"]]
AWKWARD = Path(__file__).parents[1] / "samples/awkward"


@pytest.fixture(scope="module", params=["anydoc", "docling"])
def library(request):
    return request.param


@pytest.fixture(scope="module")
def either(library):
    with Converter(Conversion(workers=1, office="fast" if library == "anydoc" else library)) as converter:
        yield converter


def test_a_word_file_keeps_its_structure_footer_and_title(either, library):
    data = documents.docx("Menu", "Fish & chips_today", ROWS, title="Canteen", footer="Prices include tax")
    result = either.convert("A.DOCX", data)
    assert result.markdown == f"## Menu\n\nFish & chips_today\n\n{TABLE}\n\nPrices include tax\n"
    assert (result.method, result.title, result.pages) == (f"{library}_docx", "Canteen", [])
    assert result.date.tzinfo


def test_a_word_file_named_as_a_pdf_is_read_as_word(converter):
    assert converter.convert("a.pdf", documents.docx("Menu", "Tea")).method == "anydoc_docx"


def test_templates_and_slide_shows_are_read(either):
    for name, data, plain, label in (
        ("a.dotx", documents.docx("Menu", "Tea"), b"document.main", b"template.main"),
        ("a.ppsx", documents.pptx([("Menu", "Tea")]), b"presentation.main", b"slideshow.main"),
    ):
        archive = zipfile.ZipFile(io.BytesIO(data))
        relabelled = documents.zipped({part: archive.read(part).replace(plain, label) for part in archive.namelist()})
        assert either.convert(name, relabelled).markdown.endswith("Menu\n\nTea\n")


def test_speaker_notes_stay_with_their_slide(either):
    result = either.convert("a.pptx", documents.pptx([("Aims", "Pause here"), ("Costs", "Mention the rent")]))
    assert result.markdown == "# Aims\n\nPause here\n\n# Costs\n\nMention the rent\n"
    assert result.pages == [(0, 1), (result.markdown.index("# Costs"), 2)]


def test_sheets_are_named_and_hidden_ones_are_listed_as_left_out(either):
    data = documents.xlsx({"North": ROWS, "Pay": [["Secret", 1]], "South": ROWS}, hidden=["Pay"], comment="Check it")
    result = either.convert("a.xlsx", data)
    assert result.pages == [(0, "North"), (result.markdown.index("## South"), "South")]
    assert result.markdown.index("Check it") < result.markdown.index("## South")
    assert "Secret" not in result.markdown
    assert "hidden sheets" in result.metadata["left_out"][0]


def test_opendocument_text_sheets_and_slides_are_read(converter):
    text = documents.opendocument("text", odfdo.Header(1, "Menu"), odfdo.Paragraph("Tea is served."))
    assert "Menu\n\nTea is served." in converter.convert("a.odt", text).markdown

    table = odfdo.Table("North")
    table.set_values(ROWS)
    sheets = converter.convert("a.ods", documents.opendocument("spreadsheet", table))
    assert (sheets.markdown, sheets.pages) == (f"## North\n\n{TABLE}\n", [(0, "North")])

    slides = [odfdo.DrawPage(name, name=name) for name in ("one", "two")]
    for slide, words in zip(slides, ("Our aims", "Our costs"), strict=True):
        slide.append(odfdo.Frame.text_frame(words, size=("9cm", "2cm"), position=("1cm", "1cm")))
    deck = converter.convert("a.odp", documents.opendocument("presentation", *slides))
    assert [page for _, page in deck.pages] == [1, 2]
    assert deck.markdown.index("Our aims") < deck.pages[1][0] <= deck.markdown.index("Our costs")


@pytest.mark.parametrize("order", [list, reversed], ids=["as published", "zipped again"])
def test_an_epub_is_read(converter, order):
    parts = office.parts_of(documents.epub("Field guide", "<h1>Ducks</h1><p>They dabble.</p>"))
    result = converter.convert("a.epub", documents.zipped(dict(order(parts.items()))))
    assert "They dabble." in result.markdown
    assert result.title == "Field guide"


def test_a_power_in_a_word_file_does_not_join_its_number(either):
    document, file = docx.Document(), io.BytesIO()
    document.add_paragraph("About 10").add_run("6").font.superscript = True
    document.save(file)
    assert either.convert("a.docx", file.getvalue()).markdown == "About 10^6\n"


def test_formulas_that_were_never_calculated_are_listed_as_left_out(either):
    data = documents.xlsx({"North": [*ROWS, ["Total", "=SUM(B2:B2)"]]})
    assert "formulas with no saved result (1)" in either.convert("a.xlsx", data).metadata["left_out"][0]

    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = {name: re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", archive.read(name)) for name in archive.namelist()}
    calculated = either.convert("a.xlsx", documents.zipped(parts))
    assert "| Total | 2 |" in calculated.markdown and not calculated.metadata


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        (
            "docx-chapter-starts-at-three.docx",
            "## 3 Brakes\n\n### 3.1 Pads\n\nReplace below two millimetres.\n\n### 3.2",
        ),
        ("docx-format-inside-word.docx", "Indoor CO2 is logged hourly by the Ventilation team. It is unacceptable"),
        ("docx-moved-sentence.docx", "in fives.\n\nInsurance is compulsory. The hirer is liable for the pianola"),
        ("docx-subclauses-restart.docx", "2. Kites\n\n- (a) None near the pylons"),
        ("docx-textbox-table.docx", "| Friday | Closed |"),
        ("pptx-smartart.pptx", "- Scratting the fruit\n- Pressing the cheese\n- Keeving slowly"),
        ("xlsx-number-formats.xlsx", "| 12.5% | £1,840.50 | 00731 | 2026-04-09 | 37:30:00 | 33% |"),
        ("xlsx-textbox.xlsx", "scaffolder arrives"),
    ],
    ids=lambda value: value[:24],
)
def test_an_awkward_file_says_once_what_office_shows(converter, name, phrase):
    assert converter.convert(name, (AWKWARD / name).read_bytes()).markdown.count(phrase) == 1


def test_a_stray_cell_far_from_the_rest_does_not_stop_a_sheet_being_read(converter):
    parts = office.parts_of(documents.xlsx({"North": [*ROWS, [None, "Stray"]]}))
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b'r="3"', b'r="9000"').replace(b'r="B3"', b'r="ZZ9000"')
    result = converter.convert("a.xlsx", documents.zipped(parts))
    assert (result.method, result.markdown) == ("anydoc_xlsx", f"## North\n\n{TABLE}\n\nStray\n")


def test_a_file_that_is_nested_without_end_is_refused_with_the_limit(converter):
    nested = "<w:sdt><w:sdtContent>" * 125 + "<w:p><w:r><w:t>Deep</w:t></w:r></w:p>" + "</w:sdtContent></w:sdt>" * 125
    parts = office.parts_of(office.word("<w:p/>"))
    parts["word/document.xml"] = parts["word/document.xml"].replace(b"<w:p/>", nested.replace("Deep", nested).encode())
    with pytest.raises(DocumentError, match=r"too deeply nested to read \(max_xml_depth\)"):
        converter.convert("a.docx", documents.zipped(parts))
