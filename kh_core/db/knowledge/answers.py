"""The library of questions and answers."""

from datetime import datetime
from typing import Any, NamedTuple

from kh_core.db.knowledge.corpus import PhraseMatch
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


class Member(NamedTuple):
    id: int
    first: int
    """The first pair that asks the same in so many words."""
    is_wanted: bool


class Alike(NamedTuple):
    pair_id: int
    other_id: int


class ListedPair(NamedTuple):
    pair: int
    group: int
    """The number of the first pair in its group."""
    question: str
    answer: str
    section: str | None
    state: str
    origin: str
    citation: str | None
    """None if it was written by hand, or if the record's text no longer has the pair."""
    id: int | None
    source: str | None
    key: str | None
    workspaces: list[str]
    in_text: bool
    """False once it has left its record's text."""
    superseded: bool
    expired: bool
    found_answer: str | None
    """What the document says, where the answer has been reworded."""
    approved_answer: str | None
    """What the document said when the pair was promoted, if that has changed since."""
    decided_by: str | None
    decided_at: datetime | None
    version: str
    """Changes with the pair, so a decision can say what it was made on."""


class StateCount(NamedTuple):
    state: str
    pairs: int


class PairPlace(NamedTuple):
    id: int
    dataset: str
    is_in_text: bool
    version: str
    mark: bytes | None
    """Only a hand-written pair has one."""
    record_workspaces: list[str] | None
    workspaces: list[str] | None
    """Those that a curator gave it."""


class Comparable(NamedTuple):
    id: int
    is_compared: bool
    wording: int
    family: int
    embedding: bytes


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
    citation: str | None
    id: int | None
    """Both are None for a hand-written pair."""
    source: str | None
    key: str | None
    url: str | None
    title: str | None
    date: datetime | None
    workspaces: list[str]
    score: float
    similarity: float | None
    asks_the_same: bool


_file = QueryFile("knowledge/answers")

backlog = _file.rows("backlog", WaitingRecord)
note_behind = _file.statement("note_behind")
take_backlog = _file.values("take_backlog", int)
texts = _file.rows("texts", RecordText)
stored = _file.rows("stored", StoredPair)
forget = _file.statement("forget")
store = _file.statement("store")
hand_down = _file.statement("hand_down")
members = _file.rows("members", Member)
alike = _file.rows("alike", Alike)
listed = _file.rows("listed", ListedPair)
counts = _file.rows("counts", StateCount)
places = _file.rows("places", PairPlace)
undecided = _file.values("undecided", int)
written_before = _file.values("written_before", int)
write = _file.values("write", int)
rewrite = _file.statement("rewrite")
reword = _file.statement("reword")
decide = _file.statement("decide")
bundle_names = _file.values("bundle_names", str)
bundle = _file.values("bundle", dict[str, Any])
take_in = _file.statement("take_in")
apply_waiting = _file.statement("apply_waiting")
holding = _file.rows("holding", PhraseMatch)
unembedded = _file.rows("unembedded", Question)
store_vectors = _file.statement("store_vectors")
forget_spaces = _file.statement("forget_spaces")
unrelated = _file.values("unrelated", float)
note_unrelated = _file.statement("note_unrelated")
has_uncompared = _file.values("has_uncompared", bool)
comparable = _file.rows("comparable", Comparable)
note_alike = _file.statement("note_alike")
search = _file.rows("search", AnswerHit)
