"""Reading on from a hit: outlines, sections, pages, contexts, and a search within given records."""

import random

import pytest

import knowledge_hub as kh
from kh_core.base.errors import UsageError
from kh_core.search.library import Filters, Query
from tests.support import documents
from tests.support.hub import page, prose

STEPS = "## Leaving\n\n" + "\n\n".join(f"{n}. walrus step{n}x {prose(n, 90)}" for n in range(1, 13))
NOTES = "### Notes\n\nnarwhal keys\n\n```sh\n# no heading\n```"
GUIDE = (
    f"Preface puffin.\n\n# Guide\n\n## Joining\n\nbadger\n\n{NOTES}\n\n{STEPS}\n\nPay\n---\n\n### Notes\n\notter é\n"
)


def hits(library, text, **options):
    return library.search(Query(text, mode="keyword", **{"per_document": 50, **options})).hits


def test_a_hit_leads_to_its_section_which_the_outline_lists_in_every_interface(hub, library):
    hub.write("guide.md", GUIDE)
    hub.write("plain.md", "Only a gannet.")
    hub.synchronise()
    outline = hub.json("outline", "guide.md")
    assert [(each["section"], each["level"], each["title"], each["page"]) for each in outline] == [
        ("1", 1, "Guide", None),
        ("2", 2, "Joining", None),
        ("3", 3, "Notes", None),
        ("4", 2, "Leaving", None),
        ("5", 2, "Pay", None),
        ("6", 3, "Notes", None),
    ]
    assert "### Notes" in hub.kh("outline", "guide.md").out
    words = ["puffin", "badger", "narwhal", "step9x", "otter", "gannet"]
    found = [hits(library, word)[0] for word in words]
    assert [hit.section for hit in found] == ["0", "2", "3", "4", "6", "0"]
    assert [library.document(hit.id, section=hit.section)["markdown"] for hit in found] == [
        "Preface puffin.",
        f"## Joining\n\nbadger\n\n{NOTES}",
        NOTES,
        STEPS,
        "### Notes\n\notter é",
        "Only a gannet.",
    ]
    number = found[0].id
    for heading in outline:
        assert len(library.document(number, section=heading["section"])["markdown"]) == heading["characters"]
    assert hub.kh("show", "guide.md", "--section", "leaving").out == STEPS + "\n"
    assert hub.json("outline", "plain.md") == []
    for wrong, cause in [
        (["--section", "Notes"], "3 or 6"),
        (["--section", "7"], "from 0 to 6"),
        (["--pages", "1"], "not divided into pages"),
        (["--pages", "1", "--section", "1"], "not both"),
    ]:
        assert cause in hub.kh("show", "guide.md", *wrong, status=2).err

    with kh.connect() as connected:
        assert [each._asdict() for each in connected.outline(number)] == outline
        assert connected.document(number, section=4).markdown == STEPS
        assert connected.outline(number, allowed=["other"]) is connected.outline(10**30) is None
        assert connected.document(number, section="nothing", allowed=["other"]) is None
    ((head,),) = hub.sql("select kh.head()::text", server="platform", role="reader")
    call = """select section, context, kh.get_document(%s, id, section => section) ->> 'markdown', kh.outline(%s, id)
              from kh.search(%s, 'narwhal', mode => 'keyword', context => 'section', ids => array[%s])"""
    assert hub.sql(call, head, head, head, number, role="reader") == [("3", NOTES, NOTES, outline)]
    call = "select context from kh.search(%s, 'gannet', mode => 'keyword', context => 1)"
    assert hub.sql(call, head, role="reader") == [("Only a gannet.",)]

    hub.write("guide.md", GUIDE.replace("## Joining", "## First\n\nA word.\n\n## Joining"))
    hub.synchronise()
    assert hits(library, "step9x")[0].section == "5"
    hub.kh("withdraw", "guide.md", "--yes")
    assert library.outline(number) is None
    assert hub.sql("select titles from outlines") == [([],)]


def test_context_gives_a_whole_section_and_sends_what_overlaps_once(hub, library):
    hub.write("guide.md", GUIDE)
    long = [f"seal part{n}x {prose(('long', n), 130)}" for n in range(40)]
    hub.write("long.md", "\n\n".join(["# Before\n\nNothing.\n\n# Long", *long]))
    hub.synchronise()
    assert [hit.context for hit in hits(library, "walrus", k=3, context="section")] == [STEPS, None, None]
    assert hub.kh("search", "walrus", "--context", "section").out.count("step12x") <= 2
    # A section over the limit gives way to three passages on each side, which stay within it.
    assert hits(library, "part1x", context="section")[0].context == "\n\n".join(["# Long", *long[:5]])

    generator = random.Random(1)
    for _ in range(15):
        asked, around = generator.sample(range(5, 40), generator.randint(1, 6)), generator.randint(1, 4)
        found = hits(library, " ".join(f"part{n}x" for n in asked), context=around)
        sent = "\n".join(hit.context or "" for hit in found)
        assert found[0].text in found[0].context
        assert [sent.count(each) for each in long] == [any(abs(n - hit) <= around for hit in asked) for n in range(40)]
        citations = [hit.citation for hit in found]
        call = "select kh.contexts(%s::jsonb, %s, %s, %s::text[])"
        ((head,),) = hub.sql("select kh.head()::text", server="platform")
        for allowed, expected in ((None, [hit.context for hit in found]), (["other"], [None] * len(found))):
            assert hub.sql(call, head, citations, str(around), allowed, role="reader") == [(expected,)]
    for wrong in ("page", "-1", "11"):
        assert "context must be" in hub.kh("search", "walrus", "--context", wrong, status=2).err


def test_pages_and_sheets_are_read_alone_and_a_cut_table_keeps_its_header(hub, library):
    hub.write("report.pdf", documents.pdf([f"This is leaf{n}x, with some words on it." for n in range(1, 6)]))
    rows = [[f"row{n}x {prose(n, 8)}", n] for n in range(90)]
    hub.write("book.xlsx", documents.xlsx({"Costs": [["Item", "Euros"], *rows], "2026": [["Total"], ["gannet"]]}))
    hub.synchronise()
    numbers = hub.ids()

    def leaves(pages):
        text = library.document(numbers["report.pdf"], pages=pages)["markdown"]
        return [n for n in range(1, 6) if f"leaf{n}x" in text]

    assert [leaves(pages) for pages in ("2", "2-4", "4-", "5-99")] == [[2], [2, 3, 4], [4, 5], [5]]
    for wrong in ("6", "4-2", "two"):
        with pytest.raises(UsageError, match="it has 1-5"):
            leaves(wrong)
    sheet = hub.json("show", "book.xlsx", "--pages", "2026")["markdown"]
    assert ("gannet" in sheet, "row" in sheet) == (True, False)
    assert "Costs, 2026" in hub.kh("show", "book.xlsx", "--pages", "Sales", status=2).err
    assert {each.title: each.page for each in library.outline(numbers["book.xlsx"])} == {
        "Costs": "Costs",
        "2026": "2026",
    }
    context = hits(library, "row50x", k=1, context=1)[0].context
    assert (context.count("Euros"), "row0x" in context) == (1, False)


def test_ids_keep_a_search_and_a_list_within_those_records_and_within_the_readers_limits(divided_hub, library):
    hub, numbers = divided_hub, divided_hub.ids()
    prices, pay = numbers["prices.md"], numbers["hushed-pay.md"]
    assert hub.found("walrus", "--id", prices, "--id", pay) == ["hushed-pay.md", "prices.md"]
    for mode in ("hybrid", "vector", "keyword"):
        found = library.search(Query("walrus", mode=mode, ids=[prices, pay, 10**6]), allowed=["sales"]).hits
        assert [hit.id for hit in found] == [prices]
    assert [each.id for each in library.documents(Filters(ids=[prices, pay]), allowed=["sales"])] == [prices]
    assert hits(library, "walrus", ids=[]) == hits(library, "walrus", ids=[pay], sources=["docs"]) == []
    for wrong in (["one"], [1.5], 7, list(range(1001)), [10**30]):
        with pytest.raises(UsageError, match=r"ids|out of range"):
            hits(library, "walrus", ids=wrong)

    hub.write("later.md", page("later"))
    hub.synchronise()
    later = hub.ids()["later.md"]
    hub.write("later.md", (hub.docs / "prices.md").read_text())
    hub.synchronise()
    assert [hit.id for hit in hits(library, "walrus", ids=[later])] == [prices]


def test_the_command_prints_a_tables_rows_on_lines_of_their_own(hub):
    hub.write(
        "a.md", "# Limits\n\nFor each\ntrip:\n\n| Item | Limit |\n| --- | --- |\n| Hotel | 130 |\n| Meal | 30 |\n"
    )
    hub.synchronise()
    lines = [line.strip() for line in hub.kh("search", "hotel").out.splitlines()]
    assert lines[2:] == ["For each trip:", "| Item | Limit |", "| Hotel | 130 |", "| Meal | 30 |", ""]


def test_a_sheet_a_section_and_a_value_are_known_however_their_accents_and_spaces_are_typed(hub, library):
    hub.write("book.xlsx", documents.xlsx({"Costs ": [["Item"], ["gannet"]], "Übersicht": [["Total"], ["puffin"]]}))
    hub.write("terms.md", "---\nteam: Büro\n---\n# Όρος\n\notter")
    hub.synchronise()
    (hit,), numbers = hits(library, "gannet"), hub.ids()
    for pages, word in ((hit.page, "gannet"), ("Costs", "gannet"), ("U\u0308bersicht", "puffin")):
        assert word in library.document(hit.id, pages=pages)["markdown"]
    assert "otter" in library.document(numbers["terms.md"], section="ΌΡΟΣ")["markdown"]
    assert [hit.key for hit in hits(library, "otter", where={"team": "Bu\u0308ro"})] == ["terms.md"]
