"""Asking for a source's documents to be fetched and converted again."""

from kh_core.db.knowledge import deferral as sql
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs.deferral import note_waiting


def request(hub: Hub, ref: SourceRef) -> int:
    with corpus_lock(hub.knowledge, ref.dataset):
        marked = sql.request_reingest.run(hub.knowledge, **ref.where)
    note_waiting(hub, ref)
    return marked
