"""Two texts with what differs between them marked, and long stretches that they share left out."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from markupsafe import Markup, escape

_WORDS = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+[ \t]*|\s+|.")
"""Chinese and Japanese have no spaces, so each of their characters counts as a word."""
_SENTENCES = re.compile(r".*?(?:\n|[.!?] |。|$)")
_MOST_PIECES = 2000
"""Comparing takes quadratic time, so a longer stretch is compared in larger pieces, or marked whole."""
_CONTEXT_CHARACTERS = 160

Stretch = tuple[str, str]
"""A part of each text. The two are equal, or else differ throughout."""


def compared(one: str, other: str) -> tuple[Markup, Markup]:
    """The first text with `del` round what the second lacks, and the second with `ins` round what it adds."""
    stretches: list[Stretch] = []
    for old, new in _stretches(one, other, [_SENTENCES, _WORDS]):
        if stretches and (old == new) == (stretches[-1][0] == stretches[-1][1]):
            old, new = (earlier + later for earlier, later in zip(stretches.pop(), (old, new), strict=True))
        stretches.append((old, new))
    removed, added = [], []
    for place, (old, new) in enumerate(stretches):
        shared = old == new and _shortened(old, place == 0, place == len(stretches) - 1)
        removed.append(shared or (old and Markup("<del>{}</del>").format(old)))
        added.append(shared or (new and Markup("<ins>{}</ins>").format(new)))
    return Markup().join(removed), Markup().join(added)


def _stretches(one: str, other: str, splitters: list[re.Pattern[str]]) -> Iterator[Stretch]:
    if one == other or not (one and other and splitters):
        yield one, other
        return
    old, new = splitters[0].findall(one), splitters[0].findall(other)
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    yield ("".join(old[:start]),) * 2
    ending, old, new = "".join(old[len(old) - end :]), old[start : len(old) - end], new[start : len(new) - end]
    if len(old) * len(new) > _MOST_PIECES**2:
        yield "".join(old), "".join(new)
    else:
        for _, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
            yield from _stretches("".join(old[i:j]), "".join(new[k:m]), splitters[1:])
    yield ending, ending


def _shared(one: list[str], other: list[str]) -> int:
    """How many pieces both start with."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _shortened(text: str, is_first: bool, is_last: bool) -> Markup:
    """Keeps what lies next to a difference."""
    if len(text) < 3 * _CONTEXT_CHARACTERS or (is_first and is_last):
        return escape(text)
    head = "" if is_first else re.sub(r"\s+\S*$", "", text[:_CONTEXT_CHARACTERS])
    tail = "" if is_last else re.sub(r"^\S*\s+", "", text[-_CONTEXT_CHARACTERS:])
    gap = len(text) - len(head) - len(tail)
    return Markup('{}<span class="gap">{:,} characters are the same in both</span>{}').format(head, gap, tail)
