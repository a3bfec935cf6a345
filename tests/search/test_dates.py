"""A document's date, and the order that dates give."""

import os
from datetime import UTC, datetime, timedelta

import knowledge_hub
from kh_core.search.library import Query
from tests.support.hub import prose


def saved(hub, key, text, day):
    moment = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
    os.utime(hub.write(key, text), (moment, moment))


def test_an_undated_document_is_dated_by_the_last_change_of_its_text_and_says_so(hub, library):
    saved(hub, "own.md", f"---\ndate: 2022-05-01\n---\nwalrus {prose('own')}", "2025-01-01")
    for name, day in (("touched", "2020-01-01"), ("edited", "2021-01-01"), ("moved", "2023-01-01")):
        saved(hub, f"{name}.md", f"walrus {prose(name)}", day)
    hub.synchronise()
    saved(hub, "touched.md", f"walrus {prose('touched')}", "2024-06-01")
    saved(hub, "edited.md", f"walrus {prose('edited')} again", "2024-02-01")
    saved(hub, "elsewhere.md", f"walrus {prose('moved')}", "2024-06-01")
    (hub.home / "docs" / "moved.md").unlink()
    hub.synchronise()

    def dates(found):
        return [(each.key, f"{each.date:%F}", each.undated) for each in found]

    expected = [
        ("edited.md", "2024-02-01", True),
        ("elsewhere.md", "2023-01-01", True),
        ("own.md", "2022-05-01", False),
        ("touched.md", "2020-01-01", True),
    ]
    assert sorted(dates(library.search(Query("walrus")).hits)) == expected
    assert sorted(dates(library.search(Query("walrus", since="2022-01-01", until="2023-01-01")).hits)) == expected[1:3]
    assert "changed 2024-02-01" in hub.kh("search", "walrus again", "-k", 1).out

    first = library.documents({"order": "newest"}, limit=3)
    assert dates(first + library.documents({"order": "newest"}, after=first[-1].cursor)) == expected
    assert [row["key"] for row in hub.json("documents", "--order", "newest")] == [key for key, _, _ in expected]


def test_a_document_without_a_file_is_dated_when_it_is_published(hub):
    hub.sources["inbox"] = {"push": True}
    hub.save()
    with knowledge_hub.connect(hub.home) as connected:
        connected.put("inbox", knowledge_hub.Document("note", f"walrus {prose(1)}"))
        hub.synchronise()
        (hit,) = connected.search("walrus")
    assert hit.undated
    assert abs(datetime.now(UTC) - hit.date) < timedelta(hours=1)


def test_the_newer_wins_a_near_tie_and_newest_sorts_only_what_matches(hub, library):
    notes = prose("notes", 30)
    for minor in range(2, 14):
        text = f"Router firmware 4.{minor}.0 {notes} {prose(minor, minor // 3)}"
        hub.write(f"4.{minor}.0.md", f"---\ndate: 2025-{minor - 1:02}-01\n---\n{text}")
    saved(hub, "manual.md", f"Router firmware recovery. {prose('manual', 30)}", "2019-01-01")
    saved(hub, "passing.md", f"Router firmware. {prose('passing', 120)}", "2026-01-01")
    hub.write_pages(5)
    hub.synchronise()

    def keys(text, **options):
        return [hit.key for hit in library.search(Query(text, **options)).hits]

    for mode in ("hybrid", "keyword", "vector"):
        assert keys("latest router firmware", mode=mode)[0] == "4.13.0.md", mode
        assert keys("router firmware recovery", mode=mode)[0] == "manual.md", mode
    assert keys("router firmware 4.2.0")[0] == "4.2.0.md"

    newest = ["passing.md", *(f"4.{minor}.0.md" for minor in range(13, 1, -1)), "manual.md"]
    assert keys("router firmware", order="newest", k=50) == newest
    assert keys("router firmware", order="newest", offset=10) == newest[10:]
    assert [hit["key"] for hit in hub.search("router firmware", "--order", "newest", "-k", 2)] == newest[:2]


def test_newest_sorts_by_the_dates_that_the_hits_show_and_fills_the_page(hub, library):
    for key, day in (("a/plan.md", "2020-01-01"), ("b/kookaburra.md", "2026-01-01")):
        saved(hub, key, "The walrus plan.", day)
        hub.synchronise()
    saved(hub, "b/budget.md", "The walrus and kookaburra budget.", "2023-01-01")
    saved(hub, "long.md", "".join(f"## {n}\n\nnarwhal {prose(n, 120)}\n\n" for n in range(14)), "2025-01-01")
    saved(hub, "short.md", "One narwhal.", "2021-01-01")
    hub.synchronise()

    def years(text, **options):
        return [hit.date.year for hit in library.search(Query(text, order="newest", mode="keyword", **options)).hits]

    assert years("walrus") == [2023, 2020]
    assert years("walrus", path="b/") == years("kookaburra") == [2026, 2023]
    assert years("narwhal") == years("narwhal", k=5) + years("narwhal", k=5, offset=5) == [2025] * 9 + [2021]
    assert years("narwhal", path="long", k=20) == [2025] * 14
    assert years("narwhal", per_document=2) == [2025, 2025, 2021]
