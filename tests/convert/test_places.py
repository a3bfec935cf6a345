"""Words are kept once, and apart from their neighbours, in the less usual places where a format shows them."""

import io
import json
import re

import pytest
import xlsxwriter
from pptx import Presentation

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.office.sheets import header_text
from kh_core.convert.readers import convert_file
from tests.support import documents, office
from tests.support.office import HIDDEN, NAMESPACES, paragraph, word

NAMES = {"draw": "drawing", "svg": "svg-compatible"}
ODF = 'xmlns:loext="urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0" ' + " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{NAMES.get(prefix, prefix)}:1.0"'
    for prefix in ("office", "text", "table", "style", "presentation", *NAMES)
)
TEA = "<text:p>Tea</text:p>"
NOTE = f"<text:p>Hot<text:note><text:note-body>{TEA}</text:note-body></text:note></text:p>"
HIDING = r"{\rtf1 Tea {\v Gin}\par}"


def convert(kind, data):
    return convert_file(kind, data.encode() if isinstance(data, str) else data, Conversion())


def words(kind, data):
    return " ".join(re.findall(r"\w+", convert(kind, data).markdown))


def nested(tags, content):
    for tag in reversed(tags.split()):
        content = f"<{tag.replace('@', ' ')}>{content}</{tag.partition('@')[0]}>"
    return content


def opendocument(kind, body, header=""):
    master = nested('office:master-styles style:master-page@style:name="Default" style:header', header)
    return f"<office:document {ODF}>{master}{nested(f'office:body office:{kind}', body)}</office:document>"


BOX = "draw:frame draw:text-box"
DRAWN_TABLE = nested("loext:table loext:table-row loext:table-cell", TEA)
DROP_DOWN = nested(
    'f:fieldmark@xmlns:f="urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0"',
    "".join(
        f'<f:param f:name="Dropdown_{name}" f:value="{value}"/>'
        for name, value in (("ListEntry", "Gin"), ("ListEntry", "Tea"), ("Selected", 1))
    ),
)
CELL = 'table:table@table:name="S" table:table-row table:table-cell'


def test_a_footnote_on_a_slide_follows_the_slide():
    deck = opendocument("presentation", nested(f"draw:page {BOX}", NOTE) * 2)
    assert convert("flat_xml", deck).markdown == "Hot[^1]\n\n[^1]: Tea\n\nHot[^2]\n\n[^2]: Tea\n"


@pytest.mark.parametrize(
    ("kind", "body", "header", "expected"),
    [
        ("text", nested("text:p draw:custom-shape", TEA + DRAWN_TABLE), "", "Tea Tea"),
        ("text", f"<text:p>Hot {DROP_DOWN}</text:p>", "", "Hot Tea"),
        ("text", nested(f"text:p {BOX} {BOX}", TEA), "", "Tea"),
        ("text", nested("text:p draw:frame draw:image", TEA), "", "Tea"),
        (
            "text",
            nested("text:p draw:frame", "<draw:image/><svg:title>Hot</svg:title><svg:desc>Tea</svg:desc>"),
            "",
            "Hot Tea",
        ),
        ("text", TEA, f"<text:p>Hot{nested(BOX, TEA * 2)}</text:p>", "Tea Hot Tea Tea"),
        ("text", TEA, nested('text:p text:date@text:fixed="true"', "May"), "Tea May"),
        ("presentation", nested('draw:page draw:frame@presentation:class="footer" draw:text-box', TEA), "", "Tea"),
        (
            "presentation",
            nested('draw:page draw:frame@presentation:class="title" draw:text-box text:list text:list-item', TEA),
            "",
            "Tea",
        ),
        (
            "presentation",
            nested('presentation:footer-decl@presentation:name="f"', "Tea")
            + '<draw:page presentation:use-footer-name="f"/>',
            "",
            "Tea",
        ),
        ("spreadsheet", nested(CELL, NOTE), "", "S Hot 1 1 Tea"),
        (
            "spreadsheet",
            nested(CELL, f"<text:p>Hot{nested('office:annotation', TEA)}</text:p>"),
            "",
            "S Hot Comment on A1 Tea",
        ),
        ("spreadsheet", nested(CELL, TEA), "<text:p>Draft</text:p>", "S Tea Draft"),
        ("spreadsheet", nested(CELL, TEA), "<text:p>Seite <text:page-number>1</text:page-number></text:p>", "S Tea"),
    ],
    ids=lambda value: value[-12:],
)
def test_opendocument_keeps_the_words_of_shapes_notes_and_margins(kind, body, header, expected):
    assert words("flat_xml", opendocument(kind, body, header)) == expected


def test_a_file_that_word_would_merge_in_passes_on_what_it_leaves_out():
    data = office.with_part(word('<w:altChunk r:id="added"/>'), "word/document.xml", "aFChunk", "word/a.rtf", HIDING)
    assert convert("docx", data).metadata["left_out"] == [f"word/a.rtf: {HIDDEN}"]


def test_a_message_in_rich_text_passes_on_what_it_leaves_out():
    assert convert("eml", f"Subject: Hot\nContent-Type: text/rtf\n\n{HIDING}").metadata["left_out"] == [HIDDEN]


@pytest.mark.parametrize(
    "content",
    [
        '<w:pict><v:shape xmlns:v="urn:schemas-microsoft-com:vml"><v:textpath string="Tea"/></v:shape></w:pict>',
        nested("w:drawing a:sp a:txSp a:txBody a:p a:r a:t", "Tea"),
        '<w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="Gin"/>'
        '<w:listEntry w:val="Tea"/></w:ddList></w:ffData></w:fldChar><w:fldChar w:fldCharType="end"/>',
    ],
    ids=["WordArt", "canvas", "drop-down"],
)
def test_word_keeps_drawn_words_and_a_chosen_entry(content):
    assert words("docx", word(paragraph(f"{office.run('Hot ')}<w:r>{content}</w:r>"))) == "Hot Tea"


def test_a_slide_keeps_a_date_that_was_typed():
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "May 2026"
    slide.shapes.title.element.ph.set("type", "dt")
    assert words("pptx", office.saved(deck)) == "May 2026"


def test_a_chart_keeps_the_labels_and_boxes_that_were_typed_on_it():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=S!$A$1:$A$1", "data_labels": {"value": True, "custom": [{"value": "Hot"}]}})
        book.add_worksheet("S").insert_chart("A2", chart)
    shapes = f"<c:userShapes {NAMESPACES}>{nested('a:p a:r a:t', 'Tea')}</c:userShapes>"
    data = office.with_part(file.getvalue(), "xl/charts/chart1.xml", "chartUserShapes", "xl/drawings/u.xml", shapes)
    assert words("xlsx", data).endswith("Hot Tea")


def test_a_sheets_footer_loses_only_the_word_for_page():
    assert header_text("&LBudget 2026 - &P&CDraft &P of &N&RSeite &P von &N") == "Budget 2026 - Draft"


def notebook(forms):
    return json.dumps({"cells": [{"cell_type": "code", "source": "Hot", "outputs": [{"data": forms}]}]})


OLD_BOX = r"{\*\do\dptxbx{\dptxbxtext Tea\par}}"


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("rtf", rf"{{\rtf1 Hot{{\shp{{\*\shpinst{{\shptxt Tea\par}}}}{{\shprslt{OLD_BOX}}}}}\par}}", "Hot Tea"),
        ("rtf", r"{\rtf1{\field{\*\fldinst FORMDROPDOWN{\*\formfield\ffres1{\*\ffl Gin}{\*\ffl Tea}}}}\par}", "Tea"),
        ("rtf", rf"{{\rtf1 Hot{OLD_BOX}\par}}", "Hot Tea"),
        ("rtf", r"{\rtf1 A{\footnote\trowd\cellx1\cellx2\intbl Hot\cell Tea\cell\row}\par}", "A 1 1 Hot Tea"),
        ("notebook", notebook({"text/latex": "$Tea$", "text/plain": "<display.Math object>"}), "Hot Tea"),
        ("notebook", notebook({"application/json": ["Tea"], "text/plain": "<display.JSON object>"}), "Hot Tea"),
        ("notebook", notebook({"text/plain": "<Order Tea>"}), "Hot Order Tea"),
        ("subtitles", "WEBVTT\n\n00:01.000 --> 00:02.000\n<v A>Hot</v><v B>Tea<br>now</v>", "A Hot B Tea now"),
        ("subtitles", "WEBVTT\n\n00:01.000 --> 00:02.000\n<ruby>遠足<rt>えんそく</rt></ruby>", "遠足"),
        ("asciidoc", "[verse, Ada]\n....\nTea\n....\n", "verse Ada Tea"),
        ("asciidoc", "----Hot\nTea\n", "Hot Tea"),
        ("calendar", "BEGIN:VEVENT\nSUMMARY:Hot\nX-ALT-DESC;FMTTYPE=text/html:<p>Tea</p>\nEND:VEVENT\n", "Hot Tea"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_text_formats_keep_what_they_show(kind, text, expected):
    assert words(kind, text) == expected


@pytest.mark.parametrize(("state", "shown"), [(r"\ffres1", "☒"), (r"\ffres25\ffdefres1", "☒"), (r"\ffres25", "☐")])
def test_a_tick_box_in_rich_text_shows_its_state(state, shown):
    field = rf"{{\field{{\*\fldinst FORMCHECKBOX{{\*\formfield{state}}}}}{{\fldrslt }}}}"
    assert convert("rtf", rf"{{\rtf1{field} Tea\par}}").markdown == f"{shown} Tea\n"


def test_a_book_keeps_text_that_is_marked_as_literal():
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="a.opf"/></container>',
        "a.opf": '<book><manifest><item id="a" href="a.xhtml"/></manifest><spine><itemref idref="a"/></spine></book>',
        "a.xhtml": "<html><script>//<![CDATA[\nGin\n//]]></script><pre><![CDATA[Hot <Tea>]]></pre></html>",
    }
    assert words("epub", documents.zipped(parts)) == "Hot Tea"
