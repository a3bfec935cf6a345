"""What a page tells a crawler: where it links to, and whether it may be indexed and its links followed."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from lxml.html import HtmlElement

from kh_core.base.urls import resolve
from kh_core.convert.formats.html.tree import drop_unseen, parse
from kh_core.web.fetch.robots import AGENT
from kh_core.web.pages.walls import wall_in

_ADDRESSES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_REFRESH = re.compile(r"""\s*(\d+)[\d.]*\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.IGNORECASE)
_FOR_ONE_AGENT = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)(?:/\S*)?\s*:(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Signs:
    links: list[str]
    """Those that may be followed, without their fragments."""
    canonical: str | None
    is_redirect: bool
    """It only sends a browser on, at once."""
    may_index: bool
    wall: str | None
    """What it is, if it stands in the place of content."""
    text_digest: bytes | None
    """None if it shows no text."""


def signs_of(html: str, url: str, robots_headers: Iterable[str] = ()) -> Signs:
    page = parse(html)
    base = resolve(url, next(iter(page.xpath("//base/@href")), "")) or url
    metas = [(_word(meta, "name") or _word(meta, "http-equiv"), meta.get("content", "")) for meta in page.iter("meta")]
    directives = header_directives(robots_headers) | _directives(
        content for name, content in metas if name in ("robots", AGENT.lower())
    )
    refresh = next(filter(None, (_REFRESH.match(content) for name, content in metas if name == "refresh")), None)
    onward = resolve(base, refresh[2]) if refresh else None
    canonicals = (link.get("href", "") for link in page.iter("link") if "canonical" in _word(link, "rel").split())
    canonical = resolve(base, next(canonicals, ""))
    written = [] if "nofollow" in directives else _written_links(page)
    links = [link for text in dict.fromkeys(written) if (link := resolve(base, text))]
    drop_unseen(page)
    text = " ".join(page.text_content().split())
    return Signs(
        links=[link.partition("#")[0] for link in (onward, *links) if link],
        canonical=canonical,
        is_redirect=bool(refresh and onward and not refresh[1].strip("0") and not page.xpath("//h1 | //main")),
        may_index="noindex" not in directives,
        wall=wall_in(text, html),
        text_digest=hashlib.sha256(text.encode()).digest() if text else None,
    )


def header_directives(headers: Iterable[str]) -> set[str]:
    """Those of X-Robots-Tag, where each header may begin with the name of the one crawler that it is for."""
    named = ((_FOR_ONE_AGENT.match(header), header) for header in headers)
    return _directives(
        found[2] if found else header for found, header in named if not found or found[1].lower() == AGENT.lower()
    )


def _directives(values: Iterable[str]) -> set[str]:
    # The `none` of `max-image-preview: none` is no directive.
    words = {word for value in values for word in re.split(r"[\s,;]+", re.sub(r":\s*\S+", "", value.lower()))}
    return words | {"noindex", "nofollow"} if "none" in words else words


def _word(element: HtmlElement, attribute: str) -> str:
    return str(element.get(attribute, "")).strip().lower()


def _written_links(page: HtmlElement) -> list[str]:
    return [
        element.get(_ADDRESSES[element.tag], "").partition("#")[0]
        for element in page.iter(*_ADDRESSES)
        if "nofollow" not in _word(element, "rel")
    ]
