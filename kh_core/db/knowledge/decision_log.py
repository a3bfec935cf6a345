"""The log of what curators decided in the inspector."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Decision(NamedTuple):
    decided_at: datetime
    decided_by: str
    dataset: str
    summary: str
    records: list[int]


_file = QueryFile("knowledge/decision_log")

add = _file.statement("add")
latest = _file.rows("latest", Decision)
whole = _file.values("whole", str)
take_over = _file.statement("take_over")
