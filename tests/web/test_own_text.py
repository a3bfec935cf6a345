"""What a feed's entry says itself, and when its page says less."""

from base64 import b64encode
from itertools import permutations
from pathlib import Path

import pytest

from kh_core.web.feeds.parsing import read_feed
from kh_core.web.pages.articles import convert_entry, page_draft
from kh_core.web.pages.wording import says_less
from tests.support.site import article, prose

SAMPLES = Path(__file__).parents[1] / "samples" / "awkward"
SUMMARY = "<description>Otters are back.</description>"
CAPTION = "A heron stands beside the sluice at dawn, photographed from the towpath. " * 30
NOTES = "We rough out spalted hornbeam on the lathe, then hollow it with a swept gouge and finish with walnut oil."


def entry_of(*elements):
    feed = (
        '<rss version="2.0" xmlns:m="http://search.yahoo.com/mrss/" xmlns:content="http://purl.org/rss/1.0/modules/content/"'
        ' xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel><itunes:summary>The show</itunes:summary>'
        f"<item><title>One</title><link>/one</link>{''.join(elements)}</item></channel></rss>"
    )
    [entry] = read_feed(feed.encode(), "http://a.test/").entries
    return entry


def page(html):
    return page_draft(html, "http://a.test/one").parts[0][1]


def test_a_videos_description_keeps_its_lines_and_outlasts_its_player_page():
    [entry] = read_feed((SAMPLES / "feed-video-description.xml").read_bytes(), "http://a.test/").entries
    assert "lathe.\nChapters:\n00:00 Mounting\n" in convert_entry(entry.title, entry.html, None).markdown
    assert says_less(page((SAMPLES / "watch-1.htm").read_text()), entry.html)


@pytest.mark.parametrize(
    "caption",
    [
        f'<m:content url="a.jpg" medium="image"><m:description type="plain">{CAPTION}</m:description></m:content>',
        f"<m:description><![CDATA[{f'<p>{CAPTION}</p>' * 3}]]></m:description>",
    ],
    ids=["of a picture", "bare"],
)
def test_a_long_caption_is_kept_but_never_taken_for_the_article(caption):
    for elements in permutations([SUMMARY, caption]):
        entry = entry_of(*elements)
        assert not entry.is_full_text
        assert entry.html.startswith("Otters are back.") and "beside the sluice" in entry.html
        assert not says_less(page(article("otters")), entry.html)


@pytest.mark.parametrize("element", ["itunes:summary", "m:description"])
def test_show_notes_are_the_entrys_text_but_its_page_is_still_read(element):
    recording = '<enclosure url="a.mp3" type="audio/mpeg"/>'
    for elements in permutations([SUMMARY, f"<{element}>{NOTES}</{element}>", recording]):
        entry = entry_of(*elements)
        assert (entry.html, entry.is_full_text) == (f"<div>Otters are back.</div>{NOTES}", False)


def test_a_summary_that_is_the_start_of_the_show_notes_is_not_repeated():
    entry = entry_of("<description>We rough out...</description>", f"<itunes:summary>{NOTES}</itunes:summary>")
    assert entry.html == NOTES


def test_a_caption_changes_nothing_in_an_entry_with_its_full_text():
    content = f"<content:encoded><![CDATA[{prose('otters')}]]></content:encoded>"
    entry = entry_of(f"<m:description>{CAPTION}</m:description>", SUMMARY, content)
    assert (entry.html, entry.is_full_text) == (prose("otters"), True)


@pytest.mark.parametrize("media_type", ["image/png", "application/pdf", "application/octet-stream"])
def test_base64_content_is_not_text(media_type):
    content = f'<content type="{media_type}">{b64encode(b"%PDF-1.7 stream of bytes " * 40).decode()}</content>'
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><summary>A plan</summary>{content}</entry></feed>'
    [entry] = read_feed(feed.encode(), "http://a.test/").entries
    assert (entry.html, entry.is_full_text) == ("<p>A plan</p>", False)


@pytest.mark.parametrize(
    ("markdown", "is_less"),
    [
        ("# Turning a bowl\n\nListen now.", True),
        ("# Turning a bowl\n\nWe rough out spalted hornbeam…", True),
        ("# Up next\n\n" + "".join(f"- Episode {n}, 12 minutes, 40 views\n" for n in range(40)), True),
        (f"# Turning a bowl\n\n{NOTES}", False),
        ("# Transcript\n\n" + "Welcome back to the workshop, where today we make a bowl. " * 20, False),
    ],
    ids=["bare", "cut short", "a list of others", "the same", "a transcript"],
)
def test_a_page_says_less_only_if_it_lacks_the_entrys_words_and_has_little_else(markdown, is_less):
    assert says_less(markdown, f"<p>{NOTES}</p>") is is_less


def test_a_short_page_still_replaces_a_shorter_summary():
    assert not says_less("# Hours\n\n- Monday 9 to 5\n- Friday 9 to 1", "<p>New opening times</p>")
