"""The values in a query's columns, in the shapes that people store them."""

import json
import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

from kh_core.base.decoding import decode
from kh_core.convert.markdown import clean_characters
from kh_core.convert.metadata import json_safe, parse_date
from kh_core.web.dates import unless_unset

_EPOCH = re.compile(r"\d{9,13}(\.\d+)?")
_LISTED = re.compile(r'\s*"([^"]*)"|([^,;|\n]+)')


def as_text(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        value = decode(bytes(value))
    elif isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else clean_characters(str(value))


def as_key(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value):
        value = int(value)
    return "" if value is None else str(value).replace("\0", "").strip()


def as_field(value: object) -> object:
    """A value for a document's metadata. Numbers stay numbers, and JSON that is stored as text is read."""
    if isinstance(value, bytes | memoryview):
        value = as_text(value)
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json_safe(json.loads(value))
    return json_safe(value)


def as_time(value: object) -> datetime | None:
    """A timestamp, a date, either as text, or seconds or milliseconds since 1970."""
    if isinstance(value, int | float | Decimal | str) and _EPOCH.fullmatch(str(value)):
        number = float(value)
        return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
    moment = parse_date(value)
    return moment and unless_unset(moment)


def as_names(value: object) -> list[str]:
    """An array, a JSON or Postgres array as text, or names with commas, semicolons or bars between them."""
    if not isinstance(value, list | tuple | set):
        text = as_text(value).strip()
        try:
            value = json.loads(text) if text.startswith("[") else None
        except ValueError:
            value = None
        if not isinstance(value, list):
            bare = text[1:-1] if text[:1] + text[-1:] in ("{}", "[]") else text
            value = [quoted or plain.strip().strip("'") for quoted, plain in _LISTED.findall(bare)]
    return [name for item in value if (name := as_text(item).strip())]
