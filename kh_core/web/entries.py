"""A feed's entry, whatever format the feed is in."""

import re
from dataclasses import dataclass
from datetime import datetime

from kh_core.web.markup import plain_text

LONG_SUMMARY = 1500
"""Many feeds put whole articles where the summary belongs. One of this many characters is taken to be that."""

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


def fullest_text(content: str, summary: str) -> tuple[str, bool]:
    """The better of an entry's two HTML texts, and whether it is the whole article."""
    content_text, summary_text = plain_text(content), plain_text(summary)
    if len(content_text) > len(summary_text):
        return content, not _TEASER_END.search(content_text[-200:])
    return summary, len(summary_text) >= LONG_SUMMARY and not _TEASER_END.search(summary_text[-200:])
