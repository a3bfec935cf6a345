"""The deletes in push sources, and the puts that took a workspace away."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Retraction(NamedTuple):
    """It is fit for JSON: the mark is in hexadecimal, and the time in ISO 8601."""

    dataset: str
    source: str
    key_mark: str
    is_deletion: bool
    workspaces: list[str]
    retracted_at: str


_file = QueryFile("platform/retractions")

entries = _file.rows("entries", Retraction)
latest = _file.values("latest", datetime)
keep = _file.statement("keep")
