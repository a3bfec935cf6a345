"""The pairs in a table that has a column of questions and one of answers."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kh_core.answers.questions import ANSWER_LABEL, QUESTION_LABEL, QuestionAndAnswer, is_question, plain
from kh_core.chunk.tables import Table

_OF_QUESTIONS = re.compile(rf"(?:\w+ )?{QUESTION_LABEL}s?(?: text| asked| ?/ ?\w+)?\W*|FAQ", re.IGNORECASE)
_OF_ANSWERS = re.compile(rf"(?:\w+(?:['’]s)? )?(?:{ANSWER_LABEL}|Reply)s?(?: text| ?/ ?\w+| \(.*)?\W*", re.IGNORECASE)
_BAR = re.compile(r"(?<!\\)\|")
_TITLE_ROWS = 5


class _Row(NamedTuple):
    start: int
    end: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def pairs_in_table(markdown: str, table: Table, section: str | None) -> Iterator[QuestionAndAnswer]:
    if _columns(list(_rows(markdown, table, _TITLE_ROWS))) is None:
        return
    rows = list(_rows(markdown, table))
    if columns := _columns(rows):
        first, questions, answers = columns
        for row in rows[first:]:
            question, answer = plain(row.cell(questions)), row.cell(answers)
            if not _OF_QUESTIONS.fullmatch(question):  # the header again, on a new page
                yield QuestionAndAnswer(question, answer, section, row.start, row.end)


def _rows(markdown: str, table: Table, limit: int = -1) -> Iterator[_Row]:
    start = table.start
    lines = markdown[table.start : table.end].split("\n", limit)
    for number, line in enumerate(lines if limit < 0 else lines[:limit]):
        if number > 1 or (number == 0 and line.strip("| ")):  # not the rule, nor a header with no names
            cells = _BAR.split(line.strip().removeprefix("|"))
            cells = [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]
            yield _Row(start, start + len(line), cells)
        start += len(line) + 1


def _columns(rows: Sequence[_Row]) -> tuple[int, int, int] | None:
    """The first row of pairs, and the columns of their questions and answers."""

    def fullest(columns: list[int]) -> int:
        """Of "Question" and "Question text", one holds only numbers."""
        return max(columns, key=lambda column: sum(len(row.cell(column)) for row in rows))

    for number, row in enumerate(rows[:_TITLE_ROWS]):
        names = [cell.strip("*_` ").replace("_", " ") if len(cell) < 60 else "" for cell in row.cells]
        questions = [column for column, name in enumerate(names) if _OF_QUESTIONS.fullmatch(name)]
        answers = [column for column, name in enumerate(names) if _OF_ANSWERS.fullmatch(name)]
        is_lettered = number > 0 and any(len(names[column]) == 1 for column in questions)  # as in a table of codes
        if questions and answers and not is_lettered:
            return number + 1, fullest(questions), fullest(answers)
    has_no_header = all(len(row.cells) == 2 and is_question(plain(row.cells[0])) for row in rows[:2])
    return (0, 0, 1) if has_no_header and not any(is_question(plain(row.cell(1))) for row in rows[:2]) else None
