"""A form's fields, from its paragraphs and rows. Every format comes through here, so that all give the same fields."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from kh_core.convert.formats.forms import wording

_COLUMN_NAMES = {
    "question": r"(?!meets? )(?:\w+ )?(?:question|requirement|criteri(?:on|a))s?(?: text| description)?|field|item",
    "section": r"section|category|topic|area|domain|theme",
    "word_limit": r"(?:max(?:imum)?\.? )?(?:word (?:limit|count)|words|limit)(?: \(words\))?",
    "character_limit": r"(?:max(?:imum)?\.? )?(?:character (?:limit|count)|characters)",
    "choices": r"(?:\w+ )?(?:choices|options)|allowed \w+",
    "Yes": r"yes",
    "No": r"no",
    "N/A": r"n/?a|not applicable",
    "reserved": r"(?:example|sample|model|expected|previous|evaluator|assessor|reviewer|auditor|buyer|authority)\b.*"
    r"|.*\b(?:office|internal) use\b.*"
    r"|(?!.*(?:answer|response|comment)).*\b(?:scor(?:e|ing)|weight(?:ing)?|marks|points|guidance|priority)\b.*",
    "answer": r"(?:\w+(?:['’]s)? )?(?:answer|response|reply)s?(?: ?[(/&].*| and .*)?|.*\b(?:yes|y) ?/ ?no?\b.*",
    "comment": r"(?:(?:supplier|vendor|bidder|your)\S* )?(?:comments?|details|explanation|additional information)",
}
"""A column has the first role that fits. A `reserved` one is the asker's own, and takes no answer."""
_SECTION = re.compile(r"(?:section|part) [\dA-Z]{1,4}\b", re.IGNORECASE)
_ANSWER_SPACE = re.compile(r"(?:\w+ )?(?:answer|response)(?: here)?:?", re.IGNORECASE)
_LONGEST_LABEL = 8  # words


class Cell(NamedTuple):
    text: str
    place: str
    choices: tuple[str, ...] = ()
    """Those of a drop-down list in it."""
    takes_input: bool = False
    """It holds a control to fill in."""
    element: Any = None
    """Its paragraph or cell, in a Word file."""


class Row(NamedTuple):
    """A row of a table, by column. Anything else is one cell in column 0."""

    kind: Literal["heading", "paragraph", "field", "row", "table"]
    """A `field` is known to be one. A `table` has no cells, and says that the rows after it are another table's."""
    cells: dict[int, Cell]
    is_stressed: bool = False
    """It is in bold, or merged across columns."""


class Layout(NamedTuple):
    """What stands around a question, from which the place for its answer is found."""

    row: Row
    column: int
    columns: dict[str, int]
    """Those that its table's header names, by what they hold."""
    below: list[Row]
    """The rows after it that hold no more than a limit, choices or space."""

    @property
    def choice_columns(self) -> dict[str, int]:
        """The columns in which a choice is marked, if the table has such."""
        marked = {role: place for role, place in self.columns.items() if role in ("Yes", "No", "N/A")}
        return marked if marked.keys() >= {"Yes", "No"} else {}

    @property
    def taken_columns(self) -> set[int]:
        """Those that are for something else than an answer in words."""
        return {place for role, place in self.columns.items() if role not in ("answer", "comment")}


@dataclass(frozen=True)
class Field:
    section: str | None
    question: str
    place: str
    layout: Layout
    word_limit: int | None = None
    character_limit: int | None = None
    choices: tuple[str, ...] = ()


def fields_in(rows: Iterable[Row]) -> Iterator[Field]:
    """A field is held back until the next, since the lines under a question may give its limit or its choices."""
    section: str | None = None
    columns: dict[str, int] = {}
    held: Field | None = None
    for row in rows:
        written = {column: cell for column, cell in row.cells.items() if cell.text}
        if row.kind == "table":
            columns = {}
        elif row.kind == "row" and (named := _columns_named(written)):
            columns = named
        elif held and all(is_answer_space(cell.text) for cell in written.values()):
            held = _qualified(held, row.cells.values())
            held.layout.below.append(row)
        elif (title := _title(row, written, columns)) is not None:
            yield from filter(None, [held])
            section, held = title, None
        elif (column := _question_column(row, written, columns)) is not None:
            yield from filter(None, [held])
            if row.kind == "row" and columns.get("section") in written:
                section = wording.without_number(written[columns["section"]].text)
            held = _field(section, row, column, columns if row.kind == "row" else {})
    yield from filter(None, [held])


def _columns_named(written: dict[int, Cell]) -> dict[str, int]:
    """The columns of a header. Where two could hold the questions, the first holds their numbers."""
    named: dict[str, int] = {}
    for column, cell in written.items():
        title = cell.text.rstrip(":*")
        role = next((role for role, names in _COLUMN_NAMES.items() if re.fullmatch(names, title, re.IGNORECASE)), None)
        if role == "answer" and named.keys() & {"answer", "Yes"}:  # the words that go with a short answer
            named.setdefault("comment", column)
        elif role:
            named[f"reserved {column}" if role == "reserved" else role] = column
    asks = any(wording.asks(cell.text) and len(cell.text.split()) > 3 for cell in written.values())
    return named if "question" in named and not asks else {}


def _bare(text: str) -> str:
    return wording.without_blanks(wording.split_choices(wording.split_limit(wording.without_blanks(text))[0])[0])


def is_answer_space(text: str) -> bool:
    """Whether it is no more than a limit, some choices, or the space for an answer."""
    return not (bare := _bare(text).strip(".")) or bool(_ANSWER_SPACE.fullmatch(bare) or wording.PROMPT.fullmatch(text))


def _title(row: Row, written: dict[int, Cell], columns: dict[str, int]) -> str | None:
    """The section that the row opens, if it opens one."""
    worded = {column: cell.text for column, cell in written.items() if not _is_reference(cell.text)}
    if len(worded) != 1 or any(cell.takes_input for cell in row.cells.values()):
        return None
    ((column, text),) = worded.items()
    if wording.asks(text) or text != _bare(text) or (row.kind != "heading" and text.endswith(":")):
        return None
    is_short = len(text.split()) <= _LONGEST_LABEL and not text.endswith(".")
    stands_aside = row.kind == "row" and column != columns.get("question") and (bool(columns) or len(row.cells) == 1)
    is_title = row.kind == "heading" or (is_short and (row.is_stressed or stands_aside or _SECTION.match(text)))
    return wording.without_number(text) if is_title else None


def _is_reference(text: str) -> bool:
    return re.fullmatch(r"[A-Z]{0,4}[-. ]?\d+(?:[-.]\d+)*[a-z.)]?|[A-Za-z][.)]?", text) is not None


def _question_column(row: Row, written: dict[int, Cell], columns: dict[str, int]) -> int | None:
    if row.kind == "field" or (row.kind == "row" and columns):
        column = 0 if row.kind == "field" else columns["question"]
        return column if column in written and _bare(written[column].text) else None
    worded = {column: cell for column, cell in written.items() if not _is_reference(cell.text) and _bare(cell.text)}
    for column, cell in worded.items():
        if wording.asks(cell.text):
            return column
    for column, cell in worded.items():
        beside = row.cells.get(column + 1)
        is_short = len(cell.text.split()) <= _LONGEST_LABEL
        has_space = cell.takes_input or cell.text != _bare(cell.text) or (beside and is_answer_space(beside.text))
        if is_short and (has_space or (cell.text.endswith(":") and not beside and len(cell.text.split()) <= 4)):
            return column
    return None


def _field(section: str | None, row: Row, column: int, columns: dict[str, int]) -> Field:
    cell = row.cells[column]
    question = wording.without_number(_bare(cell.text)).removesuffix(":").strip()
    field = _qualified(Field(section, question, cell.place, Layout(row, column, columns, [])), row.cells.values())
    given = {role: row.cells[place].text for role, place in columns.items() if place in row.cells}

    def limit(role: str) -> int | None:
        number = re.fullmatch(r"\d[\d,]{0,8}", given.get(role, ""))
        return int(number[0].replace(",", "")) if number else None

    return replace(
        field,
        word_limit=limit("word_limit") or field.word_limit,
        character_limit=limit("character_limit") or field.character_limit,
        choices=tuple(field.layout.choice_columns) or wording.listed_choices(given.get("choices", "")) or field.choices,
    )


def _qualified(field: Field, cells: Iterable[Cell]) -> Field:
    for cell in cells:
        text, limits = wording.split_limit(wording.without_blanks(cell.text))
        field = replace(
            field,
            word_limit=field.word_limit or limits.get("word_limit"),
            character_limit=field.character_limit or limits.get("character_limit"),
            choices=tuple(dict.fromkeys([*field.choices, *(cell.choices or wording.split_choices(text)[1])])),
        )
    return field
