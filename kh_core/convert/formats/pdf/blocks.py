"""What is kept of a page once its words have been laid out."""

from dataclasses import dataclass, field
from typing import Literal

from kh_core.convert.formats.pdf.lines import Piece

Rows = list[list[str]]


@dataclass(slots=True, eq=False)
class Block:
    """A paragraph, a list item, a table or the like. `box` has its place and the type that it is set in."""

    kind: Literal["paragraph", "item", "code", "table", "running", "comment"]
    box: Piece
    text: str = ""
    rows: Rows = field(default_factory=list)  # the first is the header, which is blank if the table has none
    level: int = 0  # of a heading
    depth: int = 0  # of a list item
    is_uniform: bool = False  # in one type throughout
    is_centred: bool = False
    is_underlined: bool = False
    runs_on: bool = False  # a table that carries on the previous page's

    @property
    def all_text(self) -> str:
        """Its text, or that of all its cells."""
        return self.text or " ".join(map(" ".join, self.rows))


@dataclass(slots=True)
class Sheet:
    number: int
    height: float
    blocks: list[Block]
    keeps_lines: bool = False
