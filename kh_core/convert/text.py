"""Markdown and plain text."""

from kh_core.convert.front_matter import split_front_matter
from kh_core.convert.markdown import clean_characters
from kh_core.convert.metadata import parse_date
from kh_core.convert.quality import refuse_garbled
from kh_core.convert.result import Draft

# A few accented letters fit any of these as well as they fit Windows-1252, which is far more often what was meant.
_UNLIKELY_ENCODINGS = (
    *(f"iso-8859-{part}" for part in (1, 3, 4, 10, 13, 14, 15, 16)),
    *(f"iso8859-{part}" for part in (3, 4, 10, 13, 14, 15, 16)),
    *(f"{maker}{page}" for maker in ("cp", "ibm") for page in ("037", 273, 424, 437, 500, 720, 737, 775, 875)),
    *(f"{maker}{page}" for maker in ("cp", "ibm") for page in (*range(850, 866), 869, 1006, 1026, 1125, 1140)),
    *("macroman", "maclatin2", "maciceland", "macturkish", "macgreek", "maccyrillic", "hp-roman8"),
    *("windows-1257", "windows-1258", "cp1257", "cp1258", "johab", "koi8-t", "kz1048", "ptcp154"),
)
# These are common, but take a few sentences to tell from it.
_UNLIKELY_IF_SHORT = (*_UNLIKELY_ENCODINGS, "windows-1250", "iso-8859-2", "windows-1254", "iso-8859-9")


def decode(data: bytes, is_html: bool = False) -> str:
    from bs4 import UnicodeDammit

    unlikely = _UNLIKELY_IF_SHORT if len(data) < 300 else _UNLIKELY_ENCODINGS
    dammit = UnicodeDammit(data, user_encodings=["utf-8"], exclude_encodings=unlikely, is_html=is_html)
    return dammit.unicode_markup or ""


def read_text(data: bytes, kind: str) -> Draft:
    text = decode(data)
    refuse_garbled(text)
    fields, body = split_front_matter(clean_characters(text))
    named = {key.lower(): value for key, value in fields.items()}
    title = str(named["title"]) if isinstance(named.get("title"), str | int | float) else None
    dates = (parse_date(named.get(key)) for key in ("date", "updated", "lastmod", "published", "created"))
    if title and not body.strip():
        body = f"# {' '.join(title.split())}"
    return Draft([(None, body)], kind, title, next(filter(None, dates), None), fields)
