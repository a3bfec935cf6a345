"""Tables whose cells are drawn: tablers finds the cells among the page's rules, and the words are put into them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module

from kh_core.convert.formats.pdf.blocks import Block, Rows
from kh_core.convert.formats.pdf.cells import CURRENCY, Line, is_amount, is_figure, line_of, phrases
from kh_core.convert.formats.pdf.drawing import THICKEST_RULE, Drawing
from kh_core.convert.formats.pdf.lines import WRAP, Piece, around, lines_of, spaced
from kh_core.convert.formats.pdf.table_rows import aligned_rows, unwrapped


def ruled_tables(words: list[Piece], drawing: Drawing) -> tuple[list[Block], list[Piece]]:
    """The tables, and the words that are in none."""
    tables: list[Block] = []
    for cells in _grids(drawing):
        grid = Grid(cells, list(filter(around(cells).holds, words)))
        if not grid.is_table or drawing.has_curve(grid.box):
            continue
        labels = _labels_beside(grid, words)
        lines = list(map(line_of, lines_of([*labels, *grid.words])))
        if not _is_part(grid, lines, words) and not (labels and lines[0].amounts):
            rows = aligned_rows(lines, drawing) if labels or grid.lacks_columns else grid.rows()
            tables.append(Block("table", around(line.box for line in lines), rows=rows))
            taken = {*labels, *grid.words}
            words = [word for word in words if word not in taken]
    return tables, words


def _labels_beside(grid: "Grid", words: list[Piece]) -> list[Piece]:
    """The first column of a table that has rules only around its figures."""
    lines = lines_of(grid.words)
    if 2 * sum(is_figure(phrases(line)[0].text) for line in lines) <= len(lines):
        return []
    beside = lines_of(filter(grid.box._replace(left=0, right=grid.box.left).holds, words))
    is_column = 2 * len(beside) > len(lines) and 2 * sum(len(line) < 6 for line in beside) > len(beside)
    return [word for line in beside for word in line] if is_column else []


def _is_part(grid: "Grid", lines: list[Line], words: list[Piece]) -> bool:
    """Whether the rules box in only some of a table, such as its header, so that alignment must find the whole."""
    strip = grid.box._replace(top=grid.box.bottom, bottom=grid.box.bottom + 4.5 * lines[-1].cells[0].height)
    below = list(map(line_of, lines_of(filter(strip.holds, words))))
    if any(line.amounts for line in lines):
        below = below[:1]
    goes_on = any(len(line.amounts) > 1 or (grid.is_one_row and len(line.cells) > 2) for line in below)
    return goes_on or grid.parts_signs


def _grids(rules: Drawing) -> Iterator[list[Piece]]:
    """The cells of each grid."""
    if len(rules.across) < 2 or not rules.down:
        return
    tablers = import_module("tablers")  # by name, because the way that it imports itself stops mypy
    cells = tablers.find_all_cells_bboxes(
        horizontal_strategy="explicit",
        vertical_strategy="explicit",
        explicit_h_edges=[tablers.Edge("h", rule.left, rule.middle, rule.right, rule.middle) for rule in rules.across],
        explicit_v_edges=[tablers.Edge("v", rule.centre, rule.top, rule.centre, rule.bottom) for rule in rules.down],
        join_y_tolerance=5,
        close_unclosed_boundaries=True,
    )
    for found in tablers.find_tables_from_cells(cells, extract_text=False):
        if len(found.cells) > 1:
            yield [Piece("", *cell.bbox) for cell in found.cells]


class Grid:
    """Drawn cells with their words. A title or a note that is boxed in with the table is no part of it."""

    def __init__(self, cells: list[Piece], words: list[Piece]) -> None:
        self._lefts = sorted({cell.left for cell in cells})
        self._tops = sorted({cell.top for cell in cells})
        self._cell_at = {
            (row, column): cell
            for cell in cells
            for row in range(self._tops.index(cell.top), bisect_right(self._tops, cell.bottom - 1))
            for column in range(self._lefts.index(cell.left), bisect_right(self._lefts, cell.right - 1))
        }
        inside: dict[Piece, list[Piece]] = defaultdict(list)
        for word in words:
            place = bisect_right(self._tops, word.middle) - 1, bisect_right(self._lefts, word.centre) - 1
            if cell := self._cell_at.get(place):
                inside[cell].append(word)
        self._lines = {cell: lines_of(held) for cell, held in inside.items()}
        full_width = around(cells).width - THICKEST_RULE
        for edge in 0, -1:
            while self._lines and (outer := sorted(self._lines, key=lambda cell: cell.top)[edge]).width > full_width:
                del self._lines[outer]
        self.words = [word for lines in self._lines.values() for line in lines for word in line]
        self.box = around(self._lines or cells)
        self._cells = [cell for cell in cells if self.box.holds(cell)]

    @property
    def is_table(self) -> bool:
        """A chart's gridlines make cells too, but few of them hold words, and the words run over the lines."""
        filled = self._lines
        columns, rows = {cell.left for cell in filled}, {cell.top for cell in filled}
        crossing = sum(
            line[0].left < cell.left - 3 or line[-1].right > cell.right + 3
            for cell, lines in filled.items()
            for line in lines
        )
        used = sum(cell.left in columns and cell.top in rows for cell in self._cells)
        return (
            len(columns) > 1
            and len(filled) > max(len(rows), len(columns) - 1)
            and len(filled) >= 0.35 * used
            and len(filled) >= 0.2 * len(self._cells)
            and crossing <= len(filled) / 5
        )

    @property
    def is_one_row(self) -> bool:
        return len({cell.top for cell in self._lines}) == 1

    @property
    def parts_signs(self) -> bool:
        """Whether currency signs have cells of their own, which only serve to line them up."""
        return any(len(lines[0]) == 1 and lines[0][0].text in CURRENCY for lines in self._lines.values())

    @property
    def lacks_columns(self) -> bool:
        """Whether rules part only groups of columns, so that a figure stands apart from the rest of its cell."""
        lines = [line for lines in self._lines.values() for line in lines]
        crowded = sum(len(line) > 1 and any(is_figure(part.text) for part in phrases(line)[1:]) for line in lines)
        return crowded > max(2, len(lines) / 8)

    def rows(self) -> Rows:
        columns = [number for number, left in enumerate(self._lefts) if any(cell.left == left for cell in self._lines)]
        rows: Rows = []
        for number, top in enumerate(self._tops):
            cells = [self._cell_at.get((number, column)) for column in columns]
            held = [
                self._lines.get(cell, []) if cell and (cell.top, cell.left) == (top, self._lefts[column]) else []
                for cell, column in zip(cells, columns, strict=True)
            ]
            if any(held):
                rows += _unruled_rows(held) or [self._row(cells)]
        rows = [row + [""] * (len(columns) - len(row)) for row in rows]
        is_figures = 2 * sum(map(is_amount, rows[0][1:])) > len(columns) - 1
        return [[""] * len(columns), *rows] if is_figures else rows

    def _row(self, cells: list[Piece | None]) -> list[str]:
        """A merged cell's text stands in each place that it covers, unless it is a heading across the table."""
        texts = [WRAP.join(map(spaced, self._lines.get(cell, []))) if cell else "" for cell in cells]
        return texts if len(set(cells)) > 1 else texts[:1]


def _unruled_rows(cells: list[list[list[Piece]]]) -> Rows:
    """The rows between two rules, where several lines of figures share them."""
    if sum(len(lines) > 1 for lines in cells) < 2:
        return []
    column_of = {around(line, spaced(line)): column for column, lines in enumerate(cells) for line in lines}
    lines = lines_of(column_of)
    labelled = sum(column_of[line[0]] == 0 and any(is_figure(part.text) for part in line[1:]) for line in lines)
    stacked = sum(len(cell) > 1 and all(is_figure(spaced(line)) for line in cell) for cell in cells)
    if labelled < 3 and stacked < max(1, len(cells) // 2):
        return []
    rows = [[""] * len(cells) for _ in lines]
    for row, line in zip(rows, lines, strict=True):
        for part in line:
            row[column_of[part]] = f"{row[column_of[part]]} {part.text}".strip()
    return unwrapped(rows)
