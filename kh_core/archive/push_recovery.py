"""Gives a knowledge server the puts and deletes that it has missed. Of two states of a slot, the later one stays."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO

from kh_core.archive import layout, push_segments, tables
from kh_core.archive.store import Store, Unreachable, open_store
from kh_core.base import progress
from kh_core.catalog.sources.rows import PushSource
from kh_core.db.knowledge import feeds as feeds_sql
from kh_core.db.knowledge import push_log as sql
from kh_core.db.knowledge import supplied as supplied_sql
from kh_core.db.locks import claim, corpus_lock
from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.platform.retractions import Retraction
from kh_core.erasure import containers
from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs import faults
from kh_core.sources.pushed import retractions

FAULT = "pushes"


def catch_up(hub: Hub) -> None:
    """For a server that may have been put back by other means than `kh restore`."""
    with suppress(Unreachable):
        if take_in(hub, store := open_store(hub)):
            progress.say(advice(_report_loss(hub, store, None)))


def after_loss(hub: Hub, store: Store, dump: IO[bytes] | None = None) -> datetime | None:
    """For a server that replaces a lost one. Gives the time from which callers must push again, if there are any."""
    last_at_work = sql.latest_moment.first(hub.knowledge)
    take_in(hub, store, dump)
    if any(hub.sources(lambda source: isinstance(source, PushSource))) or sql.is_used.one(hub.knowledge):
        return _report_loss(hub, store, last_at_work)
    return None


def advice(since: datetime) -> str:
    return (
        f"Callers must push again from {since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}: "
        "the puts and deletes that were answered since then may be lost."
    )


def _report_loss(hub: Hub, store: Store, last_at_work: datetime | None) -> datetime:
    times = filter(None, [last_at_work, *map(push_segments.whole_until, push_segments.names(store))])
    since = max(times, default=None) or catalog_sql.created_at.one(hub.platform)
    faults.raise_(hub, FAULT, "Recent pushes may be lost", advice(since))
    return since


def take_in(hub: Hub, store: Store, dump: IO[bytes] | None = None) -> bool:
    """Reads the segments that this server has not seen, and then another server's `dump`. Says if anything changed."""
    knowledge = hub.knowledge
    # The archive is listed first, since a segment is noted before it is written.
    unseen = sorted(set(push_segments.names(store)).difference(sql.segments.all(knowledge)))
    if not unseen and not dump:
        return False
    sql.prepare_recovered.run(knowledge)
    for name in unseen:
        with tempfile.TemporaryFile() as file, layout.reading(name):
            if store.get(name, file):  # or else its entries have just moved to another
                tables.unpack(knowledge, sql.copy_in, file)
    if dump:
        tables.unpack(knowledge, sql.copy_in, dump)

    deleted = {SourceRef(row.dataset, row.source) for row in catalog_sql.deletions.all(hub.platform)}
    later, changed = retractions.by_source(hub), False
    for dataset, source, is_known in sql.recovered_sources.all(knowledge):
        ref = SourceRef(dataset, source)
        if is_known or deleted.isdisjoint({ref, SourceRef(dataset, "")}):
            changed |= _merge(hub, ref, later.get(ref, ()))
    for name in unseen:
        sql.note_segment.run(knowledge, name=name, entries=0, weight=0)
    sql.prepare_recovered.run(knowledge)
    return changed


def _merge(hub: Hub, ref: SourceRef, later: Sequence[Retraction]) -> bool:
    knowledge, where = hub.knowledge, ref.where
    with claim(knowledge, f"listing/{ref}", wait=True), corpus_lock(knowledge, ref.dataset):
        feeds_sql.register.run(knowledge, **where)
        sql.drop_withdrawn.run(knowledge, **where)
        sql.drop_earlier.run(knowledge, **where)
        sql.hide_replaced.run(knowledge, **where)
        sql.keep_news.run(knowledge, **where)
        marks = sql.news.all(knowledge, **where)
        supplied_sql.delete.run(knowledge, marks=marks, **where)
        sql.store_texts.run(knowledge, **where)
        sql.store_documents.run(knowledge, **where)
        sql.store_originals.run(knowledge, **where)
        containers.cut_withdrawn(hub, ref.dataset)
        retractions.follow(knowledge, ref, marks)
        retractions.carry_out(knowledge, ref, later)
    return bool(marks)
