"""Makes each workspace's digest of a day, and sends it to each destination once.

That a sending has begun is stored before it begins. So after a kill the hub knows that it may have gone out, says so,
and does not send it again.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from psycopg.types.json import Jsonb

from kh_core.archive import kept
from kh_core.base import links
from kh_core.base.errors import HubError, UsageError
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
    """Makes and sends the digests of a day that have not been. With `again`, it also sends those that have."""
    hub, interests = run.hub, run.hub.datasets[run.dataset].interests
    counts, failed = Counter(digests=0, items=0, sent=0), list[str]()
    chosen = [name for name in interests if workspaces is None or name in workspaces]
    if day > datetime.now(zone_of(hub)).date() + timedelta(days=1):
        raise UsageError("That day has not come yet, so its digest cannot be made.")
    if not chosen or not generations.of(hub, run.dataset, "active"):
        return counts
    stage.score_after_sync(run)
    with claim(hub.knowledge, f"digests/{run.dataset}", wait=True):
        counts["digests"] = _make(run, day, chosen)
        for digest in sql.sendings.all(hub.knowledge, dataset=run.dataset, since=day):
            if digest.day == day and digest.workspace in chosen:
                run.checkpoint()
                failed += _deliver(run, digest._replace(sendings={}) if again else digest, again, counts)
    if failed:
        raise HubError(
            f"The digest of {day} did not reach {', '.join(failed)}: check the URL and its server. "
            "It is tried again for a week, and only there."
        )
    return counts


def _make(run: Run, day: date, workspaces: list[str]) -> int:
    """A day that is over takes only what had come by its end."""
    hub, interests = run.hub, run.hub.datasets[run.dataset].interests
    where = {"dataset": run.dataset, "generation": generations.active(hub, run.dataset).number, "day": day}
    until = datetime.combine(day + timedelta(days=1), time(), zone_of(hub))
    with corpus_lock(hub.knowledge, run.dataset, keeps_vectors=True):
        sql.forget_old.run(hub.knowledge, days=_KEPT_DAYS, **where)
        sql.recall_told.run(hub.knowledge, **where)
        made = sum(
            sql.make.run(
                hub.knowledge, workspace=name, until=until, destinations=len(interests[name].digest.to), **where
            )
            for name in workspaces
        )
    kept.send(hub)
    return made


def _deliver(run: Run, digest: Sendings, again: bool, counts: Counter[str]) -> list[str]:
    """Gives the destinations that refused it, by their places in the catalog, since their URLs are secrets."""
    hub, workspace, sendings = run.hub, digest.workspace, dict(digest.sendings)
    urls = hub.datasets[run.dataset].interests[workspace].digest.to

    def note() -> None:
        sql.note_sendings.run(
            hub.knowledge, dataset=run.dataset, workspace=workspace, day=digest.day, sendings=Jsonb(sendings)
        )
        kept.send(hub)

    if _BEGUN in sendings.values():
        advice = (
            f"A run died while it sent the digest of {digest.day} for {workspace}, so that is not sent again by "
            f"itself. If it did not arrive, run `kh digest {workspace} --day {digest.day} --send --again`."
        )
        faults.raise_(hub, _fault(run.dataset), "A digest may not have gone out", advice)
        sendings = {mark: _UNSURE if state == _BEGUN else state for mark, state in sendings.items()}
        note()
    unsent = _unsent(hub, run.dataset, digest._replace(destinations=len(urls)) if again else digest)
    items, failed = _items(run, digest) if unsent else [], []
    title = f"Digest for {text.one_line(workspace)}, {digest.day}: {text.counted(items)}"
    body = text.written(items, lambda record: links.inspector(hub.home, f"records/{record}"), _MOST_IN_A_MESSAGE)
    for mark, url in unsent.items():
        sendings[mark] = _BEGUN
        note()
        # All its items may have been withdrawn since it was made, and an empty one is not sent.
        if not items or notify.inform(url, title, body):
            sendings[mark] = _SENT
            counts.update(sent=bool(items))
        else:
            del sendings[mark]
            failed.append(f"destination {urls.index(url) + 1} of {workspace}")
        note()
    counts.update(items=len(items))
    return failed


def _items(run: Run, digest: Sendings) -> list[reading.Item]:
    """They are read as a reader of that one workspace would read them."""
    head = Jsonb(platform_sql.head.one(run.hub.platform, dataset=run.dataset, number=None))
    asked = {"workspace": digest.workspace, "until": digest.day, "digests": 1, "allowed": [digest.workspace]}
    found = reading.digest_of(digest.workspace, sql.get.first(run.hub.knowledge, head=head, **asked))
    return [item for item in found.items if item.day == digest.day]


def _unsent(hub: Hub, dataset: str, digest: Sendings) -> dict[str, str]:
    """The URLs by their marks. One that is added or changed later gets only a digest that failed somewhere."""
    urls = hub.datasets[dataset].interests[digest.workspace].digest.to
    marked = {hub.marker(dataset).label(url): url for url in urls}
    is_done = len(digest.sendings) >= digest.destinations
    return {} if is_done else {mark: url for mark, url in marked.items() if mark not in digest.sendings}


def _fault(dataset: str) -> str:
    return f"digest/{dataset}"
