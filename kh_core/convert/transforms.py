"""Runs a dataset's transforms on a converted document, and carries what they do to all that is stored of it."""

import re
import threading
import traceback
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from kh_core.base.document import Document
from kh_core.base.errors import DocumentError, Skipped
from kh_core.base.user_code import USER_ERRORS, fingerprint, load_function
from kh_core.base.words import letters_of
from kh_core.convert.labels import Labels, labels_of, workspaces_of
from kh_core.convert.markdown import first_heading, normalise
from kh_core.convert.quality import LONGEST_TITLE, has_words
from kh_core.convert.repaging import repaged
from kh_core.convert.result import Converted, Place

MARKER = " transforms="
"""What follows a converter's cache key where transforms have had a hand in the result."""


class Transforms:
    """Safe to share between threads, since the functions are called one at a time."""

    def __init__(self, references: Sequence[str], home: Path) -> None:
        self._references, self._home, self._lock = references, home, threading.Lock()
        self.fingerprint = fingerprint(references, home)
        self.tag = f"{MARKER}{self.fingerprint}/"
        """What the cache keys of their results hold."""

    @cached_property
    def _functions(self) -> list[tuple[str, Callable[[Document], object]]]:
        return [(reference, load_function(reference, self._home)) for reference in self._references]

    def apply(self, key: str, workspaces: Sequence[str], labels: Labels, old: Converted) -> tuple[Labels, Converted]:
        """Raises Skipped if one of them skips the document, and DocumentError if one fails on it."""
        listed = ({"author": labels.author} if labels.author else {}) | (labels.metadata or {})
        given = Document(
            key, old.markdown, title=labels.title or old.title, date=labels.dated_at or old.date, url=labels.url,
            workspaces=tuple(workspaces), metadata=deepcopy(old.metadata | listed),
        )  # fmt: skip
        result = self._run(given)
        markdown = old.markdown if result.text == old.markdown else normalise(result.text or "") + "\n"
        if not has_words(markdown):
            raise Skipped("the transforms left no text of it")
        new, edit = labels_of(result), _Edit(old.markdown, markdown)

        title = new.title
        if title and title == given.title and (edit.rewrote_heading(title) or (not labels.title and edit.took(title))):
            title = edit.heading
        fields = new.metadata or {}
        own = {name: fields.pop(name) for name in old.metadata if name in fields and name not in listed}
        own = {name: value for name, value in own.items() if value != old.metadata[name] or not edit.took(value)}
        converted = replace(
            old,
            markdown=markdown,
            # Other sources that list the same page may serve this conversion, so a listed title stays out of it.
            title=(title if old.title == given.title else None) or edit.heading,
            date=old.date if old.date == new.dated_at else None,
            metadata=own,
            front_matter={name: own[name] for name in old.front_matter if name in own},
            pages=edit.pages(old.pages),
        )
        author = new.author if "author" in fields else None
        return Labels(new.url, title if labels.title else None, author, new.dated_at, fields or None), converted

    def censor(self, key: str, message: str) -> str | None:
        """What they leave of a message that may quote a document, if anything."""
        try:
            return self._run(Document(key, message)).text
        except DocumentError:
            return None

    def _run(self, document: Document) -> Document:
        with self._lock:
            for reference, function in self._functions:
                try:
                    result = function(document)
                except USER_ERRORS as error:
                    raise DocumentError(f"the transform {reference} raised {_without_quotation(error)}") from None
                document = _checked(reference, document, result)
        return document


def _checked(reference: str, given: Document, result: object) -> Document:
    if result is None:
        raise Skipped(f"the transform {reference} skipped it")
    if not isinstance(result, Document) or not isinstance(result.text, str):
        raise DocumentError(f"the transform {reference} must give a Document with `text`, or None")
    if result.key != given.key or workspaces_of(result.workspaces) not in ([], workspaces_of(given.workspaces)):
        raise DocumentError(f"the transform {reference} changed the key or the workspaces, which only a source gives")
    return replace(result, workspaces=given.workspaces)


def _without_quotation(error: BaseException) -> str:
    """The error's kind and place. Its message could hold what was to be removed, unless it is written in the code."""
    frames = list(traceback.walk_tb(error.__traceback__))
    frame, line = frames[min(1, len(frames) - 1)]
    is_literal = any(str(error) in each.f_code.co_consts for each, _ in frames[1:])
    message = f": {error}" if is_literal else ""
    return f"{type(error).__name__} at line {line} of {Path(frame.f_code.co_filename).name}{message}"


class _Edit:
    """What was done to a text. Titles, page names and file properties often repeat part of it, and must follow."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new
        self.heading = (first_heading(new) or "")[:LONGEST_TITLE] or None

    @cached_property
    def _folded(self) -> tuple[str, str]:
        return _fold(self._old), _fold(self._new)

    def took(self, value: Any) -> bool:
        """Whether the value, or one within it, was in the text and no longer is."""
        if isinstance(value, dict | list):
            return any(map(self.took, value.values() if isinstance(value, dict) else value))
        if self._old is self._new or not isinstance(value, str):
            return False
        return _fold(value) in self._folded[0] and _fold(value) not in self._folded[1]

    def rewrote_heading(self, title: str) -> bool:
        """Whether the title was the text's first heading, and that has changed."""
        before = first_heading(self._old) or ""
        return before[:LONGEST_TITLE] != self.heading and letters_of(before).startswith(letters_of(title) or " ")

    def pages(self, pages: list[tuple[int, Place]]) -> list[tuple[int, Place]]:
        if self._old is self._new or not pages:
            return pages
        taken = set(_pieces(self._folded[0])).difference(_pieces(self._folded[1]))
        return [
            (offset, place if isinstance(place, int) or taken.isdisjoint(_pieces(_fold(place))) else f"part {number}")
            for number, (offset, place) in enumerate(repaged(pages, self._old, self._new), 1)
        ]


def _fold(text: str) -> str:
    """Without case, or the backslashes with which Markdown escapes."""
    return text.casefold().replace("\\", "")


def _pieces(text: str) -> list[str]:
    return re.findall(r"[^\s/,]+", text)
