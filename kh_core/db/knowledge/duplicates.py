"""Finding near-duplicates, and the decisions on each pair."""

from datetime import datetime
from typing import Any, NamedTuple, TypedDict

from kh_core.db.queries import QueryFile


class Neighbour(NamedTuple):
    id: int
    other: int


class RecordVersion(NamedTuple):
    id: int
    conversion_id: int
    markdown: str
    title: str | None
    key: str
    source: str
    dated_at: datetime | None
    metadata: dict[str, Any]
    modified_at: datetime | None
    keywords: str = ""
    folders: list[str] = []  # noqa: RUF012
    """Those of all its copies, each with its source."""


class CurrentConversion(NamedTuple):
    id: int
    conversion_id: int | None


class DuplicatePair(NamedTuple):
    older: int
    newer: int
    dataset: str
    similarity: float
    evidence: str
    state: str
    older_conversion: int | None
    newer_conversion: int | None
    granted: list[str]
    manual: bool
    while_same: bool


class Proposal(NamedTuple):
    older: int
    newer: int


class OutdatedPair(NamedTuple):
    """A confirmed pair, with the conversions that were checked and those that its records have now."""

    older: int
    newer: int
    dataset: str
    similarity: float
    evidence: str
    state: str
    older_conversion: int
    older_now: int
    newer_conversion: int
    newer_now: int
    granted: list[str]
    while_same: bool


class Differences(TypedDict):
    removed: list[str]
    added: list[str]
    removed_count: int
    added_count: int


class ReportedPair(NamedTuple):
    older: str
    newer: str
    similarity: float
    evidence: str
    state: str
    older_id: int
    newer_id: int
    older_source: str
    newer_source: str
    decided_by: str | None
    decided_at: datetime | None
    differences: Differences | None


class SignedDecision(NamedTuple):
    older: int
    newer: int
    dataset: str
    similarity: float
    evidence: str
    state: str
    decided_by: str
    decided_at: datetime


class Merge(NamedTuple):
    id: int
    merged_into: int


class PairTotal(NamedTuple):
    state: str
    pairs: int
    digest: str


_file = QueryFile("knowledge/duplicates")

unscanned = _file.values("unscanned", int)
prefer_index = _file.statement("prefer_index")
neighbours = _file.rows("neighbours", Neighbour)
versions = _file.rows("versions", RecordVersion)
present = _file.rows("present", CurrentConversion)
pairs_of = _file.rows("pairs_of", DuplicatePair)
pair = _file.rows("pair", DuplicatePair)
propose = _file.statement("propose")
retract = _file.statement("retract")
note_scanned = _file.statement("note_scanned")
rescan = _file.statement("rescan")
unconfirmed = _file.rows("unconfirmed", Proposal)
decide = _file.statement("decide")
would_loop = _file.values("would_loop", bool)
lacking_workspaces = _file.values("lacking_workspaces", str)
outdated = _file.rows("outdated", OutdatedPair)
note_checked = _file.statement("note_checked")
survivors = _file.rows("survivors", Merge)
reported = _file.rows("reported", ReportedPair)
keep_differences = _file.statement("keep_differences")
bundle_names = _file.values("bundle_names", str)
bundle = _file.values("bundle", dict[str, Any])
later_decisions = _file.rows("later_decisions", SignedDecision)
sign = _file.statement("sign")
decide_all = _file.values("decide_all", int)
totals = _file.rows("totals", PairTotal)
standing = _file.values("standing", str)
