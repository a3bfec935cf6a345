"""Tells a table's figures from the words and years that name its columns."""

import re
from collections.abc import Iterable, Sequence

_FIGURE = re.compile(r"[-+−–(<>~≈ ]*+(?:[A-Z]{0,2}[$€£¥₹])?[-−( ]*+[.,]?\d[\d.,'’ ]*+(?:[eE][-+]?\d+)?[ %)$€£¥₹*]*")
_PERIOD = re.compile(r"(?:19|20)\d\d[ *]*|\d\d?\.\d\d?\.(?:19|20)\d\d")
_MOST_HEADER_ROWS = 5
_ROWS_JUDGED = 12


def is_figure(cell: str) -> bool:
    """Whether the cell is an amount. A year or a date is not, since it so often names a column."""
    return _FIGURE.fullmatch(cell) is not None and not _PERIOD.fullmatch(cell)


def has_figures(row: Iterable[str]) -> bool:
    """Three or more numbers that count up by one are weeks, sizes or the like, and not amounts."""
    figures = list(filter(is_figure, row))
    if len(figures) > 2 and all(figure.isdecimal() and len(figure) < 3 for figure in figures):
        return any(int(figure) != number for number, figure in enumerate(figures, min(1, int(figures[0]))))
    return bool(figures)


def columns_of_figures(rows: Sequence[Sequence[str]]) -> list[int]:
    """The columns in which most of the first cells are figures."""
    columns = ([cell for cell in column if cell] for column in zip(*rows[:_ROWS_JUDGED], strict=False))
    return [number for number, cells in enumerate(columns) if 2 * sum(map(is_figure, cells)) > len(cells)]


def header_depth(rows: Sequence[Sequence[str]], depth: int = 1) -> int:
    """How many rows name the columns, given that the first `depth` do."""
    while depth < min(_MOST_HEADER_ROWS, len(rows) - 1) and _names_columns(rows, depth):
        depth += 1
    return depth


def _names_columns(rows: Sequence[Sequence[str]], number: int) -> bool:
    """Whether the row has words or years over the figures, and cannot be an entry whose figures are missing."""
    above, row = rows[number - 1], rows[number]
    if len(row) != len(above) or any(map(is_figure, row)):
        return False
    gaps = [column for column, name in enumerate(above) if column and not name]
    if all(row) and len(gaps) > 1 and any(above[gaps[0] :]):  # each name above heads several columns
        return True
    counted = columns_of_figures(rows[number + 1 : number + 1 + _ROWS_JUDGED])
    named = [
        column for column in counted if column < len(row) and row[column].strip("-–—. ") not in ("", above[column])
    ]
    if 2 * len(named) <= len(counted) or named == [0] or set(row[1:]) == {row[0]}:
        return False
    return (
        row[0] in ("", above[0])
        or 0 in named
        or any(column and above[column] == above[column - 1] for column in named)
        or any(cell and not name for name, cell in zip(above[1:], row[1:], strict=True))
        or all(row[column][0] in "([" for column in named)
    )
