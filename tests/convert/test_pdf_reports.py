"""What a reader takes from a long report: whole statements, an outline, a title and a date."""

import re
from datetime import date

import pytest

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.pdf import read_pdf
from kh_core.convert.markdown import pipe_table
from kh_core.convert.quality import accept
from tests.support.pdfs import SIDE, drawn, prose, rule, text

BODY = (
    "The harbour board met in each month of the year and kept a close watch over the dredging of the",
    "outer channel, which took longer than the engineers had allowed for and cost a good deal more than",
    "they had promised.",
)
HEADER = ["", "Year ended 31 March 2024", "Year ended 31 March 2023"]
ROWS = [
    ["Operating activities:", "", ""],
    ["Mooring fees", "$ 12,400", "$ 11,950"],
    ["Wages", "(8,105)", "(7,660)"],
    ["Investing activities", "", ""],
    ["Purchases of cranes and of the new dredger", "(1,577)", "(1,373)"],
    ["Net cash", "$ 2,718", "$ 2,917"],
]


def convert(*pages, **more):
    return accept(read_pdf(drawn(*pages, **more), Conversion()))


def headings(*pages, **more):
    return re.findall(r"(?m)^#.*", convert(*pages, **more).markdown)


def statement(layout, top=100):
    """Figures set to the right, with their signs apart, a wrapped label, and a heading over both years."""
    page = text(415, top, "Year ended 31 March", 9, bold=True) + rule(380, top + 3, 540, top + 3)
    page += text(410, top + 14, "2024", 9, bold=True) + text(495, top + 14, "2023", 9, bold=True)
    lines = [*ROWS[:4], ["Purchases of cranes and", "", ""], ["of the new dredger", *ROWS[4][1:]], ROWS[5]]
    for number, (label, *figures) in enumerate(lines):
        y = top + 30 + 13 * number
        if layout == "shading" and number in (1, 3, 6):
            page += f"q 0.8 0.9 1 rg 60 {SIDE - y - 3} 480 13 re f 458 {SIDE - y - 3} 2 13 re f Q\n"
        leader = "." * (110 - 2 * len(label)) if layout == "leaders" and figures[0] else ""
        page += text(60, y, label + leader, 9, bold=label == "Investing activities")
        for right, figure in zip((455, 540), figures, strict=True):
            sign, _, digits = figure.rpartition(" ")
            page += text(right - 75, y, sign, 9) + text(right - 4.5 * len(digits), y, digits, 9)
    return page


@pytest.mark.parametrize("layout", ["alignment", "shading", "leaders"])
def test_a_statement_is_one_table_under_its_caption_and_units(layout):
    page = text(60, 60, "Cash flows", 14, bold=True) + text(60, 78, "(In thousands)", 9, bold=True)
    markdown = convert(page + statement(layout) + prose(*BODY, top=240)).markdown
    assert markdown == f"# Cash flows\n\n(In thousands)\n\n{pipe_table([HEADER, *ROWS])}\n\n{' '.join(BODY)}\n"


def test_a_second_header_starts_a_second_table():
    table = pipe_table([HEADER, *ROWS])
    assert convert(statement("alignment") + statement("alignment", 230)).markdown == f"{table}\n\n{table}\n"


def test_a_row_of_figures_is_never_a_header():
    rows = [["Cash", "1,023"], ["Stock", "4,310"], ["Debtors", "2,118"]]
    page = "".join(
        text(60, 100 + 14 * n, label) + text(300, 100 + 14 * n, sum_) for n, (label, sum_) in enumerate(rows)
    )
    assert convert(page).markdown == f"{pipe_table([['', ''], *rows])}\n"


def test_columns_of_prose_are_read_one_after_the_other_and_a_cut_sentence_is_whole():
    left = [
        "The wardens walked the whole length of",
        "the dyke in the first week of spring and",
        "soon came upon a place where the em-",
    ]
    right = [
        "bankment had slumped into the drain",
        "and had to be made good with clay from",
        "the pit beside the pumping station.",
    ]
    page = "".join(
        text(x, 100 + 14 * n, line) for x, lines in ((330, right), (60, left)) for n, line in enumerate(lines)
    )
    assert convert(page).markdown == f"{' '.join(left).removesuffix('-')}{' '.join(right)}\n"


def test_columns_of_two_lines_are_not_read_across():
    page = text(60, 100, "The wardens walked the whole length of") + text(60, 114, "the dyke and")
    page += text(330, 100, "found two places where") + text(330, 114, "it had slumped.")
    assert "the dyke and found two places where it had" in convert(page).markdown


def test_an_accent_that_is_drawn_apart_goes_on_its_letter():
    assert convert(prose("Die Pr¨ufung im Caf´e, and it´s done")).markdown == "Die Prüfung im Café, and it´s done\n"


def test_running_headers_and_footers_are_kept_once_and_are_no_headings():
    pages = [
        text(60, 30, "Table of Contents", bold=True)
        + text(60, 70, f"Wharf {name}", 14, bold=True)
        + prose(*BODY, f"It is the {name} one.", top=130)
        + text(60, 400 + 20 * number, f"Harbour Board accounts, page {number}", 8)
        for number, name in enumerate(["north", "south", "east", "west", "old"], 1)
    ]
    markdown = convert(*pages).markdown
    assert (markdown.count("Table of Contents"), markdown.count("Harbour Board accounts")) == (1, 1)
    assert markdown.count("The harbour board met") == 5
    assert re.findall(r"(?m)^# (\w+)", markdown) == ["Wharf"] * 5


def test_a_total_or_a_sentence_that_ends_every_page_is_not_a_footer():
    total = text(60, 660, "Total due") + text(400, 660, "120.00")
    pages = [prose(*BODY, top=200) + (total if n < 4 else text(60, 300, f"Berth {n + 1} is free.")) for n in range(9)]
    markdown = convert(*pages).markdown
    assert (markdown.count("120.00"), markdown.count("is free."), markdown.count("had promised")) == (4, 5, 9)


def sections(*titles):
    """Each is a text, a size and whether it is bold."""
    return "".join(
        text(60, 130 + 90 * number, title, size, bold=bold) + prose(*BODY, top=152 + 90 * number)
        for number, (title, size, bold) in enumerate(titles)
    )


def test_headings_of_one_type_have_one_level_on_every_page():
    first = sections(("Trade", 16, True), ("Imports", 13, True), ("Timber", 11, True))
    second = sections(("Grain", 11, True), ("Exports", 13, True))
    assert headings(first, second) == ["# Trade", "## Imports", "### Timber", "### Grain", "## Exports"]


@pytest.mark.parametrize(
    "titles", [("1 Trade", "1.1 Imports", "1.1.1 Timber", "2 Works"), ("PART I", "Item 1. Trade", "Timber", "PART II")]
)
def test_numbering_sets_the_levels_of_headings_in_one_type(titles):
    found = headings(sections(*((title, 11, True) for title in titles)))
    assert found == [f"{'#' * level} {title}" for level, title in zip((1, 2, 3, 1), titles, strict=True)]


def test_a_bookmark_makes_a_heading_of_plain_type_and_outranks_larger_type():
    page = sections(("Harbour works", 11, False), ("Cranes", 14, True))
    assert headings(page, bookmarks=[("Cover", 1), ("HARBOUR WORKS", 1)]) == ["# Harbour works", "## Cranes"]


def test_tags_give_headings_their_levels():
    titles = [text(60, 100 + 100 * number, title) for number, title in enumerate(["Harbour works", "Cranes"])]
    page = "".join(
        f"/H <</MCID {n}>> BDC {title} EMC\n{prose(*BODY, top=114 + 100 * n)}" for n, title in enumerate(titles)
    )
    assert headings(page, tags=["H1", "H2"]) == ["# Harbour works", "## Cranes"]


def test_a_word_of_a_heading_is_not_split():
    page = sections(("Balance Shee t", 14, True), ("Schedule A", 14, True)) + prose("See the sheet.", top=400)
    assert headings(page) == ["# Balance Sheet", "# Schedule A"]


COVER = text(60, 60, "Harbour Board", 12, bold=True) + text(60, 100, "Dredging the channel", 24) + prose(*BODY, top=300)


@pytest.mark.parametrize(
    ("title", "chosen"),
    [
        ("", "Dredging the channel"),
        ("0001410636-21-000101", "Dredging the channel"),
        ("HB AR24 - FINAL", "Dredging the channel"),
        ("report_v3_print", "Dredging the channel"),
        ("Channel works", "Channel works"),
        ("HARBOUR BOARD", "HARBOUR BOARD"),
    ],
)
def test_the_title_is_the_first_pages_unless_a_person_gave_one(title, chosen):
    assert convert(COVER, properties=f"/Title ({title})").title == chosen


def test_a_forms_title_says_whose_it_is():
    page = (
        text(60, 60, "FORM 10-K", 20)
        + text(60, 120, "Harbour Inc.", 14)
        + text(60, 135, "(Exact name of registrant)", 8)
    )
    assert convert(page).title == "Harbour Inc. Form 10-K"


@pytest.mark.parametrize(
    ("line", "title", "dated"),
    [
        ("For the fiscal year ended December 31, 2018", "", "2018-12-31"),
        ("For the fiscal year ended December 31, 2018", "Accounts", "2018-12-31"),
        ("3 November 2022", "", "2022-11-03"),
        ("3 November 2022", "Accounts", "2023-01-05"),
        ("Hamburg, 4. März 2021", "", "2021-03-04"),
        ("LEITH, May 2, 2020 - The board today announced a dividend for the year.", "", "2020-05-02"),
        ("Annual Report 2018", "", "2018-01-01"),
        ("The pier was opened on 3 May 1998 by the mayor.", "", "2023-01-05"),
        ("Date of birth: 3 May 1998", "", "2023-01-05"),
        ("12 June 2030", "", "2023-01-05"),
        ("01/02/2020", "", "2023-01-05"),
    ],
)
def test_the_date_is_the_one_that_the_first_page_gives_itself(line, title, dated):
    result = convert(COVER + text(60, 160, line), properties=f"/Title ({title}) /CreationDate (D:20230105)")
    assert result.date.date() == date.fromisoformat(dated)
