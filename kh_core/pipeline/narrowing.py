"""Takes workspaces from the documents that a listing does not reach. It never gives one, and deletes nothing."""

from collections.abc import Collection, Iterable, Sequence

from psycopg.types.json import Jsonb

from kh_core.db.knowledge import narrowing as sql
from kh_core.db.knowledge.narrowing import Unlisted
from kh_core.db.queries import Connection
from kh_core.sources.former_names import FormerNames
from kh_core.sources.reader import Reader

EVERYTHING = ("",)


def follow_settings(
    reader: Reader, unseen: Sequence[str], lost: Collection[str] = (), map_is_away: bool = False
) -> None:
    """Applies a source's patterns and map, and the `lost` workspaces, to its missing and unseen documents.

    A map that is away says nothing of the documents that are missing with it.
    """

    def narrowed(document: Unlisted) -> Unlisted:
        listed = None if map_is_away and document.missing else reader.map
        given = listed.workspaces(document.key) if listed else set(document.workspaces).difference(lost)
        return _within(document, given)._replace(excluded=document.excluded or reader.excludes(document.key))

    where = reader.ref.where
    documents = sql.documents.all(reader.hub.knowledge, unseen=list(unseen), **where)
    _store(reader.hub.knowledge, documents, map(narrowed, documents))


def follow_successor(reader: Reader, names: FormerNames) -> None:
    """What a source left under a name that the catalog has dropped keeps only the workspaces that it gives now."""
    knowledge, (dataset, name) = reader.hub.knowledge, (reader.ref.dataset, reader.ref.name)
    if not (dropped := names.sources - reader.hub.datasets[dataset].sources.keys()):
        return
    present = dict(sql.present.all(knowledge, dataset=dataset, source=name))

    def narrowed(former: str, document: Unlisted) -> Unlisted:
        keys = [key for source, key in names.of(former, document.key) if source == name]
        if found := [key for key in keys if key in present]:
            return _within(document, present[found[0]])
        return _within(document, ()) if any(map(reader.covers, keys)) else document

    for former in dropped:
        documents = sql.documents.all(knowledge, dataset=dataset, source=former, unseen=list(EVERYTHING))
        documents = [document for document in documents if document.workspaces]
        _store(knowledge, documents, (narrowed(former, document) for document in documents))


def _within(document: Unlisted, given: Collection[str]) -> Unlisted:
    return document._replace(workspaces=[name for name in document.workspaces if name in given])


def _store(knowledge: Connection, before: Iterable[Unlisted], after: Iterable[Unlisted]) -> None:
    if changed := [new for old, new in zip(before, after, strict=True) if new != old]:
        rows = Jsonb([document._asdict() for document in changed])
        sql.narrow.run(knowledge, narrowed=rows, documents=[document.id for document in changed])
