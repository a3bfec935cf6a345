import pytest
from lxml import etree
from pptx import Presentation
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from kh_core.base.errors import DocumentError
from tests.support import documents, office
from tests.support.office import HIDDEN, NAMESPACES, read, saved

BOX = (0, 0, 900_000, 900_000)


def deck_of(*titles):
    deck = Presentation()
    for title in titles:
        deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    return deck


def text_box(shapes, text):
    box = shapes.add_textbox(*BOX)
    box.text = text
    return box


def test_hidden_and_empty_slides_keep_their_numbers_and_hidden_things_are_listed():
    deck = deck_of("Aims", "Redundancies", "", "Costs")
    deck.slides[1].element.set("show", "0")
    deck.slides[1].notes_slide.notes_text_frame.text = "Say nothing"
    text_box(deck.slides[3].shapes, "Old price").element.nvSpPr.cNvPr.set("hidden", "1")
    result = read("pptx", saved(deck))
    assert (result.markdown, result.pages) == ("# Aims\n\n# Costs\n", [(0, 1), (8, 4)])
    assert result.metadata["left_out"] == [HIDDEN]


def test_a_slide_has_its_title_first_then_grouped_boxes_footers_and_comments():
    deck = deck_of("Aims")
    shapes = deck.slides[0].shapes
    power = text_box(shapes.add_group_shape().shapes, "10").text_frame.paragraphs[0].add_run()
    power.text = "6"
    power.font._element.set("baseline", "30000")
    etree.SubElement(text_box(shapes, "Internal").element.nvSpPr[-1], f"{{{shapes.element.nsmap['p']}}}ph", type="ftr")
    shapes.element.append(shapes.title.element)
    comments = f"<p:cmLst {NAMESPACES}><p:cm><p:text>Too bold</p:text></p:cm></p:cmLst>"
    data = office.with_part(saved(deck), "ppt/slides/slide1.xml", "comments", "ppt/comments/comment1.xml", comments)
    assert read("pptx", data).markdown == "# Aims\n\n10^6\n\nInternal\n\nComment: Too bold\n"


def test_a_charts_values_stay_with_their_categories_past_a_gap():
    deck, bars, dots = deck_of("Sales"), CategoryChartData(), XyChartData()
    bars.categories = ["May", "June", "July"]
    bars.add_series("Tea", [1, None, 3])
    dots.add_series("Cocoa").add_data_point(7, 8)
    deck.slides[0].shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *BOX, bars)
    deck.slides[0].shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, *BOX, dots)
    assert read("pptx", saved(deck)).markdown == (
        "# Sales\n\n|  | Tea |\n| --- | --- |\n| May | 1 |\n| June |  |\n| July | 3 |\n\n"
        "|  | Cocoa |\n| --- | --- |\n| 7 | 8 |\n"
    )


def test_the_lines_of_a_smartart_box_stay_separate_words():
    deck = deck_of("Staff")
    frame = f"<p:graphicFrame {NAMESPACES}>{office.SMARTART_FRAME}</p:graphicFrame>"
    deck.slides[0].shapes.element.append(etree.fromstring(frame))
    data = office.with_part(saved(deck), "ppt/slides/slide1.xml", "diagramData", "ppt/diagrams/d.xml", office.SMARTART)
    assert read("pptx", data).markdown == "# Staff\n\n- Head gardener\n"


def test_a_deck_with_a_missing_slide_fails_rather_than_serving_part():
    parts = office.parts_of(saved(deck_of("Aims", "Costs")))
    del parts["ppt/slides/slide2.xml"]
    with pytest.raises(DocumentError, match="only 1 of 2"):
        read("pptx", documents.zipped(parts))


def test_a_deck_over_the_page_limit_is_refused():
    with pytest.raises(DocumentError, match="max_pages"):
        read("pptx", saved(deck_of("Aims", "Costs")), max_pages=1)


def test_a_shape_that_is_a_link_keeps_its_words_in_an_opendocument_deck(converter):
    names = {"office": "office", "draw": "drawing", "text": "text"}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    shape = "<draw:a><draw:frame><draw:text-box><text:p>Book a visit</text:p></draw:text-box></draw:frame></draw:a>"
    body = f"<office:body><office:presentation><draw:page>{shape}</draw:page></office:presentation></office:body>"
    deck = f"<office:document {spaces}>{body}</office:document>"
    assert converter.convert("a.fodp", deck.encode()).markdown == "Book a visit\n"
