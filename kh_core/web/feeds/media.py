"""What a feed says of an entry's recordings and pictures: `media:description`, `itunes:summary` and the like.

feedparser reports these as the entry's summary or its content, whichever is still free, and does not say which element
they came from. So each is renamed before parsing, to a content element with a type that tells it apart.
"""

import html
import re
from collections.abc import Mapping
from typing import Any

from kh_core.web.feeds.markup import has_tags

_NOTES, _OF_MEDIA = "text/x-notes", "text/x-of-media"
_ELEMENTS = (
    (b"media", rb"search\.yahoo\.com/mrss", b"description", _OF_MEDIA),
    (b"itunes", rb"(?:www\.)?itunes\.com/dtds/podcast", b"summary", _NOTES),
)
_RECORDING = re.compile(r"audio|video|shockwave|mpegurl")


def set_apart(feed: bytes) -> bytes:
    for usual_prefix, namespace, name, kind in _ELEMENTS:
        declared = re.search(rb"xmlns:(\w{1,40})\s*=\s*[\"']https?://%s" % namespace, feed, re.IGNORECASE)
        tag = rb"(?:%s|%s):%s" % (usual_prefix, declared[1] if declared else usual_prefix, name)
        feed = re.sub(rb"<%s(?:\s[^<>]*?)?(/?)>" % tag, rb'<fullitem type="%s"\1>' % kind.encode(), feed)
        feed = re.sub(rb"</%s\s*>" % tag, b"</fullitem>", feed)
    return feed


def is_set_apart(content: Mapping[str, Any]) -> bool:
    return content.get("type") in (_NOTES, _OF_MEDIA)


def notes_and_caption(item: Mapping[str, Any], has_summary: bool) -> tuple[str, str]:
    """Gives both as HTML. A `media:description` is the notes on a recording, or else the caption of a picture."""
    notes, of_media = _longest(item, _NOTES), _longest(item, _OF_MEDIA)
    media = item.get("media_content", [])
    kinds = " ".join(f"{each.get('medium')} {each.get('type')}" for each in [*media, *item.get("links", [])])
    if _RECORDING.search(kinds) or "media_player" in item or not (has_summary or media):
        return max(notes, of_media, key=len), ""
    return notes, of_media


def _longest(item: Mapping[str, Any], kind: str) -> str:
    texts = [str(each.get("value", "")) for each in item.get("content", []) if each.get("type") == kind]
    text = max(texts, key=len, default="").strip()
    # Feeds put HTML here whatever type they declare. Plain notes have a line for each chapter or link.
    return text if has_tags(text) else html.escape(html.unescape(text), quote=False).replace("\n", "<br>")
