"""What kind of source a URL is."""

import re
from typing import Literal

from kh_core.base.errors import HubError
from kh_core.base.urls import is_web_url, without_secrets
from kh_core.catalog.web import Web
from kh_core.web.fetch.bodies import as_text, unpacked
from kh_core.web.fetch.errors import FetchError
from kh_core.web.fetch.fetcher import Fetcher

Kind = Literal["feeds", "opml", "sitemap", "urls"]

_ROOTS: dict[str, Kind] = {
    "rss": "feeds",
    "feed": "feeds",
    "rdf": "feeds",
    "opml": "opml",
    "urlset": "sitemap",
    "sitemapindex": "sitemap",
}
_FIRST_ELEMENT = re.compile(r"<!--.*?(?:-->|\Z)|<(?:[\w.-]+:)?(\w+)", re.DOTALL)


def detect(url: str, web: Web) -> Kind:
    """Fetches the URL and goes by what it holds, since names and content types mislead."""
    try:
        with Fetcher(web) as fetcher:
            return kind_of(unpacked(fetcher.get(url).body, web.max_body_mb))
    except FetchError as error:
        raise HubError("The URL could not be read.", f"{without_secrets(url)}: {error}") from None


def kind_of(body: bytes) -> Kind:
    start = as_text(body[:65_536]).lstrip()
    if start.startswith("{"):
        return "feeds"  # the only JSON that we read; the feed parser says what is wrong with any other
    if start and all(map(is_web_url, start.split()[:100])):
        return "sitemap"
    root = next((found[1] for found in _FIRST_ELEMENT.finditer(start) if found[1]), "")
    return _ROOTS.get(root.lower(), "urls")
