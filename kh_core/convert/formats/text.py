"""Markdown, plain text and code."""

import re

from kh_core.base.decoding import decode
from kh_core.catalog.conversion import Conversion
from kh_core.convert.front_matter import fields_text, split_front_matter
from kh_core.convert.markdown import clean_characters
from kh_core.convert.metadata import parse_date
from kh_core.convert.quality import has_words, refuse_garbled, refuse_long_text
from kh_core.convert.result import Draft


def text_of(data: bytes, settings: Conversion) -> str:
    """The file's characters, cleaned. A file that is not text is refused."""
    text = decode(data, settings.encoding)
    refuse_garbled(text)
    return clean_characters(text)


def _whole_text(data: bytes, settings: Conversion) -> str:
    """Of a file that is all text, whose length can therefore be judged before any work."""
    refuse_long_text(data, settings)
    return text_of(data, settings)


def fenced(code: str, language: str = "") -> str:
    """The code as a block of Markdown, so that a comment in it is not taken for a heading."""
    fence = "`" + max(re.findall("`{3,}", code), key=len, default="``")
    return "\n".join([fence + language, code.strip("\n").rstrip(), fence]) if code.strip() else ""


def read_code(data: bytes, settings: Conversion) -> Draft:
    return Draft([(None, fenced(_whole_text(data, settings)))], "code")


def read_text(data: bytes, settings: Conversion) -> Draft:
    return Draft([(None, _whole_text(data, settings))], "text")


def read_markdown(data: bytes, settings: Conversion) -> Draft:
    fields, body = split_front_matter(_whole_text(data, settings))
    named = {key.lower(): value for key, value in fields.items()}
    title = str(named["title"]) if isinstance(named.get("title"), str | int | float) else None
    dates = (parse_date(named.get(key)) for key in ("date", "updated", "lastmod", "published", "created"))
    if fields and not has_words(body):
        body = f"# {' '.join(title.split())}" if title else fields_text(fields)
    return Draft([(None, body)], "markdown", title, next(filter(None, dates), None), fields, front_matter=fields)
