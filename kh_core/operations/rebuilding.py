"""Listing, building, activating and rolling back generations."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kh_core.control import waiting, work
from kh_core.control.planner import Launch
from kh_core.control.waiting import Wait
from kh_core.db.knowledge import corpus as sql
from kh_core.db.platform import generations as generations_sql
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.pipeline import building
from kh_core.runs import queue
from kh_core.runs.run import Options, Run
from kh_core.runs.window import is_night

_SWITCHES_SHOWN = 20


@dataclass(frozen=True)
class GenerationStatus:
    number: int
    dataset: str
    state: str
    recipe: dict[str, Any]
    chunks: int
    checks: dict[str, Any] | None
    reason: str | None
    """Why the hub requested it, if not for a change to the catalog."""


@dataclass(frozen=True)
class Switch:
    at: datetime
    change: str


@dataclass(frozen=True)
class Overview:
    """Which of a dataset's generations answers, and how that came to be."""

    dataset: str
    active: int
    previous: int | None
    """The one that answered before it, which may since have been dropped."""
    generations: list[GenerationStatus]
    switches: list[Switch]
    """The latest first."""
    waiting: Wait | None


@dataclass(frozen=True)
class Built:
    number: int | None
    """None if the active generation has the catalog's recipe already."""
    waits: bool = False
    failed_checks: str = ""


@dataclass(frozen=True)
class Activated:
    active: int


def listing(hub: Hub, dataset: str | None) -> list[GenerationStatus]:
    chunks = dict(sql.generation_sizes.all(hub.knowledge))
    last, busy = queue.last_ended(hub), queue.busy_lanes(queue.open_runs(hub))

    def state(generation: generations.Generation) -> str:
        lane = generation.dataset, queue.BUILD
        has_failed = lane in last and last[lane].state == "failed" and lane not in busy
        return "failed" if generation.state == "building" and has_failed else generation.state

    return [
        GenerationStatus(g.number, g.dataset, state(g), g.stored_recipe, chunks.get(g.number, 0), g.checks, g.reason)
        for g in generations.of(hub, dataset)
    ]


def overviews(hub: Hub) -> list[Overview]:
    """One for each dataset that has a generation. Nothing is written."""
    waits = {lane.dataset: wait for lane, wait in waiting.current(hub, [work.BUILD]).items()}
    found = []
    for active in generations.of(hub, None, "active"):
        dataset = active.dataset
        rows = generations_sql.switches.all(hub.platform, dataset=dataset, limit=_SWITCHES_SHOWN)
        switches = [Switch(row.activated_at, _change(row.generation, row.replaced)) for row in rows]
        previous = rows[0].replaced if rows else None
        found.append(Overview(dataset, active.number, previous, listing(hub, dataset), switches, waits.get(dataset)))
    return found


def _change(generation: int, replaced: int | None) -> str:
    if replaced is None:
        return f"Started with generation {generation}"
    return f"{'Rolled back' if generation < replaced else 'Switched'} from generation {replaced} to {generation}"


def build(hub: Hub, launch: Launch, dataset: str, now: bool = False) -> Built:
    """Builds the generation that the catalog's recipe asks for, if it is night or `now`."""
    generations.reconcile(hub, dataset, insist=True)
    generations.review_window(hub, dataset)
    if not (coming := generations.of(hub, dataset, *generations.COMING)):
        return Built(None)
    if not (waits := not now and not is_night(hub)):
        launch(work.Task(work.BUILD, work.build_lane(coming[0]), Options(now=now))).check()
    checks = [check for ready in generations.of(hub, dataset, "ready") for check in (ready.checks or {}).values()]
    return Built(coming[0].number, waits, " ".join(check["summary"] for check in checks if not check["passed"]))


def activate(hub: Hub, dataset: str | None, number: int | None = None, force: bool = False) -> Activated:
    """Makes a built generation, by default the one that is ready, the one that answers."""
    return Activated(building.activate(Run(hub, hub.choose_dataset(dataset), "@activate_generation"), number, force))


def roll_back(hub: Hub, dataset: str | None) -> Activated:
    """Goes back to the previous generation."""
    return Activated(building.roll_back(Run(hub, hub.choose_dataset(dataset), "@roll_back")))
