"""What a chat model has said of each record."""

from datetime import datetime
from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class RecordText(NamedTuple):
    id: int
    conversion_id: int
    title: str | None
    markdown: str


class TaskFailure(NamedTuple):
    id: int
    task: str
    reason: str
    attempts: int
    retry_at: datetime | None


class Totals(NamedTuple):
    classifications: int
    q_a_extractions: int
    entity_mentions: int
    tokens: int


class RecordEnrichment(NamedTuple):
    id: int
    classification: dict[str, Any] | None
    q_a_extractions: list[dict[str, Any]]
    entity_mentions: list[dict[str, Any]]


_file = QueryFile("knowledge/enrichment")

behind = _file.values("behind", int)
record = _file.rows("record", RecordText)
conversion = _file.values("conversion", int)
cached_reply = _file.values("cached_reply", str)
keep_reply = _file.statement("keep_reply")
replace_classifications = _file.statement("replace_classifications")
replace_q_a_extractions = _file.statement("replace_q_a_extractions")
replace_entity_mentions = _file.statement("replace_entity_mentions")
note_done = _file.statement("note_done")
note_failure = _file.statement("note_failure")
failures = _file.rows("failures", TaskFailure)
totals = _file.rows("totals", Totals)
of_record = _file.rows("of_record", RecordEnrichment)
