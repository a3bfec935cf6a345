"""What each element of a page holds, counted in one pass: text, links, headings, and what an extractor found."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

from lxml import etree
from lxml.html import HtmlElement

from kh_core.base.words import letters_of
from kh_core.convert.formats.html.tree import HEADINGS, names_of

INLINE = frozenset((
    "a", "abbr", "b", "bdi", "big", "br", "cite", "code", "del", "dfn", "em", "font", "i", "img", "ins", "kbd", "mark",
    "q", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var",
))  # fmt: skip
TEASER = 400
"""The most letters that a teaser is taken to have."""

_PROBE = 24
"""So many letters in a row are taken to come from one place on the page."""
_SAMPLES = 12
_INSTRUCTIONS = re.compile(r"\b(pre|dl|details|admonition|callout|call-out|note|tip|warning|caution|faqs?|accordion)\b")


@dataclass(slots=True)
class Block:
    """An element with all that is inside it. Text is counted in letters and digits."""

    letters: int = 0
    linked: int = 0
    """Letters in links to other pages."""
    found: int = 0
    """Letters that the extractor has too."""
    headings: int = 0
    linked_headings: int = 0
    has_title: bool = False
    has_controls: bool = False
    has_instructions: bool = False
    """Code, definitions, a call-out or an accordion."""

    @property
    def is_found(self) -> bool:
        return self.found * 3 > self.letters

    @property
    def leads_elsewhere(self) -> bool:
        """Whether it is mostly links, or teasers: headings that are links, with a little text under each."""
        are_teasers = self.linked_headings * 2 > self.headings and self.letters < self.linked_headings * TEASER
        return are_teasers or self.linked * 2 > self.letters

    def take_in(self, inner: "Block") -> None:
        self.letters += inner.letters
        self.linked += inner.linked
        self.found += inner.found
        self.headings += inner.headings
        self.linked_headings += inner.linked_headings
        self.has_title |= inner.has_title
        self.has_controls |= inner.has_controls
        self.has_instructions |= inner.has_instructions


def measure(page: HtmlElement, extracted: str) -> dict[HtmlElement, Block]:
    blocks = {element: Block() for element in page.iter()}
    owners, runs = [], []
    for event, element in etree.iterwalk(page, events=("start", "end")):
        if letters := letters_of(element.text if event == "start" else element.tail):
            owners.append(blocks[element if event == "start" else element.getparent()])
            runs.append(letters)
    for block, run, is_found in zip(owners, runs, _found(runs, letters_of(extracted)), strict=True):
        block.letters += len(run)
        block.found += len(run) * is_found
    for element, block in reversed(blocks.items()):
        _add_own_traits(element, block)
        if element is not page:
            blocks[element.getparent()].take_in(block)
    return blocks


def _add_own_traits(element: HtmlElement, block: Block) -> None:
    tag = element.tag
    if tag == "a" and not element.get("href", "#").startswith(("#", "javascript:")):
        block.linked, block.linked_headings = block.letters, block.headings
    elif tag in HEADINGS and block.letters:
        block.headings, block.linked_headings = 1, int(block.linked * 2 > block.letters)
        block.has_title = tag == "h1" and not block.linked_headings
    elif tag in ("form", "input", "textarea", "button"):
        block.has_controls = True
        block.has_instructions |= tag == "button" and element.text_content().rstrip().endswith(("?", "？"))
    elif block.letters and not block.has_instructions and tag not in INLINE:
        block.has_instructions = bool(_INSTRUCTIONS.search(names_of(element, "class", "role")))


def shows(shown: str, extracted: str) -> bool:
    """Whether the extracted text is in the page's own, and not only in data that a script would show."""
    text, wanted = letters_of(shown), letters_of(extracted)
    samples = [wanted[at : at + _PROBE] for at in range(0, len(wanted), len(wanted) // _SAMPLES + 1)]
    return len(wanted) < TEASER or sum(sample in text for sample in samples) * 3 >= len(samples)


def _found(runs: list[str], extracted: str) -> Iterator[bool]:
    """Whether each of a page's runs of text is in the extracted text. A short run is known by the letters next to it.

    Pages repeat their own text in previews and galleries, so a run is found no more often than it was extracted.
    """
    text, width = "".join(runs), min(_PROBE, len(extracted))
    probes = [
        (text[start : start + width], text[max(0, end - width) : end])
        for start, end in pairwise(accumulate(map(len, runs), initial=0))
    ]
    wanted = set(chain.from_iterable(probes)) - {""}
    pieces = (extracted[at : at + width] for at in range(len(extracted) - width + 1))
    starts = Counter(filter(wanted.__contains__, pieces))
    ends = starts.copy()
    for run, (first, last) in zip(runs, probes, strict=True):
        is_found = (all if len(run) >= width else any)((starts[first] > 0, ends[last] > 0))
        starts[first] -= is_found
        ends[last] -= is_found
        yield is_found
