"""The numbered withdrawal log. An entry commits on the platform server, and is then applied on the knowledge server."""

from collections.abc import Sequence

from kh_core.db.statements import Row, Statements
from kh_core.erasure.purge import purge
from kh_core.hub import Hub

_platform = Statements("platform/withdrawals")
_knowledge = Statements("knowledge/withdrawal")


def append(hub: Hub, dataset: str, marks: Sequence[bytes]) -> Row:
    with hub.platform.transaction():
        _platform.run(hub.platform, "lock")
        return _platform.one(hub.platform, "append", dataset=dataset, marks=sorted(marks))


def catch_up(hub: Hub) -> None:
    """Either server may be the one that was restored."""
    applied = {entry.number: entry for entry in _knowledge.all(hub.knowledge, "applied")}
    logged = {entry.number: entry for entry in _platform.all(hub.platform, "entries")}
    for number in sorted(applied.keys() - logged.keys()):
        _platform.run(hub.platform, "restore", **applied[number]._asdict())
    for number in sorted(logged.keys() - applied.keys()):
        purge(hub, logged[number])
