"""Two texts with what differs between them marked, and long stretches that they share folded away."""

import re
from collections.abc import Iterator
from itertools import groupby

from markupsafe import Markup, escape
from rapidfuzz.distance import Levenshtein

from kh_app.inspector.query_words import WORD

_PIECES = re.compile(rf"{WORD}|\s+|.")
_MOST_EDITS = 10_000
"""Texts that differ by more are marked whole, since comparing them would take quadratic time."""
_CONTEXT_CHARACTERS = 160


def compared(one: str, other: str) -> tuple[Markup, Markup]:
    """The first text with `del` round what the second lacks, and the second with `ins` round what it adds."""
    stretches = list(_stretches(one, other))
    if 4 * sum(len(old) for old, new in stretches if old == new) < min(len(one), len(other)):
        stretches = [(one, other)]  # what little they share is chance
    removed, added = [], []
    for place, (old, new) in enumerate(stretches):
        shared = old == new and _shortened(old, place == 0, place == len(stretches) - 1)
        removed.append(shared or (old and Markup("<del>{}</del>").format(old)))
        added.append(shared or (new and Markup("<ins>{}</ins>").format(new)))
    return Markup().join(removed), Markup().join(added)


def _stretches(one: str, other: str) -> Iterator[tuple[str, str]]:
    """Both texts in step. The two parts of a stretch are equal, or else differ in every word."""
    old, new, numbers = _PIECES.findall(one), _PIECES.findall(other), dict[str, int]()
    numbered = [[numbers.setdefault(piece, len(numbers)) for piece in pieces] for pieces in (old, new)]
    if Levenshtein.distance(*numbered, score_cutoff=_MOST_EDITS) > _MOST_EDITS:
        yield one, other
        return
    steps = Levenshtein.opcodes(*numbered, score_hint=0)
    parts = [("".join(old[s.src_start : s.src_end]), "".join(new[s.dest_start : s.dest_end])) for s in steps]
    # A space between two words that differ is marked with them.
    for _, run in groupby(enumerate(parts), lambda step: _is_shared(parts, step[0])):
        olds, news = zip(*(part for _, part in run), strict=True)
        yield "".join(olds), "".join(news)


def _is_shared(parts: list[tuple[str, str]], place: int) -> bool:
    old, new = parts[place]
    return old == new and not (old == " " and 0 < place < len(parts) - 1)


def _shortened(text: str, is_first: bool, is_last: bool) -> Markup:
    """Folds all but what lies next to a difference."""
    if len(text) < 3 * _CONTEXT_CHARACTERS or (is_first and is_last):
        return escape(text)
    head = "" if is_first else re.sub(r"\s+\S*$", "", text[:_CONTEXT_CHARACTERS])
    tail = "" if is_last else re.sub(r"^\S*\s+", "", text[-_CONTEXT_CHARACTERS:])
    gap = text[len(head) : len(text) - len(tail)]
    folded = Markup('<details class="gap"><summary>{:,} characters are the same in both</summary>{}</details>')
    return head + folded.format(len(gap), gap) + tail
