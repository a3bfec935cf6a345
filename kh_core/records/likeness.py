"""Recognises a text that has left one place and turned up, perhaps a little changed, in another."""

import heapq
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kh_core.base.keys import name_of
from kh_core.base.words import pairs_of, words_of

_SAMPLE = 256
"""How many of a text's pairs of words stand for it."""
_MOST_SHARERS = 8
_SIMILAR, _SAME_UNDER_ITS_NAME, _SAME = 0.6, 0.7, 0.9
_SKETCH = 32
_TELLING = 30
"""A text with fewer pairs of words may be part of another by chance."""


class Match(NamedTuple):
    departed: int
    kept: float
    """The share of the departed text that the arrival holds."""
    is_same_document: bool
    is_contained: bool
    """The arrival holds nearly all of it, perhaps among much else."""


class _Text(NamedTuple):
    name: str
    sample: frozenset[int]
    size: int


class DepartedTexts:
    """Holds a small sample of each text, so that memory does not grow with their length."""

    def __init__(self) -> None:
        self._texts: dict[int, _Text] = {}
        self._by_pair = defaultdict[int, list[int]](list)
        self._by_name = defaultdict[str, list[int]](list)
        self._samples: set[frozenset[int]] = set()
        self._sharers = Counter[int]()

    def add(self, number: int, key: str, markdown: str) -> None:
        pairs = pairs_of(markdown)
        text = self._texts[number] = _Text(name_of(key), frozenset(heapq.nsmallest(_SAMPLE, pairs)), len(pairs))
        self._by_name[text.name].append(number)
        for pair in text.sample:
            self._by_pair[pair].append(number)
        if text.sample not in self._samples:  # copies of one text are no sign of a template
            self._samples.add(text.sample)
            self._sharers.update(text.sample)

    def add_bystander(self, markdown: str) -> None:
        """Takes a text that has not left. What a departed one shares with it is only their template."""
        self._sharers.update(pairs_of(markdown) & self._sharers.keys())

    def matches(self, key: str, markdown: str) -> Iterator[Match]:
        """The departed texts of which this one holds most, and not merely what their template gave them."""
        pairs = pairs_of(markdown)
        rare = (pair for pair in pairs & self._by_pair.keys() if self._sharers[pair] <= _MOST_SHARERS)
        namesakes = self._by_name.get(name_of(key), [])[:_SAMPLE]
        for number in {number for pair in rare for number in self._by_pair[pair]}.union(namesakes):
            text = self._texts[number]
            kept = len(text.sample & pairs) / max(len(text.sample), 1)
            if kept < _SIMILAR:
                continue
            own = {pair for pair in text.sample if self._sharers[pair] == 1}
            if 2 * len(own & pairs) < len(own):
                continue
            least = _SAME_UNDER_ITS_NAME if text.name == name_of(key) else _SAME if own else 1
            is_same = kept >= least and 2 * text.size >= len(pairs)
            yield Match(number, kept, is_same, kept >= max(least, _SAME) and text.size >= _TELLING)


def shingles_of(markdown: str) -> set[int]:
    """Hashes of a text's runs of three words. They are the same in every process, so they can be stored."""
    words = [*words_of(markdown.casefold()), "", ""]
    return {zlib.crc32(" ".join(run).encode()) for run in zip(words, words[1:], words[2:], strict=False)}


def sketch_of(markdown: str) -> list[int]:
    """A few of a text's shingles, most of which a changed copy still has."""
    return heapq.nsmallest(_SKETCH, shingles_of(markdown))
