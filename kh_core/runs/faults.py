"""Stored faults: what is wrong with the hub now."""

from dataclasses import dataclass

from kh_core.db.platform import faults as sql
from kh_core.hub.hub import Hub

OF_SOURCES = ("run/", "held/", "stale/", "feeds/")
"""How the keys start of the faults that are worked out from the state of sources and their runs."""


@dataclass(frozen=True)
class Fault:
    title: str
    advice: str


def raise_(hub: Hub, key: str, title: str, advice: str) -> None:
    sql.raise_fault.run(hub.platform, key=key, title=title, advice=advice)


def clear(hub: Hub, key: str) -> None:
    sql.clear.run(hub.platform, keys=[key])


def expire(hub: Hub, key: str) -> None:
    """Clears a fault that nothing can mend, once it has stood for a day and so has been seen."""
    sql.expire.run(hub.platform, key=key)


def current(hub: Hub, apart_from: tuple[str, ...] = ()) -> list[Fault]:
    rows = sql.faults.all(hub.platform)
    return [Fault(row.title, row.advice) for row in rows if not row.cleared and not row.key.startswith(apart_from)]
