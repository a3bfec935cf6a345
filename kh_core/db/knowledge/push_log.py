"""The log of what was put and deleted, its copy in the archive, and taking such a copy over."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.platform.retractions import Retraction
from kh_core.db.queries import QueryFile


class Leaving(NamedTuple):
    entries: int
    weight: int
    sent_at: datetime
    whole_until: datetime


class RecoveredSource(NamedTuple):
    dataset: str
    source: str
    is_known: bool


_file = QueryFile("knowledge/push_log")

note_written = _file.statement("note_written")
as_retractions = _file.rows("as_retractions", Retraction)
as_removed = _file.rows("as_removed", Retraction)
last_retraction = _file.values("last_retraction", datetime)
note_retractions = _file.statement("note_retractions")
retract = _file.values("retract", bytes)
is_used = _file.values("is_used", bool)
latest_moment = _file.values("latest_moment", datetime)
log_undated = _file.statement("log_undated")
segments = _file.values("segments", str)
note_segment = _file.statement("note_segment")
forget_segments = _file.statement("forget_segments")
has_unsent = _file.values("has_unsent", bool)
outdated_segments = _file.values("outdated_segments", str)
small_segments = _file.values("small_segments", str)
choose_leaving = _file.statement("choose_leaving")
describe_leaving = _file.rows("describe_leaving", Leaving)
copy_out = _file.statement("copy_out")
note_sent = _file.statement("note_sent")
prepare_recovered = _file.statement("prepare_recovered")
copy_in = _file.statement("copy_in")
recovered_sources = _file.rows("recovered_sources", RecoveredSource)
drop_withdrawn = _file.statement("drop_withdrawn")
drop_earlier = _file.statement("drop_earlier")
hide_replaced = _file.statement("hide_replaced")
keep_news = _file.statement("keep_news")
news = _file.values("news", bytes)
store_texts = _file.statement("store_texts")
store_documents = _file.statement("store_documents")
store_originals = _file.statement("store_originals")
attach_recovered = _file.statement("attach_recovered")
has_recovered = _file.values("has_recovered", bool)
