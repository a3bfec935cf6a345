import gzip
import logging
import ssl
import time
import tracemalloc
from email.utils import formatdate
from itertools import pairwise

import pytest
import trustme

from kh_core.catalog.web import Web
from kh_core.web.fetch import connections
from kh_core.web.fetch.addresses import AddressPolicy
from kh_core.web.fetch.errors import FetchError, NotAsked
from kh_core.web.fetch.fetcher import Fetcher
from tests.support.site import Reply, Site


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 fe80::1 fd00::1 "  # noqa: SIM905
    "fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1".split(),
)
def test_the_policy_passes_no_address_that_is_not_public(address):
    with pytest.raises(FetchError, match="allow_private_hosts"):
        AddressPolicy([]).permitted("site.test", lambda _: [address])


def test_the_policy_passes_public_addresses_and_listed_names_and_ranges():
    policy = AddressPolicy(["Wiki.Internal", "10.1.0.0/16"])
    assert policy.permitted("site.test", lambda _: ["10.2.0.1", "11.0.0.1", "10.1.2.3"]) == ["11.0.0.1", "10.1.2.3"]
    assert policy.permitted("wiki.internal", lambda _: ["192.168.0.9"]) == ["192.168.0.9"]


@pytest.mark.parametrize("host", ["127.0.0.1", "site.test", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_by_default_before_any_request(site, open_fetcher, host):
    fetcher = open_fetcher({"site.test": ["127.0.0.1"]}, allow_private_hosts=[])
    with pytest.raises(FetchError, match="private address"):
        fetcher.get(f"http://{host}:{site.port}/")
    assert not site.requests


@pytest.mark.parametrize("url", ["file:///nothing", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:x/", "words"])
def test_only_http_and_https_are_fetched(site, fetcher, url):
    with pytest.raises(FetchError, match="http and https"):
        fetcher.get(url)


def test_every_redirect_is_checked(site, other_site, open_fetcher):
    fetcher = open_fetcher(allow_private_hosts=["127.0.0.1"])
    with pytest.raises(FetchError, match="private address"):
        fetcher.get(site.serve("/out", status=302, location=other_site.serve("/inner", "secret")))
    with pytest.raises(FetchError, match="other than an http"):
        fetcher.get(site.serve("/file", status=302, location="file:///nothing"))
    with pytest.raises(FetchError, match="more than 10 times"):
        fetcher.get(site.serve("/loop", status=302, location="/loop"))
    assert not other_site.requests


def test_the_connection_goes_to_the_address_that_was_checked(site, open_fetcher):
    answers = iter([["127.0.0.1"], ["127.0.0.2"]])
    fetcher = open_fetcher({"site.test": lambda: next(answers)}, allow_private_hosts=["127.0.0.1"])
    site.serve("/", "checked")
    with Site("127.0.0.2", site.port) as rebound:
        assert fetcher.get(f"http://site.test:{site.port}/").body == b"checked"
        with pytest.raises(FetchError, match="private address"):
            fetcher.get(f"http://site.test:{site.port}/")
    assert not rebound.requests
    assert site.requests[0].headers["host"] == f"site.test:{site.port}"


def test_a_hosts_next_address_is_tried_when_one_is_down(site, open_fetcher):
    site.serve("/", "up")
    assert open_fetcher({"site.test": ["127.0.0.3", "127.0.0.1"]}).get(f"http://site.test:{site.port}/").body == b"up"


@pytest.fixture
def secure_site(monkeypatch):
    authority = trustme.CA()
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("site.test").configure_cert(server)
    authority.configure_trust(client)
    monkeypatch.setattr(connections, "_tls", lambda: client)
    with Site(tls=server) as site:
        yield site


def test_a_pinned_connection_still_verifies_the_name(secure_site, open_fetcher):
    secure_site.serve("/", "verified")
    fetcher = open_fetcher({"site.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]})
    assert fetcher.get(f"https://site.test:{secure_site.port}/").body == b"verified"
    with pytest.raises(FetchError, match="certificate"):
        fetcher.get(f"https://other.test:{secure_site.port}/")


def test_a_credential_does_not_follow_a_redirect_into_the_clear(secure_site, site, open_fetcher):
    site.serve("/clear", "text")
    secure_site.serve("/", status=302, location=f"http://site.test:{site.port}/clear")
    fetcher = open_fetcher({"site.test": ["127.0.0.1"]}, credentials=[{"host": "site.test", "headers": {"K": "s"}}])
    fetcher.get(f"https://site.test:{secure_site.port}/")
    assert (secure_site.requests[0].headers["k"], site.requests[0].headers["k"]) == ("s", None)


def test_credentials_go_only_to_their_own_host(site, other_site, open_fetcher):
    fetcher = open_fetcher(credentials=[{"host": "127.0.0.1", "headers": {"X-Key": "secret"}}])
    url = site.serve("/out", status=302, location=other_site.serve("/there", "text"))
    fetched = fetcher.get(url.replace("//", "//reader:word@"))
    first, second = site.requests[0].headers, other_site.requests[0].headers
    assert (first["x-key"], first["authorization"]) == ("secret", "Basic cmVhZGVyOndvcmQ=")
    assert (second["x-key"], second["authorization"]) == (None, None)
    assert fetched.used_credentials
    assert "word" not in fetched.permanent_url


def test_only_permanent_redirects_change_where_a_page_lives(site, fetcher):
    site.serve("/today", "text")
    site.serve("/new", status=302, location="/today")
    fetched = fetcher.get(site.serve("/old", status=301, location="/new"))
    assert (fetched.permanent_url, fetched.url) == (f"{site.url}/new", f"{site.url}/today")


def test_the_deadline_cuts_off_a_body_that_drips(site, open_fetcher):
    site.routes["/slow"] = Reply("x" * 10_000, drip=0.05)
    with pytest.raises(FetchError, match="in time") as caught:
        open_fetcher(timeout="0.3s").get(f"{site.url}/slow")
    assert caught.value.transient


def test_the_cap_is_on_the_unpacked_body_and_bounds_memory(site, open_fetcher):
    fetcher = open_fetcher(max_body_mb=1)
    assert fetcher.get(site.serve("/small", gzip.compress(b"text"), content_encoding="gzip")).body == b"text"
    url = site.serve("/large", gzip.compress(bytes(50 * 2**20)), content_encoding="gzip")
    tracemalloc.start()
    with pytest.raises(FetchError, match="larger than 1 MB"):
        fetcher.get(url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 2**20


def test_a_body_that_is_cut_short_is_an_error(site, fetcher):
    with pytest.raises(FetchError, match="cut short"):
        fetcher.get(site.serve("/gz", gzip.compress(b"some text " * 99)[:-12], content_encoding="gzip"))
    with pytest.raises(FetchError):
        fetcher.get(site.serve("/plain", "half", content_length=8))


@pytest.mark.parametrize("etag", [True, False])
def test_a_304_or_the_same_bytes_is_unchanged(site, fetcher, etag):
    url = site.serve("/page", "one", etag=etag, last_modified="Tue, 01 Dec 2026 10:00:00 GMT")
    first = fetcher.get(url)
    second = fetcher.get(url, first.validators)
    site.serve("/page", "two", etag=etag)
    assert [first.unchanged, second.unchanged, fetcher.get(url, second.validators).unchanged] == [False, True, False]
    assert second.body == (b"" if etag else b"one")
    assert site.requests[1].headers["if-modified-since"] == "Tue, 01 Dec 2026 10:00:00 GMT"
    assert site.requests[0].headers["user-agent"].startswith("KnowledgeHub/")


def test_a_short_retry_after_is_sat_out(site, fetcher):
    replies = iter([Reply(status=429, headers={"retry-after": 1}), Reply("now")])
    site.routes["/busy"] = lambda _: next(replies)
    assert fetcher.get(f"{site.url}/busy").body == b"now"
    assert site.requests[1].at - site.requests[0].at >= 1


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_spares_the_whole_site(site, fetcher, as_date):
    wait = formatdate(time.time() + 600, usegmt=True) if as_date else 600
    with pytest.raises(FetchError) as caught:
        fetcher.get(site.serve("/busy", status=503, retry_after=wait))
    with pytest.raises(NotAsked):
        fetcher.get(site.serve("/other", "text"))
    assert caught.value.retry_after == pytest.approx(600, abs=60)
    assert len(site.requests) == 1


def test_robots_txt_is_read_once_and_holds_across_redirects(site, fetcher):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /\n\nUser-agent: KnowledgeHub\nDisallow: /*private\n")
    assert fetcher.get(site.serve("/open", "text"), obey_robots=True).body == b"text"
    for url in (site.serve("/a/private", "text"), site.serve("/door", status=302, location="/a/private")):
        with pytest.raises(FetchError, match=r"robots\.txt does not allow"):
            fetcher.get(url, obey_robots=True)
    assert (len(site.hits("/robots.txt")), site.hits("/a/private")) == (1, [])


def test_a_robots_group_is_ours_with_or_without_our_version(site, fetcher):
    groups = {"KnowledgeHub/1.0": "/a", "knowledgehub": "/b", "KnowledgeHubble/1.0": "/c", "*": "/d"}
    site.serve("/robots.txt", "".join(f"User-agent: {name}\nDisallow: {path}\n\n" for name, path in groups.items()))
    for path in ("/a", "/b"):
        with pytest.raises(FetchError, match="does not allow"):
            fetcher.get(site.serve(path, "text"), obey_robots=True)
    assert [fetcher.get(site.serve(path, "text"), obey_robots=True).body for path in ("/c", "/d")] == [b"text"] * 2


def test_a_robots_txt_that_fails_puts_pages_off_without_calling_them_gone(site, fetcher):
    site.serve("/robots.txt", status=500)
    with pytest.raises(FetchError, match=r"robots\.txt could not be read") as caught:
        fetcher.get(site.serve("/page", "text"), obey_robots=True)
    assert caught.value.transient
    assert not caught.value.gone


def gaps(site):
    return [later.at - earlier.at for earlier, later in pairwise(site.requests)]


def test_a_host_is_paced_even_between_separate_fetchers(site, open_fetcher, own_pace):
    url = site.serve("/page", "text")
    futures = [fetcher.submit(url) for fetcher in [open_fetcher(host_delay=0.25), open_fetcher(host_delay=0.25)] * 2]
    assert all(future.result().body for future in futures)
    assert min(gaps(site)) >= 0.24


def test_by_default_a_host_is_asked_once_a_second(site, own_pace):
    with Fetcher(Web(allow_private_hosts=["127.0.0.1"])) as fetcher:
        fetcher.get(site.serve("/door", status=302, location=site.serve("/page", "text")))
    assert gaps(site)[0] >= 0.99


def test_a_fetch_that_started_in_time_may_follow_its_redirect_later(site, open_fetcher, own_pace):
    def late(_):
        time.sleep(max(start_by - time.monotonic(), 0))
        return Reply(status=302, headers={"location": site.serve("/page", "text")})

    fetcher, site.routes["/door"] = open_fetcher(), late
    start_by = time.monotonic() + 1
    assert fetcher.submit(f"{site.url}/door", start_by=start_by).result().body == b"text"


def test_crawl_delay_slows_a_host_down(site, fetcher, own_pace):
    site.serve("/robots.txt", "User-agent: *\nCrawl-delay: 0.3\n")
    for _ in range(2):
        fetcher.get(site.serve("/page", "text"), obey_robots=True)
    assert gaps(site)[-1] >= 0.3


def test_one_hosts_queue_holds_up_no_other_and_what_cannot_start_is_not_asked(site, other_site, open_fetcher, own_pace):
    fetcher = open_fetcher(host_delay=100)
    urls = [site.serve("/1"), site.serve("/2"), other_site.serve("/3")]
    futures = [fetcher.submit(url, start_by=time.monotonic() + 50) for url in urls]
    assert [type(future.exception()) for future in futures] == [type(None), NotAsked, type(None)]


def test_no_url_is_logged(site, fetcher, caplog):
    caplog.set_level(logging.DEBUG)
    site.serve("/confidential", "text")
    fetcher.get(site.serve("/confidential-door", status=302, location="/confidential"), obey_robots=True)
    assert "confidential" not in caplog.text
