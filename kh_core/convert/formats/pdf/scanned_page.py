"""The lines that OCR read, as a page of words for the layout pass."""

import re
from typing import NamedTuple

from kh_core.convert.formats.pdf.lines import Piece
from kh_core.convert.formats.pdf.page import Page

UNREADABLE = (
    "OCR cannot read the print, which is illegible or in a script that its model lacks: "
    "scan it again, or name a model for the script in conversion.ocr_model"
)
PARTLY_READ = f"in some lines, {UNREADABLE}"

_WORD = re.compile(r"\S+")
_LEADER = re.compile(r"[.…·]{3,}")
_WHOLE_FIGURE = re.compile(r"\W*\d+(?:[.,]\d+)+\W*")


class Reading(NamedTuple):
    """What OCR made of a picture. Garbage is never among the lines."""

    lines: list[Piece]
    has_unreadable: bool = False


def scanned_page(number: int, lines: list[Piece]) -> Page:
    words = [word for line in lines for word in _words(line)]
    width, height = max(line.right for line in lines), max(line.bottom for line in lines)
    return Page(number, width, 1.2 * height, words, keeps_lines=True)


def _words(line: Piece) -> list[Piece]:
    """Each takes its share of the line. Figures from narrow columns come as one line, and are set apart."""
    letter = line.width / len(line.text)
    words: list[Piece] = []
    for found in _WORD.finditer(_LEADER.sub(lambda dots: " " * len(dots[0]), line.text)):
        left = line.left + letter * found.start()
        if words and left - words[-1].right < 2.5 * letter:
            are_figures = _WHOLE_FIGURE.fullmatch(words[-1].text) and _WHOLE_FIGURE.fullmatch(found[0])
            words[-1] = words[-1]._replace(right=left - line.height * (0.5 if are_figures else 0.25))
        words.append(line._replace(text=found[0], left=left, right=line.left + letter * found.end()))
    return words
