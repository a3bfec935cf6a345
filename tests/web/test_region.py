"""A fetched page loses the site around it, and nothing else."""

import json
from pathlib import Path

import pytest

from kh_core.convert.formats.html.reader import fragment_text, read_html
from kh_core.web.pages import region
from kh_core.web.pages.articles import page_draft
from tests.support.site import prose

SAMPLES = Path(__file__).parents[1] / "samples" / "awkward"
STORY = '<meta property="article:published_time" content="2026-03-04">'
SITE = """<html><head><title>Vents</title>{head}</head><body>
<header class="top"><a href="/">Glasshouse Supplies</a>
<nav><a href="/shop">Shop</a> <a href="/blog">Blog</a></nav></header>
<div class="cookie-notice"><p>We store biscuits on your device.</p><button>Agreed</button></div>
<div class="columns"><div class="left"><ul><li><a href="/a">Heaters</a><li><a href="/b">Staging</a></ul></div>
{body}</div>
<footer><p>Registered in Rutland.</p></footer></body></html>"""
OF_THE_SITE = ("Glasshouse", "Shop", "biscuits", "Heaters", "Rutland")
WRAPPERS = [
    "<main>{}</main>",
    "<article>{}</article>",
    '<div id="content">{}</div>',
    "<main><article>{}</article></main>",
]
PARTS = {
    "Never drain the loop.": '<aside class="callout">Never drain the loop.</aside>',
    "Louvre\n\nA slatted vent.": "<dl><dt>Louvre</dt><dd>A slatted vent.</dd></dl>",
    "```\nvent:\n  angle: 40\n```": '<div class="code"><pre>vent:\n  angle: 40</pre></div>',
    "Can it freeze?\n\nNot above zero.": "<div><button>Can it freeze?</button><div hidden>Not above zero.</div></div>",
    "Is it loud?**\n\nHardly.": "<details><summary>Is it loud?</summary><p>Hardly.</p></details>",
    "### Who fits it?\n\nAny joiner.": '<div class="accordion-item"><div class="accordion-header"><h3>'
    '<a href="#a">Who fits it?</a></h3></div><div class="collapse" style="display: none">Any joiner.</div></div>',
    "## Comments\n\nStart with a hash.": '<section id="comments"><h2>Comments</h2><p>Start with a hash.</p></section>',
    "7. Oil the hinge.": '<ol start="7"><li>Oil the hinge.</li></ol>',
    "| Bay | Vents |": "<table><tr><th>Bay</th><th>Vents</th></tr><tr><td>North</td><td>4</td></tr></table>",
    "The red lever.": '<figure><img src="a.png" alt=""><figcaption>The red lever.</figcaption></figure>',
}
HELP = f"<h1>Vents</h1>{prose('vents')}{''.join(PARTS.values())}"


def read(html):
    return page_draft(html, "http://a.test/vents").parts[0][1]


@pytest.mark.parametrize(
    ("name", "phrases"),
    {
        "callouts": ["glycol loop", "bypass stopcock", "cropsheet", "twenty idle minutes"],
        "code-block": ["vent:\n  max_angle: 40", "5. Open the ridge vent", "10^6 spores"],
        "faq-buttons": ["## Can toddlers use the flume?", "wetsuits"],
        "plain-sections": ["rotabook", "seedvault", "four harvests", "gatepass"],
    }.items(),
)
def test_a_page_that_an_article_extractor_would_cut_is_whole(name, phrases):
    markdown = read((SAMPLES / f"page-{name}.html").read_text())
    assert [phrase for phrase in phrases if phrase not in markdown] == []
    assert "Legal" not in markdown and "Docs" not in markdown


@pytest.mark.parametrize("head", ["", STORY], ids=["plain", "called a story"])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_help_page_keeps_every_kind_of_part_and_loses_its_site(wrapper, head):
    markdown = read(SITE.format(head=head, body=wrapper.format(HELP)))
    assert [phrase for phrase in PARTS if phrase not in markdown] == []
    assert [word for word in OF_THE_SITE if word in markdown] == []


@pytest.mark.parametrize("head", ["", STORY], ids=["plain", "called a story"])
def test_sections_beside_the_longest_one_are_kept(head):
    sections = '<section id="share-options"><h2>Share options</h2><p>They vest.</p></section><pre>vest --all</pre>'
    body = f"<article><h1>Vents</h1><div>{prose('vents', 8)}</div>{sections}</article>"
    markdown = read(SITE.format(head=head, body=body))
    assert "They vest." in markdown and "vest --all" in markdown


def test_the_same_html_gives_the_same_markdown_as_a_file_a_page_and_an_entry():
    page = read(SITE.format(head="", body=f"<main>{HELP}</main>"))
    assert page == read_html(HELP.encode()).parts[0][1] == fragment_text(HELP)


def test_a_page_of_links_keeps_them_where_they_are_its_main_region():
    chapters = "".join(f'<li><a href="{n}.html">Chapter {n}</a></li>' for n in range(30))
    markdown = read(SITE.format(head="", body=f'<div role="main"><h1>Manual</h1><ul>{chapters}</ul></div>'))
    assert markdown.count("Chapter") == 30


@pytest.mark.parametrize("head", ["", STORY], ids=["plain", "called a story"])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_an_article_loses_its_teasers_its_sharing_buttons_and_its_readers_comments(wrapper, head):
    teasers = '<div><h3><a href="/x">Mayor quits</a></h3><p>A night of drama at the town hall ends badly.</p></div>' * 3
    inside = (
        '<div class="share-bar"><a href="http://b.test/">Tweet this</a></div>'
        f'<div class="related-stories">{teasers}</div>'
        '<div class="newsletter"><p>Get our bulletin each morning.</p><input></div>'
        '<div class="comments"><p>Utter rubbish, says a reader.</p></div>'
    )
    body = wrapper.format(f"<h1>Otters</h1>{prose('otters', 6)}{inside}") + f"<section>{teasers}</section>"
    markdown = read(SITE.format(head=head, body=body))
    assert markdown.count("of this report") == 6
    assert [word for word in (*OF_THE_SITE, "Mayor", "drama", "Tweet", "bulletin", "rubbish") if word in markdown] == []


def test_an_article_that_is_only_in_the_pages_data_is_read_from_there():
    text = " ".join(f"Sentence {n} tells how the otters came back to the river." for n in range(20))
    data = json.dumps({"@type": "NewsArticle", "articleBody": text})
    assert (
        read(f'<html><body><script type="application/ld+json">{data}</script><div></div></body></html>').strip() == text
    )


@pytest.mark.parametrize("wrapper", [WRAPPERS[0], WRAPPERS[3], '<div role="main">{}</div><h1>Heaters</h1>'])
def test_a_page_that_leaves_nothing_in_doubt_reads_the_same_without_the_extractor(wrapper, monkeypatch):
    html = SITE.format(head="", body=wrapper.format(HELP))
    with monkeypatch.context() as patch:
        patch.delattr("trafilatura.extract")
        unaided = read(html)
    monkeypatch.setattr(region, "_undoubted_main", lambda _: None)
    assert unaided == read(html)


def test_a_long_manual_takes_its_byline_and_date_from_its_ends_and_not_from_an_example():
    filler = "<p>Turn the <b>crank</b>.</p>" * 200
    example = '<p class="date">2010-12-12</p>'
    body = f'<main><h1>Vents</h1>{filler}{example}{filler}<p class="author">Ada Finch</p></main>'
    draft = page_draft(SITE.format(head="", body=body), "http://a.test/vents")
    assert (draft.title, draft.metadata, draft.date) == ("Vents", {"author": "Ada Finch"}, None)
    assert "2010-12-12" in draft.parts[0][1]
