"""Interests, their matches and readers' marks."""

from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class Outdated(NamedTuple):
    id: int
    queued_as: str


class Waiting(NamedTuple):
    id: int
    chunks: int


class Taken(NamedTuple):
    id: int
    record_id: int
    source: str
    holders: list[str]
    interests: list[int] | None
    """Those to score it against. None is all."""


class StoredMatch(NamedTuple):
    interest_id: int
    document_id: int
    is_marked: bool


class Markable(NamedTuple):
    name: str
    key_mark: bytes
    is_matched: bool
    is_shown: bool
    """The workspace holds it, or would but for a mark."""
    is_marked: bool
    version: str


class Unjudged(NamedTuple):
    interest_id: int
    document_id: int
    record_id: int


class ToJudge(NamedTuple):
    about: str
    title: str | None
    passage: str
    version: str


class Total(NamedTuple):
    workspace: str
    interest: str
    about: str
    threshold: float
    sources: list[str]
    passing: int
    marks: int


class Match(NamedTuple):
    interest: str
    id: int
    source: str
    key: str
    url: str | None
    title: str | None
    score: float
    passes: bool
    relevant: bool | None
    """A reader's mark."""
    reason: str | None
    """The chat model's, for a borderline entry."""
    passage: str
    citation: str
    version: str


_file = QueryFile("knowledge/interests")

unregistered = _file.values("unregistered", str)
forget_reworded = _file.statement("forget_reworded")
register = _file.values("register", int)
forget_unseen = _file.statement("forget_unseen")
forget_verdicts = _file.statement("forget_verdicts")
regrant_matches = _file.statement("regrant_matches")
tidy = _file.statement("tidy")
outdated = _file.rows("outdated", Outdated)
queue_all = _file.statement("queue_all")
backlog = _file.rows("backlog", Waiting)
take_backlog = _file.rows("take_backlog", Taken)
store_matches = _file.statement("store_matches")
matches = _file.rows("matches", StoredMatch)
forget_matches = _file.statement("forget_matches")
regrant = _file.statement("regrant")
apply_marks = _file.values("apply_marks", list[int])
markable = _file.rows("markable", Markable)
markable_left_out = _file.rows("markable_left_out", Markable)
list_wanted = _file.statement("list_wanted")
mark = _file.statement("mark")
mark_names = _file.values("mark_names", str)
mark_state = _file.values("mark_state", dict[str, Any])
take_in_marks = _file.statement("take_in_marks")
unjudged = _file.rows("unjudged", Unjudged)
to_judge = _file.rows("to_judge", ToJudge)
note_verdict = _file.statement("note_verdict")
totals = _file.rows("totals", Total)
listed = _file.rows("listed", Match)
