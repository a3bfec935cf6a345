"""The pieces of HTML that feeds carry."""

import html
import re
import unicodedata

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_TAG_OR_REFERENCE = re.compile(r"<[^<>]*>|(&#?\w+;)(?=([#\w]{0,32};?))")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """Less the characters that Postgres cannot hold."""
    return _UNSTORABLE.sub("", text)


def spelt_out(markup: str) -> str:
    """The same HTML with characters in place of references where that is safe, so that `kh find` sees names in it."""

    def spell(found: re.Match[str]) -> str:
        text = html.unescape(found[1] or "<")
        is_markup = text in ("<", ">") or html.unescape(text + found[2]) != text + found[2]
        return found[0] if is_markup else text

    return unicodedata.normalize("NFC", _TAG_OR_REFERENCE.sub(spell, markup))


def has_tags(text: str) -> bool:
    return re.search(r"</[A-Za-z]+>|<br\s*/?>|<p>", text) is not None


def plain_text(markup: str) -> str:
    return " ".join(unicodedata.normalize("NFC", html.unescape(_TAG.sub("", markup))).split())


def spaced_text(markup: str) -> str:
    """Plain text in which a tag always parts two words."""
    return plain_text(markup.replace("<", " <"))


def teaser_of(title: str, summary: str) -> str:
    return f"{title}\n\n{' '.join(summary.split())}"


def from_plain_text(text: str) -> str:
    return "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip())
