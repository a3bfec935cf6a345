import pytest

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.forms import read_form
from tests.support import forms, pdfs

MARKDOWN = """# Supplier questionnaire

## Company

| Registered name | |
| --- | --- |
| Where can I park? (50 words) | |

## Security

1. Do you encrypt backups? Yes / No / N/A
2. Describe your incident process. (No more than 1,200 words)
3. Which tier do you host in? [Gold / Silver]
"""


def fillable_pdf():
    def box(y, name, entries="/FT /Tx", x=60):
        return pdfs.annotation("Widget", x, y, f"{entries} /T ({name})", width=200, height=16)

    lines = {
        100: "Registered name:",
        140: r"Where can I park? \(max 50 words\)",
        280: "Do you encrypt backups?",
        350: r"Describe your incident process. \(1200 words\)",
        420: "Which tier do you host in?",
    }
    page = pdfs.text(60, 60, "Company", 20) + pdfs.text(60, 240, "Security", 20)
    page += "".join(pdfs.text(60, y, line) for y, line in lines.items())
    ticks = {60: "Yes", 160: "No", 260: "N/A"}
    page += "".join(pdfs.text(x + 18, 304, word) for x, word in ticks.items())
    boxes = [box(104, "name", x=200), box(170, "park"), box(380, "incidents")]
    boxes += [pdfs.tick_box(x, 306, f"tick{x}", False) for x in ticks]
    boxes += [box(424, "tier", "/FT /Ch /Ff 131072 /Opt [(Gold) (Silver)]", x=260)]
    return pdfs.drawn(page, annotations=boxes)


@pytest.mark.parametrize(
    ("kind", "make", "place"),
    [
        ("docx", forms.word_paragraphs, "paragraph 5"),
        ("docx", forms.word_table, "table 1, row 4"),
        ("xlsx", forms.sheet_with_titles, "Form!B6"),
        ("xlsx", forms.sheet_with_columns, "Form!B3"),
        ("pdf", fillable_pdf, "page 1, field park"),
        ("markdown", MARKDOWN.encode, "line 7"),
    ],
)
def test_a_questionnaire_gives_the_same_fields_however_it_is_made(kind, make, place):
    lines = [line.split("\t") for line in read_form(kind, make(), Conversion()).markdown.splitlines()]
    assert [line[:5] for line in lines] == [
        [question, section, str(limit or ""), "", "|".join(choices)]
        for section, question, limit, choices in forms.FIELDS
    ]
    assert lines[1][5] == place


def test_a_file_that_asks_nothing_is_no_form():
    with pytest.raises(DocumentError, match="no question was found"):
        read_form("markdown", b"# Notes\n\nWe met on Friday, and agreed on the price.\n", Conversion())
