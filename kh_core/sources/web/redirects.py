"""A permanent redirect moves a document to the key of the page that it leads to."""

from kh_core.base.urls import normalise
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge import web as sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub, SourceRef


def follow(hub: Hub, ref: SourceRef, document: PendingDocument, permanent_url: str) -> bool:
    """Says whether the document is still wanted: its page may be withdrawn, or be another document of its source."""
    key = normalise(permanent_url)
    if key == document.key or "#" in document.key:  # an entry with a key of its own keeps that
        return True
    knowledge, marker = hub.knowledge, hub.marker(ref.dataset)
    move = {
        "source": ref.name,
        "document": document.id,
        "from_mark": marker.url(normalise(document.page_url)),
        "to_mark": marker.url(key),
        "to_key": key,
    }
    with corpus_lock(knowledge, ref.dataset):
        if sources_sql.blocked.all(knowledge, marks=[move["to_mark"]]):
            sql.block.run(knowledge, **move)
            sql.release.run(knowledge, **move)
            return False
        holder = sql.holder.first(knowledge, **move)
        record = holder or sql.rekey.first(knowledge, **move)
        if record is None:  # withdrawn while it was being read
            return False
        sql.note_redirect.run(knowledge, **move)
        sql.remember_keys.run(knowledge, record=record, **move)
        # One that is being served stays until the next listing, so that its record merges with the holder's.
        if holder and document.conversion_id is None:
            sql.release.run(knowledge, **move)
            return False
    return True
