"""Alerts. A fault alerts once when it appears and once when it clears, however long it stands."""

from collections.abc import Iterable

import psycopg

from kh_core.base import links
from kh_core.base.errors import HubError
from kh_core.control import notify
from kh_core.control.startup import prepare_for_writing
from kh_core.control.work import KINDS, Kind
from kh_core.db.locks import claim
from kh_core.db.platform import faults as sql
from kh_core.generations.health import Check
from kh_core.hub.hub import Hub
from kh_core.records import brake
from kh_core.reviews import overdue
from kh_core.runs import faults, leases, queue
from kh_core.sources import source_status
from kh_core.sources.web import feed_status

_OBSERVED = ("catalog", *faults.OF_SOURCES)
_FEED_FAILURES = 3  # in a row, since one poll often fails for no lasting reason


def note_check(hub: Hub, check: Check, dagster_run_id: str | None) -> None:
    if check.passed:
        faults.clear(hub, f"check/{check.name}")
    else:
        advice = f"{check.summary}\n{links.dagster(hub.home, dagster_run_id)}"
        faults.raise_(hub, f"check/{check.name}", f"The check {check.name} fails", advice)


def review(hub: Hub) -> int:
    """Notes what is wrong now, sends what has not been sent, and gives the number of alerts. Unsent ones stay due."""
    with claim(hub.platform, "alerts") as claimed:
        if not claimed:
            return 0
        is_working = False
        try:
            prepare_for_writing(hub)
            observed = _observe(hub)
        except (HubError, psycopg.OperationalError) as error:
            cause = (
                str(error) if isinstance(error, HubError) else "The knowledge server does not answer: run `kh doctor`."
            )
            faults.raise_(hub, "hub", "The hub cannot work", cause)
        else:
            is_working = True
            for key, (title, advice) in observed.items():
                faults.raise_(hub, key, title, advice)
            known = [row.key for row in sql.faults.all(hub.platform) if row.key.startswith(_OBSERVED)]
            sql.clear.run(hub.platform, keys=["hub", *(key for key in known if key not in observed)])

        sent, urls = 0, hub.catalog.alerts
        for fault in sql.faults.all(hub.platform):
            if fault.cleared:
                body = f"Nothing more needs doing.\n{links.dagster(hub.home)}"
                due = fault.announced and urls
                if not due or notify.send(urls, f"Recovered: {fault.title}", body, recovered=True):
                    sql.forget.run(hub.platform, key=fault.key)
                    sent += bool(due)
            elif urls and not fault.announced:
                body = fault.advice if "\nhttp" in fault.advice else f"{fault.advice}\n{links.dagster(hub.home)}"
                if notify.send(urls, fault.title, body, recovered=False):
                    sql.announced.run(hub.platform, key=fault.key)
                    sent += 1
        return sent + (bool(urls) and is_working and _remind_of_reviews(hub))


def _remind_of_reviews(hub: Hub) -> bool:
    """Overdue records are no fault that appears and clears, so they are told of once a week while there are any."""
    if sql.was_reminded.one(hub.platform, key="reviews") or (check := overdue.no_overdue_review(hub)).passed:
        return False
    body = f"{check.summary}\n{links.dagster(hub.home)}"
    if is_sent := notify.send(hub.catalog.alerts, "Records are overdue for review", body, recovered=False):
        sql.note_reminded.run(hub.platform, key="reviews")
    return is_sent


def review_if_wanted(hub: Hub) -> None:
    """Reviews a hub that has somewhere to send alerts. An operation ends with this, since there may be no daemon."""
    if hub.catalog.alerts:
        review(hub)


def failed_runs(hub: Hub, kinds: Iterable[Kind]) -> dict[str, tuple[str, str]]:
    """The lanes whose last run failed. One that has gone is left out, since no later run would ever clear it."""
    lanes, found = {(lane.dataset, lane.name) for kind in kinds for lane in kind.lanes(hub) if lane.enabled}, {}
    for (dataset, lane), run in queue.last_ended(hub).items():
        if run.state == "failed" and (dataset, lane) in lanes:
            what = f"{dataset}/{lane}".replace("/@", " ").strip()
            title = f"A worker died in a run of {what}" if run.error == leases.DIED else f"A run of {what} failed"
            found[f"run/{dataset}/{lane}"] = title, f"{run.error}\n{links.dagster(hub.home, run.dagster_run_id)}"
    return found


def _observe(hub: Hub) -> dict[str, tuple[str, str]]:
    """The title and advice of each fault that holds now, by its key."""
    found: dict[str, tuple[str, str]] = {}
    last = queue.last_ended(hub)
    enabled = set(hub.sources(lambda source: source.enabled))
    if hub.catalog_problem:
        found["catalog"] = "The catalog is invalid", f"{hub.catalog_problem} The last good one stays in use."

    def run_link(dataset: str, lane: str) -> str:
        return links.dagster(hub.home, last[dataset, lane].dagster_run_id if (dataset, lane) in last else None)

    found |= failed_runs(hub, KINDS)
    # A run that is under way may yet find that the missing files have only moved.
    busy = queue.busy_lanes(queue.open_runs(hub))
    already = {row.key for row in sql.faults.all(hub.platform)}
    for ref, plan in brake.held_plans(hub).items():
        if (ref.dataset, ref.name) not in busy or f"held/{ref}" in already:
            found[f"held/{ref}"] = (
                f"Source {ref} is held at the brake",
                f"Held: {brake.describe(plan)}. The old content keeps serving. Put the files back, or run "
                f"`{brake.approval_command(hub, ref)} --plan {plan.digest}`.\n"
                f"{links.inspector(hub.home, f'sources/{ref}')}\n"
                f"{run_link(ref.dataset, ref.name)}",
            )
    for ref in source_status.stale_sources(hub):
        found[f"stale/{ref}"] = (
            f"Source {ref} is stale",
            f"It has had no complete listing for too long: `kh status` says why.\n{run_link(ref.dataset, ref.name)}",
        )
    for ref, feeds in feed_status.failing(hub).items():
        if ref in enabled and (lasting := [f for f in feeds if f.failures >= _FEED_FAILURES]):
            advice = f"{feed_status.describe(lasting)}\n{links.inspector(hub.home, f'sources/{ref}')}"
            found[f"feeds/{ref}"] = f"A feed of {ref} keeps failing", advice
    return found
