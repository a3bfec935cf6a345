"""Tables whose columns show only in how their words line up."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise

from kh_core.convert.formats.pdf.lines import Piece, around, lines_of, spaced
from kh_core.convert.formats.pdf.page import Rows

_FIGURE = re.compile(r"[\W_]*\d[\d\W]*[a-z]?|[-–—‡†#*]+|\(?(?:X|NA|n/a|n\.a\.)\)?")
_LEADER = re.compile(r"(?:\s*[.…]){4,}\s*$")
_CURRENCY = frozenset("$£€¥")
_COLUMN_GAP = 0.6  # of the line's height; a space is about a quarter
_FIGURE_GAP = 0.33
_MOST_HEADER_LINES = 8


def is_figure(text: str) -> bool:
    """Whether a cell holds a number, or a sign that stands for one."""
    return _FIGURE.fullmatch(text) is not None


def cell_text(lines: Iterable[str]) -> str:
    return _LEADER.sub("", " ".join(lines).strip())


def phrases(line: list[Piece]) -> list[Piece]:
    """A line's words, parted at gaps that are wider than a space."""
    line = [word for word in line if word.text.strip(".…")] or line
    height = max(word.bottom - word.top for word in line)
    letter = sum(word.right - word.left for word in line) / sum(len(word.text) for word in line)
    widest_space = max(_COLUMN_GAP * height, 1.3 * letter)  # in a typewriter's font it is as wide as a letter
    groups = [[line[0]]]
    for before, word in pairwise(line):
        gap = word.left - before.right
        is_apart = gap > widest_space or (gap > _FIGURE_GAP * height and _are_numbers(before, word))
        if is_apart and before.text not in _CURRENCY:
            groups.append([word])
        else:
            groups[-1].append(word)
    return [group[0] if len(group) == 1 else around(group, spaced(group)) for group in groups]


def _are_numbers(*words: Piece) -> bool:
    return all(is_figure(word.text) and any(map(str.isdigit, word.text)) for word in words)


def aligned_rows(words: list[Piece], rules: list[Piece]) -> Rows:
    """The words as a table. `rules` are those that run across it."""
    word_lines = lines_of(words)
    lines = [phrases(line) for line in word_lines]
    box = around(words)
    rules = [rule for rule in rules if box.top < rule.middle < box.bottom and rule.overlap(box) > 0]
    long_rules = [rule.middle for rule in rules if rule.overlap(box) > 0.9 * box.width]
    count = _header_length(lines, long_rules)
    columns = _columns(lines[count:], lines[:count])
    lines = [_parted(parts, line, columns) for parts, line in zip(lines, word_lines, strict=True)]
    body = [_row(line, columns) for line in lines[count:]]
    return [*_header(lines[:count], columns, rules), *unwrapped(body)]


def _header_length(lines: list[list[Piece]], long_rules: list[float]) -> int:
    """The header ends at a rule, or else at the first line that has a label and figures."""
    top = lines[: _MOST_HEADER_LINES + 1]
    for number, (above, line) in enumerate(pairwise(top), 1):
        if number > 1 and _has_figures(above) and _has_figures(top[number - 2]):
            break  # any rule from here on is in the body
        if len(above) > 1 and any(above[0].middle < rule < line[0].middle for rule in long_rules):
            return number
    first = next((number for number, line in enumerate(top) if _has_figures(line) and number), 1)
    while first > 1 and len(lines[first - 1]) == 1 and lines[first - 1][0].left < lines[first][0].right:
        first -= 1  # a label for the rows below
    return min(first, len(lines) - 1)


def _has_figures(line: list[Piece]) -> bool:
    return len(line) > 1 and 2 * sum(is_figure(part.text) for part in line[1:]) >= len(line) - 1


def _columns(body: list[list[Piece]], header: list[list[Piece]]) -> list[Piece]:
    """The fullest lines mark the columns out, and the others widen them, unless they span several."""
    columns: list[Piece] = []
    for line in sorted(body, key=len, reverse=True):
        for part in line:
            met = _columns_under(part, columns)
            if not met:
                columns.append(part)
            elif len(met) == 1 and len(line) > 1:
                column = columns[met[0]]
                if part.left < column.left or part.right > column.right:
                    columns[met[0]] = around([column, part])
    columns.sort(key=lambda column: column.left)
    filled = [{_span(part, columns)[0] for part in line} for line in [*body, *header]]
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


def _columns_under(part: Piece, columns: list[Piece]) -> list[int]:
    return [number for number, column in enumerate(columns) if column.left < part.right and part.left < column.right]


def _span(part: Piece, columns: list[Piece]) -> tuple[int, int]:
    """The first and last column that the part lies over, or else the nearest."""
    met = _columns_under(part, columns) or [max(range(len(columns)), key=lambda number: columns[number].overlap(part))]
    return met[0], met[-1]


def _parted(parts: list[Piece], words: list[Piece], columns: list[Piece]) -> list[Piece]:
    """In a line that fills most columns, a phrase that lies over two is two cells that nearly touch."""
    if not len(columns) * 2 / 3 < len(parts) < len(columns):
        return parts
    found: list[Piece] = []
    for part in parts:
        first, last = _span(part, columns)
        inside = [word for word in words if part.holds(word)] if first < last else []
        cells = [list(cell) for _, cell in groupby(inside, key=lambda word: _span(word, columns))]
        is_clean = inside and len(cells) == last - first + 1
        found += [around(cell, spaced(cell)) for cell in cells] if is_clean else [part]
    return found


def _row(line: list[Piece], columns: list[Piece]) -> list[str]:
    row = [""] * len(columns)
    for part in line:
        column = _span(part, columns)[0]
        row[column] = cell_text([row[column], part.text])
    return row


def _header(lines: list[list[Piece]], columns: list[Piece], rules: list[Piece]) -> Rows:
    """Lines of one heading are joined. A heading over a group of columns gets a row above theirs."""
    stacks: list[list[Piece]] = [[] for _ in columns]
    sparse = {part for line in lines if len(line) <= len(columns) / 2 for part in line}
    for line in lines:
        for part in line:
            span = _span(part, columns)
            stack = stacks[span[0]]
            above = stack[-1] if stack else None
            is_group = above in sparse and above is not None and _is_ruled_between(above, part, rules)
            if above and _span(above, columns) == span and not is_group:
                stack[-1] = around([above, part], f"{above.text} {part.text}")
            else:
                stack.append(part)
    groups = [
        (part, column)
        for column, stack in enumerate(stacks)
        for part in stack
        if part is not stack[-1] or len(set(_span(part, columns))) > 1
    ]
    upper = dict(groups)
    rows = [[""] * len(columns) for _ in lines_of(upper)]
    for row, line in zip(rows, lines_of(upper), strict=True):
        for part in line:
            row[upper[part]] = cell_text([row[upper[part]], part.text])
    lowest = [stack[-1].text if stack and stack[-1] not in upper else "" for stack in stacks]
    return [*rows, lowest] if any(lowest) else rows


def _is_ruled_between(above: Piece, below: Piece, rules: list[Piece]) -> bool:
    return any(above.middle < rule.middle < below.middle and rule.overlap(above) > 0 for rule in rules)


def unwrapped(lines: Rows) -> Rows:
    """Lines as rows: a line that only carries on the cells above it is joined to them."""
    rows: Rows = []
    for line in lines:
        if rows and _carries_on(rows[-1], line):
            rows[-1] = [cell_text(pair) for pair in zip(rows[-1], line, strict=True)]
        else:
            rows.append(line)
    return rows


def _carries_on(row: list[str], line: list[str]) -> bool:
    if any(is_figure(above) and cell for above, cell in zip(row[1:], line[1:], strict=True)):
        return False
    if not line[0]:
        return not any(row[1:]) or not any(map(is_figure, line))
    is_mid_sentence = (
        line[0][0].islower()
        or (line[0][0] == "(" and not any(line[1:]))
        or row[0].endswith((",", "-", " and", " of", " or"))
    )
    return is_mid_sentence and not row[0].endswith(":") and not (all(row) and all(line))
