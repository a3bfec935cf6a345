"""Lines that are in no table, as paragraphs, list items and code."""

import re
from collections.abc import Iterator
from itertools import pairwise

from kh_core.convert.formats.pdf.blocks import Block
from kh_core.convert.formats.pdf.cells import BULLET, DIVISIONS, NUMBERING, Line
from kh_core.convert.formats.pdf.drawing import Drawing
from kh_core.convert.formats.pdf.lines import WRAP, Piece, Style, around, is_mid_sentence

_BULLETED = re.compile(rf"(?:[•●▪■◦➢\uf0b7] ?|{BULLET.pattern} )(?=\S)")
_ENDS = (".", ":", ";", "?", "!", "。", "”", '"')


def prose_blocks(lines: list[Line], column: Piece, drawing: Drawing) -> Iterator[Block]:
    """`column` is the box around these lines and all others of their column."""
    indents: list[float] = []
    for group in _paragraphs(lines, column):
        block = _block(group, column, drawing)
        if block.kind == "item":
            indents = [*(left for left in indents if left < block.box.left - 4), block.box.left]
            block.depth = len(indents) - 1
        else:
            indents = []
        yield block


def join_across_columns(blocks: list[Block]) -> list[Block]:
    """A sentence that the foot of a column cuts is whole again, even if footnotes stood between its parts."""
    joined: list[Block] = []
    latest: dict[float, Block] = {}  # by the size of its type
    for block in blocks:
        earlier = latest.get(size := block.box.style.size)
        is_further_on = earlier and earlier.box.right < block.box.left and block.box.top < earlier.box.bottom
        is_cut = earlier and earlier.kind in ("paragraph", "item") and not earlier.text.endswith(_ENDS)
        if earlier and is_further_on and is_cut and block.kind == "paragraph" and block.text[0].islower():
            earlier.text += WRAP + block.text
            earlier.box, earlier.is_uniform = block.box, False
        else:
            joined.append(block)
            latest[size] = block
    return joined


def _paragraphs(lines: list[Line], column: Piece) -> Iterator[list[Line]]:
    # Lines that break in mid-sentence show how far apart the lines of a paragraph stand.
    cut = ((a.box, b.box) for a, b in pairwise(lines) if is_mid_sentence(b.box.text) and not _has_room(a, b, column))
    gaps = sorted(below.top - above.bottom for above, below in cut if not above.text.endswith(_ENDS))
    leading = gaps[len(gaps) // 2] if gaps else 0
    group: list[Line] = []
    for line in lines:
        if group and _starts_paragraph(line, group, leading, column):
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _starts_paragraph(line: Line, group: list[Line], leading: float, column: Piece) -> bool:
    above, box = group[-1].box, line.box
    height = min(above.height, box.height)
    has_room, has_ended = _has_room(group[-1], line, column), above.text.endswith(_ENDS)
    slack = 0.35 if has_room or has_ended or not box.text[0].islower() else 0.7
    if box.top - above.bottom > min(max(leading, 0.15 * height) + slack * height, 1.6 * height):
        return True
    if group[-1].is_code and line.is_code:
        return False
    is_indented = box.left - above.left > 0.7 * height and abs(box.centre - above.centre) > height
    return (
        _starts_item(line, group, has_room or has_ended)
        or _changes_type(line, group, has_room)
        or (has_room and _is_set_apart(line, group))
        or (has_ended and (has_room or (is_indented and len(group) > 1)))
    )


def _starts_item(line: Line, group: list[Line], follows_break: bool) -> bool:
    """A dash or a number can also start a line by chance."""
    if _BULLETED.match(line.box.text):
        return follows_break or line.box.text[0] not in "-–—" or bool(_BULLETED.match(group[0].box.text))
    return line.is_item or (follows_break and bool(NUMBERING.fullmatch(line.words[0].text)))


def _changes_type(line: Line, group: list[Line], has_room: bool) -> bool:
    above, style, goes_on = group[-1].box, line.box.style, line.box.text[0].islower()
    if abs(above.style.size - style.size) > 0.12 * style.size or above.style.tagged_level != style.tagged_level:
        return has_room or not goes_on
    may_be_heading = has_room or (len(group) == 1 and ". " not in above.text[12:])
    is_other = _type(group[-1].words[-1].style) != _type(line.words[0].style)
    return is_other and may_be_heading and not goes_on and _is_uniform(group[-1].words)


def _is_set_apart(line: Line, group: list[Line]) -> bool:
    """A table's units and a numbered heading share no paragraph with the lines around them."""
    text, first = line.box.text, group[0]
    is_under_heading = len(first.words) > 2 and _is_division(first.box.text) and abs(line.box.left - first.box.left) < 5
    return (text[0] == "(" and text[-1] == ")") or _is_division(text) or (is_under_heading and not text[0].islower())


def _is_division(text: str) -> bool:
    return any(division.match(text) for division in DIVISIONS)


def _has_room(above: Line, line: Line, column: Piece) -> bool:
    """Whether the line's first word would have fitted on the line above, which therefore ended on purpose."""
    word = line.words[0]
    needed = word.height if word.text[0] >= "\u3000" and len(word.text) > 6 else word.width
    right = (
        column.right
        if above.box.width < 0.75 * column.width
        else max(above.box.right, line.box.right, column.right - 4 * word.height)
    )
    return above.box.right + needed + word.height < right


def _type(style: Style) -> tuple[str, str, bool]:
    return style.font, style.colour, style.is_bold


def _is_uniform(words: list[Piece]) -> bool:
    """Whether the words are in one type. A number or a sign may be in another."""
    return len({_type(word.style) for word in words if word.text[:2].isalpha()}) < 2


def _block(lines: list[Line], column: Piece, drawing: Drawing) -> Block:
    box = around(line.box for line in lines)
    if len(lines) > 1 and not column.style.is_fixed_width and all(line.is_code for line in lines):
        return Block("code", box, "\n".join(_typed(line, box.left) for line in lines))
    text = lines[0].box.text + "".join(
        ("\n" if _is_broken(above, line, column) else WRAP) + line.box.text for above, line in pairwise(lines)
    )
    if bullet := _BULLETED.match(text):
        return Block("item", box, text[bullet.end() :])
    block = Block("paragraph", box, text)
    if len(lines) < 4:
        words = [word for line in lines for word in line.words]
        block.box = box._replace(style=max(words, key=lambda word: len(word.text)).style)
        block.is_uniform = _is_uniform(words) and not any(line.is_row for line in lines)
        block.is_centred = abs(box.centre - column.centre) < box.height and box.left > column.left + 2 * box.height
        block.is_underlined = any(
            abs(rule.top - box.bottom) < 3 and abs(rule.width - box.width) < 6 and rule.overlap(box) > 0
            for rule in drawing.across
        )
    return block


def _is_broken(above: Line, line: Line, column: Piece) -> bool:
    return not (line.box.text[0].islower() or above.box.text[-1] == "-") and _has_room(above, line, column)


def _typed(line: Line, margin: float) -> str:
    """With as many spaces as there is room for."""
    letter = max(line.words[0].width / len(line.words[0].text), 1)
    text = ""
    for cell in line.cells:
        text = (f"{text} " if text else "").ljust(round((cell.left - margin) / letter)) + cell.text
    return text
