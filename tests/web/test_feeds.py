import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kh_core.base.errors import DocumentError
from kh_core.web.feeds import polling
from kh_core.web.feeds.identity import assign_keys, traits_of
from kh_core.web.feeds.parsing import read_feed
from kh_core.web.fetch.fetcher import Validators
from tests.support.site import article, item, prose, rss

FEED = "http://site.test/news/feed.xml"
PAGE = "http://site.test/news/one"

FORMATS = {
    "rss": rss(item("Fish & chips", "one", content="<p>Text</p>", date="1 Dec 2026 11:00 +0100", author="Desk")),
    "atom": '<feed xmlns="http://www.w3.org/2005/Atom"><author><name>Desk</name></author><entry><id>1</id>'
    '<title>Fish &amp; chips</title><link rel="enclosure" href="x.mp3"/><link href="one"/>'
    '<updated>2026-12-01T10:00:00Z</updated><content type="html">&lt;p>Text&lt;/p></content></entry></feed>',
    "rdf": '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/" '
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel/>'
    "<item><title>Fish &amp; chips</title><link>one</link><dc:creator>Desk</dc:creator>"
    "<dc:date>2026-12-01T10:00:00Z</dc:date><content:encoded>&lt;p>Text&lt;/p></content:encoded></item></rdf:RDF>",
    "json": "\ufeff"
    + json.dumps(
        {
            "version": "https://jsonfeed.org/version/1.1",
            "authors": [{"name": "Desk"}],
            "items": [
                {"id": 1, "url": "one", "title": "Fish & chips", "content_text": "Text"}
                | {"date_published": "2026-12-01T11:00:00+01:00"},
                None,
            ],
        }
    ),
}


def entries(*items):
    return read_feed(rss(*items).encode(), FEED).entries


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_entry(name):
    [entry] = read_feed(FORMATS[name].encode(), FEED, "text/html").entries
    assert (entry.title, entry.link, entry.author, entry.html) == ("Fish & chips", PAGE, "Desk", "<p>Text</p>")
    assert entry.published == datetime(2026, 12, 1, 10, tzinfo=UTC)
    assert entry.is_full_text


@pytest.mark.parametrize(
    ("encoding", "title"), [("koi8-r", "Новости"), ("shift_jis", "ニュース"), ("big5", "新聞"), ("utf-16", "Blåbær")]
)
def test_the_declared_encoding_is_honoured(encoding, title):
    body = rss(item(title, PAGE)).replace("utf-8", encoding).encode(encoding)
    assert read_feed(body, FEED, "text/xml").entries[0].title == title


def test_an_encoding_may_be_declared_only_in_the_header():
    body = rss(item("Новости", PAGE)).partition("?>")[2].encode("cp1251")
    assert read_feed(body, FEED, "text/xml; charset=windows-1251").entries[0].title == "Новости"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (" ", "empty"),
        (article("otters"), "an HTML page"),
        ('{"rss": {}}', "not a JSON Feed"),
        ("[1]", "not a JSON Feed"),
        ('{"version": ', "JSON cannot be read"),
        (rss(item("One", PAGE, content=prose("otters")))[:-200], "cut short"),
    ],
)
def test_what_is_no_feed_is_refused_with_the_cause(body, cause):
    with pytest.raises(DocumentError, match=cause):
        read_feed(body.encode(), FEED)


def test_a_body_that_is_a_path_is_not_opened(tmp_path):
    (tmp_path / "feed.xml").write_text(FORMATS["rss"])
    with pytest.raises(DocumentError, match="not an RSS"):
        read_feed(bytes(tmp_path / "feed.xml"), FEED)


def test_impossible_characters_cost_no_entry():
    [entry] = entries("<item><title>A &#xD83D; &#99999999; &#0; & B</title></item>")
    assert entry.title.encode().startswith(b"A ")
    assert "\0" not in entry.title


def test_only_a_permalink_guid_stands_in_for_a_link():
    found = entries(item("a", guid="1234"), item("b", guid=PAGE), item("c", "javascript:void(0)"))
    assert [entry.link for entry in found] == [None, PAGE, None]


@pytest.mark.parametrize(
    ("fields", "is_full_text"),
    [
        ({"content": prose("otters"), "summary": "Otters."}, True),
        ({"summary": prose("otters", 10)}, True),
        ({"summary": "Otters are back."}, False),
        ({"summary": "Otters are back.", "content": "<p>Otters are back.</p>"}, False),
        ({"content": prose("otters") + "<p>And then [&hellip;]</p>"}, False),
        ({"content": prose("otters") + '<a href="/one">Continue reading</a>'}, False),
    ],
)
def test_a_teaser_is_not_full_text(fields, is_full_text):
    assert entries(item("Otters", PAGE, **fields))[0].is_full_text is is_full_text


def after(*polls):
    """The title under each key, once these polls have been stored."""
    stored = {}
    for items in polls:
        stored |= {key: traits_of(entry) for key, entry in assign_keys(entries(*items), FEED, stored).items()}
    return {key: traits.title for key, traits in stored.items()}


def test_a_changed_guid_headline_and_tracking_make_no_duplicate():
    first, second = item("Old", f"{PAGE}?utm_source=a#rss", guid="1"), item("New", f"{PAGE}?utm_source=b#rss", guid="2")
    assert after([first], [second]) == {PAGE: "New"}


@pytest.mark.parametrize("link", [lambda n: f"{PAGE}/{n}", lambda n: f"{PAGE}#{n}", lambda n: PAGE, lambda n: None])
def test_entries_that_share_a_guid_a_page_or_nothing_are_all_kept_as_the_window_moves(link):
    items = [item(f"Title {n}", link(n), guid="same", summary=f"Text {n}") for n in range(5)]
    assert sorted(after(items[:3], items[1:4], items[3:]).values()) == [f"Title {n}" for n in range(5)]


def test_entries_that_differ_by_fragment_are_kept_even_if_they_never_meet():
    assert after([item("A", f"{PAGE}#a")], [item("B", f"{PAGE}#b")]) == {PAGE: "A", f"{PAGE}#b": "B"}


def test_an_edited_entry_with_no_link_keeps_its_key():
    assert list(after([item("Old", guid="1", summary="a")], [item("New", guid="1", summary="b")]).values()) == ["New"]
    assert list(after([item("Old", guid="1", summary="a")], [item("New", guid="2", summary="a")]).values()) == ["New"]


ITEMS = st.builds(
    item,
    st.sampled_from("ABC"),
    st.sampled_from([None, PAGE, f"{PAGE}#a", f"{PAGE}#b"]),
    guid=st.sampled_from([None, "1", "2"]),
    summary=st.sampled_from("xy"),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(ITEMS, max_size=5), min_size=1, max_size=3))
def test_a_poll_loses_no_entry_and_repeating_it_adds_none(polls):
    stored = after(*polls)
    assert {entry.title for entry in entries(*polls[-1])} <= set(stored.values())
    assert after(*polls, polls[-1][::-1]) == stored


@pytest.mark.parametrize("etag", [True, False])
def test_an_unchanged_feed_is_not_parsed(site, fetcher, monkeypatch, etag):
    url = site.serve("/feed", FORMATS["rss"], etag=etag)
    [(_, first)] = polling.poll({"feed": (url, Validators())}, fetcher)
    monkeypatch.delattr(polling, "read_feed")
    [(_, second)] = polling.poll({"feed": (url, first.validators)}, fetcher)
    assert (len(first.feed.entries), second.feed) == (1, None)


@pytest.mark.parametrize("date", ["Mon, 01 Jan 0001 00:00:00 +0000", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z"])
def test_a_placeholder_for_a_date_is_no_date(date):
    (entry,) = read_feed(rss(item("About us", date=date)).encode(), "http://a.test/").entries
    assert entry.published is None


def test_references_are_spelt_out_only_where_the_html_means_the_same():
    kept = "<a title='it&#39;s'>&lt;b&gt; &amp;lt; &amp;copy=1</a>"
    (entry,) = read_feed(rss(item(summary=f"{kept} Bj&oslash;rn, AT&amp;T")).encode(), "http://a.test/").entries
    assert entry.html == f"{kept} Bjørn, AT&T"


def test_a_page_that_a_json_entry_talks_about_is_not_its_address():
    items = [{"id": "1", "external_url": PAGE, "content_text": "Worth a read."}]
    [entry] = read_feed(
        json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items}).encode(), FEED
    ).entries
    assert (entry.link, entry.html) == (None, "<p>Worth a read.</p>")


@pytest.mark.parametrize("noise", ["", "\0", "Warning: a script failed\n", "<br /><b>Warning</b>: a script failed\n"])
def test_a_tombstone_counts_whatever_a_server_prints_ahead_of_the_feed(noise):
    tombstone = '<deleted-entry xmlns="http://purl.org/atompub/tombstones/1.0" ref="0"/><entry>'
    feed = read_feed((noise + FORMATS["atom"].replace("<entry>", tombstone)).encode(), FEED)
    assert ([entry.guid for entry in feed.entries], feed.tombstones) == (["1"], [("0", None)])
