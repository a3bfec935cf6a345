from datetime import UTC, datetime

import pytest

from kh_core.base.errors import UsageError
from kh_core.search import library as module
from kh_core.search.library import Filters, NotReady, Query

MODES = ("hybrid", "vector", "keyword")


def keys(library, allowed=None, **options):
    return sorted(hit.key for hit in library.search(Query("walrus", **options), allowed=allowed).hits)


def test_a_limited_reader_sees_only_the_records_and_copies_in_its_workspaces(divided_hub, library):
    ids = divided_hub.ids()
    assert ids["plan.md"] == ids["hushed-plan.md"]
    citations = {hit.id: hit.citation for hit in library.search(Query("walrus")).hits}
    for mode in MODES:
        assert keys(library, ["sales"], mode=mode) == ["plan.md", "prices.md"]
        assert keys(library, ["board"], mode=mode) == ["hushed-pay.md", "hushed-plan.md"]
        assert keys(library, ["sales"], mode=mode, workspaces=["board"]) == []
        assert keys(library, [], mode=mode) == []

    seen = [
        library.search(Query("walrus"), allowed=["sales"]),
        library.document(ids["plan.md"], allowed=["sales"]),
        library.resolve(citations[ids["plan.md"]], allowed=["sales"]),
    ]
    assert seen[1]["workspaces"] == ["sales"]
    assert seen[2]["key"] == "plan.md"
    assert not [word for word in ("hushed", "board", "minutes", "2020-") if word in repr(seen)]
    assert len(library.document(ids["plan.md"])["copies"]) == 2

    assert library.document(ids["hushed-pay.md"], allowed=["sales"]) is None
    assert library.resolve(citations[ids["hushed-pay.md"]], allowed=["sales"]) == {"status": "gone"}

    # Nor can a filter be used to ask about the copy that is out of bounds.
    early = datetime(2021, 1, 1, tzinfo=UTC)
    assert keys(library, ["sales"], sources=["minutes"]) == keys(library, ["sales"], until=early) == []
    assert keys(library, until=early) == ["hushed-plan.md"]


def test_links_made_by_hand_widen_and_narrow_what_a_limited_reader_sees(divided_hub, library):
    ids = divided_hub.ids()
    divided_hub.kh("link", "prices.md", "bids")
    divided_hub.kh("link", ids["plan.md"], "bids")
    assert [copy["key"] for copy in library.document(ids["prices.md"], allowed=["bids"])["copies"]] == ["prices.md"]
    assert library.document(ids["plan.md"], allowed=["bids"])["copies"] == []

    divided_hub.kh("unlink", "plan.md", "board")
    assert library.document(ids["plan.md"], allowed=["board"]) is None
    assert "hushed" not in repr(library.document(ids["plan.md"], allowed=["board", "sales"]))


def test_query_text_is_only_ever_data(divided_hub, library):
    texts = [
        "'; drop table kh.conversions; --",
        "a & | ! ( <-> :* ')",
        "\\ \\' '' \" $$ $sql$",
        "%s %(head)s %I $1 {0}",
        "\0 \ud800 \u202e 🦭",
        "<script>alert(1)</script>",
        "x" * 3990,
        "語" * 3990,
        " ".join(f"w{number}" for number in range(780)),
    ]
    for text in texts:
        assert len(library.search(Query(f"{text} walrus", mode="keyword")).hits) == 3
        assert len(library.search(Query(text)).hits) == 3
    assert keys(library, workspaces=["sales') or true --"], sources=['"]} %s']) == []
    for wrong in (Query(" "), Query("x" * 4001), Query("x", k=0), Query("x", k=201), Query("x", sources=["\0"])):
        with pytest.raises(UsageError):
            library.search(wrong)
    for citation in ("", "1-2-3", "1-0-1-' or true --", "9" * 30 + "-0-1-" + "a" * 12, "\0"):
        with pytest.raises(UsageError):
            library.resolve(citation)


def test_a_server_behind_the_withdrawal_log_answers_no_call(divided_hub, library, monkeypatch):
    hit = library.search(Query("walrus")).hits[0]
    monkeypatch.setattr(module, "_PATIENCE_SECONDS", 0)
    entry = "insert into withdrawals (number, dataset, withdrawn_on, marks) values (1, 'default', current_date, '{}')"
    divided_hub.sql(entry, server="platform")
    for call, argument in (
        (library.search, Query("walrus")),
        (library.document, hit.id),
        (library.outline, hit.id),
        (library.resolve, hit.citation),
        (library.check, None),
        (library.sources, None),
        (library.workspaces, None),
        (library.fields, None),
        (library.documents, Filters()),
    ):
        with pytest.raises(NotReady, match="not ready"):
            call(argument)
