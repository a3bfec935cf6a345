"""Which words of a text a query asked for."""

import re
from collections.abc import Iterable
from itertools import pairwise

from kh_core.db.knowledge import inspection as sql
from kh_core.hub.hub import Hub

_UNSPACED = r"\u0e01-\u0e5b\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
"""The scripts that the index holds as pairs of characters."""
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u0900-\u0963\u0966-\u0dff])"
"""Python takes vowel signs and combining accents for no part of a word."""
WORD = rf"{_LETTER}+|[{_UNSPACED}]"
_SPACED_WORD = re.compile(f"{_LETTER}+")


def pattern(hub: Hub, generation: int, query: str, texts: Iterable[str]) -> re.Pattern[str] | None:
    """Matches the texts' words that share a term with the query, so "policies" for "policy", and no stop word."""
    words = list({word for text in texts for word in _SPACED_WORD.findall(text)})
    found = sql.sharing_terms.all(hub.knowledge, number=generation, asked=_SPACED_WORD.findall(query), words=words)
    choices = [rf"(?<!{_LETTER})(?:{'|'.join(found)})(?!{_LETTER})"] if found else []
    for run in re.findall(f"[{_UNSPACED}]+", query):
        choices += [run, *map("".join, pairwise(run))]
    return re.compile("|".join(choices)) if choices else None
