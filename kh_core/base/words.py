"""A text's words, and how many of them two texts share."""

import re
from collections import Counter
from collections.abc import Hashable
from itertools import pairwise
from typing import TypeVar

Term = TypeVar("Term", bound=Hashable)

# Chinese and Japanese have no spaces, so there each character counts as a word.
WORD = re.compile(r"[^\W_\u3040-\u30ff\u3400-\u9fff]+|[\u3040-\u30ff\u3400-\u9fff]")
# Link targets, which one file format keeps and another drops.
_MARKUP = re.compile(r"\]\([^()\s]*\)")
_NOT_LETTERS = re.compile(r"[\W_]+")


def letters_of(text: str | None) -> str:
    """Its letters and digits alone."""
    return _NOT_LETTERS.sub("", text) if text else ""


def words_of(markdown: str) -> list[str]:
    return WORD.findall(_MARKUP.sub(" ", markdown))


def overlap(one: Counter[Term], other: Counter[Term]) -> float:
    """The share of all their terms that two texts have in common, repeats included."""
    shared = sum(min(one[term], other[term]) for term in one.keys() & other.keys())
    return 2 * shared / (one.total() + other.total() or 1)


def pairs_of(markdown: str) -> set[int]:
    """Hashes of a text's pairs of adjacent words, which see through reflowing, reordering and markup."""
    return set(map(hash, pairwise([*words_of(markdown.casefold()), ""])))


def words_lacking(text: str, whole: str) -> set[str]:
    """The words of one text that another does not have."""
    return set(words_of(text.casefold())).difference(words_of(whole.casefold()))
