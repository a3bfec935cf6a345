"""The pieces of HTML that feeds carry."""

import html
import re

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """Less the characters that Postgres cannot hold."""
    return _UNSTORABLE.sub("", text)


def plain_text(markup: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", markup)).split())


def from_plain_text(text: str) -> str:
    return "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip())
