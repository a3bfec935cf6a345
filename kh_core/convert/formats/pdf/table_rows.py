"""The rows of a table whose columns show only in how its words line up."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from kh_core.convert.formats.pdf.blocks import Rows
from kh_core.convert.formats.pdf.cells import Line, is_figure
from kh_core.convert.formats.pdf.drawing import Drawing
from kh_core.convert.formats.pdf.lines import WRAP, Piece, around
from kh_core.convert.formats.pdf.table_columns import columns_of, parted, span
from kh_core.convert.formats.pdf.table_headers import header_length, header_row

_OPEN_ENDS = (",", "-", "–", "—", "/", "&", " and", " of", " or", " to", " for", " in", " the", " from", " by", " on")


def aligned_rows(lines: list[Line], drawing: Drawing) -> Rows:
    box = around(line.box for line in lines)
    rules, edges = (
        [rule for rule in drawn if box.top < rule.top < box.bottom and rule.overlap(box) > 0]
        for drawn in (drawing.across, drawing.edges)
    )
    count = header_length(lines, edges)
    header, body = lines[:count], lines[count:]
    columns = columns_of(body, header)
    rows = [_row(parted(line, columns), columns) for line in body]
    return [header_row(header, columns, rules), *unwrapped(rows, [None, *_wraps(body, columns, edges)])]


def _row(cells: list[Piece], columns: list[Piece]) -> list[str]:
    row = [""] * len(columns)
    for cell in cells:
        is_label = len(cells) == 1 and all(cell.right < column.left for column in columns[1:])
        column = 0 if is_label else span(cell, columns)[0]
        row[column] = f"{row[column]} {cell.text}".lstrip()
    return row


def _wraps(lines: list[Line], columns: list[Piece], edges: Sequence[Piece]) -> Iterator[bool | None]:
    """Whether each line after the first carries on the one above, or None where its place does not tell."""
    labels = columns[0]
    limit = max([labels.right, *(column.left - 45 for column in columns[1:2])])  # where a label must wrap
    borders = [edge.top for edge in edges if edge.left < labels.centre < edge.right]
    pairs = list(pairwise(lines))
    gaps = [(line.box.top - above.box.bottom) / max(line.cells[0].height, 1) for above, line in pairs]
    ruled = [any(above.box.middle < y < line.box.middle for y in borders) for above, line in pairs]
    marked = [is_ruled or gap > 0.45 for is_ruled, gap in zip(ruled, gaps, strict=True)]
    # A label that follows a line with none surely starts a row. If all such are set apart, so is every row.
    sure = [mark for mark, (a, b) in zip(marked, pairs, strict=True) if b.box.left < labels.right <= a.box.left]
    marks_all_rows = bool(sure) and all(sure) and 2 * sum(bool(line.amounts) for line in lines) < len(lines)
    marks_most_rows = sum(marked) > max(2, sum(line.is_row for line in lines) / 2)
    for (above, line), gap, is_ruled in zip(pairs, gaps, ruled, strict=True):
        end, start = above.cells[0], line.cells[0]
        if gap > 0.8 or is_ruled:
            yield False
        elif end.text.endswith(":") or end.style.is_bold != start.style.is_bold or (above.amounts and line.amounts):
            yield None
        else:
            is_full = len(above.cells) == 1 and len(above.words) > 3 and end.right + line.words[0].width > limit
            are_rows = above.is_row and line.is_row and start.left < labels.right
            is_close = gap < 0.25 and (marks_all_rows or (marks_most_rows and not are_rows))
            yield is_full or is_close or None


def unwrapped(lines: Rows, wraps: Sequence[bool | None] = ()) -> Rows:
    """Lines as rows: a line that only carries on the cells above it is joined to them."""
    rows: Rows = []
    for line, wrap in zip(lines, wraps or [None] * len(lines), strict=True):
        if rows and _carries_on(rows[-1], line, wrap):
            rows[-1] = [WRAP.join(filter(None, pair)) for pair in zip(rows[-1], line, strict=True)]
        else:
            rows.append(line)
    return rows


def _carries_on(row: list[str], line: list[str], wrap: bool | None) -> bool:
    if any(cell and is_figure(above) for above, cell in zip(row[1:], line[1:], strict=True)):
        return False
    if is_figure(row[0]) and is_figure(line[0]):
        return False
    if not line[0]:
        return not any(row[1:]) or (wrap is not False and not any(map(is_figure, line)))
    if wrap or row[0].endswith(":"):
        return bool(wrap)
    is_open = line[0][0].islower() or row[0].endswith(_OPEN_ENDS)
    if wrap is False:
        return is_open and not any(row[1:])
    if all(row) and all(line):
        return line[0][0].islower() and row[0][0].isupper()
    return is_open or (line[0][0] == "(" and not any(line[1:]))
