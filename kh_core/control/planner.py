"""Decides what is due. A daemon's sensors and schedules queue it, and a command launches it at once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from kh_core.base.errors import HubError
from kh_core.control.work import KINDS, Kind, Lane, LaneState, Need, Occasion, Task
from kh_core.hub.hub import Hub
from kh_core.runs import queue
from kh_core.runs.run import Options
from kh_core.runs.window import is_night


@dataclass(frozen=True)
class RunEnd:
    """How a launched run ended."""

    run_id: str
    error: str | None
    exit_status: int = 0

    def check(self) -> None:
        if self.error:
            failure = HubError(self.error)
            failure.exit_status = self.exit_status
            raise failure


Launch = Callable[[Task], RunEnd]
"""Starts a run, and waits for it to end."""


def needs(hub: Hub, occasion: Occasion, kinds: Iterable[Kind] = KINDS) -> Iterator[tuple[Kind, Lane, Need]]:
    """What each enabled lane needs, worked out as it is reached. A daemon skips those that are busy or backing off."""
    runs, last = queue.open_runs(hub), queue.last_ended(hub)
    waiting = {(run.dataset, run.lane) for run in runs if run.state == "waiting"}
    skipped = queue.unavailable_lanes(runs, last) if occasion is Occasion.DAEMON else set()
    for kind in kinds:
        for lane in kind.lanes(hub):
            if lane.enabled and (key := (lane.dataset, lane.name)) not in skipped:
                yield kind, lane, kind.need(LaneState(hub, lane, occasion, key in waiting, last.get(key)))


def queue_due(hub: Hub, kinds: Iterable[Kind]) -> int:
    """Queues light work, and heavy work too while the night window is open. Gives the number of runs."""
    night, queued = is_night(hub), 0
    for _, lane, need in needs(hub, Occasion.DAEMON, kinds):
        if (nightly := night and need.heavy) or need.light:
            queue.enqueue(hub, lane.dataset, lane.name, {}, nightly=nightly)
            queued += 1
    return queued


def queue_night_work(hub: Hub) -> int:
    return queue_due(hub, KINDS) if is_night(hub) else 0


def take_queued(hub: Hub) -> Iterator[tuple[int, Task]]:
    """The queued runs that can start, each given out once with its record's id. One whose lane is gone is cancelled."""
    records = queue.take_requests(hub)
    kinds = [kind for kind in KINDS if records and kind.is_queued]
    lanes = {(lane.dataset, lane.name): (kind, lane) for kind in kinds for lane in kind.lanes(hub)}
    for record in records:
        if found := lanes.get((record.dataset, record.lane)):
            yield record.id, Task(*found, Options(automatic=True, listed=record.listed, nightly=record.nightly))
        else:
            queue.end_unstarted(hub, record.id, None, "cancelled")
