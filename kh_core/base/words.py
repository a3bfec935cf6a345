"""A text's words, and how many of them two texts share."""

import html
import re
import unicodedata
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
# Tags, list bullets, quotation marks at the start of a line, and rules. Before a figure, ">" means more than.
_LAYOUT = re.compile(r"</?[a-z]+ ?/?>|<!--[^<>]*-->|^[ \t]*(?:>(?! ?[-+\d$£€]) ?)+|^[ \t]*\+ |^=+$|^~~~+", re.MULTILINE)
_TERM = re.compile(
    rf"""(?P<minus> (?<![\w\-–]) [-–−] (?=[$£€¥]?[.,]?\d) | (?<=\de) - (?=\d) )
       | (?P<sign> (?<=\d) [.,:/*] (?=\d) | (?<![\w.]) \. (?=\d) | \( (?=[$£€¥]?\d[\d.,]*%?\)) | ! (?==) | [%‰′″] )
       | (?P<word> {WORD.pattern} )
       | [^\s|`]""",
    re.VERBOSE,
)


def letters_of(text: str | None) -> str:
    """Its letters and digits alone."""
    return _NOT_LETTERS.sub("", text) if text else ""


def words_of(markdown: str) -> list[str]:
    return WORD.findall(_MARKUP.sub(" ", markdown))


def terms_of(markdown: str) -> list[str]:
    """All that a text says: its words, and the signs, accents and points in figures. Case and layout do not count."""
    text = html.unescape(_LAYOUT.sub(" ", _MARKUP.sub(" ", markdown))).replace("\\", "").casefold()
    return [
        "−" if found["minus"] else found[0]
        for found in _TERM.finditer(text)
        if found.lastgroup or unicodedata.category(found[0])[0] in "SM"
    ]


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
