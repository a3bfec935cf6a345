"""Rows that only the hub holds, each copied to the archive at once as an object that is named after its state.

Triggers note which kinds have changed on the server, and a stamp in the archive changes whenever its objects do. So one
query and one small read show that there is nothing to exchange.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import uuid4

from psycopg.types.json import Jsonb

from kh_core.archive import archived_log, layout
from kh_core.archive.store import Store, Unreachable, open_store
from kh_core.db.knowledge import answers as answers_sql
from kh_core.db.knowledge import archive as sql
from kh_core.db.knowledge import corrections as corrections_sql
from kh_core.db.knowledge import decision_log as log_sql
from kh_core.db.knowledge import digests as digests_sql
from kh_core.db.knowledge import duplicates as duplicates_sql
from kh_core.db.knowledge import interests as interests_sql
from kh_core.db.knowledge import reviews as reviews_sql
from kh_core.db.locks import claim, corpus_lock
from kh_core.db.queries import Connection, Select
from kh_core.hub.hub import Hub
from kh_core.records import corrections, supersession
from kh_core.relevance import recovery

State = dict[str, Any]
"""A row as JSON, with its `dataset`."""


class Kind(NamedTuple):
    folder: str
    """A trigger in 85_kept.sql notes each change of its rows under this name."""
    names: Select[str]
    """Gives a name for each row, which changes when the row does."""
    state: Select[State]
    """Gives the row that has a `name`."""
    take_in: Callable[[Connection, str, Sequence[State]], None]
    """Merges states into a dataset, under its lock. It keeps the later of two, and drops what has been withdrawn."""

    def held(self, knowledge: Connection) -> dict[str, str]:
        """The rows' names, by those of their objects."""
        return {f"{self.folder}/{name}.json": name for name in self.names.all(knowledge)}


def _take_in_answers(knowledge: Connection, dataset: str, bundles: Sequence[State]) -> None:
    for bundle in bundles:
        answers_sql.take_in.run(knowledge, decisions=Jsonb(bundle["decisions"]))
    answers_sql.apply_waiting.run(knowledge, dataset=dataset)


def _take_in_reviews(knowledge: Connection, _dataset: str, bundles: Sequence[State]) -> None:
    reviews_sql.take_in.run(knowledge, reviews=Jsonb([review for bundle in bundles for review in bundle["reviews"]]))


def _take_in_decisions(knowledge: Connection, _dataset: str, bundles: Sequence[State]) -> None:
    log_sql.take_in.run(knowledge, lines=Jsonb([line for bundle in bundles for line in bundle["lines"]]))


KINDS = [
    Kind("corrections", corrections_sql.names, corrections_sql.state, corrections.take_in),
    Kind("reviews", reviews_sql.bundle_names, reviews_sql.bundle, _take_in_reviews),
    Kind("duplicates", duplicates_sql.bundle_names, duplicates_sql.bundle, supersession.take_in),
    Kind("answers", answers_sql.bundle_names, answers_sql.bundle, _take_in_answers),
    Kind("marks", interests_sql.mark_names, interests_sql.mark_state, recovery.take_in_marks),
    Kind("digests", digests_sql.names, digests_sql.state, recovery.take_in_digests),
    Kind("decisions", log_sql.bundle_names, log_sql.bundle, _take_in_decisions),
]


def send(hub: Hub) -> bool:
    """Says whether the archive was reached. If it was not, a fault stands until a later call makes it good."""
    with suppress(Unreachable), archived_log.reporting_outage(hub):
        knowledge, store = hub.knowledge, open_store(hub)
        if sql.kept_changes.first(knowledge) or _stamp_of(store) != sql.kept_stamp.one(knowledge):
            exchange(hub, store, only_changed=True)
        return True
    return False


def exchange(hub: Hub, store: Store, only_changed: bool = False) -> None:
    """Takes in the objects that this server has not seen, writes those that are lacking, and deletes the outdated.

    With `only_changed`, it trusts that an archive with the stamp that this server knows is as the server left it.
    """
    knowledge = hub.knowledge
    with claim(knowledge, "kept", wait=True):
        layout.check_owner(hub, store)
        changes, stamp = dict(sql.kept_changes.all(knowledge)), _stamp_of(store)
        is_trusted = only_changed and stamp == sql.kept_stamp.one(knowledge)
        kinds = [kind for kind in KINDS if kind.folder in changes or not is_trusted]
        present = {kind.folder: _take_unseen(knowledge, store, kind) for kind in kinds}
        if differing := [kind for kind in kinds if present[kind.folder] != kind.held(knowledge).keys()]:
            layout.check_owner(hub, store, writing=True)
            # It is written first and noted last, so that after a kill in between everything is compared.
            layout.write(store, layout.KEPT_STAMP, {"stamp": (stamp := str(uuid4()))})
            for kind in differing:
                _write(knowledge, store, kind, present[kind.folder])
        sql.note_kept_stamp.run(knowledge, stamp=stamp)
        for folder, transactions in changes.items():
            sql.forget_kept_changes.run(knowledge, folder=folder, transactions=transactions)


def _stamp_of(store: Store) -> str | None:
    return (layout.read(store, layout.KEPT_STAMP) or {}).get("stamp")


def _write(knowledge: Connection, store: Store, kind: Kind, present: set[str]) -> None:
    held = kind.held(knowledge)
    for name in held.keys() - present:
        if state := kind.state.first(knowledge, name=held[name]):
            # It is noted first, or after a kill it would come back though its row had been deleted.
            sql.note_kept.run(knowledge, names=[name])
            layout.write(store, name, state)
        else:  # it has just changed, and its last state must stay until the new one is written
            held |= dict.fromkeys(present, "")
    for name in (outdated := present - held.keys()):
        store.delete(name)
    sql.forget_kept.run(knowledge, names=list(outdated))


def dump(knowledge: Connection) -> dict[str, list[State]]:
    """The states of each kind's rows, for a server that is to take this one's place."""
    return {
        kind.folder: [state for name in kind.names.all(knowledge) for state in kind.state.all(knowledge, name=name)]
        for kind in KINDS
    }


def recover(hub: Hub, store: Store, dumped: dict[str, list[State]] | None = None) -> None:
    """Takes in what the archive and another server know of, and leaves the archive as it is."""
    for kind in KINDS:
        _take_unseen(hub.knowledge, store, kind)
        _take_in(hub.knowledge, kind, (dumped or {}).get(kind.folder, []))


def _unseen(knowledge: Connection, names: Iterable[str]) -> list[str]:
    """A name that starts with a dot is that of a file which is still being written."""
    whole = [name for name in names if name.endswith(".json") and "/." not in name]
    return sql.unseen_kept.all(knowledge, names=whole) if whole else []


def _take_unseen(knowledge: Connection, store: Store, kind: Kind) -> set[str]:
    """Gives the names of all the kind's objects."""
    unseen = _unseen(knowledge, present := store.names(kind.folder))
    _take_in(knowledge, kind, [state for name in unseen if (state := layout.read(store, name))])
    sql.note_kept.run(knowledge, names=unseen)
    return present


def _take_in(knowledge: Connection, kind: Kind, states: Sequence[State]) -> None:
    for dataset in sorted({state["dataset"] for state in states}):
        with corpus_lock(knowledge, dataset):
            kind.take_in(knowledge, dataset, [state for state in states if state["dataset"] == dataset])
