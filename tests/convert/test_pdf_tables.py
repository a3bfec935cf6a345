import random
from collections import Counter

import pytest

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.pdf import read_pdf
from kh_core.convert.markdown import pipe_table
from kh_core.convert.quality import accept
from tests.support.pdfs import annotation, drawn, prose, rule, table, text

HEADER = ["Crate", "Wood", "Value"]
RULES = ["grid", "across", "none"]


def convert(*pages, **more):
    return accept(read_pdf(drawn(*pages, **more), Conversion()))


def crates(start, stop):
    return [[f"Crate {n}", ["Oak", "Ash", "Elm"][n % 3], f"{n * 37:,}.50"] for n in range(start, stop)]


def test_the_lines_of_a_drawn_cell_stay_in_it():
    rows = [["Stage", "Duty"], ["Early\nmorning", "Open the\nRidge vent"], ["Noon", "Water the\nSouth bed"]]
    assert convert(table(rows, pitch=32)).markdown == f"{pipe_table(rows)}\n"


def test_lines_of_figures_in_one_drawn_cell_are_rows():
    rows = [HEADER, *crates(1, 6)]
    frame = "".join(rule(x, 100, x, 220) for x in (60, 190, 320, 450))
    assert convert(table(rows, rules="across") + frame).markdown == f"{pipe_table(rows)}\n"


def test_a_title_and_a_note_that_are_boxed_in_are_not_cells():
    rows = [HEADER, *crates(1, 4)]
    box = rule(60, 80, 450, 80) + rule(60, 200, 450, 200) + rule(60, 80, 60, 200) + rule(450, 80, 450, 200)
    page = box + text(65, 94, "Stock in hand", 10) + table(rows) + text(65, 194, "Counted in May", 10)
    assert convert(page).markdown == f"Stock in hand\n\n{pipe_table(rows)}\n\nCounted in May\n"


def test_a_merged_cell_speaks_for_each_column_that_it_covers():
    page = table([["Country", "Spain", "France"], ["Currency", "Euro", ""]], rules="across")
    page += "".join(rule(x, 100, x, 140) for x in (60, 190, 450)) + rule(320, 100, 320, 120)
    assert convert(page).markdown.endswith("| Currency | Euro | Euro |\n")


def test_a_label_that_wraps_stays_with_its_figures():
    lines = [HEADER, *crates(1, 3), ["Crates lost in", "", ""], ["the flood", "Oak", "12.00"]]
    rows = [*lines[:3], ["Crates lost in the flood", "Oak", "12.00"]]
    assert convert(table(lines, rules="across")).markdown == f"{pipe_table(rows)}\n"


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("repeated", [[], [HEADER]])
def test_a_table_that_runs_over_pages_is_one_table_whose_rows_keep_their_pages(rules, repeated):
    parts = [HEADER, *crates(0, 25)], [*repeated, *crates(25, 50)], [*repeated, *crates(50, 55)]
    pages = [
        text(60, 30, "Harbour stock") + table(rows, rules=rules) + text(60, 680, f"Private, sheet {number}")
        for number, rows in enumerate(parts)
    ]
    result = convert(*pages, annotations=[annotation("Text", 500, 200, "/Contents (Recount)")])
    assert pipe_table([HEADER, *crates(0, 55)]) in result.markdown
    assert [result.markdown[offset:][:10] for offset, _ in result.pages[1:]] == ["| Crate 25", "| Crate 50"]
    assert all(words in result.markdown for words in ("Recount", "sheet 0", "sheet 1", "sheet 2"))


@pytest.mark.parametrize(
    ("first_rows", "next_page"),
    [
        (25, text(60, 85, "Crates at the other wharf") + table([HEADER, *crates(30, 35)])),
        (25, text(60, 85, "Trade continued to grow at the other wharf:") + table([HEADER, *crates(30, 35)])),
        (25, table([["Barrel", "Stave", "Litres"], *crates(30, 35)])),
        (25, table([row[:2] for row in crates(30, 35)])),
        (3, table([HEADER, *crates(30, 35)])),
    ],
    ids=["a caption", "a sentence", "its own header", "other columns", "room left on the page"],
)
def test_a_new_table_on_the_next_page_stays_apart(first_rows, next_page):
    assert convert(table([HEADER, *crates(0, first_rows)]), next_page).markdown.count("\n| --- |") == 2


def test_a_charts_gridlines_make_no_table():
    lines = "".join(rule(90, y, 450, y) + text(65, y + 3, str(500 - y), 9) for y in range(100, 301, 40))
    lines += "".join(rule(x, 100, x, 300) for x in (90, 450))
    values = "".join(text(120 + 80 * n, 143 + 40 * n, str(357 - 41 * n), 9) for n in range(4))
    assert "|" not in convert(lines + values).markdown


@pytest.mark.parametrize("seed", range(30))
def test_finding_tables_neither_loses_nor_repeats_a_word(seed):
    chance = random.Random(seed)
    names = (f"w{number}z" for number in range(100, 999))
    page, written = "", []
    for top in 100, 380:
        width = chance.randint(2, 4)
        rows = [
            [chance.choice(["", next(names), str(chance.randint(1000, 9999))]) for _ in range(width)]
            for _ in range(chance.randint(2, 9))
        ]
        sentence = " ".join(next(names) for _ in range(12))
        page += prose(sentence, top=top - chance.choice([6, 30])) + table(rows, top, chance.choice(RULES))
        written += [*sentence.split(), *(cell for row in rows for cell in row if cell)]
    found = [word.strip("*") for word in convert(page).markdown.split() if any(map(str.isalnum, word))]
    assert Counter(found) == Counter(written)
