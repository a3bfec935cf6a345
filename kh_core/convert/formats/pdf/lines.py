"""Positioned pieces of text, put back into rows and paragraphs."""

from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from kh_core.base.words import letters_of
from kh_core.convert.markdown import raised

WRAP = "\v"  # stands where a line ran out of room, until the document's spelling can settle the hyphens there

_LEFT = attrgetter("left")


class Style(NamedTuple):
    """Text that OCR read has none."""

    size: float = 0
    font: str = ""
    colour: str = ""
    is_bold: bool = False
    is_italic: bool = False
    is_fixed_width: bool = False
    is_turned: bool = False
    tagged_level: int = 0  # of the heading that the file's tags say it is


class Piece(NamedTuple):
    """Measured from the page's top left."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    style: Style = Style()

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    def holds(self, other: "Piece") -> bool:
        """Whether the centre of the other lies within this one."""
        return (
            2 * self.top <= other.top + other.bottom <= 2 * self.bottom
            and 2 * self.left <= other.left + other.right <= 2 * self.right
        )

    def overlap(self, other: "Piece") -> float:
        """How much of the page's width the two share. It is negative where there is a gap between them."""
        return min(self.right, other.right) - max(self.left, other.left)

    def meets(self, other: "Piece") -> bool:
        return self.top < other.bottom and other.top < self.bottom and self.overlap(other) > 0


def around(pieces: Iterable[Piece], text: str = "") -> Piece:
    """The smallest box that takes in all of the pieces."""
    _, lefts, tops, rights, bottoms, styles = zip(*pieces, strict=True)
    return Piece(text, min(lefts), min(tops), max(rights), max(bottoms), styles[len(styles) // 2])


def letters(text: str) -> str:
    return letters_of(text).casefold()


def is_mid_sentence(text: str) -> bool:
    """Whether it starts with a small letter, or with one of a script that has no capitals."""
    return text[:1].isalpha() and not text[0].isupper()


def rows(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Neighbours in the given order that are level with each other, each row from left to right."""
    found: list[list[Piece]] = []
    for piece in pieces:
        if found and abs(piece.middle - found[-1][-1].middle) < max(piece.height, found[-1][-1].height) / 2:
            found[-1].append(piece)
        else:
            found.append([piece])
    return [sorted(row, key=_LEFT) for row in found]


def lines_of(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Pieces in any order, as lines from the top down. A raised or lowered piece stays in its line."""
    found: list[list[Piece]] = []
    floor = float("-inf")
    for piece in sorted(pieces, key=lambda piece: piece.top + piece.bottom):
        if piece.top + 0.4 * (piece.bottom - piece.top) < floor:
            found[-1].append(piece)
        else:
            found.append([piece])
            floor = piece.bottom
    return [sorted(line, key=_LEFT) for line in found]


def spaced(line: list[Piece]) -> str:
    """A line's words, with no space where a change of font has cut one in two."""
    text = [line[0].text]
    for before, word in pairwise(line):
        gap, height = word.left - before.right, before.bottom - before.top
        if word.text in ",." and gap < height / 2.5:
            text.append(word.text)
        elif gap > height / 5 or abs(gap) >= height / (5 if word.text[0] in ".,)" else 12):
            text += " ", word.text
        elif before.text[-1].isdigit() and word.bottom < before.bottom - height / 4:
            text.append(raised(word.text))
        else:
            text.append(word.text)
    return "".join(text)


def paragraphs(lines: Iterable[tuple[Piece, str]]) -> str:
    """Lines, each given with one of its pieces, with a blank line wherever the page has a gap."""
    text: list[str] = []
    above = None
    for piece, line in lines:
        if above:
            text.append("\n" if 0 < piece.middle - above.middle < 1.8 * max(piece.height, above.height) else "\n\n")
        text.append(line)
        above = piece
    return "".join(text)
