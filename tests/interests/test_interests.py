import json

import pytest

from kh_core.base.errors import Outdated, UsageError
from kh_core.catalog import file, redaction
from kh_core.interests import stage
from kh_core.operations import briefing
from kh_core.runs import queue
from kh_core.runs.run import Run
from kh_core.search.library import Filters, Query
from tests.support.hub import STAGES, prose
from tests.support.news import BRIDGES, OTTERS, entry, feed, follow, held, name_of, on, told
from tests.support.site import item


def scores(hub, workspace, *arguments):
    return {name_of(each["key"]): each["score"] for each in hub.json("interests", "matches", workspace, *arguments)}


def test_an_entry_joins_the_workspace_whose_interest_it_passes_and_a_rewording_embeds_none(
    news, site, embedder, library
):
    news.ingest()
    assert (held(news, "bids"), held(news, "wild")) == (["harbour", "mill"], ["holt"])
    (match,) = news.json("interests", "matches", "wild")
    assert (match["interest"], OTTERS in match["passage"]) == ("otters", True)
    assert library.resolve(match["citation"], allowed=["wild"])["status"] == "found"
    assert "In wild: from the interest otters" in news.kh("explain", match["key"]).out

    news.dataset["interests"]["bids"]["about"]["tenders"] = "football cup final"
    news.save()
    embedder.down, requests = True, len(site.requests)
    assert "not scored yet" in news.kh("digest", "bids").err
    assert (held(news, "bids"), held(news, "wild")) == ([], ["holt"])
    embedder.down, embedder.embedded = False, []
    assert told(news, "bids") == held(news, "bids") == ["derby"]
    assert (embedder.embedded, len(site.requests)) == (["football cup final"], requests)

    news.dataset["interests"]["wild"]["sources"] = []
    del news.dataset["interests"]["bids"]
    news.save()
    with news.core():
        assert held(news, "bids") == held(news, "wild") == []
    assert len(news.documents()) == 4


def test_an_edit_reaches_a_workspace_only_by_its_own_score_and_an_unlink_wins(news, site):
    news.synchronise()
    feed(site, "news", entry("mill", "secret merger talks"), entry("harbour", BRIDGES, seed="again"))
    news.synchronise(STAGES[:2])
    assert held(news, "bids") == ["harbour", "mill"]
    assert news.found("merger", "--workspace", "bids") == []
    news.synchronise()
    assert told(news, "bids") == held(news, "bids") == ["harbour"]
    news.kh("unlink", "https://news.invalid/harbour", "bids")
    assert told(news, "bids") == held(news, "bids") == []
    news.kh("link", "https://news.invalid/harbour", "bids")
    assert told(news, "bids") == ["harbour"]


def test_an_edit_s_title_and_labels_wait_with_its_text(news, site, library):
    def edit(title, **labels):
        text = f"<p>{on('secret merger talks', title)}</p>"
        feed(site, "news", item(title, "https://news.invalid/mill", content=text, **labels))
        news.synchronise(STAGES[:2])

    def labels(allowed):
        copy = library.document(number, allowed=allowed)["copies"][0]
        return copy["title"], copy["author"], copy["date"], copy["metadata"].get("categories")

    news.synchronise()
    number = news.ids()["https://news.invalid/mill"]
    before = labels(["bids"])
    edit("Takeover", author="Mole", category="hushed", date="Mon, 04 Mar 2024 12:00:00 GMT")
    assert labels(["bids"]) == before
    assert library.search(Query("takeover", mode="keyword"), allowed=["bids"]).hits == []
    assert library.documents(Filters(where={"categories": "hushed"}), allowed=["bids"]) == []
    edit("Merger", author="Vole")
    news.synchronise()
    assert (held(news, "bids"), labels(None)[:2], labels(None)[3]) == (["harbour"], ("Merger", "Vole"), None)


def test_of_a_source_that_is_no_feed_an_interest_sees_only_what_its_workspace_holds(divided):
    hub = divided
    hub.write("pub/open.md", on(BRIDGES, "open"))
    hub.write("hr/closed.md", on(BRIDGES, "closed"))
    follow(hub, public={"sources": "docs", "about": {"tenders": BRIDGES}})
    hub.synchronise()
    assert told(hub, "public") == [*scores(hub, "public")] == ["open.md"]
    assert held(hub, "public") == ["anchor.md", "open.md"]
    assert "sees that document" in hub.kh("interests", "mark", "public", "hr/closed.md", status=1).err

    hub.kh("link", "hr/closed.md", "public")
    assert told(hub, "public") == ["closed.md", "open.md"]
    hub.sources["docs"]["mappings"][0]["workspace_ids"] = ["hr"]
    hub.save()
    assert told(hub, "public") == [*scores(hub, "public")] == ["closed.md"]


@pytest.mark.longer
def test_a_mark_holds_for_its_entry_and_moves_the_scores_of_those_like_it(news, site):
    def reading(name, words):
        return item(name, f"https://news.invalid/{name}", content=f"<p>{words} {prose(name, 8)}</p>")

    cards, spans = f"{BRIDGES} cards club trumps tricks dealer", "viaduct girder bearings corrosion " * 3
    entries = {"club": cards, "league": cards, "viaduct": spans, "overpass": spans}
    feed(site, "news", *(reading(*each) for each in entries.items()))
    news.synchronise()
    before = scores(news, "bids")
    assert sorted(before) == ["club", "league"]

    marked = news.json("interests", "mark", "bids", "https://news.invalid/club", "--not-relevant", "--by", "Curator")
    assert (marked["interests"], marked["by"]) == (["tenders"], "Curator")
    assert "club" not in held(news, "bids")
    assert (scores(news, "bids") | scores(news, "bids", "--left-out")).get("league", 0) < before["league"] - 0.05
    news.kh("interests", "mark", "bids", "https://news.invalid/club", "--undo")
    assert scores(news, "bids") == before

    with news.core() as core, pytest.raises(Outdated):
        briefing.mark(core, "bids", "https://news.invalid/viaduct", True, seen="another version")
    news.kh("interests", "mark", "bids", "https://news.invalid/viaduct")
    assert {"viaduct", "overpass"} <= set(held(news, "bids"))
    assert held(news, "wild") == []
    news.kh("withdraw", "https://news.invalid/viaduct", "--yes")
    assert told(news, "bids") == ["club", "league"]


@pytest.mark.longer
def test_a_chat_model_judges_only_the_borderline_entries_once_and_its_reason_is_shown(news, chat):
    news.synchronise()
    news.dataset["interests"]["bids"]["threshold"] = min(scores(news, "bids").values()) - 0.01
    news.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, "tasks": []}
    news.save()

    def judge():
        with news.core() as core:
            return stage.catch_up(Run(core, "default", queue.INTERESTS))["judged"]

    def asked():
        return json.loads(chat.requests[-1][1]["messages"][1]["content"])

    chat.rewrite = lambda _: {"reason": f"It is about\n{asked()['title']}.", "relevant": asked()["title"] == "mill"}
    news.dataset["enrichment"]["concurrency"] = 1
    news.save()
    assert (judge(), judge(), len(chat.requests)) == (2, 0, 2)
    assert [each["reason"] for each in news.json("digest", "bids")] == ["It is about mill."]
    assert (held(news, "bids"), held(news, "wild")) == (["mill"], ["holt"])
    news.kh("correct", "https://news.invalid/mill", "--title", "Unnamed")
    assert [each["reason"] for each in news.json("digest", "bids")] == [None]
    assert (judge(), asked()["title"]) == (1, "Unnamed")
    news.dataset["interests"]["bids"]["judge"] = False
    news.save()
    assert told(news, "bids") == held(news, "bids") == ["harbour", "mill"]


def test_removing_a_source_takes_it_out_of_the_interests(news):
    news.synchronise()
    news.kh("remove", "news", "--yes", "--reason", "closed")
    assert [each["sources"] for each in news.json("interests")] == [[], []]
    assert news.sql("select from interest_matches union all select from digest_items") == []


def test_a_digest_s_dataset_that_is_unknown_or_in_doubt_is_named(news):
    news.catalog["datasets"] = {"default": {"sources": {}}, "north": news.dataset, "south": news.dataset}
    news.catalog["datasets"]["default"]["recipe"] = news.dataset["recipe"]
    news.save()
    assert "no dataset nroth" in news.kh("digest", "bids", "--dataset", "nroth", status=2).err
    assert "choose one of north, south" in news.kh("digest", "bids", status=2).err


def catalog(interests, **more):
    sources = {"news": {"feeds": "https://example.org/feed", "keep": {"interests": True}}}
    return {"datasets": {"default": {"sources": sources, "interests": {"bids": interests}, **more}}}


@pytest.mark.parametrize(
    ("change", "more", "problem"),
    [
        ({"sources": ["nwes"]}, {}, "name the source nwes"),
        ({"about": {"a": " "}}, {}, "about.a"),
        ({"about": {"a": {"txet": "x"}}}, {}, "nearest valid key is 'text'"),
        ({"digest": {"at": "7am"}}, {}, "24-hour clock"),
        ({"digest": {"ot": []}}, {}, "unknown key 'ot'"),
        ({"threshold": 30}, {}, "less than or equal to 1"),
        ({}, {"transforms": "ours:redact"}, "before the transforms"),
    ],
)
def test_a_mistake_in_the_interests_is_named(change, more, problem):
    with pytest.raises(UsageError, match=problem):
        file.parse(catalog({"sources": ["news"], "about": {"a": "Bridges"}} | change, **more))


def test_no_catalog_version_holds_a_digest_s_destination():
    for to in ("slack://hushed", ["${MAIL}", "mailto://hushed@example.org"]):
        raw = catalog({"sources": ["news"], "about": {"token": "Tokens"}, "digest": {"to": to}})
        public = json.dumps(redaction.public_form(raw, lambda *_: "mark"))
        assert ("hushed" in public, "Tokens" in public) == (False, True)
