"""The samples were written for these tests, and saved in the old formats by LibreOffice."""

import gzip
from datetime import UTC, datetime
from pathlib import Path

import pytest

from kh_core.base.errors import DocumentError
from kh_core.convert.formats.office.compound import CompoundFile
from tests.support.office import HIDDEN, read

SAMPLES = Path(__file__).parents[1] / "samples/office"


def sample(name):
    return gzip.decompress((SAMPLES / f"{name}.gz").read_bytes())


def rtf(body):
    return read("rtf", rb"{\rtf1\ansi\ansicpg1252 " + body + b"}")


@pytest.mark.parametrize(
    ("kind", "ending"), [("doc", "Check the count\n\nMind the step\n"), ("rtf", "Comment: Check the count\n")]
)
def test_an_old_document_keeps_its_margins_and_loses_hidden_and_deleted_text(kind, ending):
    result = read(kind, sample(f"menu.{kind}"))
    assert result.markdown == (
        "## Menu\n\nAbout 10^6 cups of unsweetened tea in 2024 for Łódź.\n\nOpen on Mondays.\n\n1. Boil\n2. Pour\n\n"
        f"| Item | Price |\n| --- | --- |\n| Tea | 2 |\n\nCanteen notice\n\nPrices include tax\n\n{ending}"
    )
    assert (result.title, result.date) == ("Café rules", datetime(2024, 3, 1, 12, tzinfo=UTC))
    assert result.metadata["left_out"] == [HIDDEN, "text inside pictures (1) is not read"]


def test_an_old_workbook_names_its_sheet_and_keeps_formats_filtered_rows_and_comments():
    result = read("xls", sample("prices.xls"))
    assert result.markdown == (
        "## Café\n\n| Item | Margin | Price | Branch | Review |\n| --- | --- | --- | --- | --- |\n"
        "| Tea | 12.5% | £1,840.50 | 00731 | 2026-04-09 |\n| Cocoa | 50.0% | £2.00 | 00008 | 2026-05-01 |\n\n"
        "Trade only\n\nComment on B2: Check it\n\nMargins by item\n"
    )
    assert (result.title, result.pages, result.metadata) == ("Price list", [(0, "Café")], {"left_out": [HIDDEN]})


def test_an_old_deck_numbers_its_slides_and_keeps_their_notes():
    result = read("ppt", sample("plans.ppt"))
    assert result.markdown == (
        "# Aims\n\n- Aims in brief\n\nPause here\n\n# Costs\n\n- Costs in brief\n\nDraft figures\n\nMention the rent\n"
    )
    assert result.pages == [(0, 1), (result.markdown.index("# Costs"), 4)]
    assert (result.title, result.metadata) == ("Plans", {"left_out": [HIDDEN]})


@pytest.mark.parametrize(
    ("name", "stream", "offset", "change", "reason"),
    [
        ("menu.doc", "WordDocument", 11, b"\x13", "password-protected"),
        ("prices.xls", "Workbook", 20, b"\x2f\x00", "password-protected"),
        ("plans.ppt", "Current User", 12, b"\xdf\xc4\xd1\xf3", "password-protected"),
        ("menu.doc", "WordDocument", 0, b"\xdc\xa5", "Word 95"),
    ],
)
def test_an_old_file_that_is_marked_as_locked_or_older_still_is_refused_by_name(name, stream, offset, change, reason):
    file = CompoundFile(sample(name))
    content = file.read(stream)
    content[offset : offset + len(change)] = change
    file.write(stream, content)
    with pytest.raises(DocumentError, match=reason):
        read(name[-3:], file.saved())


@pytest.mark.parametrize("name", ["plans.ppt", "prices.xls"])
def test_an_old_file_over_the_page_limit_is_refused(name):
    with pytest.raises(DocumentError, match="max_pages"):
        read(name[-3:], sample(name), max_pages=1)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (rb"a \v b\'e9\u233? \v0 c {\v d}e \v f\plain g", "a c e g"),
        (rb"10\super 6\nosupersub 0 and \i 7\i0  in C:\\v", "10^60 and 7 in C:\\v"),
        (rb"{\footer Foot}{\footerf Foot}Body {\*\objdata\bin2 }}}end", "Body end\n\nFoot"),
        (rb"{\shp{\*\shpinst{\shptxt Boxed\par}}}Closed} early", "Boxed\n\nClosed early"),
    ],
)
def test_rich_text_is_read_as_a_word_processor_shows_it(body, expected):
    assert rtf(body).markdown == f"{expected}\n"


def test_rich_text_clauses_have_the_numbers_that_were_stored_with_them():
    lists = (
        rb"{\*\listtable{\list{\listlevel\levelnfc0\levelstartat1{\leveltext\'02\'00.;}{\levelnumbers\'01;}}\listid1}}"
        rb"{\*\listoverridetable{\listoverride\listid1\ls1}}"
    )
    labels = (b"7.", b"(a)", rb"\f3 \'b7")
    items = b"".join(rb"{\listtext\pard\plain %b\tab}\pard\ls1 Item\par" % label for label in labels)
    assert rtf(lists + items).markdown == "7. Item\n- (a) Item\n- Item\n"


def test_rich_text_that_is_cut_short_fails_rather_than_serving_part():
    with pytest.raises(DocumentError, match="cut short"):
        read("rtf", sample("menu.rtf").partition(b"Mondays")[0])
