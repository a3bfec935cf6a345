"""Which URLs a crawl covers, and what it calls them.

A page's place is its URL below the crawl's folder, such as `/guide/a.html?v=2`. The secrets of the start's address are
in no place, and are added again to each request.
"""

import hashlib
import mimetypes
import re
from collections.abc import Callable
from typing import Self
from urllib.parse import unquote, urlsplit

from kh_core.base.patterns import Patterns
from kh_core.base.urls import normalise, site_of, split_secrets, with_login
from kh_core.catalog.sources.web import CrawlSource
from kh_core.convert.registry import extension_of, kind_of
from kh_core.web.pages.traps import without_session

_PAGE_NAME = re.compile(r"\.([sx]?html?|php|aspx?|jsp|cfm|cgi)$", re.IGNORECASE)
_MEDIA = ("image/", "audio/", "video/", "font/")
_NO_DOCUMENT = re.compile(
    r"\.(css|js|webp|woff2?|[gx]z|tgz|bz2|zst|7z|rar|tar|exe|msi|dmg|pkg|deb|rpm|iso|whl|jar|apk)"
)
_TYPES = mimetypes.MimeTypes()  # Python's own table, which is the same on every machine


class Scope:
    def __init__(self, source: CrawlSource, name: str, hide: Callable[[str], str]) -> None:
        """`hide` puts stand-ins for the catalog's secrets into a URL."""
        self._source, self._name, self._hide = source, name, hide
        self._include, self._exclude = Patterns(source.include, name), Patterns(source.exclude, name)
        address = source.crawl.partition("#")[0]
        shown = urlsplit(split_secrets(hide(address))[0])
        self._secret_pairs = [pair for pair in _pairs(urlsplit(address).query) if pair not in _pairs(shown.query)]
        self.has_secrets = bool(split_secrets(address)[1]) or hide(address) != address
        self._site = site_of(address)
        path = urlsplit(normalise(without_session(address))).path
        self._folder = path.rpartition("/")[0] if _PAGE_NAME.search(shown.path) else path.rstrip("/")
        self.start = self._below(address) or ""
        self.patterns = hashlib.sha256(repr((self.key(""), source.include, source.exclude)).encode()).digest()

    def moved(self, target: str, is_permanent: bool) -> Self | None:
        """The same folder on the site that the start redirects to, as from http to https, if that is what it does."""
        hosts = {urlsplit(url).hostname or "" for url in (self._site, target)}
        is_renamed = is_permanent or len({host.removeprefix("www.") for host in hosts}) == 1
        if not is_renamed or site_of(target) == self._site or (self.has_secrets and len(hosts) > 1):
            return None
        old, new = urlsplit(self._source.crawl), urlsplit(site_of(target))
        login = "".join(old.netloc.rpartition("@")[:2])
        if self.has_secrets and (old.scheme, new.scheme) == ("https", "http"):
            return None
        start = old._replace(scheme=new.scheme, netloc=login + new.netloc).geturl()
        return type(self)(self._source.model_copy(update={"crawl": start}), self._name, self._hide)

    def place_of(self, url: str) -> str | None:
        """None for a URL that the crawl does not ask for."""
        place = self._below(url)
        return place if place is not None and self.admits(place) else None

    def admits(self, place: str) -> bool:
        """A page that `include` leaves out is still read for its links."""
        if self._hide(url := f"{self._site}/-{place}") != url:
            return False
        return place == self.start or not (
            _matches(self._exclude, place) or (is_file(place) and not self.includes(place))
        )

    def includes(self, place: str) -> bool:
        return not _matches(self._exclude, place) and (not self._source.include or _matches(self._include, place))

    def excludes(self, key: str) -> bool:
        folder, parts = urlsplit(self.key("")).path.rstrip("/"), urlsplit(key)
        place = parts.path.removeprefix(folder) + (f"?{parts.query}" if parts.query else "")
        return f"{parts.path}/".startswith(f"{folder}/") and not self.includes(place)

    def url(self, place: str) -> str:
        """It still has any secret that is in the folder's path."""
        return self._site + self._folder + place

    def key(self, place: str) -> str:
        return normalise(self._hide(self.url(place)))

    def address(self, place: str) -> str:
        secrets = "".join(f"&{pair}" for pair in self._secret_pairs)
        return with_login(
            self.url(place) + (secrets if "?" in place else secrets.replace("&", "?", 1)), self._source.crawl
        )

    def _below(self, url: str) -> str | None:
        address, _, query = normalise(without_session(url.partition("#")[0])).partition("?")
        if not f"{address}/".startswith(f"{self._site}{self._folder}/"):
            return None
        secrets = set(map(unquote, self._secret_pairs))
        kept = "&".join(pair for pair in _pairs(query) if unquote(pair) not in secrets)
        return address.removeprefix(self._site + self._folder) + (f"?{kept}" if kept else "")


def why_not_asked(place: str) -> str | None:
    """For a link whose ending shows that it is to no document."""
    extension = extension_of(place.partition("?")[0])
    media_type = _TYPES.types_map[True].get(extension, "")
    is_no_document = media_type.startswith(_MEDIA) or _NO_DOCUMENT.fullmatch(extension)
    return f"a crawl does not fetch {extension} files" if is_no_document else None


def is_file(place: str) -> bool:
    """Whether its ending shows that it is no page, and so has no links."""
    return kind_of(place.partition("?")[0]) not in (None, "html") or why_not_asked(place) is not None


def _pairs(query: str) -> list[str]:
    return [pair for pair in query.split("&") if pair]


def _matches(patterns: Patterns, place: str) -> bool:
    return any(patterns.match(unquote(text).lstrip("/")) for text in {place, place.partition("?")[0]})
