"""A text's words, and how many of them two texts share."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable
from itertools import compress, count, pairwise, repeat
from operator import not_
from typing import TypeVar

Term = TypeVar("Term", bound=Hashable)

# Chinese and Japanese have no spaces, so there each character counts as a word.
WORD = re.compile(r"[^\W_\u3040-\u30ff\u3400-\u9fff]+|[\u3040-\u30ff\u3400-\u9fff]")
# Link targets, which one file format keeps and another drops.
_MARKUP = re.compile(r"\]\([^()\s]*\)")
_NOT_LETTERS = re.compile(r"[\W_]+")
# Tags, list bullets, quotation marks at the start of a line, and rules. Before a figure, ">" means more than.
# A line's start is matched as the break before it, which is found far more quickly.
_LAYOUT = re.compile(
    r"<(?:/?[a-z]+ ?/?>|!--[^<>]*-->)|\n(?:[ \t]*(?:(?:>(?! ?[-+\d$£€]) ?)+|\+ )|=+$|~~~+)", re.MULTILINE
)
# What may be a sign. It starts with a plain set of characters, which lets a search skip quickly over all the others.
_SIGN = re.compile(
    r"""([-$%+<=>^~.,:/*(!\x80-\U0010ffff] (?<!\w)
         (?: (?<![-–.,:/*(!])
           | (?<=[-–]) (?<![\w\-–].) (?=[$£€¥]?[.,]?\d) | (?<=\de-) (?=\d)   # a minus
           | (?<=\d[.,:/*]) (?=\d) | (?<=\.) (?<![\w.].) (?=\d)              # within or before a figure
           | (?<=\() (?=[$£€¥]?\d[\d.,]*%?\)) | (?<=!) (?==) ))""",
    re.VERBOSE,
)
# A table's blank cells, and whether they end their row. Those before a value say which column it is in.
_BLANK_CELLS = re.compile(r"\|((?:[ \t:–—-]*\|)+)([ \t\r]*$)?", re.MULTILINE)
# The units that mean something else in capitals, as mW and Mb do.
_SMALL_UNIT = re.compile(r"\d ?(?:m[A-Z][a-z]?|[kKMGT]b)\b")
_ASCII_BREAKS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))


def letters_of(text: str | None) -> str:
    """Its letters and digits alone."""
    return _NOT_LETTERS.sub("", text) if text else ""


def words_of(markdown: str) -> list[str]:
    return _split(_MARKUP.sub(" ", markdown))


def _split(text: str) -> list[str]:
    """What WORD finds. Splitting at ASCII's other characters first is several times as fast, and does most of it."""
    runs = text.encode(errors="replace").translate(_ASCII_BREAKS).decode().split()
    if text.isascii():
        return runs
    words, start = [], 0
    for place in compress(count(), map(not_, map(str.isascii, runs))):
        words += runs[start:place] + WORD.findall(runs[place])
        start = place + 1
    return words + runs[start:]


def terms_of(markdown: str) -> list[str]:
    """All that a text says: its words, and the signs, accents and points in figures.

    Case and layout count only in a unit and in a table's columns, where a sign is put in to stand for them.
    """
    text = html.unescape(_LAYOUT.sub(" ", "\n" + _MARKUP.sub(" ", markdown))).replace("\\", "")
    text = _BLANK_CELLS.sub(lambda cells: " ∅ " * cells[1].count("|") if cells[2] is None else " ", text)
    first, *rest = _SIGN.split(_SMALL_UNIT.sub(r"\g<0>↓", text).casefold())
    terms = _split(first)
    for sign, after in zip(rest[::2], rest[1::2], strict=True):
        if sign in "-–":
            terms.append("−")
        elif sign.isascii() or sign in "‰′″" or WORD.match(sign) or unicodedata.category(sign)[0] in "SM":
            terms.append(sign)
        terms += _split(after)
    return terms


def overlap(one: Counter[Term], other: Counter[Term]) -> float:
    """The share of all their terms that two texts have in common, repeats included."""
    shared: int = sum(map(min, one.values(), map(other.get, one, repeat(0))))
    return 2 * shared / (one.total() + other.total() or 1)


def pairs_of(markdown: str) -> set[int]:
    """Hashes of a text's pairs of adjacent words, which see through reflowing, reordering and markup."""
    return set(map(hash, pairwise([*words_of(markdown.casefold()), ""])))


def words_lacking(text: str, whole: str) -> set[str]:
    """The words of one text that another does not have."""
    return set(words_of(text.casefold())).difference(words_of(whole.casefold()))
