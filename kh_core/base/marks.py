"""Marks: how a key or a text is recognised without being kept."""

import hashlib
import hmac


class Marker:
    """HMAC-SHA256 under one dataset's key."""

    def __init__(self, id_key: bytes, dataset: str) -> None:
        self._keyed = hmac.new(hmac.digest(id_key, f"dataset:{dataset}".encode(), "sha256"), digestmod="sha256")

    def _mark(self, message: bytes) -> bytes:
        mark = self._keyed.copy()
        mark.update(message)
        return mark.digest()

    def path(self, source: str, key: str) -> bytes:
        return self._mark(f"path:{source}/{key}".encode())

    def url(self, normalised_url: str) -> bytes:
        """A URL is the same document in every source."""
        return self._mark(f"url:{normalised_url}".encode())

    def page(self, normalised_url: str) -> bytes:
        """The page itself, as against the entries that link to it."""
        return self._mark(f"page:{normalised_url}".encode())

    def entry(self, feed_hash: bytes, key: str) -> bytes:
        return self._mark(b"entry:" + feed_hash + key.encode())

    def input(self, input_hash: bytes) -> bytes:
        return self._mark(b"input:" + input_hash)

    def label(self, text: str) -> str:
        """A short mark, as text, of something that is said of a document."""
        return self._mark(f"label:{text}".encode()).hex()[:24]

    def content(self, content_hash: bytes) -> bytes:
        return self._mark(b"content:" + content_hash)


def check_value(id_key: bytes) -> bytes:
    return hmac.digest(id_key, b"check value", "sha256")


def stand_in(value: object) -> str:
    """A short text that changes when the value does. It has no key, so unlike a mark it hides nothing."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def vector_key(text: str) -> bytes:
    """What the cache of vectors knows an embedded text by."""
    return hashlib.sha256(text.encode()).digest()[:16]
