"""The log of what curators decided in the inspector."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from kh_core.db.queries import QueryFile


class Decision(NamedTuple):
    decided_at: datetime
    decided_by: str
    dataset: str
    summary: str
    records: list[int]


_file = QueryFile("knowledge/decision_log")

begin = _file.values("begin", UUID)
end = _file.statement("end")
take_back = _file.statement("take_back")
latest = _file.rows("latest", Decision)
bundle_names = _file.values("bundle_names", str)
bundle = _file.values("bundle", dict[str, Any])
take_in = _file.statement("take_in")
