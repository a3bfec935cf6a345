"""The library of questions and answers."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class WaitingRecord(NamedTuple):
    id: int
    characters: int


class RecordText(NamedTuple):
    id: int
    conversion_id: int
    title: str | None
    markdown: str
    extracted: dict[str, str]
    """The questions that a model found in it, each with its answer."""


class StoredPair(NamedTuple):
    id: int
    record_id: int
    conversion_id: int
    origin: str
    state: str
    unconfirmed: bool
    question: str
    answer: str
    question_key: bytes
    digest: bytes


class ListedPair(NamedTuple):
    pair: int
    group: int
    """The number of the first listed pair that has an equal question."""
    question: str
    answer: str
    section: str | None
    state: str
    origin: str
    citation: str | None
    """None if the record's text no longer has the pair."""
    id: int
    source: str | None
    key: str | None
    workspaces: list[str]


class StateCount(NamedTuple):
    state: str
    pairs: int


class PairPlace(NamedTuple):
    id: int
    dataset: str
    is_in_text: bool


class Question(NamedTuple):
    id: int
    question: str


class AnswerHit(NamedTuple):
    """A promoted pair. What describes a copy is None where the reader may see none of the record's copies."""

    pair: int
    question: str
    answer: str
    section: str | None
    origin: str
    citation: str
    id: int
    source: str | None
    key: str | None
    url: str | None
    title: str | None
    date: datetime | None
    workspaces: list[str]
    score: float
    similarity: float | None


_file = QueryFile("knowledge/answers")

backlog = _file.rows("backlog", WaitingRecord)
note_behind = _file.statement("note_behind")
take_backlog = _file.values("take_backlog", int)
texts = _file.rows("texts", RecordText)
stored = _file.rows("stored", StoredPair)
forget = _file.statement("forget")
store = _file.statement("store")
hand_down = _file.statement("hand_down")
listing = _file.rows("listing", ListedPair)
counts = _file.rows("counts", StateCount)
places = _file.rows("places", PairPlace)
undecided = _file.values("undecided", int)
promote = _file.statement("promote")
dismiss = _file.statement("dismiss")
unembedded = _file.rows("unembedded", Question)
store_vectors = _file.statement("store_vectors")
forget_spaces = _file.statement("forget_spaces")
search = _file.rows("search", AnswerHit)
