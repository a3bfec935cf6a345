"""Compares two texts of one thing, to tell when the one that would be served says less."""

import re
from collections import Counter

from kh_core.base.words import WORD
from kh_core.web.feeds.markup import spaced_text

_MAY_BE_LOST = 0.05
_FEW_WORDS = 8
_THIN_PAGE = 50
_ADDRESS = re.compile(r"\]\([^()\s]*\)|https?://\S+")
_CAPTION = re.compile(r"<figcaption>[^<]*+(?:<(?!/?figcaption>)[^<]*+)*+</figcaption>")
_SENTENCE_END = re.compile(r"[.!?。！？।؟](\s|$)")


def loses_much(markdown: str, of: str) -> bool:
    """Whether one reading of a page lacks over a twentieth of the words of another, and more than it adds."""
    kept, whole = _words(markdown), _words(of)
    return (whole - kept).total() > max(whole.total() * _MAY_BE_LOST, (kept - whole).total())


def is_mostly_new(markdown: str, beside: str) -> bool:
    """Whether another reading of a page lacks most of the words of this one."""
    words = _words(markdown)
    return 2 * (words - _words(beside)).total() > words.total()


def says_less(page_markdown: str, entry_html: str) -> bool:
    """Whether a page lacks what its feed's entry says and has little else, as the page of a video's player does.

    An article can be shorter than the caption of its photograph, so a caption counts only against a page with
    hardly a sentence.
    """
    page = _words(page_markdown)
    own, with_captions = _html_words(_CAPTION.sub("", entry_html)), _html_words(entry_html)
    if _share_lacking(own, page) > 1 / 3 and page.total() < own.total():
        return True
    prose = _words("\n".join(filter(_SENTENCE_END.search, page_markdown.split("\n")))).total()
    is_thin = prose < max(_THIN_PAGE, own.total())
    return is_thin and with_captions.total() >= _FEW_WORDS and _share_lacking(with_captions, page) > 2 / 3


def _share_lacking(words: Counter[str], page: Counter[str]) -> float:
    """Weighed by length, since any two texts share their short words."""
    return sum(len(word) for word in words if word not in page) / max(1, sum(map(len, words)))


def _words(text: str) -> Counter[str]:
    return Counter(WORD.findall(_ADDRESS.sub(" ", text).casefold()))


def _html_words(html: str) -> Counter[str]:
    return _words(spaced_text(html))
