"""Hyphens at the ends of lines: `embank-ment` is one word, but `long-term` keeps its hyphen."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import chain, islice

from kh_core.convert.formats.pdf.lines import WRAP

_WORD = re.compile(r"[^\W_]+")
_COMPOUND = re.compile(r"\b(\w++)-(?=(\w+))")
_BREAK = re.compile(rf"\b(\w++)-{WRAP}(?=(\w+))")
_LAST = re.compile(r"\b([^\W_]++)[-\xad\u2010]$")
_REST = re.compile(r"([a-zß-ÿа-яά-ώ]+)(\S*)\s*")
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_CONJUNCTIONS = frozenset(["and", "or", "to", "und", "oder", "et", "ou"])
_PREFIXES = frozenset(["non", "anti", "multi", "semi"])
_SUFFIXES = frozenset(["able", "al", "ally", "ate", "ed", "er", "es", "ing", "ism", "less", "ness", "ship"])
_BRITISH = re.compile(r"(?<=\w\wo)u(?=r)|(?<=\w\w[iy])s(?=e|ing|ation)")


class Spelling:
    """Settles each break by how the document spells the word elsewhere, and failing that by an English word list."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = list(lines)

    def mend(self, text: str, space: str = " ") -> str:
        """The text with its wrapped lines joined, by `space` where they part between words."""
        first, *lines = text.split(WRAP)
        parts = [first]
        for line in lines:
            above = parts[-1][-50:]
            if (
                above.endswith(("-", "\xad", "\u2010"))
                and (left := _LAST.search(above))
                and (right := _WORD.match(line))
            ):
                parts[-1] = parts[-1][:-1] + self._joint(left[1], right[0])
            elif not _UNSPACED.match(above[-1:] + line[:1]):
                parts.append(space)
            parts.append(line)
        return "".join(parts)

    def mend_between(self, earlier: str, later: str) -> tuple[str, str]:
        """A word that the end of a column or a page cuts goes whole to the earlier one."""
        if (left := _LAST.search(earlier[-50:])) and (rest := _REST.match(later)):
            return earlier[:-1] + self._joint(left[1], rest[1]) + rest[1] + rest[2], later[rest.end() :]
        return earlier, later

    def without_splits(self, heading: str) -> str:
        """A link's target inside a word leaves a space there. Halves that stand nowhere else are joined again."""
        words = heading.split(" ")
        for number in range(len(words) - 1, 0, -1):
            left, right = words[number - 1].lower(), words[number].lower().rstrip(".,:")
            if (left + right).isalpha() and self._are_halves(left, right, words[number].islower()):
                words[number - 1 : number + 1] = [words[number - 1] + words[number]]
        return " ".join(words)

    def _are_halves(self, left: str, right: str, is_lower_case: bool) -> bool:
        whole = self._words[left + right]
        if len(right) == 1 and is_lower_case and right not in "aeiouy":
            return whole > 0
        rare = (half for half in (left, right) if whole > self._words[half] < 4)
        return any(len(half) == 1 or not _is_english(half) for half in rare)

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
        if _is_english(left + right) or right in _SUFFIXES:
            return ""
        if not self._breaks_words:
            return "-"
        if not self._is_in_english:
            return ""
        return "-" if _is_english(right) and (left in _PREFIXES or (len(left) > 2 and _is_english(left))) else ""

    @cached_property
    def _breaks_words(self) -> bool:
        """Browsers and word processors seldom do, and end a line only at a hyphen that the writer typed."""
        breaks = [pair for line in self._lines if f"-{WRAP}" in line for pair in _BREAK.findall(line.lower())]
        whole = sum(self._words[left + right] > self._compounds[left, right] for left, right in breaks)
        return 3 * whole >= sum(self._compounds[pair] > 0 for pair in breaks)

    @cached_property
    def _tokens(self) -> Counter[str]:
        return Counter(chain.from_iterable(line.lower().split() for line in self._lines))

    @cached_property
    def _words(self) -> Counter[str]:
        words: Counter[str] = Counter()
        for token, count in self._tokens.items():
            for word in (token,) if token.isalpha() else _WORD.findall(token):
                words[word] += count
        return words

    @cached_property
    def _compounds(self) -> Counter[tuple[str, str]]:
        hyphenated = ((token, count) for token, count in self._tokens.items() if "-" in token)
        return Counter(pair for token, count in hyphenated for pair in _COMPOUND.findall(token) * count)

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
