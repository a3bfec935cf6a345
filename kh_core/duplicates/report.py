"""The pairs of a dataset, with what differs. That is worked out on demand, so no quotation is ever stored."""

import re
from collections.abc import Iterator, Sequence
from typing import TypedDict

from kh_core.base.words import terms_of
from kh_core.db.knowledge import duplicates as sql
from kh_core.db.queries import Connection
from kh_core.duplicates import version

_BATCH = 200
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[#|*+-])")
_HEADING = re.compile(r"^(?=#{1,6} )", re.MULTILINE)
_SHOWN = 20
_WIDTH = 200


class Differences(TypedDict):
    removed: list[str]
    added: list[str]
    removed_count: int
    added_count: int


class ReportedPair(TypedDict):
    older: str
    newer: str
    similarity: float
    evidence: str
    state: str
    older_id: int
    newer_id: int
    older_source: str
    newer_source: str
    differences: Differences


def pairs(knowledge: Connection, dataset: str, states: Sequence[str]) -> Iterator[ReportedPair]:
    rows = sql.listed.all(knowledge, dataset=dataset, states=list(states))
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        versions = version.load(knowledge, {record for row in batch for record in (row.older, row.newer)})
        for row in batch:
            if (older := versions.get(row.older)) and (newer := versions.get(row.newer)):
                yield {
                    "older": older.key,
                    "newer": newer.key,
                    "similarity": _short_of_whole(row.similarity, 3),
                    "evidence": row.evidence,
                    "state": row.state,
                    "older_id": older.id,
                    "newer_id": newer.id,
                    "older_source": older.source,
                    "newer_source": newer.source,
                    "differences": differences(older.markdown, newer.markdown),
                }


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
    before, after = _sentences(older), _sentences(newer)
    removed = [text for words, text in before.items() if words not in after]
    added = [text for words, text in after.items() if words not in before]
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


def _sentences(markdown: str) -> dict[str, str]:
    found = ((_words(text), text) for text in _SENTENCE_END.split(markdown))
    return {words: " ".join(text.split()) for words, text in found if words}


def _excerpt(text: str, rivals: list[str]) -> str:
    """A long sentence is shown from just before the point where it parts from its counterpart."""
    if len(text) <= _WIDTH:
        return text
    start = max(max((_parting(text, rival) for rival in rivals[:_SHOWN]), default=0) - _WIDTH // 4, 0)
    return f"{'…' if start else ''}{text[start : start + _WIDTH]}{'…' if start + _WIDTH < len(text) else ''}"


def _parting(one: str, other: str) -> int:
    return next((index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)
