"""A page as blocks of Markdown over the words that they were made from, so that a block can be laid out again."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from liteparse import AnnotationRect, LayoutBlock, ParsedPage, TextItem, VectorGraphics, VectorShape, WordBox

from kh_core.convert.formats.pdf.lines import Piece, around, lines_of, paragraphs, spaced
from kh_core.convert.formats.pdf.overlooked import is_turned, letters
from kh_core.convert.markdown import pipe_table

Rows = list[list[str]]

_MARKUP = re.compile(r"[*_\\]|^#")


@dataclass(eq=False)
class Block:
    """A heading, paragraph, list item or table. The text of `box` is its Markdown."""

    box: Piece
    rows: Rows = field(default_factory=list)
    is_list_item: bool = False


def table(rows: Rows, box: Piece) -> Block:
    return Block(box._replace(text=pipe_table(rows)), rows)


def prose(words: list[Piece]) -> Block:
    text = paragraphs((line[0], _MARKUP.sub(r"\\\g<0>", spaced(line))) for line in lines_of(words))
    return Block(around(words, text))


def piece(text: str, box: AnnotationRect | TextItem | WordBox) -> Piece:
    return Piece(text, box.x, box.y, box.x + box.width, box.y + box.height)


def outline(shape: VectorShape) -> Piece:
    left, top, width, height = shape.bbox
    return Piece("", left, top, left + width, top + height)


class Page:
    def __init__(self, parsed: ParsedPage) -> None:
        self.parsed = parsed
        self.graphics = parsed.vector_graphics or VectorGraphics([], [])
        self.blocks = [_block(found, piece("", found.bbox)) for found in parsed.blocks or () if _is_text(found)]

    @property
    def markdown(self) -> str:
        parts: list[str] = []
        for before, block in zip([None, *self.blocks], self.blocks, strict=False):
            parts += ["\n" if before and before.is_list_item and block.is_list_item else "\n\n", block.box.text]
        return "".join(parts).strip()

    @cached_property
    def owners(self) -> dict[Piece, Block | None]:
        """Each word, with the block that has it. Blocks can overlap, and liteparse leaves some words out."""
        known = cache(letters)
        smallest_first = sorted(self.blocks, key=lambda block: block.box.width * block.box.height)
        owners: dict[Piece, Block | None] = {}
        for item in self.parsed.text_items:
            whole = piece(item.text.strip(), item)
            middle = whole.middle
            near = [block for block in smallest_first if block.box.top <= middle <= block.box.bottom]
            near = [block for block in near if block.box.holds(whole)]
            if len(near) > 1:
                near = [block for block in near if letters(item.text) in known(block.box.text)] or near
            for word in [whole] if len(item.words) < 2 or is_turned(item) else _words(item):
                if word.text:
                    owners[word] = near[0] if near else None
        return owners

    def words_in(self, box: Piece) -> list[Piece]:
        # Piece.holds, written out because this is the innermost loop.
        left, top, right, bottom = (2 * edge for edge in box[1:])
        return [
            word for word in self.owners if top <= word[2] + word[4] <= bottom and left <= word[1] + word[3] <= right
        ]

    def words_of(self, block: Block) -> list[Piece]:
        return [word for word, owner in self.owners.items() if owner is block]

    def replace(self, words: Iterable[Piece], new: Block) -> None:
        """Give the words to a new block. What else their old blocks had is kept as prose, before it or after."""
        words = list(words)
        old = {self.owners.get(word) for word in words}
        self.owners.update(dict.fromkeys(words, new))
        places = [number for number, block in enumerate(self.blocks) if block in old]
        below = (number for number, block in enumerate(self.blocks) if block.box.top > new.box.top)
        place = places[0] if places else next(below, len(self.blocks))
        before: list[Block] = []
        after: list[Block] = []
        for number in places:
            rest = self.words_of(self.blocks[number])
            above = [word for word in rest if word.middle < new.box.top]
            for side, part in (before, above), (after, [word for word in rest if word.middle >= new.box.top]):
                if part:
                    side.append(prose(part))
                    self.owners.update(dict.fromkeys(part, side[-1]))
        self.blocks[place:] = [*before, new, *after, *(block for block in self.blocks[place:] if block not in old)]


def _words(item: TextItem) -> list[Piece]:
    """With a gap for each space, which an italic letter's box can reach over."""
    words: list[Piece] = []
    limit, gap = math.inf, item.height / 8
    for word in reversed(item.words):
        right = word.x + word.width
        words.append(Piece(word.text, word.x, word.y, limit if word.x < limit < right else right, word.y + word.height))
        limit = word.x - gap
    return words[::-1]


def _is_text(found: LayoutBlock) -> bool:
    return bool(found.text or found.rows or found.header or any(found.lines or ()))


def _block(found: LayoutBlock, box: Piece) -> Block:
    if found.kind == "table":
        rows = [[cell.text for cell in row] for row in [found.header, *(found.rows or ())] if row]
        return table([row for row in rows if any(row)] or rows, box)
    text = found.text or ""
    if found.lines:
        text = "\n".join([f"```{found.lang or ''}", *found.lines, "```"])
    elif found.kind == "heading":
        text = f"{'#' * (found.level or 1)} {text}"
    else:
        stars = "*" * (2 * found.bold + found.italic)
        text = f"{stars}{text}{stars}"
    if found.kind == "list_item":
        text = f"{'  ' * (found.level or 0)}{found.marker if found.ordered else '-'} {text}"
    return Block(box._replace(text=text), is_list_item=found.kind == "list_item")
