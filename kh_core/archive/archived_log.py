"""The withdrawal log's copy in the archive, which outlives a restore of both servers."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from kh_core.archive import layout
from kh_core.archive.store import Store, Unreachable, open_store
from kh_core.base import progress
from kh_core.db.platform import faults as faults_sql
from kh_core.db.platform.withdrawals import Withdrawal
from kh_core.erasure import log
from kh_core.hub.hub import Hub

_FAULT = "archive"


def exchange(hub: Hub, store: Store) -> None:
    """Gives the platform server and the archive the entries that only the other has."""
    layout.check_owner(hub, store)
    logged = {f"{layout.WITHDRAWALS}/{digest}.json": entry for digest, entry in log.entries(hub.platform).items()}
    archived = {name for name in store.names(layout.WITHDRAWALS) if name.endswith(".json") and "/." not in name}
    for entry in sorted((_read(store, name) for name in archived - logged.keys()), key=lambda entry: entry[:4]):
        log.append(hub, entry.dataset, entry.marks, entry.withdrawn_on, entry.curation)
    if unsent := logged.keys() - archived:
        layout.check_owner(hub, store, writing=True)
    for name in unsent:
        entry = logged[name]
        fields = {"withdrawn_on": entry.withdrawn_on.isoformat(), "marks": [mark.hex() for mark in entry.marks]}
        layout.write(store, name, entry._asdict() | fields)


def _read(store: Store, name: str) -> Withdrawal:
    entry = layout.read(store, name) or {}
    try:
        marks = [bytes.fromhex(mark) for mark in entry["marks"]]
        day = date.fromisoformat(entry["withdrawn_on"])
        return Withdrawal(entry["number"], entry["dataset"], day, marks, entry.get("curation"))
    except (KeyError, TypeError, ValueError):
        raise layout.damaged(name) from None


@contextmanager
def reporting_outage(hub: Hub) -> Iterator[None]:
    """If the archive is not reached, a fault stands until a later call makes it good."""
    try:
        yield
    except Unreachable as error:
        advice = f"{error} Until then, a restore of both servers could undo a withdrawal, an unlink or a push."
        if faults_sql.raise_fault.run(hub.platform, key=_FAULT, title="The archive is out of reach", advice=advice):
            progress.say(advice)
        raise
    faults_sql.clear.run(hub.platform, keys=[_FAULT])


def replay(hub: Hub) -> bool:
    """Says whether the archive was reached."""
    try:
        with reporting_outage(hub):
            exchange(hub, open_store(hub))
    except Unreachable:
        return False
    finally:
        log.catch_up(hub)
    return True
