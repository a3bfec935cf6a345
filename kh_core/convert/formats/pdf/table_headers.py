"""Which of a table's lines are its header, and which columns each heading speaks for."""

from collections.abc import Sequence
from itertools import pairwise

from kh_core.convert.formats.pdf.cells import UNITS, Line, has_year, is_amount, is_figure
from kh_core.convert.formats.pdf.lines import WRAP, Piece, around
from kh_core.convert.formats.pdf.table_columns import parted, span, under

_MOST_LINES = 10
_LONGEST_HEADING = 70  # characters in one line


def header_length(lines: list[Line], edges: Sequence[Piece]) -> int:
    """A table of figures has its header above the first of them. In one of words, a rule or the type ends it."""
    first = next((number for number, line in enumerate(lines) if line.amounts), len(lines))
    values = [cell for line in lines[first:] for cell in line.cells[1:]]
    if first <= _MOST_LINES and 2 * sum(is_figure(cell.text) for cell in values) > len(values):
        row = lines[first]
        while first and _names_group(lines[first - 1], row):
            first -= 1
        return first
    count = _worded_header_length(lines[: min(first, _MOST_LINES) + 1], edges)
    cells = [cell for line in lines[:count] for cell in line.cells]
    is_row = any(len(cell.text) > _LONGEST_HEADING or is_amount(cell.text) for cell in cells)
    return 0 if is_row else min(count, first, len(lines) - 1)


def _names_group(line: Line, row: Line) -> bool:
    is_on_the_left = line.box.left < row.cells[0].right or line.box.right < row.amounts[0].left - 3 * line.box.height
    return len(line.cells) == 1 and is_on_the_left and not UNITS.fullmatch(line.box.text)


def _worded_header_length(top: list[Line], edges: Sequence[Piece]) -> int:
    margin = min(line.box.left for line in top) + 20
    for number, (above, line) in enumerate(pairwise(top), 1):
        is_ruled = any(above.box.middle < edge.top < line.box.middle and edge.left < margin for edge in edges)
        is_lighter = above.cells[-1].style.is_bold and not line.cells[-1].style.is_bold
        if (is_ruled or is_lighter) and any(earlier.is_row for earlier in top[:number]):
            return number
    return next((number for number, line in enumerate(top, 1) if line.is_row and line.box.left < margin), 1)


def header_row(lines: list[Line], columns: list[Piece], rules: Sequence[Piece]) -> list[str]:
    """One heading for each column: all that stands over it, from the top down."""
    stacks: list[list[str]] = [[] for _ in columns]
    floor = float("inf")
    for line in reversed(lines):
        cells = line.cells if _gives_units(line, columns) else parted(line, columns)
        beneath = [rule for rule in rules if line.box.middle < rule.top < min(floor, line.box.bottom + line.box.height)]
        below = [" ".join(stack) for stack in stacks]
        spans = [(0, 0)] if _gives_units(line, columns) else _spans(cells, columns, beneath, below)
        for cell, (first, last) in reversed(list(zip(cells, spans, strict=True))):
            for stack in stacks[first : last + 1]:
                stack.insert(0, cell.text)
        floor = line.box.middle
    return [WRAP.join(stack) for stack in stacks]


def _gives_units(line: Line, columns: list[Piece]) -> bool:
    """Units that are centred over all the figures are said once, in the first column."""
    is_units = len(line.cells) == 1 and len(columns) > 2 and UNITS.fullmatch(line.box.text)
    return bool(is_units) and abs(around(columns[1:]).centre - line.box.centre) < 3 * line.box.height


def _spans(cells: list[Piece], columns: list[Piece], rules: list[Piece], below: list[str]) -> list[tuple[int, int]]:
    """`below` has what the lower lines of the header say of each column."""
    spans = [span(cell, columns) for cell in cells]
    spans = [
        (0, 0) if first == 0 and cell.left < columns[0].centre else (first, last)
        for cell, (first, last) in zip(cells, spans, strict=True)
    ]
    headings = [number for number, (_, last) in enumerate(spans) if last > 0]
    if len(headings) >= len(columns) - 1:
        return (
            [(number, number) for number in range(len(columns) - len(cells), len(columns))]
            if len(cells) <= len(columns)
            else spans
        )
    groups = _repeating_groups([cells[number] for number in headings], columns, below)
    for place, number in enumerate(headings):
        least = spans[number - 1][1] + 1 if number else 1
        most = spans[number + 1][0] - 1 if number + 1 < len(spans) else len(columns) - 1
        ruled = _ruled_span(cells[number], [cells[other] for other in headings], columns, rules, any(below))
        if ruled and (ruled[0] < ruled[1] or not any(below)):
            spans[number] = ruled
        elif groups:
            spans[number] = groups[place]
        elif any(below) or len(headings) == 1:
            # A rule under an upper heading may be drawn in pieces, one for each column.
            is_ruled = [any(rule.overlap(column) > 0 for rule in rules) for column in columns]
            takes = is_ruled if ruled else [text.isdigit() for text in below]
            spans[number] = _centred_span(cells[number], columns, range(least, most + 1), takes)
    return spans


def _ruled_span(
    cell: Piece, headings: list[Piece], columns: list[Piece], rules: list[Piece], is_upper: bool
) -> tuple[int, int] | None:
    """The columns of a rule that underlines this heading alone."""
    for rule in rules:
        if rule.left < cell.centre < rule.right and sum(rule.overlap(other) > 0 for other in headings) == 1:
            met = [number for number, column in enumerate(columns) if rule.overlap(column) > column.width / 2]
            if met and met[0] > 0 and (is_upper or len(met) == 1 or abs(rule.centre - cell.centre) < cell.height):
                return met[0], met[-1]
    return None


def _repeating_groups(headings: list[Piece], columns: list[Piece], below: list[str]) -> list[tuple[int, int]]:
    """Equal shares of the columns, where the headings below repeat under each of these, or are all years."""
    named = [number for number, text in enumerate(below) if text and number]
    if not headings or not named or len(named) % len(headings) or len(named) == len(headings):
        return []
    size = len(named) // len(headings)
    groups = [named[start : start + size] for start in range(0, len(named), size)]
    texts = {tuple(below[number] for number in group) for group in groups}
    is_regular = len(texts) == 1 < len(groups) or all(has_year(below[number]) for number in named)
    fits = all(
        columns[group[0] - 1].right < heading.centre < columns[group[-1]].right
        for heading, group in zip(headings, groups, strict=True)
    )
    return [(group[0], group[-1]) for group in groups] if is_regular and fits else []


def _centred_span(cell: Piece, columns: list[Piece], free: range, takes: list[bool]) -> tuple[int, int]:
    """The widest run of columns that the heading is centred over. One that fits a column spreads only by `takes`."""
    first, last = span(cell, columns)
    first = max(first, 1)
    lefts, rights = range(min(free.start, first), first + 1), range(last, max(free.stop, last + 1))
    choices = [(left, right) for left in lefts for right in rights]
    if first == last and under(cell, columns):
        choices = [(left, right) for left, right in choices if left == right or all(takes[left : right + 1])]

    def offset(ends: tuple[int, int]) -> float:
        return abs((columns[ends[0]].left + columns[ends[1]].right) / 2 - cell.centre)

    best = min(map(offset, choices))
    return max((ends for ends in choices if offset(ends) <= best + cell.height), key=lambda ends: ends[1] - ends[0])
