"""A crawl's scope, what it reads from a page, and its traps."""

from collections import deque
from datetime import date, timedelta
from itertools import pairwise

import pytest

from kh_core.catalog.sources.web import CrawlSource
from kh_core.web.pages.links import signs_of
from kh_core.web.pages.scope import Scope
from kh_core.web.pages.traps import Traps

SITE = "http://a.test"


def scope_of(start, **settings):
    return Scope(CrawlSource(crawl=start, **settings), "site", lambda url: url)


@pytest.mark.parametrize("start", ["/docs", "/docs/", "/docs/index.html"])
@pytest.mark.parametrize(
    ("link", "place"),
    [
        ("HTTP://A.test:80/docs/a/./b#top", "/a/b"),
        ("/docs/a;jsessionid=1F?PHPSESSID=1&page=2&utm_source=x&sid=a81bc9d0e2", "/a?page=2"),
        ("/docs/talk?session=12&s=beef", "/talk?session=12&s=beef"),
        ("/docs/%2e%2e/private", None),
        ("/docs-old/a", None),
        ("http://a.test:81/docs/a", None),
        ("/docs/archive/old%20news", None),
    ],
)
def test_a_crawl_covers_what_is_below_its_path_under_one_spelling(start, link, place):
    url = SITE + link if link.startswith("/") else link
    assert scope_of(SITE + start, exclude="archive/**").place_of(url) == place


@pytest.mark.parametrize(
    ("start", "target", "is_permanent", "address"),
    [
        ("http://u:p@a.test/d/", "https://a.test/d/", False, "https://u:p@a.test/d/x"),
        ("http://a.test/d/", "http://www.a.test/d/", False, "http://www.a.test/d/x"),
        ("http://a.test/d/", "http://b.test/d/", True, "http://b.test/d/x"),
        ("http://a.test/", "http://login.test/", False, None),
        ("http://a.test/d/?token=1", "http://b.test/d/", True, None),
        ("https://u:p@a.test/d/", "http://a.test/d/", True, None),
    ],
)
def test_a_crawl_follows_its_site_to_a_new_name_but_takes_no_secret_there(start, target, is_permanent, address):
    moved = scope_of(start).moved(target, is_permanent)
    assert (moved and moved.address("/x")) == address


def test_links_are_read_as_a_browser_reads_them():
    html = """<base href="/b/"><meta http-equiv=refresh content="5; URL='next'"><a href=" one#x ">1</a><a name=x>
    <a href="mailto:x@a.test"></a><a rel="external NOFOLLOW" href="paid"></a><iframe src="frame"></iframe>"""
    assert signs_of(html, f"{SITE}/a/").links == [f"{SITE}/b/{name}" for name in ("next", "one", "frame")]


@pytest.mark.parametrize(
    ("head", "headers", "may_index", "may_follow"),
    [
        ('<meta name="ROBOTS" content="NoIndex, follow">', [], False, True),
        ('<meta name="KnowledgeHub" content="nofollow">', [], True, False),
        ('<meta name="otherbot" content="none">', ["otherbot: noindex, nofollow"], True, True),
        ('<meta name="robots" content="max-image-preview:none">', [], True, True),
        ("", ["max-snippet: 5, noindex"], False, True),
        ("", ["KnowledgeHub/1.0: none"], False, False),
    ],
)
def test_directives_count_if_they_are_for_all_crawlers_or_for_ours(head, headers, may_index, may_follow):
    signs = signs_of(f'{head}<a href="a">Text</a>', SITE, headers)
    assert (signs.may_index, bool(signs.links)) == (may_index, may_follow)


def reached(start, links_of):
    traps, seen, waiting = Traps(), {start}, deque([start])
    while waiting and len(seen) < 5000:
        origin = waiting.popleft()
        new = [place for place in links_of(origin) if place not in seen]
        found = traps.among(new, origin)
        waiting += (admitted := [place for place in new if place not in found])
        seen.update(admitted)
    return seen


def days_around(place):
    day = date.fromisoformat(place[-10:])
    return [f"/events?on={day + timedelta(step)}" for step in (-365, -7, -1, 1, 7, 365)]


@pytest.mark.parametrize(
    ("start", "links_of"),
    [
        ("/events?on=2026-05-01", days_around),
        ("/list?page=1", lambda place: [f"/list?page={int(place.partition('=')[2]) + 1}"]),
        ("/", lambda place: [f"{place}a/", f"{place}b/"]),
        ("/", lambda place: [f"{place}{len(place)}/"]),
        ("/?", lambda place: [f"{place}&sort=up", f"{place}&sort=down"]),
    ],
)
def test_a_site_without_end_is_left_after_a_hundred_pages_or_so(start, links_of):
    assert len(reached(start, links_of)) <= 101


def test_an_archive_by_month_and_a_large_wiki_are_no_traps():
    months = [f"/{year}/{month:02}/" for year in range(2010, 2025) for month in range(1, 13)]
    links = {month: [later, f"{month}a-post"] for month, later in pairwise(months[:91])}
    assert len(reached(months[0], lambda place: links.get(place, []))) == 181
    assert len(reached("/", lambda place: months)) == 181
    assert len(reached("/w?id=1", lambda place: [f"/w?id={int(place[6:]) * 2 % 2048 + odd}" for odd in (0, 1)])) == 2048
