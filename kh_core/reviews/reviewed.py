"""Keeps curators' reviews on both servers, so that no restore or rebuild of one loses any."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from psycopg.types.json import Jsonb

from kh_core.db.knowledge import reviews as knowledge_sql
from kh_core.db.locks import corpus_lock
from kh_core.db.platform import reviews as sql
from kh_core.db.platform.reviews import Review
from kh_core.db.queries import Connection
from kh_core.hub.hub import Hub


def entries(server: Connection) -> list[Review]:
    return sql.entries.all(server)


def keep(hub: Hub, reviews: Sequence[Review]) -> None:
    """The platform server commits first, so that `catch_up` finishes what a kill has cut short."""
    columns = {name: [getattr(review, name) for review in reviews] for name in Review._fields}
    sql.keep.run(hub.platform, **columns)
    sql.keep.run(hub.knowledge, **columns)


def take_over(hub: Hub, known: Sequence[Review], archived: list[dict[str, Any]]) -> None:
    """Gives two restored servers the reviews that the outgoing ones and the archive know of."""
    knowledge_sql.take_over.run(hub.knowledge, rows=Jsonb(archived))
    keep(hub, [*known, *entries(hub.knowledge)])


def catch_up(hub: Hub) -> None:
    """Gives them to a knowledge server that has gone back to an earlier state."""
    latest = sql.latest.first(hub.platform)
    if latest and not sql.has.one(hub.knowledge, time=latest):
        with ExitStack() as locks:
            for dataset in sorted(hub.datasets):
                locks.enter_context(corpus_lock(hub.knowledge, dataset, keeps_vectors=True))
            keep(hub, entries(hub.platform))
