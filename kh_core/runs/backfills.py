"""A backfill waits for the night as a whole. To ask for one of its sources now is to start all of it."""

from collections.abc import Mapping

from psycopg.types.json import Jsonb

from kh_core.db.platform import backfills as sql
from kh_core.hub.hub import Hub, SourceRef


def note_unfinished(hub: Hub, backfills: Mapping[str, list[str]]) -> None:
    """Stores the sources that each backfill has yet to do, and forgets all other backfills."""
    sql.keep_only.run(hub.platform, backfills=Jsonb(backfills))


def start(hub: Hub, ref: SourceRef | None = None) -> None:
    """Starts the backfills that hold a source, or all of them."""
    sql.start.run(hub.platform, source=ref and str(ref))


def is_started(hub: Hub, backfill: str) -> bool:
    return sql.is_started.one(hub.platform, id=backfill)


def waiting_sources(hub: Hub) -> list[SourceRef]:
    return list(map(SourceRef.parse, sql.waiting.all(hub.platform)))
