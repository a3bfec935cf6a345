"""Brings a lost knowledge server back from the archive. Readers get "not ready" until its generation is whole."""

from contextlib import suppress
from uuid import UUID

from kh_core.archive import archived_log, kept, layout, loading, push_recovery
from kh_core.archive.store import Store, Unreachable, open_store
from kh_core.base import progress
from kh_core.base.marks import check_value
from kh_core.db.knowledge import archive as sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.locks import claim
from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.platform import withdrawals as withdrawals_sql
from kh_core.generations import generations, partitions
from kh_core.hub.hub import Hub
from kh_core.pipeline import catching_up, deletion
from kh_core.runs.run import Run
from kh_core.sources.pushed import retractions


def bind(hub: Hub) -> bool:
    """Ties a new knowledge server to the platform server, in one commit with what the archive holds, if anything."""
    knowledge, store = hub.knowledge, open_store(hub)
    with claim(knowledge, "archive", wait=True):
        if sources_sql.binding.one(knowledge).platform_id:
            return False
        manifest = None
        try:
            _reclaim(hub, store)
            layout.check_owner(hub, store)
            if sql.state.one(knowledge).is_empty:
                manifest = layout.read(store, layout.MANIFEST)
        except Unreachable:
            if catalog_sql.hub.one(hub.platform).last_record:  # otherwise the hub is new, and has lost nothing
                raise
        platform = catalog_sql.hub.one(hub.platform)
        if manifest:
            progress.say(
                f"The knowledge server is empty, so it is rebuilt from the archive of {manifest['made_at'][:10]}."
            )
            archived_log.exchange(hub, store)
            catalog_sql.note_last_record.run(hub.platform, number=manifest["last_record"])
            withdrawals_sql.reopen_deletions.run(hub.platform)
        elif platform.last_record:
            progress.say("The knowledge server is new and the archive holds no corpus: `kh ingest` reads it all again.")
        with knowledge.transaction():
            if manifest:
                loading.load(knowledge, store, manifest)
            sources_sql.bind.run(knowledge, platform=platform.id)
        if manifest or platform.key_check:  # or else nothing has ever been written
            with suppress(Unreachable):  # the next command that reaches the archive reads it
                if since := push_recovery.after_loss(hub, store):
                    progress.say(push_recovery.advice(since))
    return manifest is not None


def _reclaim(hub: Hub, store: Store) -> None:
    """An embedded hub that lost both servers knows its archive by its id key, which no other hub has."""
    if hub.servers.mode == "embedded" and catalog_sql.hub.one(hub.platform).key_check is None:
        owner = layout.read(store, layout.OWNER)
        if owner and owner.get("key_check") == check_value(hub.id_key).hex():
            withdrawals_sql.take_id.run(hub.platform, id=UUID(owner["hub"]))


def finish(hub: Hub) -> None:
    """Writes the generations that a rebuilt server lacks, from its caches. It carries on after an interruption."""
    if not (rebuild := sql.rebuild.one(hub.knowledge)).is_unfinished:
        return

    with claim(hub.knowledge, "recovery", wait=True):
        live = generations.of(hub, None, *generations.LIVE)
        for generation in live:
            partitions.create(hub.knowledge, generation)
        with suppress(Unreachable):  # the next command that reaches the archive reads it
            kept.recover(hub, open_store(hub))
        deletion.apply_pending(hub)
        if rebuild.archived_at:
            retractions.repeat_removals(hub, rebuild.archived_at)
        for dataset in sorted({generation.dataset for generation in generations.of(hub, None, "active")}):
            _, error = catching_up.keep_words_current(Run(hub, dataset, "@recovery"))
            if error:
                progress.say(f"Until the next sync, only keywords find the texts that had no vectors yet. {error}")
        if live:  # a new platform server has none until the catalog has been recorded
            sql.note_finished.run(hub.knowledge)
