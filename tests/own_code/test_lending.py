"""A limited caller's URL is fetched with only what its source lends, and gains no text that was fetched with more."""

import pytest

from kh_core.operations.pushing import Deleted, Put
from tests.support.site import Reply, article
from tests.support.traces import dumps_of, holding

PUB = {"allowed": ["pub"]}


@pytest.fixture
def wiki(hub, inbox, site):
    """Gives the URL of a page that shows `grievances` with the hub's credential, and `teasers` without."""
    hub.catalog["web"]["credentials"] = [{"host": "127.0.0.1", "headers": {"x-key": "sesame"}}]
    hub.save()
    site.routes["/case"] = lambda request: Reply(article("grievances" if "x-key" in request.headers else "teasers"))
    return f"{site.url}/case"


def lend(hub, **rights):
    hub.sources["inbox"]["lend"] = rights
    hub.save()


def test_a_limited_caller_reaches_only_the_hosts_and_credentials_that_its_source_lends(
    hub, inbox, hits, site, other_site, wiki
):
    inbox("add_url", wiki, **PUB)
    hub.synchronise()
    assert site.requests == []
    assert "lend.private_hosts" in hub.documents()[wiki]["reason"]
    assert inbox("delete", [wiki], **PUB) == Deleted(1)

    lend(hub, private_hosts="127.0.0.1")
    inbox("add_url", wiki, **PUB)
    inbox("add_url", site.serve("/away", status=302, location=other_site.serve("/a", article("herons"))), **PUB)
    hub.synchronise()
    assert (list(hits("teasers", "pub")), other_site.requests) == ([wiki], [])
    assert not any("x-key" in request.headers for request in site.requests)

    lend(hub, private_hosts="127.0.0.1", credentials_for="127.0.0.1")
    inbox("add_url", wiki, allowed=["hr"])
    hub.synchronise()
    lend(hub, private_hosts="127.0.0.1")
    inbox("add_url", wiki, allowed=["board"])
    hub.synchronise()
    assert [hits(word)[wiki].workspaces for word in ("grievances", "teasers")] == [["hr"], ["board", "pub"]]


@pytest.mark.parametrize("limited_comes_first", [False, True])
def test_a_limited_caller_neither_gains_nor_replaces_a_text_that_was_fetched_with_more(
    hub, inbox, hits, site, wiki, limited_comes_first
):
    link = site.serve("/old", status=301, location=wiki)
    lend(hub, private_hosts="127.0.0.1")

    def unlimited():
        hub.sources["wiki"] = {"urls": [wiki], "workspaces": "hr"}
        hub.save()
        for url in (wiki, link):
            inbox("add_url", url, ["board"])

    def limited():
        for url in (wiki, link):
            assert inbox("add_url", url, **PUB) == Put(stored=1)

    for step in (limited, unlimited) if limited_comes_first else (unlimited, limited):
        step()
        hub.synchronise()
    site.requests.clear()
    hub.synchronise()
    assert all("x-key" in request.headers for request in site.requests)
    assert [hit.workspaces for word in ("grievances", "teasers") for hit in hits(word).values()] == [
        ["board", "hr"],
        ["pub"],
    ]


def test_a_limited_callers_page_is_transformed_and_withdrawn_like_any_other(hub, inbox, ours, hits, site):
    ours(transforms=["redact"])
    lend(hub, private_hosts="127.0.0.1")
    url = site.serve("/a", article("otters of amy@private.org"))
    inbox("add_url", url, **PUB)
    for _ in range(2):
        hub.synchronise()
    assert (len(site.hits("/a")), "amy@" in hits("otters", "pub")[url].text) == (1, False)

    hub.kh("withdraw", url, "--yes")
    site.serve("/a", article("otters again"))
    inbox("add_url", site.serve("/link", status=302, location=url), **PUB)
    hub.synchronise()
    assert holding(dumps_of(hub), "otters", url) == []
