"""The paragraphs and rows of a form in any other format, from its Markdown."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from kh_core.convert.formats.forms.fields import Cell, Row
from kh_core.convert.result import Converted


def markdown_rows(converted: Converted) -> Iterator[Row]:
    line_starts = [0, *accumulate(len(line) + 1 for line in converted.markdown.split("\n"))]

    def place_of(line: int) -> str:
        page = bisect_right(converted.pages, line_starts[line], key=lambda page: page[0])
        name = converted.pages[page - 1][1] if page else None
        return f"line {line + 1}" if name is None else f"page {name}" if isinstance(name, int) else name

    opened, line, cells = "", 0, dict[int, Cell]()
    for token in MarkdownIt("commonmark").enable("table").disable("hr").parse(converted.markdown):
        line = token.map[0] if token.map else line
        if token.type == "inline":
            cell = Cell(_text_of(token), place_of(line))
            if opened in ("th", "td"):
                cells[len(cells)] = cell
            elif opened != "h1" or line:  # the first line is the form's title
                is_bold = token.content.startswith("**") and token.content.endswith("**")
                yield Row("heading" if opened.startswith("h") else "paragraph", {0: cell}, is_bold)
        elif token.type == "table_open":
            yield Row("table", {})
        elif token.type == "tr_close":
            yield Row("row", cells)
            cells = {}
        opened = token.tag


def _text_of(inline: Token) -> str:
    shown = (" " if "break" in part.type else part.content for part in inline.children or () if "html" not in part.type)
    return " ".join("".join(shown).split())
