"""The layout pass: from a page's words to its tables and paragraphs, in reading order."""

from collections.abc import Iterator
from operator import attrgetter
from statistics import mode

from kh_core.convert.formats.pdf.blocks import Block, Sheet
from kh_core.convert.formats.pdf.cells import Line, line_of
from kh_core.convert.formats.pdf.columns import regions, runs_of
from kh_core.convert.formats.pdf.drawing import Drawing
from kh_core.convert.formats.pdf.lines import Piece, Style, around, lines_of
from kh_core.convert.formats.pdf.page import Page
from kh_core.convert.formats.pdf.prose import join_across_columns, prose_blocks
from kh_core.convert.formats.pdf.ruled_tables import ruled_tables
from kh_core.convert.formats.pdf.table_rows import aligned_rows
from kh_core.convert.formats.pdf.tables import table_spans


def arrange(page: Page) -> Sheet:
    """Drawn tables are the surest evidence, so they come out first. Then come columns, and the tables in each."""
    drawn, words = ruled_tables(page.words, page.drawing)
    tables = {table.box: table for table in drawn}
    runs = runs_of([word for word in words if not word.style.is_turned])
    usual = mode(word.style for word in words[::11]) if words else Style()
    blocks = list(page.before)
    for region in regions([*runs, *tables], page.drawing.edges):
        column = around(region)._replace(style=usual)
        lines = [line_of(_words(line, runs)) for line in lines_of(run for run in region if run in runs)]
        for box in sorted((box for box in region if box in tables), key=lambda box: (box.top, box.left)):
            count = sum(line.box.middle < box.top for line in lines)
            blocks += [*_blocks(lines[:count], column, page.drawing), tables[box]]
            lines = lines[count:]
        blocks += _blocks(lines, column, page.drawing)
    blocks += [Block("paragraph", word, word.text) for word in words if word.style.is_turned]
    return Sheet(page.number, page.height, [*join_across_columns(blocks), *page.after], page.keeps_lines)


def _words(line: list[Piece], runs: dict[Piece, list[Piece]]) -> list[Piece]:
    return (
        runs[line[0]]
        if len(line) == 1
        else sorted((word for run in line for word in runs[run]), key=attrgetter("left"))
    )


def _blocks(lines: list[Line], column: Piece, drawing: Drawing) -> Iterator[Block]:
    done = 0
    for start, stop in table_spans(lines, drawing):
        is_code = not column.style.is_fixed_width and all(
            line.is_code and not line.amounts for line in lines[start:stop]
        )
        if not is_code and len((rows := aligned_rows(lines[start:stop], drawing))[0]) > 1:
            yield from prose_blocks(lines[done:start], column, drawing)
            yield Block("table", around(line.box for line in lines[start:stop]), rows=rows)
            done = stop
    yield from prose_blocks(lines[done:], column, drawing)
