"""The platform server's copy of the workspaces that documents have lost."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Narrowing(NamedTuple):
    document_id: int
    workspace: str
    narrowed_at: datetime
    source: str | None
    key_mark: bytes | None
    input_mark: bytes | None
    left_prefix: bytes | None


_file = QueryFile("platform/narrowings")

entries = _file.rows("entries", Narrowing)
latest = _file.values("latest", datetime)
keep = _file.statement("keep")
count_at_least = _file.statement("count_at_least")
