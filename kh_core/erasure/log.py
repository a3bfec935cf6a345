"""The log of withdrawals and unlinks. An entry commits on the platform server, then applies on the knowledge server."""

import hashlib
import json
from collections.abc import Iterable
from datetime import date
from functools import partial

from psycopg.types.json import Jsonb

from kh_core.db.platform import withdrawals as sql
from kh_core.db.platform.withdrawals import Curation, Withdrawal
from kh_core.db.queries import Connection
from kh_core.erasure import purge
from kh_core.hub.hub import Hub


def append(
    hub: Hub, dataset: str, marks: Iterable[bytes], withdrawn_on: date | None = None, curation: Curation | None = None
) -> Withdrawal:
    with hub.platform.transaction():
        sql.lock.run(hub.platform)
        return sql.append.one(
            hub.platform,
            dataset=dataset,
            marks=sorted(marks),
            withdrawn_on=withdrawn_on,
            curation=curation and Jsonb(curation),
        )


def entries(server: Connection) -> dict[str, Withdrawal]:
    """A server's entries, oldest first, by a digest of what each says."""
    return {_digest(entry): entry for entry in sql.entries.all(server)}


def _digest(entry: Withdrawal) -> str:
    curation = json.dumps(entry.curation, sort_keys=True).encode() if entry.curation else b""
    return hashlib.sha256(b"".join([entry.dataset.encode(), *sorted(entry.marks), curation])).hexdigest()


def catch_up(hub: Hub) -> None:
    """Gives each server the entries that only the other has, since either may have been restored."""
    if sql.summary.one(hub.knowledge) == sql.summary.one(hub.platform):
        return
    applied, logged = entries(hub.knowledge), entries(hub.platform)
    for digest, entry in applied.items():
        if digest not in logged:
            append(hub, entry.dataset, entry.marks, entry.withdrawn_on, entry.curation)
    for digest, entry in logged.items():
        if digest not in applied:
            purge.urgently(hub.knowledge, entry.dataset, partial(purge.apply, hub, entry))
