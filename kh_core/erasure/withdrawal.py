"""Withdrawing a record: the intent goes to the log, and the log does the rest."""

from contextlib import suppress
from typing import Any

from kh_core.admission import admit
from kh_core.catalog import edit
from kh_core.db.statements import Statements
from kh_core.erasure import log
from kh_core.errors import UsageError
from kh_core.hub import Hub
from kh_core.web.urls import normalise

_sql = Statements("knowledge/withdrawal")


def withdraw(hub: Hub, dataset: str, record: int, allow_replacement: bool = False) -> dict[str, Any]:
    """Gives a receipt, which names the record by number alone."""
    admit(hub)
    where = {"dataset": dataset, "records": [record]}
    found = _sql.all(hub.knowledge, "marks_of", **where)
    extent = _sql.one(hub.knowledge, "extent", **where)
    marks = {row.mark for row in found if not (row.is_key and allow_replacement)}
    if not marks:
        raise UsageError(f"Record {record} has nothing of its own left to withdraw: `kh explain {record}` says why.")
    entry = log.append(hub, dataset, list(marks))
    log.catch_up(hub)
    if hub.has_file:
        with suppress(OSError):
            edit.remove_mentions(hub.home, dataset, lambda _, url: hub.marker(dataset).url(normalise(url)) in marks)
        hub.reload()
        admit(hub)
    return {
        "withdrawal": entry.number,
        "dataset": dataset,
        "id": record,
        "date": entry.withdrawn_on,
        **extent._asdict(),
        "key_blocked": not allow_replacement,
    }
