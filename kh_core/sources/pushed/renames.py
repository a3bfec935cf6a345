"""A push source's documents stay under the name that they were put with, and a later name still reaches them."""

from collections import defaultdict
from itertools import groupby

from kh_core.base.keys import shown_key
from kh_core.db.knowledge import push_log as log_sql
from kh_core.db.knowledge import supplied as sql
from kh_core.db.knowledge.supplied import Unfinished
from kh_core.db.locks import corpus_lock
from kh_core.db.platform import catalog as catalog_sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.reader import Reader


def earlier_names(hub: Hub, ref: SourceRef) -> list[SourceRef]:
    """The push sources that have left the catalog with documents in them, and that this one may have been.

    Two names that were ever in the catalog together are two sources. Of those that left together, one with the same
    settings is preferred.
    """
    present = list(hub.datasets[ref.dataset].sources)
    if not (left := set(sql.sources_left.all(hub.knowledge, dataset=ref.dataset, present=present))):
        return []
    versions, settings = defaultdict[str, set[int]](set), dict[str, object]()
    for row in catalog_sql.push_sources.all(hub.platform, dataset=ref.dataset):
        versions[row.name].add(row.number)
        settings[row.name] = row.settings

    def likelihood(name: str) -> tuple[int, bool]:
        return max(versions[name], default=0), settings.get(name) == settings.get(ref.name)

    names, covered = set[str](), set(versions[ref.name])
    candidates = sorted((left | versions.keys()).difference(present), key=likelihood, reverse=True)
    for _, tied in groupby(candidates, likelihood):
        accepted = [name for name in tied if covered.isdisjoint(versions[name])]
        names.update(accepted)
        covered = covered.union(*(versions[name] for name in accepted))
    return [SourceRef(ref.dataset, name) for name in sorted(names & left)]


def follow(reader: Reader, always: list[str]) -> None:
    """Does for the earlier names what their own listings would have done. `always` are the source's workspaces.

    A put that still needs a sync, as after a restore or the withdrawal of a member, moves to the new name.
    """
    knowledge, where = reader.hub.knowledge, reader.where
    for name in earlier_names(reader.hub, reader.ref):
        with corpus_lock(knowledge, name.dataset):
            sql.narrow_earlier.run(knowledge, earlier=name.name, always=always, **where)
            rows = sql.left_unfinished.all(knowledge, earlier=name.name, always=always, **where)
            given = [reader.key_mark(shown_key(row.key)) if row.has_slot else None for row in rows]
            adopted = set(sql.adopt.all(knowledge, given_marks=given, **_moves(reader, name, rows)))
            moves = _moves(reader, name, [row for row in rows if row.key_mark in adopted])
            sql.hand_over.run(knowledge, **moves)
            log_sql.note_written.run(knowledge, marks=list(adopted), **name.where)
            log_sql.note_written.run(knowledge, marks=moves["marks"], **where)


def _moves(reader: Reader, earlier: SourceRef, rows: list[Unfinished]) -> dict[str, object]:
    return {
        "earlier": earlier.name,
        "earlier_marks": [row.key_mark for row in rows],
        "source": reader.ref.name,
        "keys": [row.key for row in rows],
        "marks": [reader.key_mark(row.key) for row in rows],
    }
