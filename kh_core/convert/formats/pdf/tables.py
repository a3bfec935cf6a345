"""Finds a page's tables from its rules, and checks those that liteparse guessed at."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise

from kh_core.convert.formats.pdf.aligned_tables import aligned_rows, is_figure, phrases
from kh_core.convert.formats.pdf.lines import Piece, around, lines_of
from kh_core.convert.formats.pdf.page import Block, Page, Rows, outline, piece, prose, table
from kh_core.convert.formats.pdf.ruled_tables import Grid, grids, rules_of

Line = list[Piece]

_SHORTEST_RULE = 100  # points
_SLACK = 8
_AXIS_ROOM = 40
_CAPTIONS = ("table ", "figure ", "source", "note")


def find_tables(page: Page) -> None:
    """Take the surest evidence first: drawn cells, then rules above and below, then alignment alone."""
    finder = _Finder(page)
    finder.read_grids()
    finder.read_between_rules()
    finder.check_guesses()


class _Finder:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._rules = rules_of(page.graphics)
        self._guesses = [block for block in page.blocks if block.rows]
        self._found: list[Block] = []

    def read_grids(self) -> None:
        for cells in grids(self._rules):
            grid = Grid(cells, self._free_words(around(cells)))
            if grid.is_table and not self._has_curve(grid.box):
                beside = self._labels_beside(grid.box)
                words = [*beside, *grid.words]
                self._put(words, self._aligned(words) if beside or grid.lacks_columns else grid.rows())

    def read_between_rules(self) -> None:
        for family in _families(self._rules.across):
            if len(family) > 1 and self._has_loose_figures(around(family)):
                for words in list(self._tabular_runs(family)):
                    self._put_aligned(words)

    def check_guesses(self) -> None:
        """liteparse is good at tables of words. Those of figures it often cuts short, and it sees some in charts."""
        for guess in self._guesses:
            words = self._free_words(guess.box)
            is_whole = guess in self._page.blocks
            if not words:
                continue
            if _has_columns_of_figures(lines_of(words)) and self._put_aligned(words):
                continue
            if is_whole and (_is_running_text(guess.rows) or self._is_chart(guess.box, guess.rows)):
                own = self._page.words_of(guess) or words
                self._page.replace(own, prose(own))

    def _has_loose_figures(self, box: Piece) -> bool:
        """A quick test that spares most pages of prose between a header's rule and a footer's."""
        items = (item for item in self._page.parsed.text_items if box.top < item.y + item.height / 2 < box.bottom)
        figures = (piece("", item) for item in items if is_figure(item.text.rstrip().rpartition("  ")[2]))
        loose = (figure for figure in figures if not any(found.box.holds(figure) for found in self._found))
        return len(list(islice(loose, 2))) == 2

    def _free_words(self, box: Piece) -> list[Piece]:
        return [word for word in self._page.words_in(box) if self._page.owners[word] not in self._found]

    def _aligned(self, words: list[Piece]) -> Rows:
        return aligned_rows(words, self._rules.across)

    def _put(self, words: list[Piece], rows: Rows) -> None:
        self._found.append(table(rows, around(words)))
        self._page.replace(words, self._found[-1])

    def _put_aligned(self, words: list[Piece]) -> bool:
        words = self._grown(_without_sentences(words))
        rows = self._aligned(words)
        is_table = len(rows) > 1 and not _is_running_text(rows) and not self._is_chart(around(words), rows)
        if is_table:
            self._put(words, rows)
        return is_table

    def _grown(self, words: list[Piece]) -> list[Piece]:
        """With the lines of cells that lie close above and below, such as a header over the first rule."""
        box, own = around(words), lines_of(words)
        strip = box._replace(left=box.left - _SLACK, right=box.right + _SLACK)
        above = lines_of(self._free_words(strip._replace(top=0, bottom=box.top)))
        below = lines_of(self._free_words(strip._replace(top=box.bottom, bottom=self._page.parsed.height)))
        least = max(2, max(len(phrases(line)) for line in own[:: len(own) // 5 + 1]) / 2)
        for edge, lines, needs_figures in (own[0], above[::-1], False), (own[-1], below, True):
            for line in lines:
                parts = phrases(line)
                is_near = abs(line[0].middle - edge[0].middle) < 2.2 * line[0].height
                is_cells = len(parts) >= least or self._heads_columns(parts, edge, box)
                if not is_near or not is_cells or _is_prose(parts, box) or (needs_figures > _has_figure(parts)):
                    break
                words, edge = [*words, *line], line
        return words

    def _heads_columns(self, parts: Line, below: Line, box: Piece) -> bool:
        """Whether the line stands on a rule that leaves out the first column, as a heading for the others does."""
        under = [rule for rule in self._rules.across if parts[0].middle < rule.middle < below[0].middle]
        return any(box.left + box.width / 8 < rule.left <= parts[0].left < rule.right for rule in under)

    def _labels_beside(self, grid: Piece) -> list[Piece]:
        """The first column of a table that has rules only around its figures."""
        left = min((guess.box.left for guess in self._guesses if guess.box.holds(grid)), default=grid.left)
        words = self._free_words(grid._replace(left=left, right=grid.left)) if left < grid.left else []
        is_column = len(lines_of(words)) > 2 and all(self._page.owners[word] in self._guesses for word in words)
        return words if is_column else []

    def _tabular_runs(self, family: list[Piece]) -> Iterator[list[Piece]]:
        """The words of each table among rules of one length. Prose, a caption or a note parts two tables."""
        runs: list[list[Line]] = [[]]
        for band in map(around, pairwise(family)):
            is_free = not any(band.meets(found.box) for found in self._found)
            if is_free and _is_tabular(lines := lines_of(self._page.words_in(band)), band):
                runs[-1] += lines
            else:
                runs.append([])
        return ([word for line in run for word in line] for run in runs if _has_columns_of_figures(run))

    def _has_curve(self, box: Piece) -> bool:
        """Whether a curve sweeps through the box, as in a plot. A border with round corners goes around it."""
        curves = (outline(shape) for shape in self._page.graphics.shapes if shape.has_curve and shape.stroke)
        return any(
            box.holds(curve) and curve.width > box.width / 3 and box.height / 3 < curve.height < 0.9 * box.height
            for curve in curves
        )

    def _is_chart(self, box: Piece, rows: Rows) -> bool:
        """Whether the cells are patchy, and have a curve among them or an axis beside them."""
        if sum(map(bool, (cell for row in rows for cell in row))) > 0.75 * len(rows) * len(rows[0]) and len(rows) > 3:
            return False
        near = Piece("", box.left - _AXIS_ROOM, box.top - 2 * _AXIS_ROOM, box.right, box.bottom + _AXIS_ROOM)
        scales: dict[int, list[float]] = {}
        for word in sorted(self._free_words(near), key=lambda word: word.top):
            number = word.text.strip("$£€%").replace(",", "")
            if number.removeprefix("-").replace(".", "", 1).isdecimal():
                scales.setdefault(round(word.right / 4), []).append(float(number))
        return self._has_curve(box) or any(map(_is_axis, scales.values()))


def _without_sentences(words: list[Piece]) -> list[Piece]:
    """Without the captions and notes at the top and bottom, which start in the first column and run into the next."""
    lines = lines_of(words)
    if all(len(phrases(lines[edge])) > 1 for edge in (0, -1)):
        return words
    second = min((parts[1].left for line in lines if len(parts := phrases(line)) > 1), default=0)
    for edge in 0, -1:
        while len(lines) > 1 and len(parts := phrases(lines[edge])) == 1 and parts[0].left < second < parts[0].right:
            del lines[edge]
    return [word for line in lines for word in line]


def _is_axis(numbers: list[float]) -> bool:
    """Whether four numbers in a row fall by equal steps. Years fall by one."""
    steps = [round(upper - lower, 6) for upper, lower in pairwise(numbers)]
    return any(0 < a == b == c != 1 for a, b, c in zip(steps, steps[1:], steps[2:], strict=False))


def _families(across: list[Piece]) -> list[list[Piece]]:
    """Long rules that start and end together, the longest first."""
    families: list[list[Piece]] = []
    for rule in across:
        if rule.width >= _SHORTEST_RULE:
            for family in families:
                if abs(family[0].left - rule.left) + abs(family[0].right - rule.right) < _SLACK:
                    family.append(rule)
                    break
            else:
                families.append([rule])
    return sorted(families, key=lambda family: -family[0].width)


def _is_tabular(lines: list[Line], band: Piece) -> bool:
    parted = [phrases(line) for line in lines]
    if parted and len(parted[0]) < 3 and parted[0][0].text.lower().startswith(_CAPTIONS):
        return False
    lone = sum(len(parts) == 1 for parts in parted)
    return sum(_is_prose(parts, band) for parts in parted) <= len(lines) / 8 and (lone <= 2 or lone < 0.6 * len(lines))


def _is_prose(parts: Line, table_box: Piece) -> bool:
    words = sum(part.width for part in parts if part.text.count(" ") > 3)
    return len(parts) < 3 and not _has_figure(parts) and words > 0.6 * table_box.width


def _is_running_text(rows: Rows) -> bool:
    """Whether there is only one column, bullets aside."""
    return len(rows[0]) < 2 or (len(rows[0]) == 2 and not any(sign.isalnum() for row in rows for sign in row[0]))


def _has_figure(parts: Line) -> bool:
    return any(is_figure(part.text) for part in parts[1:])


def _has_columns_of_figures(lines: list[Line]) -> bool:
    needed = max(2, math.ceil(len(lines) / 3))
    return len(list(islice(filter(_has_figure, map(phrases, lines)), needed))) == needed
