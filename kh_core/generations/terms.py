"""A chunk's BM25 terms and their weights, in the binary forms that Postgres loads.

Postgres alone says which lexemes a text has, as it does for queries. But most words recur, so it is asked only once
about each, and the counting is done here.
"""

import re
import struct
import threading
from array import array
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kh_core.db.knowledge import staging as sql
from kh_core.db.queries import Connection

# The Arabic, Persian, Devanagari, Bengali and Thai digits in UTF-8. The last byte of each is from 0x90 to 0xb9.
_OTHER_DIGIT = rb"\xd9[\xa0-\xa9]|\xdb[\xb0-\xb9]|\xe0[\xa5\xa7][\xa6-\xaf]|\xe0\xb9[\x90-\x99]"
# No term spans one of these, and none depends on what lies beyond it.
_SEPARATORS = b"!\"$%'()*,/:<=>?@[]^`{|}"
_SPACED = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
# Except within a number, where each is hidden from the split as a byte that UTF-8 never uses.
_WITHIN_A_NUMBER = re.compile(rb"[0-9\x90-\xb9][ ,'/](?=(?<=[0-9].)[0-9]|%b)" % _OTHER_DIGIT)
_HIDDEN = bytes.maketrans(b" ,'/", b"\xfc\xfd\xfe\xff")
_SHOWN = bytes.maketrans(b"\xfc\xfd\xfe\xff", b" ,'/")
_K1, _B = 1.2, 0.75
_PROMINENT_WEIGHT = 1750
_MOST_REPEATS = 255  # as in a tsvector
_DIMENSIONS = 2**29
_LONGEST_HEADINGS = 300
_PLAIN_WORDS = 1  # the index version without identifiers, acronyms and plain spellings
_MOST_BYTES = 48_000_000
_BYTES_OF_AN_ENTRY = 150

Numbers = NDArray[np.int64]
Text = tuple[str, Sequence[str], str]
"""A body, its headings and its language. The body holds the headings too, so from version 2 on they count twice."""


class Terms(NamedTuple):
    lexemes: bytes
    """A tsvector, for GIN."""
    weights: bytes
    """A sparsevec of thousandths."""


class _Words(dict[bytes, bytes]):
    """Each word's lexemes, as packed numbers."""

    def __init__(self) -> None:
        self._thread = threading.local()

    def __missing__(self, word: bytes) -> bytes:
        self._thread.unknown.append(word)
        return b""

    def look_up(self, text: str) -> tuple[bytes, list[bytes]]:
        """Gives the lexemes of a text's known words, and its other words."""
        self._thread.unknown = []
        hidden = _WITHIN_A_NUMBER.sub(lambda found: found[0].translate(_HIDDEN), text.encode())
        words = hidden.translate(_SPACED).replace(b". ", b" ").split()
        return b"".join(map(self.__getitem__, words)), self._thread.unknown


class Vocabulary:
    """The words that one stage has met, and their lexemes. It is safe to share between threads."""

    def __init__(self, version: int) -> None:
        self._version = version
        self._lock = threading.Lock()
        self._words: dict[tuple[int, str], _Words] = {}  # by index version and language
        self._numbers: dict[str, int] = {}
        self._terms = array("q")
        self._spellings: list[bytes] = []  # two for each lexeme: alone, and followed by its prominent form
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return self._bytes > _MOST_BYTES

    def weigh(self, knowledge: Connection, texts: Sequence[Text], average_terms: float) -> list[Terms]:
        found = self._lexemes(knowledge, self._version, [(body, language) for body, _, language in texts])
        if self._version != _PLAIN_WORDS:
            headings = [(" ".join(path)[:_LONGEST_HEADINGS], language) for _, path, language in texts]
            found = list(map(bytes.__add__, found, self._lexemes(knowledge, _PLAIN_WORDS, headings)))
        owners = np.repeat(np.arange(len(texts)), [len(numbers) // 4 for numbers in found])
        pairs, repeats = np.unique(owners << 32 | np.frombuffer(b"".join(found), np.uint32), return_counts=True)
        owners, numbers, repeats = pairs >> 32, pairs & 0xFFFFFFFF, np.minimum(repeats, _MOST_REPEATS)
        lengths = np.bincount(owners, repeats)[owners] / average_terms
        weights = np.rint(1000 * (_K1 + 1) * repeats / (repeats + _K1 * (1 - _B + _B * lengths))).clip(1)
        lexemes = self._tsvectors(len(texts), owners, numbers, weights >= _PROMINENT_WEIGHT)
        return list(map(Terms, lexemes, self._sparsevecs(len(texts), owners, numbers, weights)))

    def _lexemes(self, knowledge: Connection, version: int, texts: Sequence[tuple[str, str]]) -> list[bytes]:
        """The numbers of each text's lexemes, each as often as it occurs."""
        numbers: dict[tuple[str, str], bytes] = {}
        for language in {language for _, language in texts}:
            known = self._words.setdefault((version, language), _Words())
            found = {text: known.look_up(text[0]) for text in dict.fromkeys(texts) if text[1] == language}
            if new := list({word for _, unknown in found.values() for word in unknown}):
                known.update(zip(new, self._learn(knowledge, version, language, new), strict=True))
            numbers |= {text: some + b"".join(map(known.__getitem__, rest)) for text, (some, rest) in found.items()}
        return [numbers[text] for text in texts]

    def _learn(self, knowledge: Connection, version: int, language: str, words: list[bytes]) -> list[bytes]:
        asked = b"\n".join(words).translate(_SHOWN).decode()
        found = sql.lexemes.one(knowledge, version=version, language=language, words=asked)
        packed = [b""] * len(words)
        with self._lock:
            for place, lexeme, repeats, term, prominent in zip(*found, strict=True):
                if (number := self._numbers.get(lexeme)) is None:
                    number = self._numbers[lexeme] = len(self._terms)
                    alone = lexeme.encode() + b"\0\0\0"  # its end, and no positions
                    self._spellings += (alone, alone + prominent.encode() + b"\0\0\0")
                    self._terms.append(term)
                    self._bytes += 2 * _BYTES_OF_AN_ENTRY
                packed[place - 1] += struct.pack("I", number) * repeats
            self._bytes += len(asked) + _BYTES_OF_AN_ENTRY * len(words) + 4 * sum(found.repeats)
        return packed

    def _tsvectors(self, texts: int, owners: Numbers, numbers: Numbers, prominent: NDArray[np.bool_]) -> list[bytes]:
        prominent &= self._version != _PLAIN_WORDS
        spellings = list(map(self._spellings.__getitem__, (2 * numbers + prominent).tolist()))
        counts = np.bincount(owners, 1 + prominent, texts).astype(int).tolist()
        return [
            count.to_bytes(4) + b"".join(spellings[start:end])
            for count, (start, end) in zip(counts, _spans(texts, owners), strict=True)
        ]

    def _sparsevecs(self, texts: int, owners: Numbers, numbers: Numbers, weights: NDArray[np.float64]) -> list[bytes]:
        with self._lock:
            terms = np.frombuffer(self._terms, np.int64)[numbers]
        # Two lexemes may share a term, which a vector holds only once.
        pairs, first = np.unique(owners << 32 | terms - 1, return_index=True)
        places, values = (pairs & 0xFFFFFFFF).astype(">i4").tobytes(), weights[first].astype(">f4").tobytes()
        return [
            struct.pack(">3i", _DIMENSIONS, end - start, 0) + places[4 * start : 4 * end] + values[4 * start : 4 * end]
            for start, end in _spans(texts, pairs >> 32)
        ]


def _spans(texts: int, owners: Numbers) -> list[tuple[int, int]]:
    """Where each text's entries lie among those that are sorted by their text."""
    return list(pairwise(np.searchsorted(owners, np.arange(texts + 1)).tolist()))
