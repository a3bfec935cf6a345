"""A feed's entry, whatever format the feed is in."""

import re
from dataclasses import dataclass
from datetime import datetime

from kh_core.web.feeds.markup import plain_text

LONG_SUMMARY = 1200
"""Many feeds put whole articles where the summary belongs. One this long, in several paragraphs, is taken
to be that; an abstract is as long, but in one."""

_EXCERPT_START = 40
_NOT_LETTERS = re.compile(r"\W+")
_PARAGRAPH = re.compile(r"<(p|br|li)\b", re.IGNORECASE)
_TEASER_END = re.compile(
    r"(\.\.\.|…)[\])]?$|\b(read (more|on|the (full|rest|whole))|continue reading|keep reading|weiterlesen"
    r"|lire la suite|leer más|les mer)\b[^.!?]*\.?$|(…|\.\.\.)[\])]? the post .* appeared first on",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Entry:
    guid: str
    link: str | None
    title: str
    author: str | None
    published: datetime | None
    updated: datetime | None
    html: str
    """The fullest text that the feed gives."""
    is_full_text: bool
    summary: str = ""
    """As plain text, where the feed gives one apart from `html`."""
    categories: tuple[str, ...] = ()
    content_url: str | None = None
    """Where the feed says that the entry's text is to be fetched from."""

    @property
    def latest(self) -> datetime | None:
        return max(filter(None, (self.published, self.updated)), default=None)


def own_text(content: str, summary: str, notes: str = "", caption: str = "") -> tuple[str, bool]:
    """What an entry says, as HTML, and whether that is the whole article.

    The notes on a recording and the caption of a picture are kept, but are never taken for the article.
    """
    html, is_full_text = _fullest_text(content, summary)
    text, notes_text = plain_text(html), plain_text(notes)
    if len(notes_text) > len(text):
        is_excerpt = _NOT_LETTERS.sub("", text)[:_EXCERPT_START] in _NOT_LETTERS.sub("", notes_text)
        html, is_full_text = notes if is_excerpt else f"<div>{html}</div>{notes}", False
    if not is_full_text and plain_text(caption) not in plain_text(html):
        html += f"<figure><figcaption>{caption}</figcaption></figure>"
    return html, is_full_text


def _fullest_text(content: str, summary: str) -> tuple[str, bool]:
    """The better of an entry's two HTML texts, and whether it is the whole article."""
    content_text, summary_text = plain_text(content), plain_text(summary)
    if len(content_text) > len(summary_text):
        return content, not _TEASER_END.search(content_text[-200:])
    is_long = len(summary_text) >= LONG_SUMMARY and len(_PARAGRAPH.findall(summary)) >= 3
    return summary, is_long and not _TEASER_END.search(summary_text[-200:])
