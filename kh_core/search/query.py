"""What a reader asks for, as the SQL functions take it."""

import json
import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import Any, Unpack

from kh_core.base.errors import UsageError
from kh_core.search.options import MAX_K, MAX_RANK, Filters, QueryOptions, QuestionOptions, defaults

MAX_QUERY_CHARACTERS = 4000


class Query:
    def __init__(self, text: str, **options: Unpack[QueryOptions]) -> None:
        self.text = text
        self.options = {**defaults(QueryOptions), **options}

    def checked_text(self) -> str:
        """Gives the text as Postgres can take it. The page is checked here too, since reranking asks for another."""
        if not 1 <= self.options["k"] <= MAX_K:
            raise UsageError(f"k must be from 1 to {MAX_K}.")
        if not 0 <= self.options["offset"] <= MAX_RANK - self.options["k"]:
            raise UsageError(f"offset must not be negative, and with k may reach {MAX_RANK:,} hits at most.")
        return query_text(self.text)


class Question:
    """A search of the promoted answers, by their questions."""

    def __init__(self, text: str, **options: Unpack[QuestionOptions]) -> None:
        self.text = text
        self.options = {**defaults(QuestionOptions), **options}


def query_text(written: str) -> str:
    text = unicodedata.normalize("NFC", written.replace("\0", " ").encode(errors="replace").decode().strip())
    if not text or len(text) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"A query needs from 1 to {MAX_QUERY_CHARACTERS:,} characters.")
    return text


def as_parameters(options: Mapping[str, Any]) -> dict[str, Any]:
    """Gathers the filters into the one JSON value `filters`, where days are times. The other options stay apart."""
    filters = {name: options.get(name) for name in defaults(Filters)}
    for name, time in (("since", "00:00:00"), ("until", "24:00:00")):
        filters[name] = filters[name] and f"{str(filters[name])[:10]} {time}Z"
    workspaces = filters.pop("workspaces")
    return {**options, "workspaces": None if workspaces is None else list(workspaces), "filters": as_json(filters)}


def as_json(options: Mapping[str, Any]) -> str:
    try:
        return json.dumps(options, default=_date_text, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise UsageError("`where` may hold only text, finite numbers, true, false, dates and lists.") from None


def _date_text(value: object) -> str:
    if not isinstance(value, date):
        raise TypeError
    return value.isoformat()
