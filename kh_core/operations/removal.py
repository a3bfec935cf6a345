"""Removing a source or dropping a dataset on purpose. The intent is a catalog version on the platform server."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from kh_core.base.errors import UsageError
from kh_core.catalog import edit, versions
from kh_core.control.startup import join_servers, prepare_for_writing
from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.retries import retrying
from kh_core.generations import generations
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline import deletion
from kh_core.sources import source_status
from kh_core.sources.files.git import storage as git_storage


@dataclass(frozen=True)
class Deleted:
    dataset: str
    source: str | None
    removed: int


def delete(hub: Hub, ref: SourceRef, reason: str) -> Deleted:
    """Removes a source, or drops the dataset if `ref` has no name."""
    prepare_for_writing(hub)
    stored = [known for known in source_status.states(hub) if known.dataset == ref.dataset]
    if (
        ref not in stored
        and (ref.name or not (stored or generations.of(hub, ref.dataset)))
        and not deletion.unapplied(hub, ref)
    ):
        raise UsageError(f"There is no {f'source {ref}' if ref.name else f'dataset {ref.dataset}'}: see `kh status`.")
    names = [ref.name] if ref.name else ["", *(known.name for known in stored)]
    content = versions.public_form(hub.raw, hub.marker)
    if ref.name:
        edit.take_out(content, ref.dataset, ref.name)
    else:
        content["datasets"].pop(ref.dataset, None)
    with hub.platform.transaction():
        version = versions.record(hub.platform, content, {"dataset": ref.dataset, "source": ref.name, "reason": reason})
        catalog_sql.record_deletions.run(hub.platform, dataset=ref.dataset, sources=names, version=version)
    if hub.has_file:
        with suppress(OSError, UsageError):  # a read-only or invalid kh.yaml is a stale copy like any other
            if ref.name:
                edit.remove_source(hub.home, ref.dataset, ref.name)
            else:
                edit.remove_dataset(hub.home, ref.dataset)
    hub.reload()
    counts = retrying(_apply)(hub)  # a drop can deadlock with a run that is still publishing
    git_storage.sweep(hub)
    return Deleted(ref.dataset, ref.name or None, counts["removed"])


def allow_again(hub: Hub, ref: SourceRef) -> None:
    """Lets a deleted name be used for a new source."""
    if ref in hub.deleted or SourceRef(ref.dataset, "") in hub.deleted:
        _apply(hub)
        catalog_sql.forget_deletion.run(hub.platform, **ref.where)


def _apply(hub: Hub) -> Counter[str]:
    join_servers(hub)
    return deletion.apply_pending(hub)
