"""Applies the deletions of sources and datasets that the catalog records. Every step can be repeated."""

from collections import Counter

from kh_core.base.errors import HubError
from kh_core.db.knowledge import deletion as sql
from kh_core.db.knowledge import publication as publication_sql
from kh_core.db.locks import claim, corpus_lock
from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.platform import generations as generations_sql
from kh_core.db.platform.catalog import Deletion
from kh_core.db.queries import Select
from kh_core.generations import generations
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline import catching_up, publication
from kh_core.runs import queue
from kh_core.runs.run import Run
from kh_core.sources import source_status


def unapplied(hub: Hub, ref: SourceRef | None = None) -> list[Deletion]:
    rows = catalog_sql.deletions.all(hub.platform)
    return [row for row in rows if not row.applied and ref in (None, SourceRef(row.dataset, row.source))]


def apply_pending(hub: Hub) -> Counter[str]:
    """Carries out the deletions that the catalog records. The caller has joined the servers."""
    counts = Counter[str]()
    for row in unapplied(hub):
        said = row.deletion or {}
        if said.get("dataset") != row.dataset or said.get("source") not in ("", row.source) or not said.get("reason"):
            raise HubError(f"Catalog version {row.number} does not say why {row.dataset} is deleted, so it was kept.")
        if not row.source:
            counts += _drop_dataset(hub, row.dataset)
        elif said["source"]:
            counts += _remove_source(hub, SourceRef(row.dataset, row.source))
        queue.set_waiting(hub, row.dataset, row.source or queue.BUILD, False)
        catalog_sql.deletion_applied.run(hub.platform, dataset=row.dataset, source=row.source)
    return counts


def _remove_source(hub: Hub, ref: SourceRef) -> Counter[str]:
    with claim(hub.knowledge, f"listing/{ref}", wait=True):
        with corpus_lock(hub.knowledge, ref.dataset):
            sql.release_source.run(hub.knowledge, **ref.where)
        counts = _remove(hub, ref, publication_sql.whole_source)
        sql.forget_source.run(hub.knowledge, **ref.where)
    catching_up.keep_live_current(Run(hub, ref.dataset, ref.name))
    return counts


def remove_released(hub: Hub, ref: SourceRef) -> Counter[str]:
    """Removes what callers have deleted from a push source that has left the catalog, and so has no next sync."""
    counts = _remove(hub, ref, publication_sql.released)
    if counts:
        catching_up.keep_live_current(Run(hub, ref.dataset, ref.name))
    return counts


def _remove(hub: Hub, ref: SourceRef, removals: Select[int]) -> Counter[str]:
    run, counts = Run(hub, ref.dataset, ref.name), Counter[str]()
    while (removed := publication.commit(run, removals=removals))["removed"]:
        counts += removed
    return counts


def _drop_dataset(hub: Hub, dataset: str) -> Counter[str]:
    generations_sql.drop_dataset.run(hub.platform, dataset=dataset)
    generations.drop_expired(hub)
    with corpus_lock(hub.knowledge, dataset):
        sql.release_source.run(hub.knowledge, dataset=dataset, source=None)
        return Counter(removed=sql.drop_dataset.one(hub.knowledge, dataset=dataset))


def ignored(hub: Hub) -> list[SourceRef]:
    """What kh.yaml still holds although it was deleted."""
    written = [SourceRef(name, source) for name, dataset in hub.catalog.datasets.items() for source in dataset.sources]
    known = set(hub.sources())
    return [ref for ref in written if ref not in known]


def unknown(hub: Hub) -> list[SourceRef]:
    """Sources that have documents and that the catalog does not know. They are reported, and never dropped."""
    known = set(hub.sources()) | hub.deleted
    return [ref for ref in source_status.states(hub) if ref not in known and source_status.of_source(hub, ref).total()]
