"""Interests and digests: what has matched, a reader's mark, and sending a digest now."""

from dataclasses import dataclass
from datetime import date, datetime

from kh_core.archive import kept
from kh_core.base.errors import Outdated, UsageError
from kh_core.base.naming import Doc
from kh_core.catalog import versions
from kh_core.control import alerts
from kh_core.db.knowledge import interests as sql
from kh_core.db.knowledge import withdrawal as withdrawal_sql
from kh_core.db.knowledge.interests import Markable, Match, Total
from kh_core.db.locks import corpus_lock
from kh_core.digests import sending
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.interests import stage
from kh_core.operations import lookup
from kh_core.records import narrowings
from kh_core.runs import queue
from kh_core.runs.run import Run


@dataclass(frozen=True)
class Marked:
    id: int | None
    """None for an entry that `keep.interests` has left out. If it is relevant, the next sync brings it in."""
    workspace: str
    interests: list[str]
    relevant: bool | None
    by: str


@dataclass(frozen=True)
class Sent:
    day: date
    items: int
    sent: int
    """How many destinations it went to this time."""


def dataset_of(hub: Hub, workspace: str, dataset: str | None) -> str:
    """The dataset in which a workspace has interests."""
    among = [hub.choose_dataset(dataset)] if dataset else hub.datasets
    found = [name for name in among if workspace in hub.datasets[name].interests]
    if not found:
        raise UsageError(f"Workspace {workspace} has no interests: describe some under `interests` in kh.yaml.")
    if len(found) > 1 and "default" not in found:
        raise UsageError(f"Several datasets have its interests: choose one of {', '.join(found)} with --dataset.")
    return found[0] if len(found) == 1 else "default"


def refresh(hub: Hub, dataset: str) -> str | None:
    """Scores what is behind, and says so if some of it must wait. The hub has been prepared for writing."""
    stage.score_after_sync(Run(hub, dataset, queue.INTERESTS))
    is_behind = stage.is_behind(hub, dataset)
    return "Some entries are not scored yet, since the embedding model fails: see `kh doctor`." if is_behind else None


def totals(hub: Hub, dataset: str) -> list[Total]:
    return sql.totals.all(hub.knowledge, dataset=dataset)


def matches(
    hub: Hub,
    dataset: str,
    workspace: str,
    interest: str | None = None,
    left_out: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> list[Match]:
    """What passes a workspace's interests, best first. With `left_out`, what came near or was turned down."""
    _check_interest(hub, dataset, workspace, interest)
    where = {"dataset": dataset, "generation": generations.active(hub, dataset).number, "workspace": workspace}
    return sql.listed.all(hub.knowledge, interest=interest, left_out=left_out, limit=limit, offset=offset, **where)


def mark(
    hub: Hub,
    workspace: str,
    doc: Doc,
    relevant: bool | None,
    dataset: str | None = None,
    *,
    interest: str | None = None,
    by: str | None = None,
    seen: str | None = None,
    only_shown: bool = False,
) -> Marked:
    """Says whether an entry is relevant to a workspace, or with None takes that back.

    It holds for that entry at once, and the others are scored again by the next sync or sensor tick. `seen` is the
    `version` that the caller was shown. With `only_shown`, it must be one that the workspace has been shown.
    """
    from kh_core.interests import stories

    dataset, knowledge, by = dataset_of(hub, workspace, dataset), hub.knowledge, versions.curator(by)
    _check_interest(hub, dataset, workspace, interest)
    found = lookup.find(hub, doc, dataset)
    with corpus_lock(knowledge, dataset, keeps_vectors=True):
        record = withdrawal_sql.survivor.first(knowledge, record=found.record)
        where = {"dataset": dataset, "workspace": workspace, "record": record}
        if record is None:
            sifted = hub.datasets[dataset].sifted
            seeing = sql.markable_left_out.all(knowledge, document=found.document, sifted=sifted, **where)
        else:
            seeing = sql.markable.all(knowledge, **where)
        if not seeing or (only_shown and not any(each.is_shown for each in seeing)):
            raise lookup.NotFound(f"No interest of {workspace} sees that document: `kh explain` says where it is.")
        chosen = _chosen(seeing, interest, relevant)
        if seen is not None and all(each.version != seen for each in chosen):
            raise Outdated("The entry has changed since you saw it, so nothing was marked: read it again.")
        for each in chosen:
            sql.mark.run(knowledge, interest=each.name, key_mark=each.key_mark, relevant=relevant, by=by, **where)
        stories.gather(hub, generations.active(hub, dataset), sql.apply_marks.one(knowledge, dataset=dataset))
        sql.list_wanted.run(knowledge, dataset=dataset)
    narrowings.share(hub)
    kept.send(hub)
    return Marked(record, workspace, [each.name for each in chosen], relevant, by)


def _check_interest(hub: Hub, dataset: str, workspace: str, interest: str | None) -> None:
    names = hub.datasets[dataset_of(hub, workspace, dataset)].interests[workspace].about
    if interest is not None and interest not in names:
        raise UsageError(f"Workspace {workspace} has no such interest: choose one of {', '.join(names)}.")


def _chosen(seeing: list[Markable], interest: str | None, relevant: bool | None) -> list[Markable]:
    """Unless an interest is named, a mark is for those that the entry has matched, or for the only one that sees it."""
    if interest is not None:
        if not (named := [each for each in seeing if each.name == interest]):
            raise UsageError(f"Interest {interest} does not name that document's source.")
        return named
    if relevant is None:
        return [each for each in seeing if each.is_marked]
    if matched := [each for each in seeing if each.is_matched]:
        return matched
    if len(seeing) > 1:
        raise UsageError(f"It has matched no interest, so name one of {', '.join(each.name for each in seeing)}.")
    return seeing


def send(hub: Hub, workspace: str, dataset: str | None = None, day: date | None = None, again: bool = False) -> Sent:
    """Makes a workspace's digest of a day, by default today, and sends it wherever it has not gone."""
    run = Run(hub, dataset_of(hub, workspace, dataset), queue.DIGESTS)
    day = day or datetime.now(sending.zone_of(hub)).date()
    try:
        counts = sending.send(run, day, [workspace], again)
    finally:
        alerts.review_if_wanted(hub)
    return Sent(day, counts["items"], counts["sent"])
