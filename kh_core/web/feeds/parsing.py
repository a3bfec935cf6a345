"""RSS, Atom, RDF and JSON Feed, read into entries."""

import io
import json
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email.message import Message
from typing import Any

from kh_core.base.errors import DocumentError
from kh_core.base.urls import is_web_url, resolve
from kh_core.web.dates import parse_date, unless_unset
from kh_core.web.feeds import media
from kh_core.web.feeds.entries import Entry, own_text
from kh_core.web.feeds.markup import from_plain_text, plain_text, spaced_text, spelt_out, storable
from kh_core.web.feeds.tombstones import Tombstone, surviving, tombstones_in
from kh_core.web.fetch.bodies import as_text

_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]")
_HTML = re.compile(rb"<!doctype html|<html", re.IGNORECASE)
_NOT_TEXT = ("image/", "audio/", "video/")
_FEED_END = re.compile(rb"</(\w+:)?(rss|feed|rdf|channel)\s*>", re.IGNORECASE)
_CHARACTER_REFERENCE = re.compile(rb"&#(?:[xX]([0-9a-fA-F]{1,20})|(\d{1,20}));")


@dataclass(frozen=True)
class Feed:
    entries: list[Entry]
    tombstones: list[Tombstone] = field(default_factory=list)
    next_url: str | None = None
    """The page of older entries."""


def read_feed(body: bytes, url: str, content_type: str = "") -> Feed:
    """The feed that was fetched from `url`, or a `DocumentError` that says why it is no feed."""
    if not body.strip():
        raise DocumentError("the feed's address gave an empty answer")
    feed = _json_feed(body, url) if _JSON.match(body) else _xml_feed(body, url, content_type)
    entries = (entry for entry in feed.entries if entry.link or entry.title or entry.html)
    return replace(feed, entries=surviving(entries, feed.tombstones))


def _xml_feed(body: bytes, url: str, content_type: str) -> Feed:
    import feedparser

    header = Message()
    header["content-type"] = content_type
    charset = header.get_content_charset()
    try:
        # A stream, as feedparser would open bytes as a path. Nothing is sanitised, as only Markdown is ever served.
        feed = feedparser.parse(
            io.BytesIO(media.set_apart(_CHARACTER_REFERENCE.sub(_possible_character, body))),
            response_headers={"content-type": f"application/xml; charset={charset}"} if charset else None,
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception as error:  # its lenient parser fails in many ways, and one feed must not stop a poll
        raise DocumentError(f"the feed's XML cannot be read: {error}") from None
    if not feed.get("version"):
        found = "an HTML page, not" if _HTML.search(body[:2000]) else "not"
        raise DocumentError(f"this is {found} an RSS, Atom, RDF or JSON feed")
    if feed.bozo and not _FEED_END.search(body.replace(b"\0", b"")):
        raise DocumentError("the feed is cut short", transient=True)
    entries = [_xml_entry(dict(item), url, feed.version, feed.feed.get("author")) for item in feed.entries]
    links = {link.get("rel"): link.get("href", "") for link in reversed(feed.feed.get("links", []))}
    older = links.get("next") or links.get("prev-archive", "")
    return Feed(entries, tombstones_in(body), resolve(url, older))


def _possible_character(reference: re.Match[bytes]) -> bytes:
    """feedparser gives up on a whole feed for one reference to a character that cannot exist."""
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return b"&#xFFFD;" if code > sys.maxunicode or 0xD800 <= code <= 0xDFFF else reference[0]


def _xml_entry(item: Mapping[str, Any], url: str, version: str, feed_author: str | None) -> Entry:
    guid = item.get("id", "")
    links = [link.get("href", "") for link in item.get("links", []) if link.get("rel") == "alternate"]
    if any(links):
        link = resolve(url, item["link"] if item.get("link") in links else next(filter(None, links)))
    else:  # feedparser offers any GUID as the link, but only an RSS permalink is one
        link = guid if item.get("guidislink") and version.startswith("rss") and is_web_url(guid) else None
    contents = [_as_html(content) for content in item.get("content", []) if not media.is_set_apart(content)]
    summary = _as_html(item.get("summary_detail", {}))
    content = max(contents, key=len, default="")
    html, is_full_text = own_text(content, summary, *media.notes_and_caption(item, has_summary=bool(summary)))
    published, updated = _xml_date(item.get("published_parsed")), _xml_date(item.get("updated_parsed"))
    content_url = _content_url(item, url)
    return Entry(
        guid=storable(guid),
        link=storable(link) if link else content_url,
        title=storable(plain_text(_as_html(item.get("title_detail", {})))),
        author=storable(item.get("author") or feed_author or "") or None,
        published=published or updated,
        updated=updated,
        html=storable(spelt_out(html)),
        is_full_text=is_full_text and not content_url,
        summary=_apart(summary, html),
        categories=_categories(tag.get(name) for tag in item.get("tags", []) for name in ("term", "label")),
        content_url=content_url,
    )


def _content_url(item: Mapping[str, Any], url: str) -> str | None:
    """Atom's `content src`, which feedparser leaves relative."""
    for content in item.get("content", []):
        if content.get("src") and not content.get("type", "").startswith(_NOT_TEXT):
            found = resolve(resolve(url, content.get("base") or "") or url, content["src"])
            return found and storable(found)
    return None


def _apart(summary: str, html: str) -> str:
    return "" if summary == html else storable(spaced_text(summary))


def _categories(given: Iterable[object]) -> tuple[str, ...]:
    names = (" ".join(storable(name).split()) for name in given if isinstance(name, str))
    return tuple(dict.fromkeys(filter(None, names)))


def _as_html(detail: Mapping[str, Any]) -> str:
    """Nothing for a picture, a PDF or other content that is not text, which Atom carries in base64."""
    value, media_type = str(detail.get("value", "")), detail.get("type", "")
    if "html" in media_type:
        return value
    return from_plain_text(value) if media_type.startswith("text/") or media_type.endswith("/xml") else ""


def _xml_date(parsed: tuple[int, ...] | None) -> datetime | None:
    try:
        year, month, day, hour, minute, second = (parsed or ())[:6]
        return unless_unset(datetime(year, month, day, hour, minute, second, tzinfo=UTC))
    except ValueError:
        return None


def _json_feed(body: bytes, url: str) -> Feed:
    try:
        feed = json.loads(as_text(body, "application/json; charset=utf-8"), strict=False)
    except (ValueError, RecursionError) as error:
        raise DocumentError(f"the feed's JSON cannot be read: {error}") from None
    if "jsonfeed.org" not in _text(feed, "version") or not isinstance(feed.get("items"), list):
        raise DocumentError("this is JSON but not a JSON Feed, which has a jsonfeed.org version and a list of items")
    entries = [_json_entry(item, url, _json_author(feed)) for item in feed["items"] if isinstance(item, dict)]
    return Feed(entries, next_url=resolve(url, _text(feed, "next_url")))


def _json_entry(item: dict[str, Any], url: str, feed_author: str | None) -> Entry:
    content = _text(item, "content_html") or from_plain_text(_text(item, "content_text"))
    summary = from_plain_text(_text(item, "summary"))
    html, is_full_text = own_text(content, summary)
    updated = parse_date(_text(item, "date_modified"))
    return Entry(
        guid=_text(item, "id"),
        link=resolve(url, _text(item, "url")),  # `external_url` is a page that the entry only talks about
        title=" ".join(_text(item, "title").split()),
        author=_json_author(item) or feed_author,
        published=parse_date(_text(item, "date_published")) or updated,
        updated=updated,
        html=spelt_out(html),
        is_full_text=is_full_text,
        summary=_apart(summary, html),
        categories=_categories(item["tags"] if isinstance(item.get("tags"), list) else [item.get("tags")]),
    )


def _json_author(owner: dict[str, Any]) -> str | None:
    authors = owner["authors"] if isinstance(owner.get("authors"), list) else [owner.get("author")]
    return ", ".join(filter(None, (_text(author, "name") for author in authors))) or None


def _text(owner: object, name: str) -> str:
    value = owner.get(name) if isinstance(owner, dict) else None
    return storable(str(value)) if isinstance(value, str | int | float) else ""
