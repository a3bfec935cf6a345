import csv
import io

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
    markdown = read_csv(saved(rows).encode(), Conversion()).parts[0][1]
    for cell in ("word", "7"):
        assert markdown.count(cell) == sum(row.count(cell) for row in rows)
