"""Finds each member's pages in a container's corrected text, so that a withdrawn one can be cut out of it later."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from kh_core.base.marks import Marker
from kh_core.base.words import words_of
from kh_core.convert.repaging import repaged
from kh_core.convert.result import Place
from kh_core.db.knowledge.containers import ContainerText
from kh_core.erasure.member_spans import Span, spans_of

_QUOTATION_WORDS = 5
_OWN_TEXT = -1
"""The number for what comes before the first page, such as a message's body."""

Lines = dict[int, list[str]]
"""By the numbers that the pages have in the original."""


def lay_out(original: ContainerText, markdown: str, marker: Marker) -> tuple[list[tuple[int, Place]], dict[str, Any]]:
    """Gives the corrected text's `pages` and `member_pages`.

    A member's span is not exact if any of its text may lie outside it: the curator has quoted it elsewhere, has blurred
    where it starts or ends, or may have typed it in because it was not read.
    """
    numbered: list[tuple[int, Place]] = [(offset, page) for page, (offset, _) in enumerate(original.pages)]
    starts = {int(page): offset for offset, page in repaged(numbered, original.markdown, markdown)}
    kept = list(starts)
    old = _lines(original.markdown, {page: offset for page, (offset, _) in enumerate(original.pages)})
    new = _lines(markdown, starts)
    added = {page: set(lines).difference(old[page], [""]) for page, lines in new.items()}
    quoting = _quoting(old, added)

    def is_clear(edge: int) -> bool:
        """The page starts as it did. Or it has gone, and left nothing to the pages on either side."""
        if edge in starts:
            return new[edge][:1] == old[edge][:1]
        place = bisect_left(kept, edge)
        return edge not in old or (
            not added[kept[place - 1] if place else _OWN_TEXT] and all(map(is_clear, kept[place : place + 1]))
        )

    def corrected(span: Span) -> Span:
        pages = range(span.first, span.stop)
        is_quoted = any(other not in pages for page in pages for other in quoting[page])
        is_apart = bool(pages) and is_clear(span.first) and is_clear(span.stop) and not is_quoted
        return span.among(kept)._replace(is_exact=span.is_exact and is_apart)

    pages = [(offset, original.pages[page][1]) for page, offset in starts.items()]
    return pages, {"pages": len(pages), "spans": list(map(corrected, spans_of(original, marker)))}


def _lines(markdown: str, starts: dict[int, int]) -> Lines:
    edges = pairwise([0, *starts.values(), len(markdown)])
    return {page: markdown[a:b].splitlines() for page, (a, b) in zip([_OWN_TEXT, *starts], edges, strict=True)}


def _quoting(old: Lines, added: dict[int, set[str]]) -> dict[int, set[int]]:
    """For each page, those to which the curator has added some of its words, as they were or as they are now."""
    borrowers = defaultdict[Sequence[str], set[int]](set)
    for page, lines in added.items():
        for phrase in _phrases(lines) - _phrases(old[page]) if lines else ():
            borrowers[phrase].add(page)
    return {
        page: {other for phrase in _phrases([*lines, *added.get(page, ())]) for other in borrowers.get(phrase, ())}
        for page, lines in old.items()
    }


def _phrases(lines: Iterable[str]) -> set[Sequence[str]]:
    """Each run of a few words within a line, or all of a shorter line."""
    return {
        tuple(words[start : start + _QUOTATION_WORDS])
        for line in lines
        if (words := words_of(line.casefold()))
        for start in range(max(len(words) - _QUOTATION_WORDS, 0) + 1)
    }
