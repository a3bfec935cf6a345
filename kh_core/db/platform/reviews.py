"""The reviews that curators have made. Both servers have this table."""

from datetime import date, datetime
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Review(NamedTuple):
    text_mark: bytes
    reviewed_at: datetime
    reviewed_by: str
    review_by: date | None


_file = QueryFile("platform/reviews")

entries = _file.rows("entries", Review)
latest = _file.values("latest", datetime)
has = _file.values("has", bool)
keep = _file.statement("keep")
