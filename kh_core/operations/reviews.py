"""Listing what is due for review, and marking a record as reviewed."""

from dataclasses import dataclass
from datetime import date, datetime

from kh_core.archive import kept
from kh_core.base.errors import Outdated, UsageError
from kh_core.base.naming import Doc
from kh_core.catalog.versions import curator
from kh_core.db.knowledge import corrections as corrections_sql
from kh_core.db.knowledge import reviews as sql
from kh_core.db.knowledge.reviews import Due
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import find_records, find_source
from kh_core.reviews import overdue


@dataclass(frozen=True)
class Reviewed:
    id: int
    by: str
    reviewed_at: datetime
    due: date | None
    """When it is next due, if ever."""
    state: str
    """It is `expired` if the record has: only a new `expires` brings that back."""


def listing(
    hub: Hub,
    dataset: str | None = None,
    *,
    state: str = "overdue",
    owner: str | None = None,
    source: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Due]:
    """The records in a state, by owner and then by date. An empty `owner` asks for those that have none."""
    if state not in overdue.STATES:
        raise UsageError(f"`state` is one of {', '.join(overdue.STATES)}.")
    if limit is not None and not 0 < limit < 2**63:
        raise UsageError("`limit` is a number from 1 up.")
    if source is not None:
        ref = find_source(hub, source, dataset, known_to_catalog=False)
        dataset, source = ref.dataset, ref.name
    chosen = {"state": state, "owner": owner, "source": source, "record": None, "limit": limit, "offset": offset}
    return sql.listed.all(hub.knowledge, dataset=hub.dataset_to_read(dataset), **chosen)


def mark_reviewed(
    hub: Hub, doc: Doc, dataset: str | None = None, *, by: str | None = None, seen: int | None = None
) -> Reviewed:
    """Says that a record's present text is still right, even without a correction that has lapsed.

    With the `seen` of a listing, it must be that text.
    """
    by = curator(by)
    dataset, (record,) = find_records(hub, [doc], dataset)
    with corpus_lock(hub.knowledge, dataset, keeps_vectors=True):
        if not (texts := sql.texts.all(hub.knowledge, record=record)):
            raise UsageError(f"Record {record} serves no text: `kh explain record:{record}` says why.")
        if seen is not None and seen not in [text.conversion_id for text in texts]:
            raise Outdated(f"Record {record} has changed since it was listed, so it was not marked: read it again.")
        record = texts[0].id
        reviewed_at, *_ = sql.mark.all(hub.knowledge, record=record, by=by)
        corrections_sql.accept_lapses.run(hub.knowledge, record=record)
        due = overdue.of_record(hub, dataset, record)
    kept.send(hub)
    return Reviewed(record, by, reviewed_at, due.due if due else None, due.state if due else "current")
