"""Finds the tables among a column's lines, from how their cells line up."""

from collections.abc import Iterator
from itertools import pairwise

from kh_core.convert.formats.pdf.cells import NUMBERING, Line, has_year, is_amount, is_figure
from kh_core.convert.formats.pdf.drawing import Drawing
from kh_core.convert.formats.pdf.lines import Piece, around

_WIDEST_GAP = 3.2  # lines of white space inside a table
_MOST_LABEL_LINES = 7  # between two rows
_MOST_HEADER_LINES = 8


def table_spans(lines: list[Line], drawing: Drawing) -> Iterator[tuple[int, int]]:
    """Where each table starts and stops, with its header, the rows that only name a group, and its totals."""
    floor = number = 0
    while number < len(lines):
        if not lines[number].is_row:
            number += 1
            continue
        last = _last_row(lines, number)
        rows = [line for line in lines[number : last + 1] if len(line.cells) > 1]
        start = _first_line(lines, number, floor, rows, drawing)
        stop = _end_of_wrapping(lines, last)
        if _line_up(rows, has_heading=start < number) and not _is_chart(lines[start:stop], drawing):
            yield start, stop
            floor = number = stop
        else:
            number = last + 1


def _gap(above: Line, below: Line) -> float:
    return (below.box.top - above.box.bottom) / max(min(above.box.height, below.box.height), 1)


def _last_row(lines: list[Line], first: int) -> int:
    last, model = first, lines[first]  # the model is the latest full row
    labels = sentences = 0
    for number in range(first + 1, len(lines)):
        line = lines[number]
        is_apart = _gap(lines[number - 1], line) > _WIDEST_GAP or _is_title(line, model)
        if is_apart or (model.amounts and _starts_header(lines, number, model)):
            break
        if _is_next_row(line, model):
            if sentences and not _resumes(line, model, lines[number - 1]):
                break
            last, labels, sentences = number, 0, 0
            if len(line.cells) > 1 and (len(line.amounts) >= len(model.amounts) / 2):
                model = line
        elif _runs_across(line.box, model):
            sentences += 1  # a long label can do so too, if rows of the same columns follow
            if sentences > 2 or line.box.text.endswith(".") or line.is_item:
                break
        elif (labels := labels + (line.box.left < model.cells[0].right)) > _MOST_LABEL_LINES:
            break
    return last


def _is_title(line: Line, row: Line) -> bool:
    """Whether it stands alone in much larger type than the row's."""
    is_words = len(line.cells) == 1 and len(line.box.text) > 5
    return is_words and line.box.style.size > 1.3 * max(cell.style.size for cell in row.cells)


def _resumes(line: Line, model: Line, label: Line) -> bool:
    if line.amounts:
        return _share_columns(line.amounts, model.amounts or model.cells)
    is_alike = len(line.cells) == len(model.cells) > 2 and not model.amounts and _gap(label, line) < 0.7
    return is_alike and line.cells[0].overlap(model.cells[0]) > 0


def _is_next_row(line: Line, model: Line) -> bool:
    if line.is_item:
        is_numbered = NUMBERING.fullmatch(model.cells[0].text) or is_figure(model.cells[0].text)
        return bool(is_numbered or not model.amounts) and abs(line.cells[1].left - model.cells[1].left) < 2
    return line.is_row or (is_amount(line.box.text) and _share_columns(line.cells, model.amounts))


def _runs_across(box: Piece, model: Line) -> bool:
    """Whether the text starts in the first column and runs on into the others."""
    second = (model.amounts or model.cells[1:])[0]
    return box.left < model.cells[0].right and box.right > second.left + box.height and len(box.text) > 25


def _share_columns(cells: list[Piece], others: list[Piece]) -> bool:
    return all(any(cell.overlap(other) > 0 for other in others) for cell in cells[-2:])


def _starts_header(lines: list[Line], number: int, model: Line) -> bool:
    """Whether words or years stand over the figures again, as they do at the top of the next table."""
    figures = around(model.amounts)
    figures = figures._replace(left=figures.left - 2 * figures.height)
    for line in lines[number : number + 3]:
        over = [cell for cell in line.cells if cell.overlap(figures) > 0 and cell.left > model.cells[0].right]
        if line.amounts or not over or line.is_item or is_amount(over[0].text):
            return False
        if len(over) > 1 or (len(model.amounts) == 1 and has_year(over[0].text)):
            is_apart = _gap(lines[number - 1], lines[number]) > 0.7
            is_labelled = len(over) < len(line.cells)
            is_marked = all(has_year(cell.text) for cell in over) or over[0].style.is_bold
            if not any(later.amounts for later in lines[number + 1 : number + _MOST_HEADER_LINES + 3]):
                return _gap(lines[number - 1], lines[number]) > 1.5
            return (is_apart + is_marked + (not is_labelled)) > 1
    return False


def _first_line(lines: list[Line], first: int, floor: int, rows: list[Line], drawing: Drawing) -> int:
    """Headings over several columns, and the label of the first rows, stand alone in their lines."""
    model = max(rows, key=lambda row: (len(row.amounts), len(row.cells)))
    box = around(row.box for row in rows)
    labels_end = max(row.cells[0].right for row in rows if row is model or row.cells[0].left < model.cells[0].right)
    labels_end = min(labels_end, model.cells[1].left)
    start, lacks_header = first, bool(lines[first].amounts)
    for number in range(first - 1, max(floor, first - _MOST_HEADER_LINES) - 1, -1):
        line = lines[number].box
        widest_gap = 2 if lacks_header or line.left > labels_end else 1.1
        if _gap(lines[number], lines[number + 1]) > widest_gap or len(lines[number].cells) > 1:
            break
        is_centred = abs(line.centre - box.centre) < line.height and len(line.text) > 10
        is_title = _is_title(lines[number], model) or (is_centred and not _is_ruled(line, box, drawing))
        if line.left > labels_end and not is_title and line.left < box.right:
            start, lacks_header = number, False
        elif _runs_across(line, model) or is_title or line.text.endswith("."):
            break
        elif lacks_header and start == number + 1 and _is_label(lines[number], lines[number + 1]):
            start = number
        elif not lacks_header and start > number + 1:
            break
    return start


def _is_ruled(heading: Piece, table: Piece, drawing: Drawing) -> bool:
    """Whether it stands on a rule that leaves out the first column, as a heading for the others does."""
    near = (rule for rule in drawing.across if 0 < rule.top - heading.middle < 3 * heading.height)
    return any(table.left + table.width / 8 < rule.left < heading.centre < rule.right for rule in near)


def _is_label(line: Line, below: Line) -> bool:
    is_open = below.box.text[:1].islower() or (line.box.text.endswith(":") and len(line.words) < 8)
    return is_open and _gap(line, below) < 0.7


def _end_of_wrapping(lines: list[Line], last: int) -> int:
    """The last row's cells may have more lines."""
    row, stop = lines[last], last + 1
    while stop < len(lines) and len(row.cells) > 1 and _gap(lines[stop - 1], lines[stop]) < 0.4:
        line = lines[stop].box
        under = [cell for cell in row.cells if cell.overlap(line) > 0]
        if len(under) != 1 or is_figure(under[0].text) or (under[0] is row.cells[0] and not line.text[0].islower()):
            break
        stop += 1
    return stop


def _line_up(rows: list[Line], has_heading: bool) -> bool:
    """Whether the gaps are columns, and not the chance of a form's lines or of a formula."""
    counted = sum(bool(row.amounts) for row in rows)
    if len(rows) < 2:
        return bool(counted) and has_heading
    aligned = sum(_is_aligned(rows[number], rows[max(0, number - 4) : number]) for number in range(1, len(rows)))
    if counted:
        return 2 * aligned >= len(rows) - 2 and any(
            _share_columns(a.cells, b.cells) or len(a.cells) == len(b.amounts) for a, b in pairwise(rows)
        )
    if len(rows) == 2 and len(rows[0].cells) == len(rows[1].cells) > 2:
        return all(
            min(abs(a.left - b.left), abs(a.centre - b.centre)) < 2
            for a, b in zip(rows[0].cells, rows[1].cells, strict=True)
        )
    return aligned >= max(0.6 * (len(rows) - 1), 2)


def _is_aligned(row: Line, above: list[Line]) -> bool:
    slack = row.box.height / (1 if row.amounts else 3)
    matches = sum(
        any(
            abs(a.right - b.right) < slack or abs(a.left - b.left) < slack or abs(a.centre - b.centre) < slack
            for line in reversed(above)
            for a in line.cells
        )
        for b in row.cells[1:]
    )
    return 2 * matches >= min(len(above[-1].cells), len(row.cells)) - 1


def _is_chart(lines: list[Line], drawing: Drawing) -> bool:
    """Whether the cells are patchy, and have a curve or an axis among them."""
    counts = [len(line.cells) for line in lines]
    if sum(counts) > 0.75 * len(counts) * max(counts) and len(lines) > 3:
        return False
    scales: dict[int, list[float]] = {}
    for line in lines:
        for cell in line.cells[0], *line.cells[1:][-1:]:
            number = cell.text.strip("$£€% ").replace(",", "")
            if number.removeprefix("-").replace(".", "", 1).isdecimal():
                scales.setdefault(round(cell.right / 4), []).append(float(number))
    return drawing.has_curve(around(line.box for line in lines)) or any(map(_is_axis, scales.values()))


def _is_axis(numbers: list[float]) -> bool:
    """Whether four numbers in a row fall by equal steps. Years fall by one."""
    steps = [round(upper - lower, 6) for upper, lower in pairwise(numbers)]
    return any(0 < a == b == c != 1 for a, b, c in zip(steps, steps[1:], steps[2:], strict=False))
