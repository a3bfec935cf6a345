"""Arabic and Hebrew pages. PDFium, under liteparse, swaps the letters of a ligature, so they are read by glyph."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from math import inf

from kh_core.convert.formats.pdf.lines import Piece, paragraphs, rows

_LETTER = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# These match a row's directions, one letter for each glyph: see `_direction`.
_FROM_THE_LEFT = re.compile(r"(?=[^R]*L)[LN][^R]*(?<=[LN%])|N(?:,?N)*%?|.")
_NATIVE = r"[\u05d0-\u05ea\u0621-\u064a\u0671-\u06d3\ufb1d-\ufdff\ufe70-\ufefc]"
_CHANGE_OF_SCRIPT = re.compile(rf"(?<=[A-Za-z\d])(?={_NATIVE})|(?<={_NATIVE})(?=[A-Za-z\d])")
# Programs differ on whether a bracket's glyph stands for the one that is seen or the one that was typed.
_BACKWARD_BRACKET = re.compile(r"(?<!\S)[)\]](?=\w)|(?<=\S)[(\[](?![\w(\[])")
_MIRRORED = str.maketrans("()[]", ")(][")


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and _LETTER.search(text) is not None


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and len(_LETTER.findall(text)) > len(text) / 5


def read_right_to_left(data: bytes, known: dict[int, str]) -> Iterator[tuple[int, str]]:
    """`known` has each page's text as PDFium or OCR read it, which stays where the glyphs give fewer letters."""
    from kh_core.convert.formats.pdf.glyphs import glyphs_of

    for number, glyphs in glyphs_of(data, list(known)):
        lines = ((row[0], line) for row in rows(_with_marks(glyphs)) if (line := _line(row)))
        # NFKC turns the shaped forms of letters, which nobody types, into the letters.
        text = unicodedata.normalize("NFKC", paragraphs(lines))
        if len(_LETTER.findall(text)) >= 0.8 * len(_LETTER.findall(known[number])):
            yield number, text


def _with_marks(glyphs: list[Piece]) -> list[Piece]:
    """Puts each vowel mark or joiner after its letter: the nearer of those drawn just before and just after it."""
    letters: list[Piece] = []
    marks: list[Piece] = []
    for glyph in [*glyphs, Piece("", inf, inf, inf, inf)]:
        if glyph.text and all(unicodedata.category(character) in ("Mn", "Cf") for character in glyph.text):
            marks.append(glyph)
            continue
        letters.append(glyph)
        for mark in marks:
            nearest = min(range(len(letters))[-2:], key=lambda at: _distance(mark, letters[at]))
            letters[nearest] = letters[nearest]._replace(text=letters[nearest].text + mark.text)
        marks = []
    return letters[:-1]


def _distance(mark: Piece, letter: Piece) -> float:
    """A mark has no width, and is drawn to the right of where it stands."""
    across = mark.left + mark.height / 5
    return max(letter.left - across, across - letter.right, 0) + abs(letter.middle - mark.middle)


def _line(row: list[Piece]) -> str:
    """A row in logical order: from the right, but with each number and each run of Latin text from the left."""
    seen = [row[0].text]
    for before, glyph in pairwise(row):
        if glyph.left - before.right > glyph.height / 6:
            seen.append(" ")
        if glyph.text != before.text or glyph.left - before.left > glyph.width / 4:  # Bold may be drawn twice over.
            seen.append(glyph.text)
    directions = "".join(map(_direction, seen))
    if "L" in directions and "R" not in directions:
        return " ".join("".join(seen).split())
    runs = ["".join(seen[slice(*run.span())]) for run in _FROM_THE_LEFT.finditer(directions)]
    line = " ".join(_CHANGE_OF_SCRIPT.sub(" ", "".join(reversed(runs))).split())
    return _BACKWARD_BRACKET.sub(lambda bracket: bracket[0].translate(_MIRRORED), line)


def _direction(glyph: str) -> str:
    """L or R for a letter, N for a digit, and a comma or a percent sign for what may stand inside or after a number."""
    kinds = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "CS": ",", "ES": ",", "ET": "%"}
    return kinds.get(unicodedata.bidirectional(glyph.lstrip()[:1] or " "), " ")
