import gzip

import pytest

from kh_core.base.errors import DocumentError, HubError
from kh_core.web.detect import detect
from kh_core.web.feeds.opml import parse_opml
from kh_core.web.pages.sitemaps import parse_sitemap, walk_sitemap
from tests.support.site import article, item, opml, rss, sitemap


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_opml_as_readers_export_it_loses_no_feed(encoding):
    text = """<opml><body><outline text="Q&A "live" <b>now</b>" xmlUrl="http://a.test/?x=1&copy=2&amp;y=é"/>
    <!-- <outline xmlUrl="http://off.test/"/> -->
    <outline><outline xmlurl='feed://b.test/'/><outline xmlUrl="http://b.test/"/></outline></body></opml>"""
    assert parse_opml(text.encode(encoding)) == ["http://a.test/?x=1&copy=2&y=é", "http://b.test/"]


@pytest.mark.parametrize(("text", "cause"), [(rss(), "not an OPML"), (opml("http://a.test/")[:-9], "cut short")])
def test_what_is_not_whole_opml_is_refused(text, cause):
    with pytest.raises(DocumentError, match=cause):
        parse_opml(text.encode())


def test_an_index_is_followed_through_gzip_text_loops_and_failures(site, fetcher):
    children = [
        site.serve("/a.xml.gz", gzip.compress(sitemap(f"{site.url}/1", lastmod="2026-12-01").encode())),
        site.serve("/b.txt", f"{site.url}/2\r\n{site.url}/3\0\0\r\n"),
        site.serve("/broken.xml", sitemap("http://a.test/4")[:-5]),
        f"{site.url}/index.xml",
    ]
    *read, broken = dict(walk_sitemap(site.serve("/index.xml", sitemap(*children, index=True)), fetcher)).values()
    pages = {url: modified for each in read for url, modified in each.pages.items()}
    assert pages == {f"{site.url}/1": "2026-12-01", f"{site.url}/2": None, f"{site.url}/3": None}
    assert "not well-formed" in broken.reason


@pytest.mark.parametrize("start", ["\ufeff", "\ufeff\r\n", "\n "])
def test_a_sitemap_may_begin_with_a_byte_order_mark_and_blank_lines(start):
    body = f'{start}<?xml version="1.0"?><urlset><url><loc>http://a.test/1</loc></url></urlset>'
    assert list(parse_sitemap(body.encode(), "http://a.test/").pages) == ["http://a.test/1"]


def test_a_feed_can_serve_as_a_sitemap():
    feed = rss(item("One", "/1", date="1 Dec 2026 11:00 +0100"), item("Two", "http://a.test/2"), item("No link"))
    pages = parse_sitemap(feed.encode(), "http://a.test/feed").pages
    assert pages == {"http://a.test/1": "2026-12-01T10:00:00+00:00", "http://a.test/2": None}


def test_a_sitemap_reads_no_external_entity(tmp_path):
    (tmp_path / "secret").write_text("secret")
    body = (
        f'<!DOCTYPE u [<!ENTITY e SYSTEM "{tmp_path}/secret">]><urlset><url><loc>http://a.test/&e;</loc></url></urlset>'
    )
    assert list(parse_sitemap(body.encode(), "http://a.test/").pages) == ["http://a.test/"]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (rss().replace("?>", "?><!-- <html> -->"), "feeds"),
        ('<a:feed xmlns:a="http://www.w3.org/2005/Atom"/>'.encode("utf-16"), "feeds"),
        ('{"items": [], "version": "https:\\/\\/jsonfeed.org\\/version\\/1"}', "feeds"),
        (opml(), "opml"),
        (gzip.compress(sitemap(index=True).encode(), mtime=0), "sitemap"),
        ("http://a.test/1\nhttp://a.test/2", "sitemap"),
        (article("<rss> feeds"), "urls"),
        (b"%PDF-1.7\n\xff\xfe", "urls"),
    ],
    ids=range(8),
)
def test_a_urls_kind_is_told_from_its_content(site, fetcher, body, kind):
    assert detect(site.serve("/thing", body, "text/plain"), fetcher.web) == kind


def test_a_url_that_cannot_be_read_is_named_only_in_the_detail(site, fetcher):
    with pytest.raises(HubError) as caught:
        detect(f"{site.url}/absent?token=hush", fetcher.web)
    assert "absent" not in str(caught.value)
    assert "absent: the site answered 404" in caught.value.detail
