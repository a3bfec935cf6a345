"""Files past anydoc's limits read as they would within them. A stand-in limit of one call makes small files do."""

from pathlib import Path

import anydoc
import pytest

from kh_core.convert.formats.office import slices
from tests.support import documents, office

SAMPLES = Path(__file__).parents[1] / "samples"
ROWS = [["Item", "Price"], *([f"Tea {number}", str(number)] for number in range(40))]


def past_the_limit(monkeypatch, kind, data, most_elements):
    """The file's conversion when anydoc refuses it whole, and in how many slices it was then read."""
    calls, real = [], anydoc.to_document

    def limited(*arguments):
        calls.append(None)
        if len(calls) == 1:
            error = anydoc.ResourceLimitError()
            error.limit = "max_xml_nodes"
            raise error
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(anydoc, "to_document", limited)
        patch.setattr(slices, "MOST_ELEMENTS", most_elements)
        patch.setattr(slices, "MOST_UNDIVIDED", 20)
        return office.read(kind, data), len(calls) - 1


@pytest.mark.parametrize("file", sorted(SAMPLES.glob("*/*.xlsx")), ids=lambda file: file.name)
def test_a_workbook_reads_the_same_a_few_cells_at_a_time(monkeypatch, file):
    data = file.read_bytes()
    assert past_the_limit(monkeypatch, "xlsx", data, 50)[0] == office.read("xlsx", data)


def test_a_table_that_is_cut_keeps_every_row_under_its_header(monkeypatch):
    result, count = past_the_limit(monkeypatch, "docx", documents.docx("Prices", "As follows.", ROWS), 200)
    tables = [block.splitlines() for block in result.markdown.split("\n\n") if block.startswith("|")]
    assert count > 2
    assert {table[0] for table in tables} == {"| Item | Price |"}
    assert [line for table in tables for line in table[2:]] == [f"| {item} | {price} |" for item, price in ROWS[1:]]


def test_opendocument_sheets_are_put_together_again(monkeypatch):
    from odfdo import Table

    sheets = [Table("North"), Table("South")]
    for sheet in sheets:
        sheet.set_values(ROWS)
    data = documents.opendocument("spreadsheet", *sheets)
    result, count = past_the_limit(monkeypatch, "ods", data, 60)
    assert (result, count > 4) == (office.read("ods", data), True)


def test_a_text_keeps_its_headings_and_notes_across_slices(monkeypatch):
    from odfdo import Header, Paragraph

    paragraphs = [Paragraph(f"Clause {number} holds.") for number in range(12)]
    for number, paragraph in enumerate(paragraphs):
        paragraph.insert_note(after="holds", note_id="same", citation="1", body=f"Note {number}")
    data = documents.opendocument("text", Header(1, "Terms"), *paragraphs)
    result, count = past_the_limit(monkeypatch, "odt", data, 15)
    assert (result, count > 2) == (office.read("odt", data), True)
    assert "Clause 11 holds[^12]." in result.markdown and "[^12]: Note 11" in result.markdown
