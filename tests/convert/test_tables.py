import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.delimited import read_csv
from tests.support import documents

HEADER, FIRST, SECOND = ROWS = [["Item", "Price", "Note"], ["Café", "2,50", "hot; strong"], ["Tea", "2", "a|b"]]
TABLE = "| Item | Price | Note |\n| --- | --- | --- |\n| Café | 2,50 | hot; strong |\n| Tea | 2 | a\\|b |\n"
LAYOUTS = {
    "clean": (ROWS, ""),
    "empty rows": ([[], HEADER, ["", "", ""], FIRST, [], [], SECOND, ["", "", ""]], ""),
    "empty columns": ([["", row[0], "", *row[1:], ""] for row in ROWS], ""),
    "title": ([["Prices, 2024"], *ROWS], "Prices, 2024\n\n"),
    "title and gap": ([["Prices", "", ""], [], *ROWS], "Prices\n\n"),
}


def saved(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_csv_as_people_save_it_gives_the_same_table(converter, delimiter, encoding):
    for rows, title in LAYOUTS.values():
        assert converter.convert("A.CSV", saved(rows, delimiter=delimiter).encode(encoding)).markdown == title + TABLE


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sheet_as_people_lay_it_out_gives_the_same_table(converter, layout):
    rows, title = LAYOUTS[layout]
    assert converter.convert("A.XLSX", documents.xlsx({"Menu": rows})).markdown == f"## Menu\n\n{title}{TABLE}"


def test_excels_separator_line_is_obeyed_and_dropped(converter):
    assert converter.convert("a.csv", f"sep=;\r\n{saved(ROWS, delimiter=';')}".encode()).markdown == TABLE


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('Item,Note\nTea,"hot\nCake,sweet\n', 2),
        ('Item,Note\nTea,"hot\nCake,"sweet"\n', 2),
        ('sep=;\r\nItem;Note\r\nTea;"two\r\nlines"\r\nCake;"sweet', 5),
    ],
)
def test_an_unclosed_quote_is_refused_with_its_line(text, line):
    with pytest.raises(DocumentError, match=f"quote on line {line} is never closed"):
        read_csv(text.encode(), Conversion())


def test_quotes_that_swallow_no_row_are_read():
    draft = read_csv(b'Item,Note\n12" pizza,"Big" deal\n"two\nlines" ,hot\n', Conversion())
    assert draft.parts[0][1].endswith('| 12" pizza | Big deal |\n| two lines | hot |')


def test_tab_separated_text_that_is_named_as_a_workbook_is_read(converter):
    assert converter.convert("export.xls", saved(ROWS, delimiter="\t").encode()).markdown == TABLE


def test_a_second_table_keeps_its_own_header(converter):
    markdown = converter.convert("a.csv", b"Item,Price\nTea,2\n\nStaff\nRole,Count\nCook,3\n").markdown
    assert markdown.endswith("| Tea | 2 |\n\nStaff\n\n| Role | Count |\n| --- | --- |\n| Cook | 3 |\n")


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(["", "word", "7"]), max_size=4), max_size=10))
def test_no_cell_is_lost_whatever_the_layout(rows):
    rows = [[cell and f"{cell}{down}{across}" for across, cell in enumerate(row)] for down, row in enumerate(rows)]
    markdown = read_csv(saved(rows).encode(), Conversion()).parts[0][1]
    assert set(re.findall(r"\w+", markdown)) == {cell for row in rows for cell in row if cell}


GAUGES = "| Gauge | 2023 Spring | 2023 Autumn | 2024 Spring | 2024 Autumn |\n" + "| --- " * 5 + "|\n"
SEASONS = "<tr><{0}>Spring<{0}>Autumn<{0}>Spring<{0}>Autumn<tr><td>Weir<td>1.5<td>2<td colspan=2>dry"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.csv",
            "Flows\nGauge,2023,,2024,\n,Spring,Autumn,Spring,Autumn\nWeir,1.5,2,dry,dry\n" + "Mill,3,4,5,6\n" * 2,
        ),
        (
            "a.html",
            "<table><caption>Flows</caption><tr><th rowspan=2>Gauge<th colspan=2>2023<th colspan=2>2024"
            + SEASONS.format("th"),
        ),
        (
            "a.html",
            "<table><tr><td colspan=5>Flows<tr><td rowspan=2>Gauge<td colspan=2>2023<td colspan=2>2024"
            + SEASONS.format("td"),
        ),
        (
            "a.adoc",
            ".Flows\n|===\n.2+|Gauge 2+|2023 2+^|2024\n|Spring |Autumn |Spring |Autumn\n|Weir |1.5 |2 2*|dry\n|===",
        ),
    ],
)
def test_header_rows_are_joined_and_merged_cells_repeated(converter, name, text):
    assert converter.convert(name, text.encode()).markdown.startswith(
        f"Flows\n\n{GAUGES}| Weir | 1.5 | 2 | dry | dry |\n"
    )


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("Rent,2000,1500\nFood,300,200", "|  |  |  |"),
        ("Item,2023,2024\nFood,300,200", "| Item | 2023 | 2024 |"),
        ("Week,1,2,3\nFood,300,200,100", "| Week | 1 | 2 | 3 |"),
        ("A,B,C\n1,2,3\n4,5,6", "| A | B | C |"),
        ("Item,Cost,Tax\nTea,n/a,n/a\nFood,300,200", "| Item | Cost | Tax |"),
        ("Item,Mass,Cost\n,kg,£\nFood,300,200", "| Item | Mass kg | Cost £ |"),
    ],
)
def test_a_row_of_figures_is_no_header_but_years_and_units_are(text, header):
    assert read_csv(text.encode(), Conversion()).parts[0][1].partition("\n")[0] == header


def test_a_figure_keeps_the_signs_that_were_typeset_in_other_cells(converter):
    page = """<ul><li>Accounts<table><tr><td><td colspan=3>2024<tr><td>Sales<td>$<td>1,200<td>
    <tr><td><b>Costs</b><td colspan=2>(300<td>)</table></ul>"""
    assert converter.convert("a.html", page.encode()).markdown.endswith(
        "  |  | 2024 |\n  | --- | --- |\n  | Sales | $1,200 |\n  | **Costs** | (300) |\n"
    )
