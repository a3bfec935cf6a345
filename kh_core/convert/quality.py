"""The quality gate: empty, garbled or partial output fails, so it never replaces a good version."""

import re

from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.catalog.conversion import Conversion
from kh_core.convert.markdown import first_heading, normalise
from kh_core.convert.metadata import json_safe
from kh_core.convert.registry import too_long_reason
from kh_core.convert.result import Converted, Draft, Place

# Controls, undecodable bytes, private-use glyphs, and what PDF parsers write for a glyph that has no character.
_NOISE = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f\x80-\x9f\ufffd\ue000-\uf8ff]|\(cid:\d+\)|GLYPH<[^<>]*>")
_WORD = re.compile(r"[^\W_]")
_SAMPLE = 500
LONGEST_TITLE = 300

EMPTY = "the file is empty or holds no text"


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def is_garbled(text: str, tolerated: float = 0.1) -> bool:
    sample = text[:: len(text) // _SAMPLE + 1] if "(cid:" not in text and "GLYPH<" not in text else text
    noise = sum(map(len, _NOISE.findall(sample)))
    return noise > 3 and noise > tolerated * len(sample)


def refuse_garbled(text: str) -> None:
    if is_garbled(text):
        raise DocumentError("the text is garbled, or the file is not text: export it again from its original")


def refuse_partial(pages_out: int, pages_in: int) -> None:
    if pages_out < pages_in:
        raise DocumentError(
            f"only {pages_out:,} of {pages_in:,} pages could be converted: export the file again from its original"
        )


def refuse_long(pages: int, max_pages: int) -> None:
    if pages > max_pages:
        raise DocumentError(
            f"the file has {pages:,} pages, over the limit of {max_pages:,}: split it, or raise conversion.max_pages"
        )


def refuse_long_text(text: bytes | str, settings: Conversion) -> None:
    if reason := too_long_reason(text, settings):
        raise DocumentError(reason)


def accept(draft: Draft) -> Converted:
    """Normalise a reader's output, and refuse it unless it is worth serving."""
    converted = assemble(draft)
    if not has_words(converted.markdown):
        raise NothingToRead("; ".join([EMPTY, *draft.left_out]))
    return converted


def assemble(draft: Draft) -> Converted:
    """Normalise a reader's output and join its parts. It may have no words, but is refused if it is garbled."""
    texts: list[str] = []
    pages: list[tuple[int, Place]] = []
    offset = 0
    for place, part in draft.parts:
        if text := normalise(part):
            gap = "" if not texts else "\n" if place in draft.run_on else "\n\n"
            if place is not None:
                pages.append((offset + len(gap), json_safe(place)))
            texts += (gap, text)
            offset += len(gap) + len(text)
    markdown = "".join(texts) + "\n"
    refuse_garbled(markdown)
    title = (" ".join(json_safe(draft.title or "").split()) or first_heading(markdown) or "")[:LONGEST_TITLE]
    metadata = {key: value for key, value in draft.metadata.items() if key != "left_out"}
    if draft.left_out:
        metadata["left_out"] = json_safe(draft.left_out)
    return Converted(markdown, draft.method, title or None, draft.date, metadata, pages, draft.front_matter)
