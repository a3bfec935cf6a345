"""anydoc's document model as Markdown.

anydoc's own Markdown has no slides or sheets, and its marks for bold and italic can split a word in two.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

import anydoc

from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.office.left_out import LeftOut, Tally
from kh_core.convert.grid import Merged, Row, own_cells, table_markdown
from kh_core.convert.markdown import raised
from kh_core.convert.numerals import numeral

# Unicode sets these aside for a program's own use. Put into a file's text, they come through anydoc unchanged.
SLIDE_MARK = "\ufdd0"
TITLE_MARK = "\ufdd1"
_LINE_MARK = "\ufdd2"

_NUMBERED = re.compile(r"\d{1,9}[.)](?: |$)")
_FILE_NAME = re.compile(r".*\.(?:png|jpe?g|gif|bmp|tiff?|[ew]mf|svg)|(?:picture|image) ?\d*", re.IGNORECASE)


def as_run_text(markdown: str) -> str:
    """Text to put into a file, which will be written as these blocks of Markdown."""
    return f"\n\n{markdown}\n\n".replace("\n", _LINE_MARK)


def joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


class Writer:
    """Writes one document, and counts the pictures and embedded files that it passes."""

    def __init__(self, tally: Tally, heading_shift: int = 0, italic_is_raised: bool = False) -> None:
        self._tally = tally
        self._heading_shift = heading_shift
        self._italic_is_raised = italic_is_raised
        self._note_numbers: dict[str | None, int] = {}

    def document(self, *slices: anydoc.Document) -> str:
        notes = {note.id: note for each in slices for note in each.notes}
        self._note_numbers = {name: number for number, name in enumerate(notes, 1)}
        written = (f"[^{self._note_numbers[name]}]: {self.one_line(note.blocks)}" for name, note in notes.items())
        return joined([self.blocks(block for each in slices for block in each.blocks), *written])

    def slide(self, blocks: list[anydoc.Block]) -> str:
        """The title goes first, wherever it was drawn. anydoc gives the speaker's notes as a quotation."""
        ordered = sorted(blocks, key=lambda block: block.kind != "heading")
        return joined(self.blocks(block.blocks or [block]) for block in ordered)

    def blocks(self, blocks: Iterable[anydoc.Block]) -> str:
        texts: list[str] = []
        for is_list, group in groupby(blocks, key=lambda block: block.kind == "list"):
            texts.append(("\n" if is_list else "\n\n").join(filter(None, map(self._block, group))))
        return joined(texts)

    def one_line(self, blocks: list[anydoc.Block]) -> str:
        if len(blocks) == 1 and len(inlines := blocks[0].content or []) == 1:  # Most cells of a sheet are so.
            style, text = inlines[0].style, inlines[0].text
            if text and style and not (style.strike or style.italic or TITLE_MARK in text or _LINE_MARK in text):
                return " ".join(text.split())
        return " ".join(" ".join(map(self._flat, blocks)).split())

    def cells(self, table: anydoc.Table) -> Iterator[Row]:
        """Each row's text by column. A merged cell is repeated in each place that it covers."""
        above: Row = {}
        for slots in table.grid:
            row: Row = {}
            for column, slot in enumerate(slots):
                if cell := slot.cell:
                    if cell.blocks and (text := self.one_line(cell.blocks)):
                        row[column] = text
                elif slot.origin_col == column and column in above:
                    row[column] = above[column]
                elif slot.origin_col in row:
                    row[column] = Merged(row[slot.origin_col])
            yield row
            above = row

    def _flat(self, block: anydoc.Block) -> str:
        if block.content is not None:
            return self._inlines(block.content).replace(TITLE_MARK, "").replace(_LINE_MARK, " ")
        if block.table:
            return "; ".join(" / ".join(own_cells(row.values())) for row in self.cells(block.table) if row)
        return block.text if block.kind == "code_block" and block.text else self._block(block)

    def _block(self, block: anydoc.Block) -> str:
        if block.content is not None:
            text = self._inlines(block.content).strip()
            if block.level or TITLE_MARK in text:
                return self._heading(text, block.level or 1)
            return as_paragraph(text).replace(_LINE_MARK, "\n").strip()
        if block.list:
            return "\n".join(self._items(block.list))
        if block.table:
            return self._table(block.table)
        if block.blocks:
            return "\n".join(f"> {line}" for line in self.blocks(block.blocks).splitlines())
        if block.kind == "math":
            return f"$${block.text}$$"
        if block.text:
            fence = "`" * max(map(len, ["``", *re.findall("`+", block.text)])) + "`"
            return f"{fence}{block.lang or ''}\n{block.text}\n{fence}"
        return ""

    def _heading(self, text: str, level: int) -> str:
        level = 1 if TITLE_MARK in text else min(6, level + self._heading_shift)
        title, _, inserted = text.replace(TITLE_MARK, "").partition(_LINE_MARK)
        title = " ".join(title.split())
        return joined([title and f"{'#' * level} {title}", inserted.replace(_LINE_MARK, "\n").strip()])

    def _items(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            text = "\n".join(filter(None, map(self._block, item.blocks)))
            if not text:
                continue
            if item.blocks[0].list:  # anydoc invents a parent for a list that starts below the first level.
                yield text
                continue
            if items.marker != "bullet":
                text = f"{item.marker_label or numeral(number, items.marker) + '.'} {text}"
            # Markdown numbers only with digits, so any other label follows a bullet.
            numbered = _NUMBERED.match(text)
            yield ("" if numbered else "- ") + text.replace("\n", "\n" + " " * (numbered.end() if numbered else 2))

    def _table(self, table: anydoc.Table) -> str:
        cells = [slot.cell for slots in table.grid for slot in slots if slot.cell]
        if table.kind == "layout" or len(cells) == 1:
            return joined(self.blocks(cell.blocks) for cell in cells)
        # anydoc guesses at a first header row, but more than one is the author's word.
        return table_markdown(self.cells(table), table.header_rows if table.header_rows > 1 else 0)

    def _inlines(self, inlines: list[anydoc.Inline]) -> str:
        if len(inlines) == 1 and not self._look(inlines[0]):  # Most paragraphs are so.
            return self._inline(inlines[0])
        pieces: list[str] = []
        for look, group in groupby(inlines, key=self._look):
            text = "".join(map(self._inline, group))
            if look == "struck" and text.strip():
                text = text.replace(text.strip(), f"~~{text.strip()}~~")
            pieces.append(raised(text) if look == "raised" else text)
        return "".join(pieces)

    def _look(self, inline: anydoc.Inline) -> str | None:
        if (style := inline.style) and style.strike:
            return "struck"
        return "raised" if self._italic_is_raised and style and style.italic else None

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text":
                return inline.text or ""
            case "link":
                text = self._inlines(inline.content or [])
                url = inline.target.value if inline.target and inline.target.kind != "anchor" else text
                return f"[{text}]({url.replace(' ', '%20')})" if text.strip() and url != text else text
            case "image":
                return self._picture(" ".join((inline.alt or "").split()))
            case "note_ref" if inline.note_id in self._note_numbers:
                return f"[^{self._note_numbers[inline.note_id]}]"
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return "[x] " if inline.checked else "[ ] "
            case _:
                return ""

    def _picture(self, description: str) -> str:
        is_embedded = description.startswith("Embedded object: ")
        self._tally[LeftOut.EMBEDDED if is_embedded else LeftOut.PICTURES] += 1
        return "" if is_embedded or not description or _FILE_NAME.fullmatch(description) else f" {description} "


def slides_of(blocks: list[anydoc.Block]) -> list[tuple[int, list[anydoc.Block]]]:
    """The blocks before each paragraph that holds `SLIDE_MARK` and a number, and the notes after it, by that number."""
    slides: list[tuple[int, list[anydoc.Block]]] = []
    pending: list[anydoc.Block] = []
    for block in blocks:
        if (number := _slide_number(block)) is not None:
            slides.append((number, pending))
            pending = []
        else:
            (slides[-1][1] if slides and block.kind == "block_quote" else pending).append(block)
    return slides


def _slide_number(block: anydoc.Block) -> int | None:
    text = "".join(inline.text or "" for inline in block.content or [])
    return int(text[1:]) if text.startswith(SLIDE_MARK) else None
