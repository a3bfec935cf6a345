"""Sitemaps: lists of pages and indexes of such lists, in XML or text or as a feed, gzipped or not."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field

from kh_core.base.errors import DocumentError
from kh_core.base.urls import is_web_url, normalise, resolve, site_of
from kh_core.web.detect import kind_of
from kh_core.web.feeds.parsing import read_feed
from kh_core.web.fetch.bodies import as_text, unpacked
from kh_core.web.fetch.errors import FetchError
from kh_core.web.fetch.fetcher import Fetched, Fetcher

MAX_SITEMAPS = 5000


@dataclass
class Sitemap:
    pages: dict[str, str | None] = field(default_factory=dict)
    """Each page's URL, with its `lastmod` as written."""
    sitemaps: list[str] = field(default_factory=list)
    foreign: dict[str, DocumentError] = field(default_factory=dict)
    """Each other site whose pages were left out, and why."""


def parse_sitemap(body: bytes, url: str) -> Sitemap:
    from lxml import etree

    body = body.removeprefix(BOM_UTF8).lstrip()
    if kind_of(body) == "feeds":
        dates = {entry.link: entry.latest for entry in read_feed(body, url).entries if entry.link}
        return Sitemap({link: date.isoformat() if date else None for link, date in dates.items()})
    try:
        root = etree.fromstring(body, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError as error:
        lines = as_text(body).replace("\0", "").split()
        if lines and all(map(is_web_url, lines)):
            return Sitemap(dict.fromkeys(lines))
        raise DocumentError(f"the sitemap is not well-formed XML: {error.msg}") from None
    kind = root.tag.rpartition("}")[2]
    if kind not in ("urlset", "sitemapindex"):
        raise DocumentError(f"this is not a sitemap: it begins with <{kind}>, not <urlset> or <sitemapindex>")
    listed = {
        location: (item.findtext("{*}lastmod") or "").strip() or None
        for item in root.iterchildren("{*}url", "{*}sitemap")
        if (location := resolve(url, item.findtext("{*}loc") or ""))
    }
    return Sitemap(pages=listed) if kind == "urlset" else Sitemap(sitemaps=list(listed))


def walk_sitemap(
    url: str, fetcher: Fetcher, get: Callable[[str], Fetched] | None = None
) -> Iterator[tuple[str, Sitemap | DocumentError]]:
    """Every sitemap that `url` leads to, once each, or why it could not be read. `get` replaces `fetcher.get`."""
    waiting, own_hosts = [url], set[str]()
    names = {url: set[str]()}  # the URLs of each sitemap and of the indexes above it
    for address in waiting:
        try:
            fetched = (get or fetcher.get)(address)
            sitemap = parse_sitemap(unpacked(fetched.body, fetcher.web.max_body_mb), fetched.url)
        except DocumentError as error:
            yield address, error
            continue
        names[address] |= {normalise(address), normalise(fetched.url)}
        own_hosts = own_hosts or {_host(address), _host(fetched.url)}
        _leave_out_foreign(sitemap, own_hosts, names[address], fetcher)
        yield address, sitemap
        for child in sitemap.sitemaps:
            if child not in names:
                names[child] = set(names[address])
                waiting.append(child)
        if len(waiting) > MAX_SITEMAPS:
            yield address, DocumentError(f"the index leads to more than {MAX_SITEMAPS} sitemaps; list them as sources")
            return


def _host(url: str) -> str:
    return site_of(url).partition("://")[2]


def _leave_out_foreign(sitemap: Sitemap, own_hosts: Set[str], names: Set[str], fetcher: Fetcher) -> None:
    """A sitemap speaks for another host only if the robots.txt there names it, or an index above it."""
    by_start = defaultdict[str, list[str]](list)
    for page in sitemap.pages:
        by_start["/".join(page.split("/", 3)[:3])].append(page)
    for start, pages in by_start.items():
        if _host(start) not in own_hosts and (refusal := _refusal(site := site_of(start), names, fetcher)):
            sitemap.foreign[site] = refusal
            for page in pages:
                del sitemap.pages[page]


def _refusal(site: str, names: Set[str], fetcher: Fetcher) -> DocumentError | None:
    try:
        named = fetcher.robots_of(site).sitemaps
    except FetchError as error:
        return error
    if names.isdisjoint(map(normalise, named)):
        return DocumentError("that is another host, and its robots.txt does not name this sitemap")
    return None
