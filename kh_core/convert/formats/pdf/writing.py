"""A document's blocks as Markdown."""

import re
from collections.abc import Iterator
from itertools import pairwise

from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.pdf.blocks import Block, Sheet
from kh_core.convert.formats.pdf.hyphens import Spelling
from kh_core.convert.markdown import pipe_table

_DOUBLED_QUOTES = re.compile(r"''(?<!\w'')(\w[^\n]{0,300}?)''(?!\w)")  # typesetters build " from two single quotes


def written(sheets: list[Sheet]) -> Iterator[tuple[int, str]]:
    """Each page's number and Markdown."""
    blocks = [block for sheet in sheets for block in sheet.blocks]
    spelling = Spelling(block.all_text for block in blocks)
    for earlier, later in pairwise(block for block in blocks if block.kind in ("paragraph", "item")):
        earlier.text, later.text = spelling.mend_between(earlier.text, later.text)
    for sheet in sheets:
        parts: list[str] = []
        for before, block in pairwise([None, *sheet.blocks]):
            if block and (block.text or block.rows):
                parts.append("\n" if before and before.kind == block.kind == "item" else "\n\n")
                parts.append(_markdown(block, spelling, "\n" if sheet.keeps_lines else " "))
        yield sheet.number, _DOUBLED_QUOTES.sub(r'"\1"', "".join(parts[1:]))


def _markdown(block: Block, spelling: Spelling, space: str) -> str:
    if block.rows:
        header, rule, *body = pipe_table([[spelling.mend(cell) for cell in row] for row in block.rows]).split("\n")
        return "\n".join([header, *body] if block.runs_on else [header, rule, *body])
    text = spelling.mend(block.text, space)
    if block.level:
        return f"{'#' * block.level} {spelling.without_splits(' '.join(text.split()))}"
    if block.kind == "code" and "```" not in text:
        return f"```\n{text}\n```"
    if block.kind == "item":
        return f"{'  ' * block.depth}- {' '.join(text.split())}"
    return as_paragraph(text)
