"""Splits Markdown into chunks that follow its structure and fit the model's window."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Protocol

from kh_core.chunk.blank import is_blank
from kh_core.chunk.boundaries import cuts
from kh_core.chunk.frames import closing, counted_opening, framed, openings
from kh_core.chunk.links import without_targets
from kh_core.chunk.outline import Outline, Page, Section

_LONGEST_PATH = 300
_SPECIAL_TOKENS = 8
_COUNTED_AT_ONCE = 2048


class Window(Protocol):
    @property
    def max_tokens(self) -> int:
        """The most that `count_tokens` may give for a text that is to be embedded."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """Exact for a local model, and an upper bound for an endpoint."""


class ByteWindow(NamedTuple):
    """A window that needs no model, and so can be sent to another process."""

    max_tokens: int

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(text.encode(errors="replace")) + _SPECIAL_TOKENS for text in texts]


def always_fits(size: int, window: Window) -> bool:
    """Whether no chunk of this size can overflow the window, so that no tokens are counted."""
    return 4 * (size + _LONGEST_PATH + len("\n\n")) + _SPECIAL_TOKENS <= window.max_tokens


class Chunk(NamedTuple):
    start: int
    end: int
    headings: tuple[str, ...]
    page: Page | None
    text: str
    """The Markdown from `start` to `end`. Part of a table has its caption and header, and part of code its fences."""
    context: str
    """The headings above it that it does not hold itself, as they are embedded before it."""
    embedded: str
    """`text` without links' targets, added fences, or a caption or header that would crowd out the rows."""

    @property
    def embed_text(self) -> str:
        return self.context + self.embedded


class _Draft(NamedTuple):
    document: int
    outline: Outline
    section: Section
    chunk: Chunk
    size: int
    """The characters that `embedded` was made from."""


def split_many(
    documents: Sequence[tuple[str, Sequence[tuple[int, Page]]]], size: int, window: Window
) -> list[list[Chunk]]:
    """Chunk each document, given as its Markdown and the offset and label of each page.

    Cutting by characters, then cutting again what has too many tokens, is far faster than counting at every cut.
    """
    if not documents:
        return []
    limit = window.max_tokens
    path_bytes = min(limit // 2, _LONGEST_PATH)
    drafts = []
    outlines = [Outline(markdown) for markdown, _ in documents]
    for number, (outline, (_, pages)) in enumerate(zip(outlines, documents, strict=True)):
        for section in outline.sections(pages):
            for piece in _chunks(outline, section, section.start, section.end, size, path_bytes):
                drafts.append(_Draft(number, outline, section, *piece))

    results: list[list[Chunk]] = [[] for _ in documents]
    while drafts:
        batch, drafts[-_COUNTED_AT_ONCE:] = drafts[-_COUNTED_AT_ONCE:], []
        doubtful = [draft.chunk.embed_text for draft in batch if _may_overflow(draft.chunk.embed_text, limit)]
        tokens = dict(zip(doubtful, window.count_tokens(doubtful), strict=True)) if doubtful else {}
        for number, outline, section, chunk, used in batch:
            count = tokens.get(chunk.embed_text, 0)
            if count <= limit:
                results[number].append(chunk)
            elif used == 1:
                results[number].append(chunk._replace(context=""))
            else:
                smaller = max(1, used * limit * 19 // (count * 20))
                pieces = _chunks(outline, section, chunk.start, chunk.end, smaller, path_bytes)
                drafts += (_Draft(number, outline, section, *piece) for piece in pieces)
    return [_worth_finding(outline, sorted(chunks)) for outline, chunks in zip(outlines, results, strict=True)]


def _worth_finding(outline: Outline, chunks: list[Chunk]) -> list[Chunk]:
    """A document that is blank throughout keeps its chunks, since it cannot be published without any."""
    return [chunk for chunk in chunks if not is_blank(outline, chunk.start, chunk.end)] or chunks


def _may_overflow(text: str, limit: int) -> bool:
    return len(text) * (1 if text.isascii() else 4) + _SPECIAL_TOKENS > limit


def _chunks(
    outline: Outline, section: Section, start: int, end: int, size: int, path_bytes: int
) -> Iterator[tuple[Chunk, int]]:
    markdown = outline.markdown
    end = start + len(markdown[start:end].rstrip())
    fits = end - start + len(counted_opening(outline, start, size) + closing(outline, end)) <= size
    for edges in pairwise((start, end) if fits else cuts(outline, start, section.body, end, size)):
        for left, right in framed(outline, *edges):
            piece, before = markdown[left:right], openings(outline, left, right)
            heads_a_table = right <= section.body < edges[1] and outline.table_headed_at(section.body + 1)
            if heads_a_table and _words(without_targets(piece)) <= _words(" ".join(section.headings)):
                continue  # only the headings of a table are left, and its rows have those
            text = before[0] + piece + closing(outline, right)
            above = section.headings[: section.inherited] if left == section.start else section.headings
            path = _path(above, path_bytes)
            shown = next((each for each in before if len(each + piece) <= size), "") if outline.table_at(left) else ""
            embedded = without_targets(shown) + without_targets(piece, partial(_is_code, outline, left))
            chunk = Chunk(left, right, section.headings, section.page, text, path and f"{path}\n\n", embedded)
            yield chunk, len(shown + piece)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _is_code(outline: Outline, start: int, offset: int) -> bool:
    return outline.fence_at(start + offset) is not None


def _path(headings: tuple[str, ...], most_bytes: int) -> str:
    """The nearest headings say most about a chunk, so the outer ones go first when room is short."""
    path = " > ".join(headings).encode(errors="replace")
    if len(path) > most_bytes and len(headings) > 1:
        return _path(headings[1:], most_bytes)
    return path[:most_bytes].decode(errors="ignore")
