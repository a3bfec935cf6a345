"""Heavy work that no one asked to run now waits for the night. It is marked on the documents, and holds nothing."""

from datetime import UTC, datetime

from kh_core.db.statements import Statements, corpus_lock
from kh_core.hub import Hub, SourceRef
from kh_core.runs import records, window
from kh_core.sources.kinds import open_reader

_sql = Statements("knowledge/deferral")


def is_night(hub: Hub) -> bool:
    return window.is_open(hub.catalog.night_window, datetime.now(UTC))


def defer_if_large(hub: Hub, ref: SourceRef) -> None:
    """Weighs what the listing in hand has brought. By night too, since that work must stop at dawn."""
    limits = hub.catalog.night_window
    _sql.run(
        hub.knowledge, "defer_if_large", dataset=ref.dataset, source=ref.name,
        documents=limits.above_documents, bytes=int(limits.above_mb * 1e6),
    )  # fmt: skip


def request_reingest(hub: Hub, ref: SourceRef) -> int:
    with open_reader(hub, ref) as reader, corpus_lock(hub.knowledge, ref.dataset):
        where = {"dataset": ref.dataset, "source": ref.name}
        marked = _sql.run(hub.knowledge, "request_reingest", read_again=reader.keeps_payload, **where).rowcount
    note_waiting(hub, ref)
    return marked


def note_waiting(hub: Hub, ref: SourceRef) -> None:
    waiting = _sql.value(hub.knowledge, "is_waiting", dataset=ref.dataset, source=ref.name)
    records.set_waiting(hub, ref.dataset, ref.name, waiting)
