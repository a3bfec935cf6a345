"""PullMD through the real pipeline. A test that takes `service` also runs against a real one, with an admin's token."""

from urllib.parse import parse_qs, urlsplit

import httpx

from kh_core.sync import web_polling
from tests.support.site import Reply, article

SHELL = Reply('<title>App</title><div id="root"></div>', headers={"etag": '"1"'})


def two_faced(site, path, ours, theirs):
    """A page that gives PullMD more than it gives the hub, as its scripts or its guard would."""
    site.routes[path] = lambda request: ours if "KnowledgeHub" in request.headers["user-agent"] else theirs
    return site.url + path


def test_forbidden_pages_and_unchanged_shells_are_read_by_pullmd_at_each_listing(hub, site, sources, service):
    def publish(season):
        faces = {"otters": Reply(status=403), "voles": SHELL}
        return [
            two_faced(site, f"/{name}", ours, Reply(article(f"{name} in {season}"))) for name, ours in faces.items()
        ]

    hub.catalog["web"]["pullmd"] = service
    site.serve("/robots.txt", "User-agent: *\nDisallow: /stoats")
    refused = [site.serve(path, status=403) for path in ("/stoats", "/newts.pdf", "/toads")]
    plain = site.serve("/herons", article("herons"), etag=True)
    start = site.serve("/", '<meta name="robots" content="noindex"><a href="otters">1</a><a href="voles">2</a>')
    both = {"pages": {"urls": [*publish("summer"), plain, *refused]}, "site": {"crawl": start}}
    sources(**both)
    hub.synchronise()
    assert [len(site.hits(path)) for path in ("/stoats", "/newts.pdf", "/toads")] == [0, 1, 2]
    assert "403" in hub.documents()[refused[2]]["reason"]
    for season, source in (("winter", "pages"), ("spring", "site")):
        pages = publish(season)
        sources(**{source: both[source]})
        hub.synchronise()
        assert hub.found(season) == pages
    assert len(site.hits("/herons")) == 3


def test_a_sources_options_reach_pullmd_and_a_change_of_them_reads_its_pages_again(hub, site, sources, pullmd):
    hub.catalog["web"]["pullmd"] = {"url": pullmd.url, "token": pullmd.token}
    page = site.serve("/otters", article("otters"))
    chosen = {"render": "force", "extractor": "trafilatura", "comments": True, "lang": "de"}
    for options in (None, chosen):
        sources(pages={"urls": [page], "pullmd": options})
        hub.synchronise()
    sent = [{name: value for name, (value,) in parse_qs(urlsplit(each.path).query).items()} for each in pullmd.requests]
    always = {"url": page, "nocache": "true"}
    assert sent == [always | {"comments": "false", "lang": "en"}, always | chosen | {"comments": "true"}]


def test_a_withdrawal_deletes_pullmds_copy_even_of_a_page_that_failed(hub, site, sources, service):
    hub.catalog["web"]["pullmd"] = service
    wall = "<p>Please verify you are human.</p>"
    pages = [
        site.serve(f"/{name}", body) for name, body in (("a", article("otters")), ("b", wall), ("c", article("c")))
    ]
    sources(pages={"urls": pages})
    hub.synchronise()
    links = [f"{service['url']}/s/{share}" for (share,) in hub.sql("select share_id from pullmd_shares")]
    assert [hub.json("withdraw", page, "--yes")["pullmd"] for page in pages[:2]] == ["deleted"] * 2
    assert sorted(httpx.get(link, trust_env=False).status_code for link in links) == [200, 404, 404]
    assert hub.sql("select share_id from pullmd_shares") == [(hub.documents()[pages[2]]["pullmd_share_id"],)]


def test_a_deletion_is_tried_again_through_an_outage_and_until_a_token_may_make_it(hub, site, sources, pullmd):
    def faults_after_a_tick():
        hub.sql("update pullmd_shares set tried_at = tried_at - interval '10 minutes'")
        with hub.core() as core:
            web_polling.watch_pages(core)
        return [fault["advice"] for fault in hub.json("status")["faults"]]

    settings = hub.catalog["web"]["pullmd"] = {"url": pullmd.url, "token": pullmd.token}
    pullmd.admin_token = "pmd_admin"
    sources(pages={"urls": (pages := [site.serve(f"/{name}", article(name)) for name in ("otters", "voles")])})
    hub.synchronise()
    hub.sql("delete from pullmd_shares where share_id = %s", pullmd.rows[pages[1]]["share_id"])  # as in release 1.0.0
    for number in range(250):
        pullmd.keep(f"http://a.test/{number}", "Text", pullmd.token)
    pullmd.outage = [503]
    assert hub.json("withdraw", pages[0], "--yes")["pullmd"] == "waiting"
    assert "admin" in faults_after_a_tick()[0]
    assert "The token may not delete them" in hub.kh("withdraw", pages[1], "--yes").err
    settings["token"] = pullmd.admin_token
    hub.save()
    assert (faults_after_a_tick(), len(pullmd.rows), pullmd.rows.keys() & pages) == ([], 250, set())
    assert hub.sql("select * from pullmd_shares") == []
