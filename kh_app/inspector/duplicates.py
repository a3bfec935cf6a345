"""The pages of near-duplicates, and what a curator decides about a pair."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from kh_app.inspector.actions import Done, Form, Proposal
from kh_app.inspector.pages import MARKDOWN_CHARACTERS
from kh_app.inspector.paging import Asked, chosen_dataset, paged
from kh_app.inspector.waiting import Waiting
from kh_core.base.errors import Outdated
from kh_core.base.wording import counted, listed
from kh_core.db.knowledge import duplicates as sql
from kh_core.db.knowledge.duplicates import DuplicatePair, PairTotal
from kh_core.duplicates import report, version
from kh_core.duplicates.version import Version
from kh_core.hub.hub import Hub
from kh_core.operations import curation, lookup
from kh_core.search.library import Library

STATES = ("proposed", "confirmed", "dismissed")


class _Pair(NamedTuple):
    row: DuplicatePair
    older: Version
    newer: Version
    state: str

    @property
    def records(self) -> list[int]:
        return [self.older.id, self.newer.id]


def _totals(hub: Hub, dataset: str, source: str | None = None) -> dict[str, PairTotal]:
    rows = sql.totals.all(hub.knowledge, dataset=dataset, sources=[source] if source else None)
    return {state: PairTotal(state, 0, "") for state in STATES} | {row.state: row for row in rows}


def waiting(hub: Hub) -> Iterator[Waiting]:
    for dataset in hub.datasets:
        if count := _totals(hub, dataset)["proposed"].pairs:
            what = counted(count, "pair of documents looks", "pairs of documents look") + " alike"
            yield Waiting(what, "Say whether one replaces the other.", quote(f"/duplicates/{dataset}"), dataset)


def duplicates(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    dataset, source = chosen_dataset(hub, library, asked), asked.get("source")
    view = asked["view"] if asked.get("view") in STATES else STATES[0]
    wanted = {"dataset": dataset, "states": [view], "sources": [source] if source else None}
    return {
        "dataset": dataset,
        "datasets": list(hub.datasets),
        "sources": list(hub.datasets[dataset].sources),
        "view": view,
        "totals": _totals(hub, dataset, source),
        "pairs": paged(
            asked, lambda limit, offset: sql.reported.all(hub.knowledge, limit=offset + limit, **wanted)[offset:]
        ),
    }


def _pair(hub: Hub, one: int, other: int) -> _Pair:
    _, (one, other) = lookup.find_records(hub, (one, other))
    state = curation.standing(hub, one, other)  # before the texts, so that it never vouches for later ones
    row, versions = sql.pair.first(hub.knowledge, older=one, newer=other), version.load(hub.knowledge, (one, other))
    if state is None or row is None or len(versions) < 2:
        raise lookup.NotFound("These two records are not a pair of near-duplicates.")
    return _Pair(row, versions[row.older], versions[row.newer], state)


def pair(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    row, older, newer, _ = found = _pair(hub, int(asked["one"]), int(asked["other"]))
    library.check(row.dataset)
    return {
        "dataset": row.dataset,
        "pair": row,
        "seen": found.state,
        "differences": report.differences(older.markdown, newer.markdown),
        "lacking": {kept.id: _lacking(hub, kept, other) for kept, other in ((older, newer), (newer, older))},
        "sides": [
            (side, shown, list(report.marked(shown.markdown[:MARKDOWN_CHARACTERS], rival.markdown)))
            for side, shown, rival in (("Older", older, newer), ("Newer", newer, older))
        ],
        "most": MARKDOWN_CHARACTERS,
    }


def _lacking(hub: Hub, kept: Version, other: Version) -> list[str]:
    """The other's workspaces that the one which is kept could be given."""
    return sorted(sql.lacking_workspaces.all(hub.knowledge, older=other.id, newer=kept.id))


def confirm_duplicate(hub: Hub, library: Library, form: Form) -> Proposal:
    found = _pair(hub, form.number("kept"), form.number("other"))
    is_as_proposed = found.newer.id == form.number("kept")
    kept, other = (found.newer, found.older) if is_as_proposed else (found.older, found.newer)
    shares = bool(form.text("share"))
    effects = [f"Searches will give {kept.key}, and leave out {other.key}."]
    if lacking := listed(_lacking(hub, kept, other)):
        shared, apart = f"Readers in {lacking} will gain {kept.key}.", f"Readers in {lacking} keep {other.key}."
        effects.append(shared if shares else apart)
    return Proposal(
        "Let one document replace the other?",
        [*effects, "Nothing is deleted, and you can undo this."],
        "Confirm",
        lambda hub, by: curation.confirm(hub, found.records, found.row.dataset, kept.id, shares, by, found.state),
        found.row.dataset,
        f"Confirmed that record {kept.id} replaces record {other.id}",
        found.records,
        found.state,
    )


def dismiss_duplicate(hub: Hub, library: Library, form: Form) -> Proposal:
    row, older, newer, _ = found = _pair(hub, form.number("older"), form.number("newer"))
    return Proposal(
        "Keep both documents?",
        [f"Searches will go on giving both {older.key} and {newer.key}.", "The pair will not be proposed again."],
        "Dismiss",
        lambda hub, by: curation.dismiss(hub, found.records, row.dataset, by, found.state),
        row.dataset,
        f"Dismissed the pair of records {older.id} and {newer.id}",
        found.records,
        found.state,
    )


def undo_duplicate(hub: Hub, library: Library, form: Form) -> Proposal:
    row, older, newer, _ = found = _pair(hub, form.number("older"), form.number("newer"))
    effects = [f"Searches will give {older.key} again."] if row.state == "confirmed" else []
    if row.granted:
        effects.append(f"Readers in {listed(row.granted)} will lose {newer.key}.")
    return Proposal(
        "Undo this decision?",
        [*effects, "The pair will wait for a decision again."],
        "Undo",
        lambda hub, by: curation.undo(hub, found.records, row.dataset, by, found.state),
        row.dataset,
        f"Undid the decision on records {older.id} and {newer.id}",
        found.records,
        found.state,
    )


def dismiss_duplicates(hub: Hub, library: Library, form: Form) -> Proposal:
    """Dismisses all the proposals that the list shows or, with `undo`, takes back all its dismissals."""
    dataset, source, undoes = hub.choose_dataset(form.text("dataset")), form.text("source"), bool(form.text("undo"))
    total = _totals(hub, dataset, source)["dismissed" if undoes else "proposed"]
    if not total.pairs:
        raise Outdated("There is no such pair any more.")
    scope, verb = f" in {source}" if source else "", "Reopen" if undoes else "Dismiss"

    def perform(hub: Hub, by: str) -> Done:
        done = curation.dismiss_all(hub, dataset, [source] if source else [], by, undoes, total.digest)
        return Done(f"{verb}ed {counted(done.pairs, 'pair')}{scope}")

    outcome = "will wait for a decision again" if undoes else "will not be proposed again"
    return Proposal(
        f"{verb} all these pairs?",
        [f"{counted(total.pairs, 'pair')}{scope} {outcome}.", "Searches go on giving both documents of each."],
        verb,
        perform,
        dataset,
        f"{verb}ed pairs{scope}",
        state=total.digest,
    )
