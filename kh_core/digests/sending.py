"""Makes each workspace's digest of a day, and sends it to each destination once.

That a sending has begun is stored before it begins. So after a kill the hub knows that it may have gone out, says so,
and does not send it again.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from psycopg.types.json import Jsonb

from kh_core.archive import kept
from kh_core.base import links
from kh_core.base.errors import HubError, UsageError
from kh_core.base.wording import one_line
from kh_core.control import notify
from kh_core.db.knowledge import digests as sql
from kh_core.db.knowledge.digests import Sendings
from kh_core.db.locks import claim, corpus_lock
from kh_core.db.platform import reading as platform_sql
from kh_core.digests import reading, text
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.interests import stage
from kh_core.runs import faults, queue, window
from kh_core.runs.run import Run

_RETRIED = timedelta(days=7)
_KEPT_DAYS = 60
_MOST_IN_A_MESSAGE = 25  # items of one interest
_BEGUN, _SENT, _UNSURE = "begun", "sent", "unsure"


class _Destination(NamedTuple):
    name: str
    """By its place in the catalog, since its URL is a secret."""
    recipient: notify.Recipient


def zone_of(hub: Hub) -> ZoneInfo:
    return ZoneInfo(window.zone_name(hub.catalog.night_window))


def due(hub: Hub, dataset: str, now: datetime) -> dict[date, list[str]]:
    """The workspaces whose digest of each day is to be made, or has not reached all its destinations."""
    zone, interests = zone_of(hub), hub.datasets[dataset].interests
    today, found = now.astimezone(zone).date(), dict[date, list[str]]()
    recent = sql.sendings.all(hub.knowledge, dataset=dataset, since=today - _RETRIED)
    for digest in recent:
        if digest.workspace in interests and (_unsent(hub, dataset, digest) or _BEGUN in digest.sendings.values()):
            found.setdefault(digest.day, []).append(digest.workspace)
    faults.expire(hub, _fault(dataset))

    made = {digest.workspace for digest in recent if digest.day >= today}
    times = {name: datetime.combine(today, each.digest.at, zone) for name, each in interests.items()}
    past_time = [name for name, at in times.items() if at <= now and name not in made]
    is_syncing = any(of == dataset and not lane.startswith("@") for of, lane in queue.busy_lanes(queue.open_runs(hub)))
    for active in generations.of(hub, dataset, "active"):
        for workspace, since, last_day in sql.waiting.all(
            hub.knowledge, generation=active.number, workspaces=past_time
        ):
            # The very first goes out as soon as it is whole, which shows that the settings work.
            is_first = last_day is None and interests[workspace].digest.to and not is_syncing
            if since and (since <= times[workspace] or is_first):
                found.setdefault(today, []).append(workspace)
    return found


def send(run: Run, day: date, workspaces: Iterable[str] | None = None, again: bool = False) -> Counter[str]:
    """Makes a day's digests, and sends them and those of the week before wherever they have not gone.

    With `again`, that day's also go where they have.
    """
    hub, interests = run.hub, run.hub.datasets[run.dataset].interests
    counts, failed = Counter(digests=0, items=0, sent=0), list[str]()
    chosen = [name for name in interests if workspaces is None or name in workspaces]
    today = datetime.now(zone_of(hub)).date()
    if day > today + timedelta(days=1):
        raise UsageError("That day has not come yet, so its digest cannot be made.")
    if not chosen or not generations.of(hub, run.dataset, "active"):
        return counts
    stage.score_after_sync(run)
    with claim(hub.knowledge, f"digests/{run.dataset}", wait=True):
        counts["digests"] = _make(run, day, chosen)
        for digest in sql.sendings.all(hub.knowledge, dataset=run.dataset, since=min(day, today - _RETRIED)):
            if digest.workspace in chosen and (digest.day == day or today - _RETRIED <= digest.day < day):
                run.checkpoint()
                if again and digest.day == day:
                    everyone = _destinations(hub, run.dataset, digest.workspace)
                    digest = digest._replace(sendings={}, destinations=len(everyone))
                failed += _deliver(run, digest, counts)
    if failed:
        raise HubError(
            f"A digest did not reach {', '.join(dict.fromkeys(failed))}: check the URL and its server. "
            "It is tried again for a week, and only there."
        )
    return counts


def _make(run: Run, day: date, workspaces: list[str]) -> int:
    """A day that is over takes only what had come by its end."""
    hub = run.hub
    destinations = {name: len(_destinations(hub, run.dataset, name)) for name in workspaces}
    where = {"dataset": run.dataset, "generation": generations.active(hub, run.dataset).number, "day": day}
    until = datetime.combine(day + timedelta(days=1), time(), zone_of(hub))
    with corpus_lock(hub.knowledge, run.dataset, keeps_vectors=True):
        sql.forget_old.run(hub.knowledge, days=_KEPT_DAYS, **where)
        sql.recall_told.run(hub.knowledge, **where)
        made = sum(
            sql.make.run(hub.knowledge, workspace=name, until=until, destinations=count, **where)
            for name, count in destinations.items()
        )
    kept.send(hub)
    return made


def _deliver(run: Run, digest: Sendings, counts: Counter[str]) -> list[str]:
    """Gives the names of the destinations that refused it."""
    hub, workspace, sendings = run.hub, digest.workspace, dict(digest.sendings)

    def note() -> None:
        where = {"dataset": run.dataset, "workspace": workspace, "day": digest.day}
        sql.note_sendings.run(hub.knowledge, destinations=digest.destinations, sendings=Jsonb(sendings), **where)
        kept.send(hub)

    if _BEGUN in sendings.values():
        advice = (
            f"A run died while it sent the digest of {digest.day} for {workspace}, so that is not sent again by "
            f"itself. If it did not arrive, run `kh digest {workspace} --day {digest.day} --send --again`."
        )
        faults.raise_(hub, _fault(run.dataset), "A digest may not have gone out", advice)
        sendings = {mark: _UNSURE if state == _BEGUN else state for mark, state in sendings.items()}
        note()
    unsent = _unsent(hub, run.dataset, digest)
    items, failed = _items(run, digest) if unsent else [], []
    title = f"Digest for {one_line(workspace)}, {digest.day}: {text.counted(items)}"
    body = text.written(items, lambda record: links.inspector(hub.home, f"records/{record}"), _MOST_IN_A_MESSAGE)
    for mark, destination in unsent.items():
        sendings[mark] = _BEGUN
        note()
        # All its items may have been withdrawn since it was made, and an empty one is not sent.
        if not items or notify.inform(destination.recipient, title, body):
            sendings[mark] = _SENT
            counts.update(sent=bool(items))
        else:
            del sendings[mark]
            failed.append(destination.name)
        note()
    counts.update(items=len(items))
    return failed


def _items(run: Run, digest: Sendings) -> list[reading.Item]:
    """They are read as a reader of that one workspace would read them."""
    head = Jsonb(platform_sql.head.one(run.hub.platform, dataset=run.dataset, number=None))
    asked = {"workspace": digest.workspace, "until": digest.day, "digests": 1, "allowed": [digest.workspace]}
    found = reading.digest_of(digest.workspace, sql.get.first(run.hub.knowledge, head=head, **asked))
    return [item for item in found.items if item.day == digest.day]


def _unsent(hub: Hub, dataset: str, digest: Sendings) -> dict[str, _Destination]:
    """A destination that is added or changed later gets only a digest that failed somewhere."""
    if len(digest.sendings) >= digest.destinations:
        return {}
    destinations = _destinations(hub, dataset, digest.workspace)
    return {mark: each for mark, each in destinations.items() if mark not in digest.sendings}


def _destinations(hub: Hub, dataset: str, workspace: str) -> dict[str, _Destination]:
    """By their marks. Each address of a mail is one, so that a wrong one never makes the others get it twice."""
    return {
        hub.marker(dataset).label(f"{url} {place}"): _Destination(f"destination {number} of {workspace}", recipient)
        for number, url in enumerate(hub.datasets[dataset].interests[workspace].digest.to, 1)
        for place, recipient in enumerate(notify.recipients(url))
    }


def _fault(dataset: str) -> str:
    return f"digest/{dataset}"
