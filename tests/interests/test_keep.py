import re

import pytest

from tests.support.news import BRIDGES, OTTERS, feed, follow, held, name_of, on
from tests.support.site import article, item
from tests.support.traces import dumps_of, holding


@pytest.mark.slow
def test_keep_judges_by_interest_before_any_fetch_and_pays_for_a_teaser_once(hub, site, sources, embedder):
    def teaser(name, subject, title="News"):
        return item(title, site.serve(f"/{name}", article(name)), summary=on(subject, name))

    def states():
        return {name_of(key): found["state"] for key, found in hub.documents().items()}

    items = [teaser("mill", BRIDGES), teaser("holt", OTTERS), teaser("advert", BRIDGES, "Sponsored")]
    sources(news=feed(site, "news", *items) | {"keep": {"interests": True, "none": ["sponsored"]}})
    follow(hub, bids={"sources": ["news"], "about": {"tenders": BRIDGES}})
    assert (hub.ingest("--dry-run")["skipped"], embedder.texts) == (3, [])
    hub.synchronise()
    assert states() == {"mill": "indexed", "holt": "skipped", "advert": "skipped"}
    assert site.hits("/holt") == site.hits("/advert") == []
    reason = hub.documents()[f"{site.url}/holt"]["reason"]
    assert re.search(r"score is 0\.\d\d, for tenders of bids, which needs 0\.30", reason)
    assert held(hub, "bids") == ["mill"]

    feed(site, "news", *items, teaser("harbour", BRIDGES))
    embedder.down = True
    hub.synchronise()
    assert (states()["mill"], states()["harbour"], site.hits("/harbour")) == ("indexed", "skipped", [])
    assert "waits to be scored" in hub.documents()[f"{site.url}/harbour"]["reason"]
    embedder.down = False
    hub.synchronise()
    assert held(hub, "bids") == ["harbour", "mill"]

    follow(hub, bids={"sources": ["news"], "about": {"tenders": OTTERS}})
    hub.synchronise()
    assert (held(hub, "bids"), states()["holt"], states()["mill"]) == (["holt"], "indexed", "skipped")
    assert sum(text.startswith("News\n\n") for text in embedder.embedded) == 3

    hub.kh("interests", "mark", "bids", f"{site.url}/holt")
    follow(hub, bids={"sources": ["news"], "about": {"tenders": "volcano ash"}})
    hub.synchronise()
    assert held(hub, "bids") == ["holt"]
    hub.kh("withdraw", f"{site.url}/holt", "--yes")
    assert hub.sql("select count(*) from entry_teasers") == [(2,)]
    assert holding(dumps_of(hub), "/holt") == []


@pytest.mark.slow
def test_a_new_generation_scores_a_sifted_feed_by_its_teasers_as_the_old_one_did(hub, site, sources):
    mill = item("News", site.serve("/mill", article("mill")), summary=on(BRIDGES, "mill"))
    usual = [item("News", f"{site.url}/{number}", summary=on("bridge", number, 30)) for number in range(30)]
    sources(news=feed(site, "news", mill, *usual) | {"keep": {"interests": True}})
    follow(hub, bids={"sources": ["news"], "about": {"tenders": BRIDGES}})
    hub.synchronise()
    (before,) = hub.json("digest", "bids")
    hub.embedding["model"] = "another-model"  # which gives the same vectors
    hub.save()
    hub.kh("generations", "build", "--now")
    assert hub.json("digest", "bids") == [before | {"score": pytest.approx(before["score"], abs=0.01)}]
    assert len(site.hits("/mill")) == 1


@pytest.mark.slow
def test_a_mark_brings_in_an_entry_that_was_left_out_and_no_rewording_removes_a_marked_one(hub, site, sources):
    subjects = {"mill": BRIDGES, "holt": OTTERS, "derby": "football cup final"}
    items = [
        item("News", site.serve(f"/{name}", article(name)), summary=on(on_, name)) for name, on_ in subjects.items()
    ]
    sources(news=feed(site, "news", *items) | {"keep": {"interests": True}})
    follow(hub, bids={"sources": ["news"], "about": {"tenders": BRIDGES}})
    hub.synchronise()
    assert hub.json("interests", "mark", "bids", f"{site.url}/holt")["id"] is None
    for name in ("derby", "mill"):
        hub.kh("interests", "mark", "bids", f"{site.url}/{name}", "--not-relevant")
    hub.synchronise()
    assert (held(hub, "bids"), site.hits("/derby")) == (["holt"], [])

    follow(hub, bids={"sources": ["news"], "about": {"tenders": "volcano ash"}})
    hub.synchronise()
    assert [(each["passing"], each["marks"]) for each in hub.json("interests")] == [(1, 2)]
