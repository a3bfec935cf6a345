"""How many runs and threads the servers' connections allow. docs/sizing.md has the measurements."""

import time
from collections.abc import Callable
from weakref import WeakSet

from kh_core.base import progress
from kh_core.db.platform import setup as sql
from kh_core.db.queries import Connection
from kh_core.hub.hub import Hub

FOR_A_RUN = 4
"""One to each server, one for its heartbeat, and one of Dagster's."""
KEPT_BACK = 12
"""For Dagster's daemon and webserver, the sensors, and operators' commands."""
KEEP_CONNECTIONS = "KH_KEEP_CONNECTIONS"
"""A variable that `kh ui` sets for Dagster's programs, where the servers have room for pools."""
_ROOM_FOR_POOLS = 50
_POLL_SECONDS = 1.0
_seated = WeakSet[Connection]()


def connections_allowed(hub: Hub) -> int:
    """The lower of the two servers' limits. It must cover both, since they may be one cluster."""
    return min(sql.room.one(connection).allowed for connection in (hub.platform, hub.knowledge))


def has_room_for_pools(hub: Hub) -> bool:
    """Whether connections may stay open while nothing uses them."""
    return connections_allowed(hub) >= _ROOM_FOR_POOLS


def runs_at_once(connections: int) -> int:
    return max(1, (connections - KEPT_BACK) // FOR_A_RUN)


def spare_threads(hub: Hub) -> int:
    """Each thread needs a connection, and may have it while the knowledge server is under half full."""
    room = sql.room.one(hub.knowledge)
    return room.free - room.allowed // 2


def take_seat(hub: Hub, meanwhile: Callable[[], None]) -> None:
    """Waits for a seat: one of as many advisory locks as the servers have room for runs. `hub.close` releases it."""
    if hub.platform in _seated:
        return
    seats = runs_at_once(connections_allowed(hub))
    announced = False
    while not sql.take_seat.one(hub.platform, seats=seats):
        meanwhile()
        hub.close()
        if not announced:
            progress.say(f"Waiting for another run to end, since the servers have connections for {seats} at once.")
            announced = True
        time.sleep(_POLL_SECONDS)
    _seated.add(hub.platform)
