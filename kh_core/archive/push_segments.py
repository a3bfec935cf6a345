"""Copies what was put and deleted to the archive, in segments that never change once they are written."""

import re
import tempfile
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO

from psycopg.sql import SQL, Literal

from kh_core.archive import archived_log, layout, tables
from kh_core.archive.store import Store, Unreachable, open_store
from kh_core.catalog.sources.rows import PushSource
from kh_core.db.knowledge import push_log as sql
from kh_core.db.locks import claim
from kh_core.db.queries import Connection
from kh_core.hub.hub import Hub, SourceRef

SEGMENT_BYTES = 16_000_000
_MOST_SMALL = 200
"""How many small segments may gather by day. Each command that writes lists them all."""
_TIME = "%Y%m%dT%H%M%S.%fZ"
_NAME = re.compile(rf"{layout.PUSHES}/[\dT.]+Z-([\dT.]+Z)\.gz")
_CLAIM = "archive/pushes"


def names(store: Store) -> list[str]:
    """In the order in which they were sent."""
    return sorted(filter(_NAME.fullmatch, store.names(layout.PUSHES)))


def whole_until(name: str) -> datetime:
    """The time before which every put and delete was in the archive, once this segment was."""
    return datetime.strptime(_NAME.sub(r"\1", name), _TIME).replace(tzinfo=UTC)


def send(hub: Hub) -> None:
    """Sends what the archive lacks, but no original that transforms have yet to see. An outage only raises a fault."""
    transformed = [name for name, dataset in hub.datasets.items() if dataset.transforms]
    if sql.has_unsent.one(hub.knowledge, transformed=transformed):
        with suppress(Unreachable), archived_log.reporting_outage(hub), claim(hub.knowledge, _CLAIM, wait=True):
            _send(hub, open_store(hub), _small(hub.knowledge, _MOST_SMALL), transformed)


def after_sync(hub: Hub, ref: SourceRef) -> None:
    if ref in hub.sources(lambda source: isinstance(source, PushSource)):
        send(hub)


def renew(hub: Hub, store: Store) -> None:
    """Sends everything, and deletes each segment that holds what the hub no longer does. The night job calls this."""
    with claim(hub.knowledge, _CLAIM, wait=True):
        _send(hub, store, {*sql.outdated_segments.all(hub.knowledge), *_small(hub.knowledge, 1)}, [])
        for draft in store.names(layout.PUSHES):
            if "/." in draft:
                store.delete(draft)


def dump(knowledge: Connection, file: IO[bytes]) -> None:
    """Writes all that a server holds as one segment."""
    tables.pack(knowledge, sql.copy_out.format(entries=SQL("push_entries()")), file)


def _small(knowledge: Connection, tolerated: int) -> list[str]:
    found = sql.small_segments.all(knowledge, weight=SEGMENT_BYTES // 4)
    return found if len(found) > tolerated else []


def _send(hub: Hub, store: Store, retiring: Collection[str], transformed: list[str]) -> None:
    """A segment is noted before it is written, so that no one takes it for another server's.

    One that is `retiring` is deleted only once its entries are in others.
    """
    knowledge = hub.knowledge
    layout.check_owner(hub, store, writing=True)
    sql.forget_segments.run(knowledge, names=list(set(sql.segments.all(knowledge)).difference(names(store))))
    choose = sql.choose_leaving.format(
        retiring=Literal(list(retiring)), transformed=Literal(transformed), weight=SEGMENT_BYTES
    )
    while True:
        choose.run(knowledge)
        leaving = sql.describe_leaving.one(knowledge)
        if not leaving.entries:
            break
        times = (time.astimezone(UTC).strftime(_TIME) for time in (leaving.sent_at, leaving.whole_until))
        name = f"{layout.PUSHES}/{'-'.join(times)}.gz"
        sql.note_segment.run(knowledge, name=name, entries=leaving.entries, weight=leaving.weight)
        with tempfile.TemporaryFile() as file:
            tables.pack(knowledge, sql.copy_out.format(entries="leaving"), file)
            store.put(name, file)
        sql.note_sent.run(knowledge, name=name)
    for name in retiring:
        store.delete(name)
    sql.forget_segments.run(knowledge, names=list(retiring))
