"""Splits Markdown into chunks that follow its structure and fit the model's window."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

from kh_core.chunk.boundaries import cuts, repeated_header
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


class Chunk(NamedTuple):
    start: int
    end: int
    headings: tuple[str, ...]
    page: Page | None
    text: str
    """The Markdown from `start` to `end`, after its table's header if it starts among the rows."""
    embed_text: str


class _Draft(NamedTuple):
    document: int
    outline: Outline
    section: Section
    chunk: Chunk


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
    for number, (markdown, pages) in enumerate(documents):
        outline = Outline(markdown)
        for section in outline.sections(pages):
            for chunk in _chunks(outline, section, section.start, section.end, size, path_bytes):
                drafts.append(_Draft(number, outline, section, chunk))

    results: list[list[Chunk]] = [[] for _ in documents]
    while drafts:
        batch, drafts[-_COUNTED_AT_ONCE:] = drafts[-_COUNTED_AT_ONCE:], []
        doubtful = [draft.chunk.embed_text for draft in batch if _may_overflow(draft.chunk.embed_text, limit)]
        tokens = dict(zip(doubtful, window.count_tokens(doubtful), strict=True)) if doubtful else {}
        for number, outline, section, chunk in batch:
            count = tokens.get(chunk.embed_text, 0)
            if count <= limit:
                results[number].append(chunk)
            elif len(chunk.text) == 1:
                results[number].append(chunk._replace(embed_text=chunk.text))
            else:
                smaller = max(1, len(chunk.text) * limit * 19 // (count * 20))
                pieces = _chunks(outline, section, chunk.start, chunk.end, smaller, path_bytes)
                drafts += (_Draft(number, outline, section, piece) for piece in pieces)
    return [sorted(chunks) for chunks in results]


def _may_overflow(text: str, limit: int) -> bool:
    return len(text) * (1 if text.isascii() else 4) + _SPECIAL_TOKENS > limit


def _chunks(outline: Outline, section: Section, start: int, end: int, size: int, path_bytes: int) -> Iterator[Chunk]:
    markdown = outline.markdown
    end = start + len(markdown[start:end].rstrip())
    fits = end - start + len(repeated_header(outline, start, size)) <= size
    for left, right in pairwise((start, end) if fits else cuts(outline, start, section.body, end, size)):
        piece = markdown[left:right].lstrip()
        left = right - len(piece)
        if piece := piece.rstrip():
            header = repeated_header(outline, left, size)
            text = header + piece if len(header) + len(piece) <= size else piece
            above = section.headings[: section.inherited] if left == section.start else section.headings
            path = _path(above, path_bytes)
            embed_text = f"{path}\n\n{text}" if path else text
            yield Chunk(left, left + len(piece), section.headings, section.page, text, embed_text)


def _path(headings: tuple[str, ...], most_bytes: int) -> str:
    """The nearest headings say most about a chunk, so the outer ones go first when room is short."""
    path = " > ".join(headings).encode(errors="replace")
    if len(path) > most_bytes and len(headings) > 1:
        return _path(headings[1:], most_bytes)
    return path[:most_bytes].decode(errors="ignore")
