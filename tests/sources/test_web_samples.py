"""Pages and feeds that an article extractor and a feed parser misread, through the real pipeline."""

from pathlib import Path

from tests.support.site import article, item, rss

SAMPLES = Path(__file__).parents[1] / "samples" / "awkward"
CAPTION = "A heron stands beside the sluice at dawn, photographed from the towpath. " * 30


def test_pages_are_served_whole_and_a_page_replaces_an_entry_only_if_it_says_more(hub, site, sources):
    def serve(name):
        return site.serve(f"/{name}", (SAMPLES / name).read_text())

    site.serve("/otters", article("otters"))
    news = rss(item("About otters", "/otters", summary="Otters are back."))
    news = news.replace("</item>", f"<media:description>{CAPTION}</media:description></item>")
    serve("watch-1.htm")
    sources(
        help={"urls": [serve("page-faq-buttons.html"), serve("page-plain-sections.html")]},
        films={"feeds": [serve("feed-video-description.xml"), site.serve("/news", news)]},
    )
    hub.ingest()
    for word, name, method in [
        ("flume", "page-faq-buttons.html", "trafilatura"),
        ("seedvault", "page-plain-sections.html", "trafilatura"),
        ("hornbeam", "watch-1.htm", "rss_content"),
        ("committee", "otters", "trafilatura"),
    ]:
        hit = hub.search(word, "--mode", "keyword")[0]
        assert (hit["key"], hit["extraction_method"]) == (f"{site.url}/{name}", method)
    assert hub.ingest("--source", "films")["unchanged"] == 2
    assert len(site.hits("/watch-1.htm")) == 1


def test_links_are_resolved_against_their_own_page_and_are_not_embedded(hub, site, sources, monkeypatch):
    links = '<p>Fetch <a href="kit.zip">the kit</a>, or <a href="/out/s3cr3tvalue9">leave</a>, <a href="#top">up</a>.'
    page = article("otters").replace("</article>", f"{links}</article>")
    monkeypatch.setenv("FEED_KEY", "s3cr3tvalue9")
    entry = item("Voles", "/news/voles", content="<p>Voles are back. " * 60 + links)
    site.serve("/feeds/s3cr3tvalue9", rss(entry))
    urls = [site.serve(f"/{folder}/otters", page) for folder in ("old", "new")]
    sources(help={"urls": urls}, news={"feeds": [site.url + "/feeds/${FEED_KEY}"]})
    hub.synchronise()
    for path in ("old/otters", "new/otters", "news/voles"):
        shown = hub.kh("show", f"{site.url}/{path}").out
        assert f"[the kit]({site.url}/{path.partition('/')[0]}/kit.zip)" in shown
        assert "s3cr3t" not in shown and ", up." in shown
    assert [text for text in hub.embedder.embedded if "Fetch the kit, or leave" in text]
    assert not [text for text in hub.embedder.embedded if "kit.zip" in text]

    for url in urls:
        hub.kh("withdraw", url, "--yes")
    moved = site.serve("/moved/otters", page.replace("<body>", "<body class='new'>"))
    sources(help={"urls": [moved]})
    hub.synchronise()
    assert moved not in hub.found("kit")
