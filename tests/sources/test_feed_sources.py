"""Feeds through the real pipeline."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import pairwise

import pytest

from kh_core.control import steps
from kh_core.hub.hub import SourceRef
from kh_core.pipeline import sync
from kh_core.pipeline.listing import list_source
from kh_core.runs import queue
from kh_core.runs.run import Options, Run
from kh_core.sources.web import feed_polls
from kh_core.sync import web_polling
from kh_core.web.feeds import polling
from tests.support.site import article, item, opml, prose, rss
from tests.support.traces import dumps_of, holding, traces

WALL = "<html><body><p>We use cookies. Accept all to continue.</p></body></html>"


def full(site, topic, **fields):
    return item(f"About {topic}", f"{site.url}/{topic}", content=prose(topic), **fields)


def teaser(link, topic="otters", **fields):
    return item(f"About {topic}", link, summary=f"A teaser on {topic}.", **fields)


def methods(hub):
    return {key.rpartition("/")[2]: found["extraction_method"] for key, found in hub.documents().items()}


def test_a_feed_given_to_ingest_is_routed_entry_by_entry_and_keeps_what_it_says(hub, site, sources):
    sources()
    site.serve("/robots.txt", "User-agent: *\nDisallow: /stoats")
    site.serve("/herons", article("herons"))
    items = [
        full(site, "otters", date="Tue, 01 Dec 2020 10:00:00 GMT", author="News Desk"),
        teaser(f"{site.url}/herons?utm_source=rss#top", "herons"),
        teaser(site.serve("/voles", "voles,count\nwater,3\n", "text/csv"), "voles"),
        teaser(site.serve("/stoats", article("stoats")), "stoats"),
        teaser(site.serve("/newts", status=301, location=site.serve("/", article("front"))), "newts"),
    ]
    url = site.serve("/feed", rss(*items), etag=True)
    assert hub.ingest(url, "--dry-run")["added"] == 5
    assert hub.sql("select count(*) from feed_articles") == [(0,)]
    assert hub.ingest(url, "--workspace", "wild")["added"] == 5
    assert methods(hub) == {
        "otters": "rss_content",
        "herons": "trafilatura",
        "voles": "csv",
        "stoats": "summary_fallback",
        "newts": "summary_fallback",
    }
    assert not site.hits("/otters") + site.hits("/stoats")
    documents = hub.documents()
    assert documents[f"{site.url}/herons"]["url"] == f"{site.url}/herons?utm_source=rss#top"
    assert documents[f"{site.url}/otters"]["author"] == "News Desk"
    assert "robots.txt" in documents[f"{site.url}/stoats"]["reason"]
    hit = hub.search("otters", "--workspace", "wild", "--mode", "keyword")[0]
    assert (hit["title"], hit["date"][:10]) == ("About otters", "2020-12-01")
    assert [found["key"] for found in hub.json("find", "teaser on herons")] == [f"{site.url}/herons"]
    again = hub.ingest()
    assert (again["run"], again["unchanged"]) == (None, 5)


@pytest.mark.parametrize("together", [True, False])
def test_an_article_in_two_feeds_is_fetched_once_and_is_one_record_in_both_workspaces(hub, site, sources, together):
    page = site.serve("/otters", article("otters"))
    sources(
        a={"feeds": site.serve("/a", rss(teaser(f"{page}?utm_source=a"))), "workspaces": "left"},
        b={"feeds": site.serve("/b", rss(teaser(f"{page}#b"))), "workspaces": "right"},
    )
    with hub.core() as core:

        def extract(name):
            with core:
                run = Run(core, "default", name, Options(listed=True))
                steps.perform(run, str(uuid.uuid4()), sync.extract_markdown)

        for name in "ab":
            list_source(core, SourceRef("default", name), automatic=False)
        with ThreadPoolExecutor() as pool:  # as when one tick starts both runs
            list(pool.map(extract, "ab" if together else ""))
    hub.synchronise()
    first, second = hub.json("documents")
    assert (first["id"], first["workspaces"]) == (second["id"], ["left", "right"])
    assert len(site.hits("/otters")) == 1


def test_a_permanent_redirect_gives_the_key_and_the_page_replaces_the_feeds_excerpt(hub, site, sources):
    page = site.serve("/otters", article("otters"))
    doors = [site.serve(f"/door{number}", status=301, location=page) for number in range(2)]
    sources(
        a={"feeds": site.serve("/a", rss(item("Otters", page, content=prose("otters", 2))))},
        b={"feeds": site.serve("/b", rss(*map(teaser, doors)))},
    )
    for _ in range(2):
        hub.synchronise()
        found = [(each["id"], each["key"], each["state"], each["extraction_method"]) for each in hub.json("documents")]
        assert found == [(1, page, "indexed", "trafilatura")] * 2
    assert "committee" in hub.kh("show", hub.json("documents", "--source", "b")[0]["url"]).out


def test_entries_are_updated_never_doubled_and_outlast_their_feed(hub, site, sources):
    notes = [item(f"Note {word}", guid="same", summary=f"On {word}.") for word in ("voles", "moles")]
    days = [item("", f"{site.url}/day#{word}", summary=f"On {word}.") for word in ("newts", "toads")]
    sources(news={"feeds": site.serve("/feed", rss(full(site, "otters", guid="1"), *notes, *days))})
    hub.synchronise()
    before = hub.ids()
    edited = item("New headline", f"{site.url}/otters", guid="2", content=prose("otters") + "<p>And mink.</p>")
    site.serve("/feed", rss(edited))
    hub.sources["news"]["workspaces"] = ["later"]
    hub.save()
    for _ in range(2):
        hub.synchronise()
    assert hub.ids() == before
    assert len(set(before.values())) == 5
    assert all(hub.found(word, "--workspace", "later") for word in ("mink", "voles", "moles", "newts", "toads"))
    hub.kh("reingest", "--now")
    assert {found["state"] for found in hub.documents().values()} == {"indexed"}


def test_a_summary_is_replaced_by_its_page_later_and_never_the_other_way(hub, site, sources):
    page = site.serve("/otters", status=500)
    sources(news={"feeds": site.serve("/feed", rss(teaser(page), teaser(f"{site.url}/twin")))})
    hub.synchronise()
    assert methods(hub) == {"otters": "summary_fallback", "twin": "summary_fallback"}
    assert len(set(hub.ids().values())) == 2

    site.serve("/otters", article("otters"))
    site.serve("/feed", rss())
    hub.synchronise()
    assert len(site.hits("/otters")) == 1
    hub.sql("update source_documents set retry_at = now()")
    hub.synchronise()
    assert methods(hub) == {"otters": "trafilatura", "twin": "summary_fallback"}

    site.serve("/otters", WALL)
    site.serve("/feed", rss(item("Edited", page, summary="A new teaser.")))
    hub.synchronise()
    assert "consent wall" in hub.documents()[page]["reason"]
    assert hub.found("committee") == [page]


def test_retention_removes_old_entries_past_the_brake_and_they_stay_out(hub, site, sources):
    old = format_datetime(datetime.now(UTC) - timedelta(days=40))
    items = [full(site, f"topic{number}", date=old) for number in range(12)]
    sources(news={"feeds": site.serve("/feed", rss(*items))})
    hub.synchronise()
    hub.sources["news"]["retention"] = "30d"
    hub.save()
    assert hub.ingest()["removed"] == 12
    site.serve("/feed", rss(*items, full(site, "otters")))
    hub.synchronise()
    assert list(methods(hub)) == ["otters"]
    assert hub.sql("select count(*) from feed_articles") == [(1,)]


def test_a_poll_stores_nothing_of_a_withdrawn_entry(hub, site, sources):
    page = site.serve("/herons", article("herons"))
    door = site.serve("/door", status=301, location=page)
    items = [full(site, "otters"), teaser(door, "herons"), item("Voles", guid="7", summary="On voles.")]
    sources(news={"feeds": site.serve("/feed", rss(*items))})
    hub.synchronise()
    for number in hub.ids().values():
        hub.kh("withdraw", number, "--yes")
    assert hub.sql("select key from feed_articles union all select to_key from redirects") == []

    moved = item("About otters", f"{site.url}/elsewhere", content=prose("otters"))
    site.serve("/feed", rss(*items[:2], moved, item("Voles", guid="7", summary="Edited."), teaser(page, "herons")))
    assert hub.ingest()["added"] == 0
    assert hub.sql("select count(*) from feed_articles") == [(0,)]

    site.serve("/herons", article("edited herons"))
    site.serve("/feed", rss(teaser(site.serve("/door2", status=301, location=page), "herons")))
    hub.synchronise()
    assert (hub.documents(), hub.sql("select count(*) from feed_articles")) == ({}, [(0,)])


def tick(hub):
    """The feed sensor's tick, and the sources that it wants runs for."""
    with hub.core() as core:
        web_polling.watch_feeds(core)
        return sorted(run.lane for run in queue.open_runs(core))


def test_a_tick_asks_for_a_run_only_where_there_is_news_and_parses_nothing_else(hub, site, sources, monkeypatch):
    feeds = {name: site.serve(f"/{name}", rss(full(site, name)), etag=name == "a") for name in "abc"}
    sources(**{name: {"feeds": url, "every": "1h"} for name, url in feeds.items()})
    hub.synchronise()
    assert (tick(hub), len(site.requests)) == ([], 3)
    hub.sql("update feeds set polled_at = polled_at - interval '1 hour'")
    with monkeypatch.context() as patch:
        patch.delattr(polling, "read_feed")
        assert (tick(hub), len(site.requests)) == ([], 6)
    hub.sql("update feeds set polled_at = polled_at - interval '1 hour'")
    site.serve("/b", rss(full(site, "b")) + "<!-- built again -->")
    site.serve("/c", rss(full(site, "otters")))
    assert tick(hub) == ["c"]


def test_what_a_tick_has_no_time_for_is_first_at_the_next(hub, site, sources, own_pace):
    hub.catalog["web"]["host_delay"] = 100
    sources(news={"feeds": [site.serve(f"/{name}", rss()) for name in "abc"], "every": "0s"})
    for _ in range(3):
        with hub.core() as core:
            assert feed_polls.poll_due(core) == 1
        for file in own_pace.glob("kh-pacing-*/*"):
            file.unlink()
    assert [request.path for request in site.requests] == ["/a", "/b", "/c"]
    assert hub.sql("select sum(failures) from feeds") == [(0,)]


def test_an_etag_is_never_stored_without_its_entries(hub, site, sources, monkeypatch):
    sources(news={"feeds": site.serve("/feed", rss(full(site, "otters")), etag=True)})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(feed_polls, "_input_hash", lambda _: 1 / 0)
        tick(hub)
    assert tick(hub) == ["news"]


def test_a_failing_feed_backs_off_shows_and_recovers_while_the_others_go_on(hub, site, sources):
    feeds = [site.serve("/bad", status=500) + "?token=hush", site.serve("/good", rss(full(site, "otters")))]
    sources(news={"feeds": feeds, "every": "10m"})

    def asked_after(minutes):
        hub.sql("update feeds set polled_at = polled_at - %s", timedelta(minutes=minutes))
        tick(hub)
        return len(site.hits("/bad"))

    assert [asked_after(minutes) for minutes in (0, 10, 10, 10, 30, 10)] == [1, 2, 2, 3, 3, 4]
    assert hub.sql("select title from feed_articles") == [("About otters",)]
    shown = hub.kh("status").out
    assert f"{site.url}/bad" in shown
    assert "500" in shown
    assert "hush" not in shown
    site.serve("/bad", rss())
    asked_after(80)
    assert hub.json("status")["sources"][0]["failing_feeds"] == []


def test_no_host_is_asked_faster_than_its_delay_from_detection_to_the_last_page(hub, site, sources, own_pace):
    hub.catalog["web"]["host_delay"] = 0.3
    sources()
    hub.ingest(site.serve("/feed", rss(*(teaser(site.serve(f"/{name}", article(name)), name) for name in "abc"))))
    assert len(site.requests) == 6
    assert min(later.at - earlier.at for earlier, later in pairwise(site.requests)) >= 0.29


def test_retry_after_holds_even_for_a_poll_that_was_asked_for(hub, site, sources):
    sources(news={"feeds": site.serve("/feed", status=429, retry_after=3600)})
    assert all("429" in hub.ingest()["notes"][0] for _ in range(2))
    assert len(site.requests) == 1


def test_an_opml_file_is_followed_as_it_changes_and_while_it_is_unreadable(hub, site, sources):
    otters, herons = (site.serve(f"/{topic}.xml", rss(full(site, topic))) for topic in ("otters", "herons"))
    sources()
    path = hub.write("mine.opml", opml(otters, "not a URL"), ".")
    assert hub.ingest(path)["added"] == 1
    path.write_text(opml(herons))
    assert hub.ingest()["added"] == 1
    path.unlink()
    site.serve("/herons.xml", rss(full(site, "voles")))
    result = hub.ingest()
    assert (result["added"], len(result["notes"])) == (1, 1)
    assert sorted(methods(hub)) == ["herons", "otters", "voles"]
    hub.kh("remove", "feeds", "--yes")
    assert hub.sql("select key from feed_articles union all select label from feeds") == []


def test_an_entry_outlasts_its_link_being_found_to_redirect_by_another_source(hub, site, sources):
    page = site.serve("/otters", article("otters"))
    door = site.serve("/door", status=301, location=page)
    whole = {"feeds": site.serve("/a", rss(item("Otters", door, content=prose("otters")))), "workspaces": "left"}
    sources(a=whole)
    hub.synchronise()
    sources(a=whole, b={"feeds": site.serve("/b", rss(teaser(door))), "workspaces": "right"})
    for _ in range(3):
        hub.synchronise()
    found = [(each["source"], each["key"], each["workspaces"]) for each in hub.json("documents")]
    assert found == [(source, page, ["left", "right"]) for source in "ab"]


@pytest.mark.slow
def test_a_name_that_only_a_teaser_holds_is_found_and_leaves_no_trace_when_withdrawn(hub, site, sources):
    page = site.serve("/marchbanks", article("zymurgists"))
    entry = item("Quillfeather", site.serve("/door", status=301, location=page), summary="Bj&oslash;rn Hare wrote")
    sources(news={"feeds": site.serve("/feed", rss(entry, full(site, "otters")))})
    hub.ingest()
    words = ("marchbanks", "zymurgist", "quillfeather", "hare wrote", "/door")
    assert all(holding(dumps_of(hub), word) == ["knowledge"] for word in words)
    (found,) = hub.json("find", "Bjørn Hare")
    hub.kh("withdraw", found["id"], "--yes")
    site.serve("/feed", rss(entry))
    hub.ingest()
    hub.kh("maintain")
    assert (traces(hub, *words), list(methods(hub))) == ([], ["otters"])
