"""Heavy work that no one asked to run now waits for the night. It is marked on the documents, and holds nothing."""

from kh_core.db.knowledge import deferral as sql
from kh_core.db.platform import generations as generations_sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs import queue


def defer_if_large(hub: Hub, ref: SourceRef) -> None:
    """Marks what a listing brought as waiting, if it is large. By night too, since that work must stop at dawn."""
    limits = hub.catalog.night_window
    sql.defer_if_large.run(
        hub.knowledge, documents=limits.above_documents, bytes=int(limits.above_mb * 1e6), **ref.where
    )


def note_waiting(hub: Hub, ref: SourceRef) -> None:
    generations = generations_sql.generations.all(hub.platform, dataset=ref.dataset)
    active = [generation.number for generation in generations if generation.state == "active"]
    waiting = sql.is_waiting.one(hub.knowledge, **ref.where, active=active)
    queue.set_waiting(hub, ref.dataset, ref.name, waiting)
