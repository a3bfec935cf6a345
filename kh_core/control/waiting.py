"""What waits for the night window, in the words that every screen uses."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from kh_core.base.times import written
from kh_core.control import planner
from kh_core.control.work import KINDS, Kind, Lane, Occasion
from kh_core.generations.health import Check
from kh_core.hub.hub import Hub
from kh_core.runs import queue, window


@dataclass(frozen=True)
class Wait:
    reason: str
    starts_at: datetime
    start_now: str

    def __str__(self) -> str:
        return f"{self.reason} It starts at {written(self.starts_at)}. To start it now: {self.start_now}"


def _until_night(hub: Hub, reason: str, kind: Kind) -> Wait:
    return Wait(reason, window.next_opening(hub.catalog.night_window, datetime.now(UTC)), kind.start_now)


def current(hub: Hub, kinds: Iterable[Kind] = KINDS) -> dict[Lane, Wait]:
    """Nothing waits while the window is open, nor in a lane where a run is at work."""
    if window.is_night(hub):
        return {}
    running = {(run.dataset, run.lane) for run in queue.open_runs(hub) if run.state == "running"}
    return {
        lane: _until_night(hub, need.reason, kind)
        for kind, lane, need in planner.needs(hub, Occasion.DISPLAY, kinds)
        if need.heavy and need.reason and (lane.dataset, lane.name) not in running
    }


def _kinds_of(hub: Hub, place: tuple[str, str]) -> list[Kind]:
    return [kind for kind in KINDS if any((lane.dataset, lane.name) == place for lane in kind.lanes(hub))]


def in_lane(hub: Hub, place: tuple[str, str]) -> Wait | None:
    """What waits in one dataset's lane."""
    waits = current(hub, _kinds_of(hub, place))
    return next((wait for lane, wait in waits.items() if (lane.dataset, lane.name) == place), None)


def put_off(hub: Hub, place: tuple[str, str], reason: str) -> Wait | None:
    """What a run leaves when it finds the window closed. `reason` serves where its kind of work gives none."""
    return in_lane(hub, place) or next((_until_night(hub, reason, kind) for kind in _kinds_of(hub, place)), None)


def nothing_waits(hub: Hub) -> Check:
    waits = current(hub).values()
    # Work that is started in the same way shares one piece of advice.
    shared: dict[str, Wait] = {}
    for wait in waits:
        earlier = shared.get(wait.start_now)
        shared[wait.start_now] = replace(wait, reason=f"{earlier.reason} {wait.reason}") if earlier else wait
    summary = " ".join(map(str, shared.values())) or "Nothing waits for the night window."
    return Check("nothing_waits", not waits, summary, {"waiting": len(waits)})
