"""A record's name, title, date and opening lift its passages."""

import pytest

from kh_core.search.library import Query
from tests.support.hub import prose

COMPANIES, YEARS = ("Northern Rail", "Harbour Foods", "Kestrel Mining"), (2021, 2022, 2023)
TOPICS = ("Turnover", "Pensions", "Leases", "Dividends", "Staff", "Taxes", "Loans", "Risks", "Auditors", "Stock")


def report(seed, opening="", fields=""):
    sections = "".join(f"## {topic}\n\n{topic} came to {prose((seed, topic), 30)}\n\n" for topic in TOPICS)
    return f"{f'---{chr(10)}{fields}{chr(10)}---{chr(10)}' if fields else ''}{opening} {prose(seed, 20)}\n\n{sections}"


def first(library, text, count=3, allowed=None, **options):
    hits = library.search(Query(text, k=count, **options), allowed=allowed).hits
    return [(hit.key, *hit.headings[-1:]) for hit in hits]


@pytest.mark.parametrize("named_by", ["name", "opening", "title and date"])
def test_the_passage_that_names_neither_subject_nor_year_is_found_in_the_right_report(hub, library, named_by):
    keys = {}
    for number, (company, year) in enumerate((company, year) for company in COMPANIES for year in YEARS):
        key = (
            f"{company.replace(' ', '').upper()}_{year}Q4.md" if named_by == "name" else f"scan{'abcdefghi'[number]}.md"
        )
        opening = f"{company}: report for {year}." if named_by == "opening" else ""
        fields = f"title: {company}\ndate: {year}-12-31" if named_by == "title and date" else ""
        hub.write(key, report(number, opening, fields))
        keys[company, year] = key
    hub.synchronise()
    for mode in ("hybrid", "keyword"):
        for (company, year), key in keys.items():
            found = first(library, f"{company} dividends in FY{year}", 10, mode=mode)
            assert next(each for each in found if "Dividends" in each) == (key, "Dividends"), (mode, found)
            assert (key, "Dividends") in found[:5], (mode, found)


def test_only_a_name_that_the_reader_may_see_lifts_and_a_new_name_embeds_nothing(hub, library):
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.sources["minutes"] = {"folder": "minutes", "workspaces": ["board"]}
    hub.save()
    (hub.home / "minutes").mkdir()
    for number in range(8):
        hub.write(f"{number}.md", report(number))
    hub.synchronise()

    def seen_by_sales():
        hits = library.search(Query("kestrel dividends 2022"), allowed=["sales"]).hits
        return [(hit.citation, hit.score) for hit in hits]

    before, paid = seen_by_sales(), len(hub.embedder.texts)
    last = first(library, "dividends", 8)[-1][0]
    secret = hub.write("kestrel2022.md", (hub.home / "docs" / last).read_text(), "minutes")
    hub.synchronise()
    assert first(library, "kestrel dividends 2022", 1) == [("kestrel2022.md", "Dividends")]
    assert seen_by_sales() == before

    secret.rename(secret.with_name("osprey2022.md"))
    hub.synchronise()
    assert first(library, "osprey dividends 2022", 1) == [("osprey2022.md", "Dividends")]
    assert all(text.endswith("dividends 2022") or text == "dividends" for text in hub.embedder.texts[paid:])

    hub.kh("withdraw", "osprey2022.md", "--yes")
    assert hub.sql("select count(*) from copy_openings") == [(7,)]


def test_in_a_long_document_the_section_that_the_query_names_passes_those_that_mention_it(hub, library):
    notes = "".join(f"## Note {number}\n\n{prose(number, 20)}\n\n" for number in range(400))
    mention = "## Remarks\n\nThe balance sheet, the balance sheet and the balance sheet.\n\n"
    hub.write("report.md", f"{notes}{mention}## Balance sheet\n\n{prose('figures', 50)}\n")
    hub.synchronise()
    assert first(library, "see the balance sheet", 2, mode="keyword") == [
        ("report.md", "Balance sheet"),
        ("report.md", "Remarks"),
    ]
