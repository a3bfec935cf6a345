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
