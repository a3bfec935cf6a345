"""Crawls through the real pipeline."""

import os
import signal
import uuid

import pytest

from kh_core.base.errors import HubError
from kh_core.pipeline import sync
from tests.support.hub import eventually
from tests.support.site import Reply, article
from tests.support.traces import dumps_of, holding


def html(topic, *links, head=""):
    anchors = "".join(f'<a href="{link}">More</a> ' for link in links)
    return article(topic, head).replace("<nav>", f"<nav>{anchors}")


@pytest.fixture
def put(site):
    """Serves a page under /docs/ that links to others."""

    def serve(name, *links, head="", **headers):
        return site.serve(f"/docs/{name}", html(f"the {name or 'start'}", *links, head=head), etag=True, **headers)

    return serve


def states(hub):
    return {key.partition("/docs/")[2]: found["state"] for key, found in hub.documents().items()}


def having(state, *names):
    return dict.fromkeys(names, state)


def problems(hub):
    return " ".join(hub.json("status")["sources"][0]["problems"])


def test_a_crawl_reads_what_it_may_below_its_path_once_and_then_asks_only_for_changes(hub, site, sources, put):
    sources()
    site.serve("/robots.txt", "User-agent: *\nDisallow: /docs/private")
    links = ["otters#top", "old", "away", "hub", "leaf", "print", "private", "broken", "a.csv", "a.png", "tagged"]
    put("", *links, "../outside")
    put("otters", "voles")
    put("voles", head='<link rel="canonical" href="https://elsewhere.test/voles">')
    put("hub", "herons", head='<meta name="robots" content="noindex">')
    put("herons", head='<link rel="canonical" href="./">')
    put("leaf", "unfollowed", head='<meta name="robots" content="nofollow">')
    put("print", head='<link rel="canonical" href="otters">')
    put("tagged", x_robots_tag="noindex")
    site.serve("/docs/a.csv", "stoats,count\nwater,3\n", "text/csv", etag=True)
    site.serve("/docs/old", status=301, location=put("newts"))
    site.serve("/docs/away", status=302, location="/outside")
    start = site.serve("/docs", status=301, location="/docs/")
    assert hub.ingest(start, "--crawl", "--dry-run")["added"] == 7
    assert hub.sql("select count(*) from crawled_pages") == [(0,)]
    site.requests.clear()
    hub.ingest(start, "--crawl")
    indexed = having("indexed", "", "otters", "voles", "herons", "leaf", "newts", "a.csv")
    assert states(hub) == indexed | having("skipped", "hub", "print", "private", "a.png", "tagged")
    asked = [request.path.removeprefix("/docs/") for request in site.requests]
    assert {"private", "a.png", "unfollowed", "/outside", "/"}.isdisjoint(asked)
    assert [path for path in set(asked) if asked.count(path) > 1 and path != "/robots.txt"] == ["a.csv"]
    assert hub.sql("select count(html) from crawled_pages") == [(0,)]

    site.requests.clear()
    assert hub.ingest()["run"] is None
    assert all(site.hits(f"/docs/{name}")[0].headers["if-none-match"] for name in indexed)
    put("voles", "moles")
    put("moles")
    assert hub.ingest()["added"] == 1
    assert hub.found("moles") == [f"{site.url}/docs/moles"]


@pytest.mark.longer
def test_nothing_is_removed_behind_a_failure_a_wall_or_the_limit(hub, site, sources, put):
    def crawled_twice():
        for _ in range(2):
            hub.synchronise()
        return states(hub)

    sources(site={"crawl": put("", "hub", "gone", "stray")})
    for name, *links in (("hub", "otters"), ("otters",), ("gone",), ("stray",)):
        put(name, *links)
    hub.synchronise()
    put("", "hub", "new-hub")
    site.serve("/docs/hub", status=302, location="/login")
    site.serve("/docs/new-hub", status=500)
    site.serve("/docs/gone", status=404)
    assert crawled_twice() == having("indexed", "", "otters", "stray") | having("failed", "hub", "new-hub")
    put("", "hub", "stray")
    site.serve("/docs/hub", '<meta name="robots" content="noindex"><p>Please verify you are human.</p>')
    assert crawled_twice() == having("indexed", "", "otters", "stray") | having("failed", "hub")
    put("", "hub")
    put("hub", "otters")
    sources(site=hub.sources["site"] | {"max_pages": 2})
    assert crawled_twice() == having("indexed", "", "hub", "otters", "stray")
    assert "max_pages (2)" in problems(hub)
    sources(site=hub.sources["site"] | {"max_pages": 3})
    assert (crawled_twice(), problems(hub)) == (having("indexed", "", "hub", "otters"), "")


def test_patterns_choose_the_documents_and_an_exclusion_holds_though_the_site_is_down(hub, site, sources, put):
    settings = {"crawl": put("", "list", "old/a"), "include": ["guide/**", "old/**"], "exclude": "old/**"}
    put("list", "guide/otters")
    put("guide/otters")
    put("old/a")
    sources(site=settings)
    hub.synchronise()
    assert (states(hub), site.hits("/docs/old/a")) == ({"guide/otters": "indexed"}, [])
    sources(site=settings | {"exclude": []})
    hub.synchronise()
    assert states(hub) == having("indexed", "guide/otters", "old/a")
    sources(site=settings | {"exclude": "guide/"})
    site.serve("/docs/", status=302, location="/login")
    with pytest.raises(HubError, match="cannot be read"):
        hub.synchronise()
    assert hub.found("committee") == [f"{site.url}/docs/old/a"]


def test_sessions_calendars_and_endless_paths_do_not_trap_it(hub, site, sources, put):
    answer = site.answer

    def generated(request):
        path, _, query = request.path.partition("?")
        if path.startswith("/docs/deep/"):
            return Reply(html("depths", "a/", "b/", "c/"))
        if path == "/docs/events":
            return Reply(html(query, f"?year={int(query[5:]) + 1}"))
        if path == "/docs/shop":
            return Reply(html("shop", f"?visit={uuid.uuid4()}", f"otters?sid={uuid.uuid4().hex}"))
        return answer(request)

    site.answer = generated
    put("otters")
    sources(site={"crawl": put("", "deep/", "events?year=2026", "shop")})
    for _ in range(2):
        site.requests.clear()
        hub.synchronise([sync.list_documents])
        assert len(site.requests) < 75
    others = [name for name in states(hub) if not name.startswith(("deep", "events"))]
    assert (others, "calendar" in problems(hub)) == (["", "otters", "shop"], True)


def test_a_killed_crawl_goes_on_where_it_was(hub, site, sources, put):
    sources(site={"crawl": put("", "otters")})
    put("otters", "slow")
    site.routes["/docs/slow"] = Reply('<a href="stuck">x</a>', drip=0.06)
    site.routes["/docs/stuck"] = Reply("x" * 1000, drip=1)
    with hub.spawn("ingest") as process:
        eventually(lambda: site.hits("/docs/stuck"))
        os.killpg(process.pid, signal.SIGKILL)
    assert [found["key"] for found in hub.json("find", "report on the otters")] == [f"{site.url}/docs/otters"]
    put("stuck")
    hub.synchronise()
    assert hub.found("otters") == [f"{site.url}/docs/otters"]
    assert hub.found("stuck") == [f"{site.url}/docs/slow", f"{site.url}/docs/stuck"]  # the first links to it
    assert [len(site.hits(f"/docs/{name}")) for name in ("otters", "slow")] == [1, 1]


def test_a_withdrawn_page_or_link_leaves_no_name_and_the_pages_behind_it_stay(hub, site, sources, put):
    sources(site={"crawl": put("", "marchbanks", "quillfeather")})
    put("marchbanks", "otters")
    put("otters")
    hub.synchronise()
    for name, state in (("marchbanks", "indexed"), ("quillfeather", "link")):
        (found,) = hub.json("find", name)
        assert found["state"] == hub.json("explain", found["key"])["state"] == state
        hub.kh("withdraw", found["key"], "--yes")
    site.requests.clear()
    for links in (["marchbanks"], ["marchbanks", "quillfeather"]):
        put("", *links)
        hub.synchronise()
    assert states(hub) == having("indexed", "", "otters")
    assert site.hits("/docs/marchbanks") + site.hits("/docs/quillfeather") == []
    dumps = dumps_of(hub)
    assert (holding(dumps, "marchbanks", "quillfeather"), holding(dumps, f"{site.url}/docs")) == ([], ["knowledge"])


def test_the_secrets_of_the_start_reach_the_site_and_are_stored_nowhere(hub, site, sources):
    os.environ.update(SHARE="zq81sharing", KEY="zq82keyword", PASSWORD="zq83password")
    site.serve("/zq81sharing/docs/", html("start", "/zq81sharing/docs/otters?key=zq82keyword", "lost?key=zq82keyword"))
    site.serve("/zq81sharing/docs/otters", html("otters"))
    sources(site={"crawl": site.url.replace("//", "//reader:${PASSWORD}@") + "/${SHARE}/docs/?key=${KEY}"})
    hub.synchronise([sync.list_documents])
    assert holding(dumps_of(hub), "zq81", "zq82", "zq83") == []
    hub.synchronise()
    assert [key.partition("?")[0] for key in hub.found("otters")] == [f"{site.url}/-/docs/otters"]
    for request in site.hits("/zq81sharing/docs/otters"):
        assert request.path.endswith("otters?key=zq82keyword") and request.headers["authorization"]
    assert holding(dumps_of(hub), "zq81", "zq82", "zq83") == []


@pytest.mark.slow
def test_redirects_that_lead_to_no_page_fail_and_keep_their_text_and_their_links(hub, site, sources, put):
    faulty = ["circle", "ping", "pong", "outside", "refresh", "endless", "broken", "wall"]
    sources(site={"crawl": put("", *faulty, "moved", "left", "folder", "hub")})
    for name in (*faulty, "moved", "left"):
        put(name, f"below-{name}")
        put(f"below-{name}")
    site.serve("/docs/folder", status=301, location=put("index", "below-index"))
    put("hub", "below-hub", head='<meta name="robots" content="noindex">')
    put("below-index"), put("below-hub")
    hub.synchronise()
    before, healthy = states(hub), dict(site.routes)

    targets = {"circle": "circle", "ping": "pong", "pong": "ping", "outside": "/gate", "broken": "error"}
    targets |= {"wall": "login", "moved": put("new"), "left": site.serve("/elsewhere", article("stoats"))}
    for name, target in (targets | {"folder": "folder"}).items():
        site.serve(f"/docs/{name}", status=301, location=target)
    site.serve("/gate", status=308, location="/docs/outside")
    site.serve("/docs/error", status=500)
    site.serve("/docs/login", '<title>Sign in</title><form>Sign in <input type="password"></form>')
    site.serve("/docs/refresh", '<meta http-equiv="refresh" content="0; url=refresh">')
    site.serve("/docs/hub", status=302, location="/gate")
    site.routes["/docs/endless"] = lambda _: Reply(status=301, headers={"location": f"endless?n={len(site.requests)}"})
    for _ in range(3):
        hub.synchronise()
    kept = {name: state for name, state in before.items() if name not in ("moved", "left")}
    assert states(hub) == kept | having("failed", *faulty, "error", "login") | {"new": "indexed"}
    assert all(hub.found(name) for name in faulty)

    site.routes = healthy
    for _ in range(2):
        hub.synchronise()
    assert states(hub) == before
