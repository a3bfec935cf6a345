"""A page as words, each with its place and its type."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import pypdfium2
from liteparse import AnnotationRect, ParsedPage, StructureTreeElement, TextItem, VectorGraphics

from kh_core.convert.formats.pdf.blocks import Block
from kh_core.convert.formats.pdf.drawing import Drawing, drawing_of
from kh_core.convert.formats.pdf.lines import Piece, Style, around
from kh_core.convert.formats.pdf.right_to_left import has_right_to_left
from kh_core.convert.markdown import raised

_BOLD = re.compile(r"(?i:bold|black|heavy|demi|-medi(?!um))|Bd|BX|CMB\d")
_ITALIC = re.compile(r"(?i:ital|obli)|It$|(?:CM|SF)TI")
_FIXED_WIDTH = re.compile(r"(?i:courier|mono(?!type)|consol|menlo|typewriter)|(?:CM|SF)TT|NimbusMon")
_HEADING_TAG = re.compile(r"H([1-6])")
_LEADER = re.compile(r"(?: ?[.…·]){4,}")
_ACCENTS = dict(
    zip("¨´`ˆ˜¯˘˙˚˝ˇ¸˛", "\u0308\u0301\u0300\u0302\u0303\u0304\u0306\u0307\u030a\u030b\u030c\u0327\u0328", strict=True)
)
_LOOSE_ACCENT = re.compile(r"([¨ˆ˜¯˘˙˚˝ˇ¸˛]|´(?![st]\b)|(?<=[^\W\d_])`(?=[aeiou]))([^\W\d_])")


@dataclass
class Page:
    number: int
    width: float
    height: float
    words: list[Piece]
    drawing: Drawing = field(default_factory=Drawing)
    before: list[Block] = field(default_factory=list)  # what is not laid out with the words, such as a running header
    after: list[Block] = field(default_factory=list)
    keeps_lines: bool = False

    def words_in(self, box: Piece) -> list[Piece]:
        return list(filter(box.holds, self.words))


def piece(text: str, box: AnnotationRect | TextItem) -> Piece:
    return Piece(text, box.x, box.y, box.x + box.width, box.y + box.height)


def page_of(parsed: ParsedPage, pdf: pypdfium2.PdfDocument) -> Page:
    levels = dict(_tagged_levels(parsed.structure_tree.roots if parsed.structure_tree else (), 0))
    words: list[Piece] = []
    for item in parsed.text_items:
        if item.text.strip():
            words += _words(item, _style_of(item, levels.get(item.mcid, 0)))
    if any(word.style.is_turned and " " in word.text for word in words):
        plain = pdf[parsed.page_num - 1].get_textpage().get_text_range()
        words = [_respaced(word, plain) if word.style.is_turned else word for word in words]
    drawing = drawing_of(parsed.vector_graphics or VectorGraphics([], []))
    return Page(parsed.page_num, parsed.width, parsed.height, words, drawing)


def _tagged_levels(elements: Iterable[StructureTreeElement], level: int) -> Iterator[tuple[int | None, int]]:
    for element in elements:
        own = int(tag[1]) if (tag := _HEADING_TAG.fullmatch(element.type)) else level
        yield from ((mark, own) for mark in element.marked_content_ids if own)
        yield from _tagged_levels(element.children, own)


def _style_of(item: TextItem, level: int) -> Style:
    size = item.font_height or 0
    # liteparse gives the slant of a made-up italic as a rotation, but its box is only one line high.
    is_turned = (30 if item.height < 1.45 * size else 3) < item.rotation % 360 < 357
    if not is_turned and not item.height / 4 < size < 2 * item.height:  # a font of bitmaps has a scale of its own
        size = item.height / 1.15
    return _style(round(2 * size) / 2, item.font_name or "", item.font_weight or 0, item.fill_color, is_turned, level)


@lru_cache(maxsize=1024)
def _style(size: float, font: str, weight: int, colour: str | None, is_turned: bool, level: int) -> Style:
    font = font.rpartition("+")[2]
    is_bold = weight >= 700 or bool(_BOLD.search(font))
    return Style(
        size, font, colour or "", is_bold, bool(_ITALIC.search(font)), bool(_FIXED_WIDTH.search(font)), is_turned, level
    )


def _words(item: TextItem, style: Style) -> list[Piece]:
    """With a gap for each space, which an italic letter's box can reach over, and without dot leaders."""
    text = item.text.strip()
    if len(item.words) < 2 or style.is_turned or has_right_to_left(text):
        words = [Piece(text, item.x, item.y, item.x + item.width, item.y + item.height, style)]
    else:
        words = []
        limit, gap = math.inf, item.height / 8
        for word in reversed(item.words):
            right = word.x + word.width
            words.append(
                Piece(
                    word.text, word.x, word.y, limit if word.x < limit < right else right, word.y + word.height, style
                )
            )
            limit = word.x - gap
        words.reverse()
        if len(words) > len(text.split()):
            words = _rejoined(words, text)
    if item.height > 1.7 * style.size and not style.is_turned:  # a font of symbols would reach into the next line
        words = [
            word._replace(top=word.middle - 0.6 * style.size, bottom=word.middle + 0.6 * style.size) for word in words
        ]
    if ("...." in text or ". . . ." in text or "……" in text) and _LEADER.search(text):
        words = [part for word in words for part in _without_leader(word)]
        if ". . . ." in text:
            words = [
                word._replace(text=word.text.removesuffix(".")) if f"{word.text} . . ." in text else word
                for word in words
            ]
    if (not text.isascii() or "`" in text) and _LOOSE_ACCENT.search(text):
        words = [word._replace(text=_LOOSE_ACCENT.sub(_accented, word.text)) for word in words]
    return words


def _rejoined(words: list[Piece], text: str) -> list[Piece]:
    """liteparse's boxes also part at some punctuation, where its text has no space.

    Between two letters or digits on one line they part only at a real space, which the text drops if it is narrow.
    """
    joined: list[Piece] = []
    end = 0
    for word in words:
        start = text.find(word.text, end)
        if joined and start == end and _is_rest_of(joined[-1], word):
            is_raised = joined[-1].text[-1].isdigit() and word.bottom < joined[-1].bottom - word.height / 4
            joined[-1] = around([joined[-1], word], joined[-1].text + (raised(word.text) if is_raised else word.text))
        else:
            joined.append(word)
        end = max(start, end) + len(word.text)
    return joined


def _is_rest_of(before: Piece, word: Piece) -> bool:
    is_new_word = (before.text[-1] + word.text[0]).isalnum() and abs(word.bottom - before.bottom) < word.height / 20
    return word.left - before.right < word.height / 3 and not is_new_word


def _without_leader(word: Piece) -> Iterator[Piece]:
    """What stands on either side of the dots. A letter is taken to be twice as wide as a dot."""
    before, *rest = _LEADER.split(word.text.replace("…", "..."))
    if not word.text.strip(".…"):
        return
    if not rest:
        yield word
        return
    after = " ".join(rest).strip()
    letter = 2 * word.width / (len(word.text) + len(before) + len(after))
    if before:
        yield word._replace(text=before, right=word.left + letter * len(before))
    if after:
        yield word._replace(text=after, left=word.right - letter * len(after))


def _accented(found: re.Match[str]) -> str:
    """TeX draws an accent and then the letter under it."""
    letter = unicodedata.normalize("NFC", found[2].replace("ı", "i") + _ACCENTS[found[1]])
    return letter if len(letter) == 1 else found[0]


def _respaced(word: Piece, plain: str) -> Piece:
    """liteparse puts spaces inside the words of text that is still on its side. PDFium's own text has none."""
    found = None if word.text in plain else re.search(" ?".join(map(re.escape, word.text.split())), plain)
    return word._replace(text=found[0]) if found else word
