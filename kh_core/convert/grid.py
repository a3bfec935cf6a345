"""Cells as Markdown tables, each with one header row, whichever format they came from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from kh_core.base.figures import columns_of_figures, has_figures, header_depth, is_figure
from kh_core.convert.escaping import as_paragraph
from kh_core.convert.markdown import pipe_table

Row = dict[int, str]  # the cells that are not empty, by column

_NUMBER = re.compile(r"\W*\d[\d\W]*")
_OPENS_A_FIGURE = frozenset(("$", "€", "£", "¥", "₹", "US$", "(", "$("))
_CLOSES_A_FIGURE = frozenset((")", "%", ")%", "%)"))
_WIDEST_SPAN = 1000
"""No cell is repeated beyond this column."""
_LONGEST_REPEATED = 200


class Merged(str):
    """A cell's text in a further column that the cell covers."""

    __slots__ = ()


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


def spread(rows: Iterable[Iterable[Cell]]) -> Iterator[Row]:
    """Puts each cell in the next free place of its row, and repeats it in all the places that it covers."""
    hanging: dict[int, tuple[int, str]] = {}  # by column: the last row that a cell above covers, and its text
    for number, cells in enumerate(rows):
        hanging = {column: held for column, held in hanging.items() if held[0] >= number}
        column = 0
        for cell in cells:
            while column in hanging:
                column += 1
            for further in range(max(1, min(cell.columns, _WIDEST_SPAN - column))):
                hanging[column] = (number + cell.rows - 1, Merged(cell.text) if further else cell.text)
                column += 1
        yield {column: text for column, (_, text) in sorted(hanging.items()) if text}


def table_markdown(rows: Iterable[Row], header_rows: int = 0) -> str:
    """One table, under any title rows. `header_rows` is how many rows the file itself marks as its header."""
    listed = list(rows)
    header_rows = sum(map(bool, listed[:header_rows]))
    cells = _with_whole_figures(_in_columns([row for row in listed if row]))
    titles: list[str] = []
    while len(cells) > 2 and _is_title(cells[0]):
        titles.append(as_paragraph(cells.pop(0)[0]))
    if not cells:
        return ""
    depth = _depth(cells, header_rows - len(titles))
    return "\n\n".join([*titles, pipe_table([_joined(cells[:depth], len(cells[0])), *map(_entry, cells[depth:])])])


def grid_markdown(rows: Iterable[Row]) -> str:
    """A sheet as titles and tables, the same with or without empty rows and columns."""
    blocks: list[str] = []
    table: list[Row] = []
    columns: set[int] = set()
    lone: list[Row] = []  # single cells after a gap: titles or notes, unless the table then carries on
    after_gap = True
    for row in rows:
        if not row:
            after_gap = True
        elif after_gap and len(own_cells(row.values())) <= 1:
            lone.append(row)
        else:
            if after_gap and (not table or _is_header(row, table, columns)):
                over_columns = [lone.pop()] if lone and len(lone[-1]) > 1 and min(lone[-1]) > min(row) else []
                blocks += [table_markdown(table), *_lines(lone)]
                table, columns, lone = [], set(), over_columns
            table += [*lone, row]
            columns.update(row, *lone)
            lone, after_gap = [], False
    return "\n\n".join(filter(None, [*blocks, table_markdown(table), *_lines(lone)]))


def with_gaps(rows: dict[int, Row]) -> Iterator[Row]:
    """Numbered rows in order, with one empty row for each gap between them."""
    for number in sorted(rows):
        if number - 1 not in rows:
            yield {}
        yield rows[number]


def own_cells(cells: Iterable[str]) -> list[str]:
    """The cells that start in their column."""
    return [cell for cell in cells if cell and type(cell) is not Merged]


def _lines(rows: list[Row]) -> list[str]:
    return [as_paragraph(cell) for row in rows for cell in own_cells(row.values())]


def _is_header(row: Row, table: list[Row], columns: set[int]) -> bool:
    """Whether a row after a gap starts a new table: it has no numbers, and other columns or words under numbers."""
    if numbers := [column for column, cell in row.items() if _NUMBER.fullmatch(cell)]:
        are_years = len(numbers) > 1 and not any(map(is_figure, row.values()))
        return not row.keys() & columns or (are_years and all(is_figure(table[-1].get(at, "")) for at in numbers))
    under_numbers = [column for column, cell in table[-1].items() if _NUMBER.fullmatch(cell) and column in row]
    return bool(under_numbers) or not row.keys() <= columns


def _in_columns(rows: list[Row]) -> list[list[str]]:
    """Only the columns in which some cell starts."""
    starts: set[int] = set()
    for row in rows:
        if not row.keys() <= starts:
            starts.update(column for column, cell in row.items() if type(cell) is not Merged)
    columns = sorted(starts)
    return [[row.get(column, "") for column in columns] for row in rows]


def _with_whole_figures(rows: list[list[str]]) -> list[list[str]]:
    """Accounts are typeset with currency signs and closing brackets in columns of their own."""
    if not any(cell in _OPENS_A_FIGURE or cell in _CLOSES_A_FIGURE for row in rows[:100] for cell in row):
        return rows
    column = 2
    while column < len(rows[0]):
        pairs = [own for row in rows if len(own := own_cells(row[column - 1 : column + 1])) == 2]
        if pairs and all(left in _OPENS_A_FIGURE or right in _CLOSES_A_FIGURE for left, right in pairs):
            for row in rows:
                row[column - 1 : column + 1] = ["".join(own_cells(row[column - 1 : column + 1])) or row[column - 1]]
        else:
            column += 1
    return rows


def _is_title(row: list[str]) -> bool:
    """Whether the row is one cell, merged across the table."""
    return len(row) > 1 and type(row[1]) is Merged and len(own_cells(row)) == 1


def _depth(rows: list[list[str]], declared: int) -> int:
    """How many rows make the header. A table that starts with figures has none."""
    if declared < 1 and has_figures(rows[0]):
        counted = [rows[0][column] for column in columns_of_figures(rows[1:20])]
        if any(map(is_figure, counted)) and not any(character.isalpha() for cell in counted for character in cell):
            return 0
    depth = declared if 0 < declared < len(rows) else 1
    depth = next((number for number in range(1, depth) if _is_title(rows[number])), depth)  # it names a group of rows
    while depth < len(rows) - 1 and _divides(rows[depth - 1], rows[depth]):
        depth += 1
    return header_depth(rows, depth)


def _divides(above: list[str], row: list[str]) -> bool:
    """Whether the row names the columns under merged cells, and has nothing of its own elsewhere."""
    spanned = {at for column, cell in enumerate(above) if type(cell) is Merged for at in (column - 1, column)}
    return (
        any(type(upper) is Merged and own_cells([cell]) for upper, cell in zip(above, row, strict=True))
        and all(
            column in spanned or not above[column] or cell in ("", above[column]) for column, cell in enumerate(row)
        )
        and not has_figures(row)
    )


def _joined(header: Sequence[list[str]], width: int) -> list[str]:
    """Each column's names from the top down. Where cells cannot be merged, a name also covers the gaps after it."""
    for upper, lower in pairwise(header):
        if not any(type(cell) is Merged for cell in upper):
            for column in range(2, width):
                if not upper[column] and lower[column] and lower[column - 1]:
                    upper[column] = upper[column - 1]
    return [" ".join(name for name, _ in groupby(row[at] for row in header if row[at])) for at in range(width)]


def _entry(row: list[str]) -> list[str]:
    """A merged cell is repeated, unless it is a whole row or a paragraph."""
    if Merged not in map(type, row):
        return row
    longest = 0 if _is_title(row) else _LONGEST_REPEATED
    return ["" if type(cell) is Merged and len(cell) > longest else cell for cell in row]
