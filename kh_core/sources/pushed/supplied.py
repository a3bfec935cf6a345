"""Documents that users' code gives, whether a `python` source yields them or they are pushed."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from kh_core.base.document import Document
from kh_core.base.errors import DocumentError, TooLarge
from kh_core.catalog.conversion import Conversion
from kh_core.convert import registry
from kh_core.convert.formats.text import read_markdown
from kh_core.convert.labels import Labels, labels_of, workspaces_of
from kh_core.convert.quality import LONGEST_TITLE, accept
from kh_core.convert.result import Converted
from kh_core.sources.reader import Reader, Token

if TYPE_CHECKING:
    from kh_core.convert.converter import Converter

LONGEST_KEY = 2048
MOST_METADATA = 64 * 1024
_NOT_IN_KEYS = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_MARKDOWN = registry.FORMATS["markdown"]


class Description(NamedTuple):
    """All of a document but its content, checked and fit to store."""

    key: str
    name: str
    """The file name that tells its format. It is empty for text."""
    workspaces: list[str]
    labels: Labels


class Content(NamedTuple):
    """What a conversion needs."""

    name: str
    title: str | None
    data: bytes

    def packed(self) -> bytes:
        return json.dumps([self.name, self.title], ensure_ascii=False).encode() + b"\n" + self.data

    @classmethod
    def unpacked(cls, payload: bytes) -> "Content":
        header, _, data = payload.partition(b"\n")
        name, title = json.loads(header)
        return cls(name, title, data)


def key_of(given: object) -> str:
    """Raises DocumentError."""
    key = str(given).strip() if isinstance(given, str | int | UUID | PurePath) else ""
    if not 0 < len(key) <= LONGEST_KEY or _NOT_IN_KEYS.search(key):
        raise DocumentError(f"a key must be a string of 1 to {LONGEST_KEY:,} characters, with no control characters")
    return key


def check(document: Document) -> Description:
    """Raises DocumentError."""
    key, labels = key_of(document.key), labels_of(document)
    if document.text is not None and document.data is not None:
        raise DocumentError("it has both `text` and `data`: give one")
    if labels.metadata and len(json.dumps(labels.metadata, ensure_ascii=False).encode()) > MOST_METADATA:
        raise TooLarge(f"its metadata is over the limit of {MOST_METADATA // 1024} kB")
    name = "" if document.data is None else key_of(document.name or key)
    return Description(key, name, workspaces_of(document.workspaces), labels)


def bytes_of(document: Document) -> bytes:
    """Calls `data` if it is a function, and so raises whatever that does."""
    if document.data is None:
        if not isinstance(document.text or "", str):
            raise DocumentError("its `text` is no str: give a file's bytes as `data`")
        return (document.text or "").encode(errors="ignore")
    data: object = document.data() if callable(document.data) else document.data
    if not isinstance(data, bytes | bytearray | memoryview):
        raise DocumentError("its `data` must be bytes, or a function that gives them: give Markdown as `text`")
    return bytes(data)


def converter_of(reader: Reader, name: str, title: str | None) -> str:
    """A document's cache key. A title is part of the content, so that two tickets which both say "Thanks" stay two."""
    key = registry.converter_for(name, reader.conversion) if name else _MARKDOWN.cache_key(reader.conversion)
    return f"{key} title={reader.marker.label(title)}" if title else key


def hash_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def convert_text(data: bytes, settings: Conversion) -> Converted:
    """Reads text as a Markdown file is read, but never takes it for another format. Raises DocumentError."""
    return accept(read_markdown(data, settings))


def convert(
    reader: Reader, jobs: Iterable[tuple[Token, Content]], converter: "Converter"
) -> Iterator[tuple[Token, Converted | DocumentError]]:
    """Converts texts here and files in the workers, in any order."""
    texts: list[tuple[tuple[Token, str | None], Converted | DocumentError]] = []

    def files() -> Iterator[tuple[tuple[Token, str | None], str, bytes]]:
        for token, (name, title, data) in jobs:
            if name:
                yield (token, title), name, data
                continue
            try:
                texts.append(((token, title), convert_text(data, reader.conversion)))
            except DocumentError as error:
                texts.append(((token, title), error))

    for (token, title), result in chain(converter.convert_many(files(), reader.is_withdrawn), texts):
        yield token, titled(result, title) if isinstance(result, Converted) else result


def titled(converted: Converted, title: str | None) -> Converted:
    """A title that is given takes the place of the text's own."""
    return replace(converted, title=title[:LONGEST_TITLE]) if title else converted
