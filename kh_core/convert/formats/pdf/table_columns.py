"""The columns of a table that has no rules between them."""

from itertools import groupby, pairwise

from kh_core.convert.formats.pdf.cells import Line
from kh_core.convert.formats.pdf.lines import Piece, around, spaced


def columns_of(body: list[Line], header: list[Line]) -> list[Piece]:
    """The fullest lines mark the columns out, and the others widen them, unless they span several."""
    columns: list[Piece] = []
    for line in sorted(body, key=lambda line: -len(line.cells)):
        for cell in line.cells if len(line.cells) > 1 or not columns else ():
            met = under(cell, columns)
            if not met:
                columns.append(cell)
            elif len(met) == 1 and (cell.left < (column := columns[met[0]]).left or cell.right > column.right):
                columns[met[0]] = around([column, cell])
    start = min(column.left for column in columns)
    columns += [line.box for line in body if line.box.right < start][:1]  # labels that are never level with a figure
    fullest = max(header, key=lambda line: len(line.cells)).cells if header else []
    if len(fullest) > len(columns):  # some columns are empty
        columns += [cell for cell in fullest if not under(cell, columns)]
    columns.sort(key=lambda column: column.left)
    filled = [{span(cell, columns)[0] for cell in line.cells} for line in [*body, *header]]
    merged = columns[:1]
    previous = {0}
    for number, column in enumerate(columns[1:], 1):
        if any(number in line and line & previous for line in filled):
            merged.append(column)
            previous = {number}
        else:  # no line has both, so these are one column with two alignments
            merged[-1] = around([merged[-1], column])
            previous.add(number)
    return merged


def under(cell: Piece, columns: list[Piece]) -> list[int]:
    left, right = cell.left, cell.right
    return [number for number, column in enumerate(columns) if column.left < right and left < column.right]


def span(cell: Piece, columns: list[Piece]) -> tuple[int, int]:
    """The first and last column that the cell lies over, or else the nearest."""
    met = under(cell, columns) or [max(range(len(columns)), key=lambda number: columns[number].overlap(cell))]
    return met[0], met[-1]


def parted(line: Line, columns: list[Piece]) -> list[Piece]:
    """A phrase that lies over several columns is several cells if a gap wider than a space parts them."""
    if len(line.cells) >= len(columns):
        return line.cells
    is_full = len(line.cells) > len(columns) * 2 / 3
    found: list[Piece] = []
    for cell in line.cells:
        first, last = span(cell, columns)
        inside = list(filter(cell.holds, line.words)) if first < last else []
        groups = [list(words) for _, words in groupby(inside, key=lambda word: span(word, columns))]
        gaps = (after[0].left - before[-1].right for before, after in pairwise(groups))
        space = cell.height * (1 if cell.style.is_fixed_width else 0.33)
        is_clean = len(groups) == last - first + 1 and (is_full or all(gap > space for gap in gaps))
        found += [around(words, spaced(words)) for words in groups] if is_clean else [cell]
    return found
