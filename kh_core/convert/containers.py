"""Lays out a container's own text and its members as one document."""

import re
from dataclasses import replace
from hashlib import sha256

from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.convert.front_matter import fields_text
from kh_core.convert.markdown import clean_characters
from kh_core.convert.quality import EMPTY, has_words
from kh_core.convert.result import Converted, Enclosed, Member, Place
from kh_core.convert.signatures import LOCKED

_MOST_REASONS = 10
_LONGEST_COVER = 500
_CODE_BLOCK = re.compile(
    r"^[ \t]*+(?:(?:[-*+]|\d{1,9}[.)]) ++)?(`{3,}+(?![^\n]*`)|~{3,}+).*?(?:\n[ \t]*+\1[`~]*+$|(\Z))",
    re.MULTILINE | re.DOTALL,
)


class Container:
    """Each member stands under a heading with its name, word for word as it would be alone."""

    def __init__(self, own: Converted) -> None:
        self._own = own
        self._blocks: list[str] = []
        self._length = 0
        self._pages = list(own.pages)
        self._members: list[Member] = []
        self._left_out: list[str] = list(own.metadata.get("left_out", []))
        self._causes: list[DocumentError] = []
        if has_words(own.markdown):
            self._append(own.markdown)

    def add(self, file: Enclosed, alone: Converted, member: Member) -> None:
        name, heading = _one_line(file.place), f"# {_one_line(file.name)}"
        opening = "".join(f"{block}\n\n" for block in (heading, fields_text(alone.front_matter)) if block)
        start, body = self._length, self._length + len(opening)
        end = self._append(opening + alone.markdown)

        first_member = min((inner.start for inner in alone.members if inner.end), default=len(alone.markdown))
        places = {start: name}
        for offset, place in alone.pages:
            # The heading belongs to the first page, or it would be a chunk by itself.
            places[body + offset if offset else start] = _place(name, place, is_member=offset >= first_member)
        self._pages += places.items()
        self._members.append(member._replace(start=start, end=end))
        self._members += (
            inner._replace(start=body + inner.start, end=body + inner.end) if inner.end else inner
            for inner in alone.members
        )
        self._left_out += (f"{name}: {reason}" for reason in alone.metadata.get("left_out", []))

    def leave_out(self, name: str, cause: DocumentError, member: Member | None) -> None:
        """`member` is None if not even its bytes could be had."""
        self._left_out.append(f"{_one_line(name)}: {clean_characters(cause.reason)}")
        self._causes.append(cause)
        if member:
            self._members.append(member)

    def finish(self) -> Converted:
        if not self._blocks:
            raise self._refusal()
        metadata = self._own.metadata | ({"left_out": self._left_out} if self._left_out else {})
        markdown = "\n".join(self._blocks)
        whole = replace(self._own, markdown=markdown, metadata=metadata, pages=self._pages, members=self._members)
        # A message has its sender and date, but unrelated PDF portfolios have the same cover.
        if self._own.method in ("eml", "msg") or len(self._own.markdown) > _LONGEST_COVER:
            whole.own_hash = sha256(self._own.markdown.encode()).digest() if has_words(self._own.markdown) else None
        return whole

    def _refusal(self) -> DocumentError:
        """A container with no text has failed only if one of its members has."""
        if {cause.reason for cause in self._causes} == {LOCKED}:
            return DocumentError(LOCKED)
        reasons = self._left_out[:_MOST_REASONS]
        if all(isinstance(cause, NothingToRead) for cause in self._causes):
            return NothingToRead("; ".join([EMPTY, *reasons]))
        return DocumentError("; ".join(["no file inside could be read", *reasons]))

    def _append(self, markdown: str) -> int:
        """Gives the offset at which it ends. A code block that was left open would swallow the next member."""
        if "```" in markdown or "~~~" in markdown:
            markdown += "".join(f"{block[1]}\n" for block in _CODE_BLOCK.finditer(markdown) if block[2] is not None)
        self._blocks.append(markdown)
        self._length += len(markdown) + 1
        return self._length - 1


def _place(name: str, place: Place, is_member: bool) -> str:
    if is_member:
        return f"{name}/{place}"
    return f"{name}, page {place}" if isinstance(place, int) else f"{name}, {place}"


def _one_line(name: str) -> str:
    return " ".join(clean_characters(name).split())
