"""The pairs of a dataset, with what differs."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from psycopg.types.json import Jsonb

from kh_core.base.words import terms_of
from kh_core.db.knowledge import duplicates as sql
from kh_core.db.knowledge.duplicates import Differences, ReportedPair
from kh_core.db.locks import corpus_lock
from kh_core.db.queries import Connection
from kh_core.duplicates import version

_BATCH = 200
# The space after a sentence's last sign, a blank line, or the line break before a heading, a row or an item.
_SENTENCE_END = re.compile(r"\s(?:(?<=[.!?]\s)\s*|(?<=\n)(?:\s*\n|(?=\s*[#|*+-])))")
_HEADING = re.compile(r"^(?=#{1,6} )", re.MULTILINE)
_SHOWN = 20
_WIDTH = 200


def pairs(
    knowledge: Connection, dataset: str, states: Sequence[str], sources: list[str] | None, limit: int | None
) -> list[ReportedPair]:
    """The most alike first. With `sources`, one of a pair's records must have a copy in one of them."""
    rows = sql.reported.all(knowledge, dataset=dataset, states=list(states), sources=sources, limit=limit)
    unknown = [(row.older_id, row.newer_id) for row in rows if row.differences is None]
    found: dict[tuple[int, int], Differences] = {}
    for start in range(0, len(unknown), _BATCH):
        batch = unknown[start : start + _BATCH]
        versions = version.load(knowledge, {record for pair in batch for record in pair})
        worked_out = differences_of([pair for pair in batch if versions.keys() >= set(pair)], versions)
        with corpus_lock(knowledge, dataset, shared=True):
            keep_differences(knowledge, worked_out, versions)
        found |= worked_out
    return [
        row._replace(similarity=_short_of_whole(row.similarity, 3), differences=known)
        for row in rows
        if (known := row.differences or found.get((row.older_id, row.newer_id)))
    ]


def differences_of(
    pairs: Sequence[tuple[int, int]], versions: dict[int, version.Version]
) -> dict[tuple[int, int], Differences]:
    return {(old, new): differences(versions[old].markdown, versions[new].markdown) for old, new in pairs}


def keep_differences(
    knowledge: Connection, found: dict[tuple[int, int], Differences], versions: dict[int, version.Version]
) -> None:
    """Stores them for as long as both texts are kept. The caller holds the corpus lock."""
    rows = [
        {
            "older_conversion": versions[older].conversion_id,
            "newer_conversion": versions[newer].conversion_id,
            "differences": each,
        }
        for (older, newer), each in found.items()
    ]
    sql.keep_differences.run(knowledge, rows=Jsonb(rows))


def as_percentage(similarity: float) -> str:
    return f"{_short_of_whole(similarity, 2):.0%}"


def _short_of_whole(share: float, digits: int) -> float:
    """Rounds a share, but never up to the whole."""
    return share if share == 1 else min(round(share, digits), 1 - 10.0**-digits)


def have_same_sentences(one: str, other: str) -> bool:
    """Whether two texts have the same sentences under the same headings, in whatever order."""
    ours, theirs = ({frozenset(_sentences(part)) for part in _HEADING.split(text)} for text in (one, other))
    return ours - {frozenset()} == theirs - {frozenset()}


def differences(older: str, newer: str) -> Differences:
    """The sentences that only one has. Order, case and markup do not count."""
    words = cache(_words)  # most sentences are in both
    before, after = _sentences(older, words), _sentences(newer, words)
    removed = [" ".join(text.split()) for key, text in before.items() if key not in after]
    added = [" ".join(text.split()) for key, text in after.items() if key not in before]
    return {
        "removed": [_excerpt(text, added) for text in removed[:_SHOWN]],
        "added": [_excerpt(text, removed) for text in added[:_SHOWN]],
        "removed_count": len(removed),
        "added_count": len(added),
    }


def marked(markdown: str, other: str) -> Iterator[tuple[str, bool]]:
    """A whole text in pieces, each with whether it is a sentence that the other text lacks."""
    theirs = _sentences(other)
    for piece in re.split(f"({_SENTENCE_END.pattern})", markdown):
        yield piece, bool(words := _words(piece)) and words not in theirs


def _words(sentence: str) -> str:
    return " ".join(terms_of(sentence))


def _sentences(markdown: str, words: Callable[[str], str] = _words) -> dict[str, str]:
    """Each sentence as it is written, by its words."""
    return {key: text for text in _SENTENCE_END.split(markdown) if (key := words(text))}


def _excerpt(text: str, rivals: list[str]) -> str:
    """A long sentence is shown from just before the point where it parts from its counterpart."""
    if len(text) <= _WIDTH:
        return text
    start = max(max((_parting(text, rival) for rival in rivals[:_SHOWN]), default=0) - _WIDTH // 4, 0)
    return f"{'…' if start else ''}{text[start : start + _WIDTH]}{'…' if start + _WIDTH < len(text) else ''}"


def _parting(one: str, other: str) -> int:
    return next((index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)
