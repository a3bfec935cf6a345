"""Hyphens at the ends of lines: `embank-ment` is one word, but `long-term` keeps its hyphen."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import islice

from liteparse import TextItem

Break = tuple[str, str]  # what stands before the hyphen, and what starts the next line

_WORD = re.compile(r"[^\W_]+")
_COMPOUND = re.compile(r"\b(\w++)-(?=(\w+))")
_LAST = re.compile(r"\b([^\W_]++)-$")
_BROKEN = re.compile(r"\b([^\W_]++)-\n(?=([^\W_]+))")
_JOINTS = ("", "-", "- ", "-\n", "-\n\n", "-* *", "-** **", "-*\n\n*", "-**\n\n**")  # as a break can reach Markdown
_CONJUNCTIONS = frozenset(["and", "or", "to", "und", "oder", "et", "ou"])
_PREFIXES = frozenset(["non", "anti", "multi", "semi"])
_SUFFIXES = frozenset(["able", "al", "ally", "ate", "ed", "er", "es", "ing", "ism", "less", "ness", "ship"])
_BRITISH = re.compile(r"(?<=\w\wo)u(?=r)|(?<=\w\w[iy])s(?=e|ing|ation)")


def line_breaks(items: list[TextItem]) -> set[Break]:
    """The hyphenated words of a page, each with the rest from the line below it or from the next column."""
    breaks: set[Break] = set()
    for number, item in enumerate(items):
        if item.text.rstrip().endswith("-") and (left := _LAST.search(item.text.rstrip())):
            below = [
                other
                for other in items[max(0, number - 50) : number + 50]
                if 0.5 * item.height < other.y - item.y < 2.5 * item.height and other.x < item.x + item.width
            ]
            for other in [*below, *items[number + 1 : number + 2]]:
                if right := _WORD.match(other.text.lstrip()):
                    breaks.add((left[1], right[0]))
    return breaks


def breaks_in(text: str) -> set[Break]:
    """The same for text that still has its lines, as OCR gives it."""
    return set(_BROKEN.findall(text))


class Spelling:
    """Settles each break by how the document spells the word elsewhere, and failing that by an English word list."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._text = "\n".join(lines).lower()

    def mend(self, markdown: str, breaks: set[Break]) -> str:
        for left, right in sorted(breaks):
            found = [form for joint in _JOINTS if (form := f"{left}{joint}{right}") in markdown]
            if found and found != [word := self.joined(left, right)]:
                markdown = re.sub(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, found))})(?![^\W_])", word, markdown)
        return markdown

    def mend_across_pages(self, pages: dict[int, str]) -> None:
        """A word that a page break cuts goes whole to the earlier page."""
        for number, text in pages.items():
            rest = re.match(r"([a-zß-ÿ]+)(\S*)\s*", pages.get(number + 1, ""))
            if rest and (left := _LAST.search(text[-50:])):
                pages[number] = text.removesuffix(left[0]) + self.joined(left[1], rest[1]) + rest[2]
                pages[number + 1] = rest.string[rest.end() :]

    def joined(self, left: str, right: str) -> str:
        return f"{left}{self._joint(left, right)}{right}"

    def _joint(self, left: str, right: str) -> str:
        if len(left) == 1 or not (left + right).isalpha():
            return "-"
        is_one_case = right.islower() or (left + right).isupper()
        left, right = left.lower(), right.lower()
        whole, hyphenated = self._words[left + right], self._compounds[left, right]
        if whole or hyphenated:
            return "-" if hyphenated >= whole else ""
        if right in _CONJUNCTIONS and not _is_english(left + right):
            return "- "  # as in "pre- and post-war"
        if not is_one_case:
            return "-"
        if _is_english(left + right) or right in _SUFFIXES or not self._is_in_english:
            return ""
        return "-" if _is_english(right) and (left in _PREFIXES or (len(left) > 2 and _is_english(left))) else ""

    @cached_property
    def _words(self) -> Counter[str]:
        return Counter(_WORD.findall(self._text))

    @cached_property
    def _compounds(self) -> Counter[tuple[str, str]]:
        return Counter(pair for word in self._text.split() if "-" in word for pair in _COMPOUND.findall(word))

    @cached_property
    def _is_in_english(self) -> bool:
        sample = list(islice((word for word in self._words if len(word) > 3 and word.isalpha()), 300))
        return sum(map(_is_english, sample)) > len(sample) / 2


def _is_english(word: str) -> bool:
    """The list is American, so `colour` and `organise` are also looked up as `color` and `organize`."""
    return word in _english() or _BRITISH.sub(lambda found: "z" if found[0] == "s" else "", word) in _english()


@cache
def _english() -> dict[str, int]:
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary
