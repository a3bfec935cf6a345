"""Watched pages, lists and sitemaps through the real pipeline."""

import gzip
import io
import zipfile

import pytest

from kh_core.runs import queue
from kh_core.sync import web_polling
from tests.support.hub import eventually
from tests.support.site import Site, article, item, prose, rss, sitemap
from tests.support.ui import running_ui


def states(hub):
    return {key.rpartition("/")[2]: found["state"] for key, found in hub.documents().items()}


def test_a_watched_page_follows_edits_and_keeps_its_text_behind_a_wall(hub, site, sources):
    sources()
    page = site.serve("/otters", article("otters"), etag=True)
    assert hub.ingest(page, "--dry-run")["added"] == hub.ingest(page)["added"] == 1
    assert hub.ingest()["run"] is None
    assert site.requests[-1].headers["if-none-match"]
    site.serve("/otters", article("otters").replace("season", "winter"))
    assert hub.ingest()["changed"] == 1
    site.serve("/otters", "<html><body><p>Please verify you are human.</p></body></html>")
    assert hub.ingest()["failed"] == 1
    assert [hit["stale"] for hit in hub.search("winter", "--mode", "keyword")] == [True]
    site.serve("/otters", article("otters").replace("season", "winter"))
    result = hub.ingest()
    assert (result["failed"], result["embedded"], hub.ids()) == (0, 0, {page: 1})


def test_a_page_that_is_gone_twice_is_removed_and_one_that_is_unreachable_is_kept(hub, site, sources):
    with Site("127.0.0.2") as passing:
        pages = [site.serve(f"/{topic}", article(topic)) for topic in ("otters", "herons")]
        sources(pages={"urls": [*pages, passing.serve("/voles", article("voles"))]})
        hub.synchronise()
    site.serve("/otters", status=410)
    site.serve("/herons", status=404)
    hub.synchronise()
    assert states(hub) == {"otters": "missing", "herons": "missing", "voles": "failed"}
    site.serve("/herons", status=500)
    for _ in range(2):
        hub.synchronise()
        assert states(hub) == {"herons": "failed", "voles": "failed"}
    assert len(hub.found("committee")) == 2
    for topic in ("otters", "herons"):
        site.serve(f"/{topic}", article(topic))
    hub.synchronise()
    assert states(hub) == {"otters": "indexed", "herons": "indexed", "voles": "failed"}


def test_a_pages_retry_after_holds_in_later_runs_until_it_ends(hub, site, other_site, sources):
    sources(pages={"urls": [site.serve("/otters", article("otters")), f"{other_site.url}/voles"]})
    other_site.serve("/voles", status=429, retry_after=3600)
    hub.synchronise()
    site.serve("/otters", status=503, retry_after=3600)
    for _ in range(2):
        hub.sql("update source_documents set retry_at = now() where retry_at is not null")
        hub.synchronise()
    assert (len(site.hits("/otters")), len(other_site.hits("/voles"))) == (2, 1)
    site.serve("/otters", article("otters"))
    other_site.serve("/voles", article("voles"))
    hub.sql("update closed_pages set closed_until = now()")
    hub.synchronise()
    assert states(hub) == {"otters": "indexed", "voles": "indexed"}


def test_a_sitemaps_retry_after_holds_in_later_listings_until_it_ends(hub, site, other_site, sources):
    part = other_site.serve("/part", status=429, retry_after=3600)
    sources(site={"sitemap": site.serve("/map", sitemap(part, index=True))})
    for _ in range(2):
        hub.ingest()
    site.serve("/map", status=503, retry_after=3600)
    for _ in range(2):
        hub.kh("ingest", status=1)
    assert "asked not to be called" in hub.kh("status").out
    assert (len(site.hits("/map")), len(other_site.hits("/part"))) == (3, 1)
    site.serve("/map", sitemap(site.serve("/otters", article("otters"))))
    hub.sql("update closed_pages set closed_until = now()")
    assert hub.ingest()["added"] == 1


def test_a_page_that_moves_for_good_keeps_its_number(hub, site, sources):
    sources(pages={"urls": [site.serve("/old", article("otters"))]})
    hub.synchronise()
    site.serve("/old", status=301, location=site.serve("/new", article("otters")))
    hub.synchronise()
    assert (hub.ingest()["run"], hub.ids()) == (None, {f"{site.url}/new": 1})


def test_a_file_of_urls_is_read_once_and_a_bad_line_is_listed(hub, site, sources):
    hub.write(
        "list.txt", f"\ufeff# to read\r\n{site.serve('/otters', article('otters'))} \r\n\r\nnonsense?token=a\r\n", "."
    )
    sources(pages={"urls": "list.txt"})
    for _ in range(2):
        hub.synchronise()
    assert (states(hub), len(site.hits("/otters"))) == ({"otters": "indexed", "nonsense": "skipped"}, 1)


def test_a_sitemap_fetches_by_lastmod_and_removes_nothing_while_a_part_is_unreadable(hub, site, sources):
    def part(topic, lastmod="2026-01-01"):
        listed = sitemap(site.serve(f"/{topic}", article(topic)), lastmod=lastmod)
        return site.serve(f"/{topic}.xml.gz", gzip.compress(listed.encode()))

    sources()
    assert hub.ingest(site.serve("/map", sitemap(part("otters"), part("herons"), index=True)))["added"] == 2
    site.serve("/herons.xml.gz", status=500)
    assert [hub.ingest()["missing"] for _ in range(2)] == [0, 0]
    assert len(site.hits("/otters")) == 1
    site.serve("/herons.xml.gz", sitemap())
    part("otters", "2026-02-02")
    site.serve("/otters", article("otters").replace("season", "winter"))
    assert hub.ingest()["changed"] == 1
    assert hub.ingest()["removed"] == 1
    assert hub.found("winter") == list(hub.documents())


def test_a_sitemap_speaks_for_another_host_only_while_its_robots_txt_names_it(hub, site, other_site, sources):
    own, foreign = site.serve("/otters", article("otters")), other_site.serve("/voles", article("voles"))
    part = other_site.serve("/part", sitemap(own, foreign))
    sources(site={"sitemap": (root := site.serve("/map", sitemap(part, index=True)))})
    hub.synchronise()
    assert (states(hub), other_site.hits("/voles")) == ({"otters": "indexed"}, [])
    assert f"The pages on {other_site.url} are left out" in hub.kh("status").out
    other_site.serve("/robots.txt", f"Sitemap: {root}")
    hub.synchronise()
    other_site.serve("/robots.txt", status=500)
    hub.synchronise()
    assert states(hub) == {"otters": "indexed", "voles": "indexed"}


def test_a_fetched_archive_is_converted_without_a_withdrawn_file(hub, site, sources):
    files = {name: f"# {name}\n\nAll about {name}.\n" for name in ("otters", "voles")}
    sources(pages={"urls": [page := site.serve("/otters.md", files["otters"], "text/markdown")]})
    hub.synchronise()
    hub.kh("withdraw", page, "--yes")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.md", text)
    sources(pages={"urls": [url := site.serve("/all.zip", packed.getvalue(), "application/zip")]})
    hub.synchronise()
    assert (hub.found("voles"), hub.found("otters")) == ([url], [])


def test_a_private_address_is_refused_with_the_remedy(hub, site, sources):
    del hub.catalog["web"]
    sources(pages={"urls": [site.serve("/otters", article("otters"))]})
    assert "allow_private_hosts" in hub.kh("ingest").err
    assert "allow_private_hosts" in hub.kh("ingest", f"{site.url}/herons", status=1).err
    assert not site.requests


def test_pullmds_method_share_id_and_low_score_are_recorded(hub, site, sources, pullmd):
    hub.catalog["web"]["pullmd"] = {"url": pullmd.url, "token": pullmd.token}
    pullmd.quality, pullmd.source = 0.35, "some-new-extractor"
    sources(pages={"urls": [site.serve("/otters", article("otters"))]})
    hub.ingest()
    [found] = hub.json("documents")
    assert (found["extraction_method"], found["quality"]) == ("pullmd_some-new-extractor", 0.35)
    assert len(found["pullmd_share_id"]) == 8
    assert "0.35" in hub.kh("documents").out
    with hub.core() as core:
        check = web_polling.extraction_quality(core)
    assert (check.passed, check.figures) == (False, {"default/pages": 1})


def test_pages_wait_out_a_pullmd_outage_while_feed_text_goes_on(hub, site, sources, pullmd):
    hub.catalog["web"]["pullmd"] = {"url": pullmd.url, "token": pullmd.token, "patience": "0s"}
    items = [item("Otters", site.serve("/otters", article("otters")), summary="A teaser.")]
    sources(
        news={"feeds": site.serve("/feed", rss(*items, item("Voles", f"{site.url}/voles", content=prose("voles"))))}
    )
    pullmd.outage = [503] * 100
    assert "PullMD" in hub.kh("ingest").err
    assert states(hub) == {"otters": "pending", "voles": "indexed"}
    assert "PullMD" in hub.kh("status").out
    with hub.core() as core:
        web_polling.watch_pages(core)
        assert not queue.open_runs(core)
        pullmd.outage.clear()
        web_polling.watch_pages(core)
        assert [run.lane for run in queue.open_runs(core)] == ["news"]
    hub.synchronise()
    assert hub.documents()[f"{site.url}/otters"]["extraction_method"] == "pullmd_readability"
    assert hub.json("status")["faults"] == []


@pytest.mark.slow
def test_with_the_ui_running_a_new_entry_becomes_searchable_with_no_command(hub, site, sources):
    def publish(*topics):
        return site.serve("/feed", rss(*(item(topic, f"{site.url}/{topic}", content=prose(topic)) for topic in topics)))

    def runs():
        return hub.sql("select count(*) from runs where lane = 'news'", server="platform")

    sources(news={"feeds": publish("otters"), "every": "1s"})
    hub.ingest()
    before = runs()
    with running_ui(hub):
        eventually(lambda: len(site.hits("/feed")) >= 4, 180)
        assert runs() == before
        publish("herons")
        assert eventually(lambda: hub.found("herons"), 120) == [f"{site.url}/herons"]
