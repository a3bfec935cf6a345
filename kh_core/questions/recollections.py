"""Makes queries from plain text, with no model: a passage's words, as someone who half remembers it would type them.

A sentence as it stands is found first under any recipe, and so tells none from another. A real question names the
subject and a part of a sentence, lacks its rarest words, and has others in another form.
"""

import heapq
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_THAI = "\u0e01-\u0e5b"
_PUNCTUATION = r"\s!-/:-@\[-`{-\u00bf\u060c\u061f\u0964\u2000-\u206f\u3000-\u303f\uff00-\uff0f\uff1a-\uff1f"
# Where a script has no spaces, a few characters stand for a word.
_WORD = re.compile(f"[{_UNSPACED}]{{1,2}}|[{_THAI}]{{1,6}}|[^{_PUNCTUATION}{_UNSPACED}{_THAI}]+")
_SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])|\n\s*\n|\n(?=\s*[-*|#])")
_NOT_PROSE = re.compile(r"^```.*?^```|\]\([^()\s]*\)|https?://\S+|</?[a-z!][^<>]*>|&\w+;", re.DOTALL | re.MULTILINE)
_LEAST_TELLING, _MOST_TELLING = 3, 4
"""How many of a phrase's words are not common ones."""
_REMEMBERED = 2
_SUBJECT_SPREAD = 5
_STEM_LETTERS, _ENDING_LETTERS = 4, 3
_OTHER_FORM_SHARE = 0.5

Sentence = tuple[str, ...]


class Recollections:
    """Learns from a sample of passages which words are rare and which forms they have, in whatever language."""

    def __init__(self, passages: Sequence[str]) -> None:
        self._sentences = [_sentences_of(passage) for passage in passages]
        self._repeats = Counter(sentence for sentences in self._sentences for sentence in set(sentences))
        self._spread = Counter(word for each in self._sentences for word in {word for it in each for word in it})
        self._common = max(len(passages) // 10, 2)
        self._by_stem = defaultdict[str, list[str]](list)
        for word in sorted(self._spread):
            if len(word) >= _STEM_LETTERS and not any(map(str.isdigit, word)):
                self._by_stem[word[:_STEM_LETTERS]].append(word)

    def of(self, place: int, chance: random.Random) -> str | None:
        """A query for the passage at this place, unless it has no sentence of its own."""
        sentences = [sentence for sentence in self._sentences[place] if self._repeats[sentence] == 1]
        if not (whole := [each for each in sentences if sum(map(self._is_telling, set(each))) >= _LEAST_TELLING]):
            return None
        sentence = chance.choice(whole)
        places = [place for place, word in enumerate(sentence) if self._is_telling(word)]
        places = places[chance.randrange(max(len(places) - _MOST_TELLING, 0) + 1) :][:_MOST_TELLING]
        phrase = sentence[places[0] : places[-1] + 1]
        rarest = sorted(dict.fromkeys(filter(self._is_telling, phrase)), key=self._spread.__getitem__)
        forgotten = rarest[:-_REMEMBERED]
        rest = Counter(word for each in sentences for word in each if self._is_telling(word) and word not in phrase)
        # The subject is what the passage repeats. One that some others share does not give the passage away.
        subject = heapq.nlargest(1, rest, lambda word: rest[word] * min(self._spread[word], _SUBJECT_SPREAD))
        return " ".join(self._varied(word, chance) for word in [*subject, *phrase] if word not in forgotten)

    def _is_telling(self, word: str) -> bool:
        return self._spread[word] <= self._common and len(word) > 1

    def _varied(self, word: str, chance: random.Random) -> str:
        forms = [other for other in self._by_stem.get(word[:_STEM_LETTERS], ()) if _is_other_form(word, other)]
        is_varied = forms and self._is_telling(word) and chance.random() < _OTHER_FORM_SHARE
        return chance.choice(forms) if is_varied else word


def _is_other_form(word: str, other: str) -> bool:
    shared = next((place for place, letter in enumerate(word) if other[place : place + 1] != letter), len(word))
    endings = len(word) + len(other) - 2 * shared
    return 0 < endings < shared and max(len(word), len(other)) - shared <= _ENDING_LETTERS


def _sentences_of(markdown: str) -> list[Sentence]:
    pieces = _SENTENCE_END.split(_NOT_PROSE.sub(" ", markdown).lower())
    return [words for piece in pieces if (words := tuple(_WORD.findall(piece)))]
