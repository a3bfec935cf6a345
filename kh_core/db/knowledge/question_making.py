"""What questions for an evaluation are made from."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Searchable(NamedTuple):
    id: int
    characters: int
    key: str


class Passage(NamedTuple):
    id: int
    start: int
    text: str


class AuthoredQuestion(NamedTuple):
    question: str
    id: int


_file = QueryFile("knowledge/question_making")

searchable = _file.rows("searchable", Searchable)
passages = _file.rows("passages", Passage)
authored = _file.rows("authored", AuthoredQuestion)
