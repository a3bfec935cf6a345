"""What must hold before anything is read from the corpus or written to it."""

import hashlib
import json
from contextlib import suppress
from typing import Any

from psycopg.types.json import Jsonb

from kh_core.archive import archived_log, kept, push_recovery, recovery
from kh_core.base.errors import HubError, UsageError
from kh_core.base.marks import check_value
from kh_core.catalog import redaction, versions
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.locks import corpus_lock
from kh_core.db.platform import catalog as catalog_sql
from kh_core.erasure import log, mentions
from kh_core.generations import generations
from kh_core.hub.hub import Hub, SourceRef
from kh_core.interests import registry
from kh_core.pipeline import correcting, narrowing, outlines
from kh_core.records import narrowings
from kh_core.sources import source_status
from kh_core.sources.kinds import open_reader
from kh_core.sources.pushed import retractions


def join_servers(hub: Hub) -> None:
    """Checks that the two servers belong together, and brings each up to date with the other."""
    knowledge, was_lost = sources_sql.binding.one(hub.knowledge), False
    if knowledge.platform_id is None:
        was_lost = recovery.bind(hub)
        knowledge = sources_sql.binding.one(hub.knowledge)
    platform = catalog_sql.hub.one(hub.platform)
    if knowledge.platform_id != platform.id:
        raise HubError(
            "The knowledge server belongs to another platform server, so nothing was done: "
            "check that both are from the same environment."
        )
    if knowledge.last_record < platform.last_record:
        sources_sql.skip_record_numbers.run(hub.knowledge, number=platform.last_record)
    elif knowledge.last_record > platform.last_record:
        catalog_sql.note_last_record.run(hub.platform, number=knowledge.last_record)
    if knowledge.last_withdrawal or platform.last_withdrawal:
        log.catch_up(hub)
    if knowledge.last_narrowing > platform.last_narrowing:
        narrowings.require(hub, knowledge.last_narrowing)
    is_behind = knowledge.last_narrowing < platform.last_narrowing
    narrowings.catch_up(hub, is_behind)
    outlines.catch_up(hub.knowledge)
    retractions.catch_up(hub)
    if is_behind:  # this lets readers in again, so it follows all that takes access away
        narrowings.note_caught_up(hub, platform.last_narrowing)
    hub.note_deleted(frozenset(SourceRef(row.dataset, row.source) for row in catalog_sql.deletions.all(hub.platform)))
    if was_lost:
        recovery.finish(hub)


def prepare_for_writing(hub: Hub, only: str | None = None) -> None:
    """Readies a hub for writing: servers joined, id key proved, withdrawals replayed, catalog recorded.

    Each dataset's generations are made to follow its recipe, or `only` those of one.
    """
    join_servers(hub)
    check = check_value(hub.id_key)
    known = catalog_sql.hub.one(hub.platform).key_check or catalog_sql.set_key_check.one(hub.platform, check=check)
    if known != check:
        raise HubError(
            "The id key is not the one that this hub was made with, so withdrawn documents could return: "
            "put the original back (KH_ID_KEY, or the key file in .kh)."
        )
    if archived_log.replay(hub):
        push_recovery.catch_up(hub)
        kept.send(hub)
    if hub.has_file:
        content = hub.public_form()
        versions.record(hub.platform, content)
        register_sources(hub, content)
    source_status.note_stale_limits(hub)
    for dataset in hub.datasets:
        if only in (None, dataset):
            generations.reconcile(hub, dataset)
    recovery.finish(hub)
    with suppress(HubError):  # a model that is out of reach must not stop every command, and the syncs report it
        correcting.publish(hub, wait=False)


def register_sources(hub: Hub, content: dict[str, Any]) -> None:
    """Stores the sources' and interests' settings. What they take away holds at once, even with no listing."""
    sources = {ref: _registration(hub, ref, content) for ref in hub.sources()}
    for dataset, name in sources_sql.changed.all(hub.knowledge, sources=Jsonb(list(sources.values()))):
        ref = SourceRef(dataset, name)
        with corpus_lock(hub.knowledge, dataset):
            lost = sources_sql.register.first(hub.knowledge, source=Jsonb(sources[ref]))
            if lost is not None:
                # A wrong pattern is reported by the source's own run, and must not stop the others.
                with suppress(UsageError), open_reader(hub, ref) as reader:
                    narrowing.follow_settings(reader, narrowing.EVERYTHING, lost)
    registry.register(hub)
    narrowings.share(hub)


def _registration(hub: Hub, ref: SourceRef, content: dict[str, Any]) -> dict[str, object]:
    private = mentions.without_withdrawn(hub, ref, redaction.private_parts(hub.raw, ref.dataset, ref.name))
    public = json.dumps(content["datasets"][ref.dataset]["sources"][ref.name], sort_keys=True)
    public += "".join(hub.datasets[ref.dataset].transforms)
    review = hub.source(ref).review
    return {
        "dataset": ref.dataset,
        "name": ref.name,
        "private_settings": private,
        "fingerprint": hashlib.sha256(public.encode()).hexdigest(),
        "workspaces": hub.source(ref).workspaces,
        "review": review and mentions.without_withdrawn_paths(hub, ref, review.rules()),
        "finds_duplicates": hub.source(ref).duplicates,
    }
