import pytest

from kh_core.base.errors import DocumentError

PAGE = """<!DOCTYPE html><html><head><title>Café report</title><style>p {color: red}</style></head>
<body><div class="has-sidebar">
<nav><a href="/">Home</a> <a href="/about">About</a></nav>
<div id="breadcrumbs"><a href="/">Wiki</a> &gt; <a href="/r">Reports</a></div>
<header><h1>Sales</h1></header>
<table><tr><th>Region</th><th>Total</th></tr><tr><td>North</td><td>12</td></tr></table>
<aside>Figures are provisional – see <a href="notes.html">the notes</a>.</aside>
<form><p>Approved by finance.</p></form>
<details><summary>Method</summary><p>Counted twice.</p></details>
<p><img alt="A chart" src="data:image/png;base64,QUJD"></p>
<script>track()</script></div></body></html><p>A late addition.</p>"""


def test_a_page_that_is_not_an_article_loses_only_its_navigation(converter):
    result = converter.convert("a.html", PAGE.encode())
    assert result.title == "Café report"
    assert result.markdown.startswith("# Sales\n\n| Region | Total |\n| --- | --- |\n| North | 12 |\n")
    for kept in ("provisional – see the notes.", "Approved by finance.", "Counted twice.", "A chart", "late addition"):
        assert kept in result.markdown
    for dropped in ("Home", "Wiki", "track", "color", "QUJD"):
        assert dropped not in result.markdown


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_html_gives_the_same_markdown_in_any_encoding(converter, encoding):
    assert converter.convert("A.HTM", PAGE.encode(encoding)) == converter.convert("a.html", PAGE.encode())


def test_a_layout_table_does_not_become_one_cell(converter):
    page = b"<table><tr><td><h1>Rota</h1><table><tr><th>Day<th>Shift<tr><td>Monday<td>Early</table></table>"
    assert (
        converter.convert("a.html", page).markdown == "# Rota\n\n| Day | Shift |\n| --- | --- |\n| Monday | Early |\n"
    )


def test_a_page_too_deep_to_read_whole_fails_rather_than_losing_text(converter):
    with pytest.raises(DocumentError, match="nested"):
        converter.convert("a.html", b"<p>Top</p>" + b"<div>" * 5000 + b"Bottom")


def test_a_page_of_scripts_alone_fails_as_empty(converter):
    with pytest.raises(DocumentError, match="no text"):
        converter.convert("a.html", b"<html><body><div id=app></div><script>start()</script></body></html>")


def test_a_page_with_no_body_tag_keeps_its_text(converter):
    page = b"<!doctype html><title>Rota</title><nav><a href=/>Home</a></nav><main><p>Early shift</p></main>"
    result = converter.convert("a.html", page)
    assert (result.title, result.markdown) == ("Rota", "Early shift\n")


def test_a_power_does_not_join_its_number(converter):
    assert converter.convert("a.html", b"<p>10<sup>6</sup> on the 1<sup>st</sup>").markdown == "10^6 on the 1st\n"


def test_a_long_index_of_links_keeps_every_word(converter):
    page = b"<p>" + b'<a href="entry.html">word</a><!-- note --> and ' * 40_000
    assert converter.convert("a.html", page).markdown.split() == ["word", "and"] * 40_000


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<p>10<sup><i>-6</i></sup> of 2<sup>n</sup>", "10^-6 of 2^n"),
        ("<ol type=a start=3><li>Soak<li><p>Rinse</ol>", "- (c) Soak\n\n- (d) Rinse"),
        ("<ol type=I><li>Soak<li value=14>Rinse</ol>", "- (I) Soak\n- (XIV) Rinse"),
        ("<ol reversed><li>Silver<li>Gold</ol>", "- (2) Silver\n- (1) Gold"),
        ('<h2>Vents<a href="#vents">¶</a></h2>', "## Vents"),
        ('<div role="heading" aria-level="3">Vents</div>', "### Vents"),
        ('<a href="http://a.test/"><h2>Vents</h2><p>How they open</p></a>', "## Vents\n\nHow they open"),
        ('<pre>if <a href="http://a.test/">warm</a>:\n  open</pre><button>Copy</button>', "```\nif warm:\n  open\n```"),
        ('<table><tr><td class="linenos"><pre>1\n2</pre><td><pre>a:\n  b</pre></table>', "```\na:\n  b\n```"),
        ('<pre><span class="linenos">1</span>a:\n<span class="linenos">2</span>  b</pre>', "```\na:\n  b\n```"),
    ],
)
def test_numbers_headings_and_code_are_written_as_a_browser_shows_them(converter, html, markdown):
    assert converter.convert("a.html", html.encode()).markdown == markdown + "\n"


def test_a_heading_that_links_to_the_contents_stays_and_a_docbook_bar_goes(converter):
    html = """<h1>FAQ</h1><h2><a class="toc-backref" href="#id1">Why?</a><a class="headerlink" href="#why">¶</a></h2>
    <p>Because.</p><h2>Use<span class="editsection"><a href="/edit">edit this</a></span></h2><p>Daily.</p>
    <div class="navfooter"><table><tr><td><a href="b.html"><img src="n.png" alt="Next"></a></td></tr>
    <tr><td>Chapter 2. Bees</td></tr></table></div>"""
    markdown = converter.convert("a.html", html.encode()).markdown
    assert markdown == "# FAQ\n\n## Why?\n\nBecause.\n\n## Use\n\nDaily.\n"


FIGURES = "<table><tr><th>Item<th>Cost<tr><td>Tea<td>12</table>"


@pytest.mark.parametrize(
    "layout",
    [
        "<table><tr><form><td>{}</td></form></tr></table>",
        "<table><form><tbody><tr><td>{}</td></tr></tbody></form></table>",
        "<table><td>{}</td></table>",
        "<td>{}</td>",
    ],
)
def test_a_table_is_kept_however_loosely_the_layout_around_it_is_written(converter, layout):
    markdown = converter.convert("a.html", layout.format(FIGURES).encode()).markdown
    assert markdown == "| Item | Cost |\n| --- | --- |\n| Tea | 12 |\n"


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<tr><td>Tea</td><td>12</td></tr>", "Tea 12"),
        (
            "<div role=tablist><div><div role=tab>npm</div><div role=tab>yarn</div></div></div>"
            "<div role=tabpanel>Install.</div><div role=tabpanel>Add.</div>",
            "npm Install. yarn Add.",
        ),
        (
            "<div role=tablist><div role=tab>Fees<div role=tabpanel>None.</div></div>"
            "<div role=tab>Dates<div role=tabpanel>In May.</div></div></div>",
            "Fees None. Dates In May.",
        ),
        (
            "<div class=sortable><label>Open</label><label>Closed</label></div><div><div>A</div><div>B</div></div>",
            "Open Closed A B",
        ),
        ("<p><math><mtext>net <b>of</b> tax</mtext></math>", "net of tax"),
        ("<p>At <math><math><mn>40</mn></math></math> hertz", "At 40 hertz"),
        ("<p>At <math><mn>40</mn> hertz it hums</p>", "At 40 hertz it hums"),
    ],
)
def test_cells_tabs_and_formulas_keep_their_words_however_they_are_nested(converter, html, words):
    assert converter.convert("a.html", html.encode()).markdown.split() == words.split()
