"""A line's words as cells, and what a cell holds."""

import re
from operator import sub
from typing import NamedTuple

from kh_core.convert.formats.pdf.lines import Piece, around, is_mid_sentence, spaced

_NOTE = r"(?: ?\(\w{1,2}\))*"
_UNIT = r"(?: ?(?:[a-zKMB]|bn|bps?|pp|pts?|years?|yrs|days|months|[mb]illion)\)?)?"
_FIGURE = re.compile(
    rf"(?:[A-Z]{{1,2}}(?=\$))?[\W_]*+\d[\d\W]*{_UNIT}{_NOTE}"
    rf"|[$£€¥ ]*(?:[-–—−‡†#*]+ ?%?|[ivx]{{2,5}}|\(?(?:X|N/?[AM]|n/[am]|n\.[am]\.|nm)\)?){_NOTE}"
)
_YEAR = r"(?:19|20)\d\d"
_PERIOD = re.compile(
    rf"(?:{_YEAR}(?: ?[-–—/] ?(?:{_YEAR}|\d\d))?|\d\d/\d\d|\d\d?[/.]\d\d?[/.](?:\d\d|{_YEAR})|{_YEAR}-\d\d-\d\d"
    rf"|(?:[<>] ?|\d\d? ?[-–] ?)\d\d?(?: years?)?)[a-z*,]*{_NOTE}|\(?\d\d\+(?: years)?\)?|\(?[$£€¥]? ?['’]?000s?\)?"
)
UNITS = re.compile(r"\((?:\S+\s){0,3}(?:thousands|millions|billions)\b.*\)", re.IGNORECASE)
BULLET = re.compile(r"[•●○◦▪■□◆♦·∙‣⁃➢➤►▶✓–—\-\ue000-\uf8ff]")
NUMBERING = re.compile(r"\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,5}|[IVX]{2,5})[.)]|\d{1,2}(?:\.\d{1,2})+\.?|\[\d{1,3}\]")
_MARKER = re.compile(
    rf"{NUMBERING.pattern}|[*†+]*\(?\d\d?(?:\.\d{{1,3}})+\)?[*†+#]*|\d\d?|[^\sA-Z]|[*†‡]+|(?:\(\w\))+|\[[x ]\]"
    r"|(?i:item|note|section|table|figure|chapter|part|article|appendix|example) (?:[A-Z]?[\d.-]+\w?|[IVX]+|[A-Z])[.:]?"
)
DIVISIONS = (
    re.compile(r"(?i:part|book|title|teil|partie|parte)\s+(?:[IVX]+|\d+)\b"),
    re.compile(
        r"(?i:chapter|item|article|appendix|annex|schedule|kapitel|chapitre|capítulo)\s+(?:[IVX]+\b|\d+|[A-Z]\b)|第.{1,3}章"
    ),
    re.compile(r"(?i:note|section)\s+\d+|第.{1,3}[节節]"),
)
_PRICE = re.compile(r"[$£€¥] ?\d[\d,.]{2,}[^A-Z]{0,14}")
CURRENCY = frozenset(["$", "£", "€", "¥", "US$", "($", "$("])
_CLOSING = re.compile(r"\)%?|%\)?|x|bps|pts|(?:\([a-z]\))+")
_STOPS = frozenset(",.)")
_COLUMN_GAP = 0.6  # of the line's height; a space is about a quarter
_FIGURE_GAP = 0.33


class Line(NamedTuple):
    box: Piece
    words: list[Piece]
    cells: list[Piece]
    amounts: list[Piece]  # none, unless there are enough to make it a row of figures

    @property
    def is_item(self) -> bool:
        """Whether all that parts it is the gap after a bullet or a number."""
        return len(self.cells) == 2 and not self.amounts and _MARKER.fullmatch(self.cells[0].text) is not None

    @property
    def is_row(self) -> bool:
        return len(self.cells) > 1 and not self.is_item

    @property
    def is_code(self) -> bool:
        return all(word.style.is_fixed_width for word in self.words)


def line_of(words: list[Piece]) -> Line:
    cells = phrases(words)
    amounts = [cell for cell in cells[1:] if is_amount(cell.text)]
    box = cells[0] if len(cells) == 1 else around(cells, " ".join(cell.text for cell in cells))
    is_numbering = len(amounts) > 2 and all(cell.text == str(number) for number, cell in enumerate(amounts, 1))
    return Line(box, words, cells, amounts if 3 * len(amounts) >= len(cells) - 1 and not is_numbering else [])


def is_figure(text: str) -> bool:
    """Whether a cell holds a number, or a sign that stands for one."""
    return _FIGURE.fullmatch(text) is not None


def is_amount(text: str) -> bool:
    """Whether a cell holds a figure that could not head a column, as a year, a date or a range can."""
    return (is_figure(text) or bool(_PRICE.fullmatch(text))) and not _PERIOD.fullmatch(text)


def has_year(text: str) -> bool:
    return re.search(rf"\b{_YEAR}\b", text) is not None


def phrases(line: list[Piece]) -> list[Piece]:
    """A line's words, parted at gaps that are wider than a space. A figure keeps its signs, however far they stand."""
    if len(line) == 1:
        return line
    texts, lefts, tops, rights, bottoms, _ = zip(*line, strict=True)
    middle = line[len(line) // 2]
    height, gaps = middle.height, list(map(sub, lefts[1:], rights))
    is_plain = height / 5 < min(gaps) and max(gaps) <= _COLUMN_GAP * height and _STOPS.isdisjoint(texts)
    if is_plain and texts[0][0].isalpha() and len(texts[0]) > 1:  # most lines, which need no look at each word
        return [Piece(" ".join(texts), lefts[0], min(tops), max(rights), max(bottoms), middle.style)]
    widest_space = _widest_space(line, gaps, height)
    groups = [[line[0]]]
    for number, (word, gap) in enumerate(zip(line[1:], gaps, strict=True), 1):
        if gap > _FIGURE_GAP * height or word.text[0] == "$":
            starts_words = number < len(gaps) and gaps[number] < widest_space and line[number + 1].text.isalpha()
            closes_figure = not starts_words and gap < 3 * height and _closes(groups[-1][-1], word)
            if not closes_figure and _are_apart(groups[-1], word, gap > widest_space):
                groups.append([])
        groups[-1].append(word)
    return [group[0] if len(group) == 1 else around(group, _text(group)) for group in groups]


def _widest_space(line: list[Piece], gaps: list[float], height: float) -> float:
    usual = _COLUMN_GAP * height
    if line[0].style.is_fixed_width:
        usual = max(usual, 1.3 * line[0].width / len(line[0].text))
    is_even = len(gaps) > 2 and usual < max(gaps) < min(2.3 * min(gaps), 2 * height)
    is_justified = is_even and 2 * sum(is_mid_sentence(word.text) for word in line) >= len(line)
    return max(gaps) if is_justified else usual


def _closes(before: Piece, word: Piece) -> bool:
    return bool(_CLOSING.fullmatch(word.text)) and (is_amount(before.text) or bool(_CLOSING.fullmatch(before.text)))


def _are_apart(group: list[Piece], word: Piece, is_wide: bool) -> bool:
    before = group[-1]
    if before.text in CURRENCY and is_figure(word.text) and word.text not in CURRENCY:
        return False
    if len(group) == 1 and BULLET.fullmatch(before.text) and not is_figure(word.text) and word.text not in CURRENCY:
        return is_wide and word.left - before.right > 4 * word.height
    if is_wide:
        return True
    is_number = all(is_figure(each.text) or each.text in CURRENCY or each.text in ")%" for each in (*group, word))
    return is_number and not before.text.endswith((",", "-", "–")) and word.text not in "-–"


def _text(group: list[Piece]) -> str:
    text = spaced(group)
    return text.replace(" )", ")") if group[-1].text[0] == ")" else text
