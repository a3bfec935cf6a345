"""What is due for review."""

from datetime import date, datetime
from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class Due(NamedTuple):
    id: int
    key: str
    source: str
    owner: str | None
    due: date | None
    state: str
    """One of current, overdue and expired, or lapsed for a correction whose original has changed."""
    expires: date | None
    problem: str | None
    """What is unclear about a date in its metadata, or whose correction has lapsed."""
    seen: int
    """Stands for its present text. Given with a review, it has that refused if the text has changed."""


class Total(NamedTuple):
    dataset: str
    source: str
    owner: str | None
    overdue: int
    expired: int
    unclear: int


class Text(NamedTuple):
    id: int
    conversion_id: int


class LastReview(NamedTuple):
    reviewed_at: datetime
    reviewed_by: str


_file = QueryFile("knowledge/reviews")

listed = _file.rows("listed", Due)
totals = _file.rows("totals", Total)
texts = _file.rows("texts", Text)
mark = _file.values("mark", datetime)
last_review = _file.rows("last_review", LastReview)
bundle_names = _file.values("bundle_names", str)
bundle = _file.values("bundle", dict[str, Any])
take_in = _file.statement("take_in")
is_left_out = _file.values("is_left_out", bool)
