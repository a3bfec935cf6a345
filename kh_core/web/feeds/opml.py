"""OPML subscription lists."""

import html
import re

from kh_core.base.errors import DocumentError
from kh_core.web.fetch.bodies import as_text

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_FEED_URL = re.compile(r"""\sxmlUrl\s*=\s*(?:"([^"<]*)"|'([^'<]*)')""", re.IGNORECASE)
_REFERENCE = re.compile(r"&#?\w+;")


def parse_opml(body: bytes) -> list[str]:
    """The feeds' URLs, each once.

    Feed readers export bare ampersands and quotes, at which an XML parser stops or, when told to recover, drops feeds
    without a word. So the one attribute that matters is picked out of the text.
    """
    text = _COMMENT.sub("", as_text(body))
    if not re.search(r"<opml\b", text, re.IGNORECASE):
        raise DocumentError("this is not an OPML file: it has no <opml> element")
    if not re.search(r"</opml\s*>", text, re.IGNORECASE):
        raise DocumentError("the OPML file is cut short: it has no closing </opml>")
    urls = (_REFERENCE.sub(lambda found: html.unescape(found[0]), a or b).strip() for a, b in _FEED_URL.findall(text))
    return list(dict.fromkeys(re.sub(r"^feed:(?=http)|^feed(?=://)", _web_scheme, url) for url in urls if url))


def _web_scheme(prefix: re.Match[str]) -> str:
    return "" if prefix[0] == "feed:" else "http"
