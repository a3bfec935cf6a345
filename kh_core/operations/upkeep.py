"""The night job's work on the two servers."""

from collections import Counter
from datetime import timedelta

from kh_core.archive import push_recovery, push_segments, snapshot
from kh_core.archive.store import open_store
from kh_core.db.knowledge import upkeep as sql
from kh_core.db.locks import refresh_statistics
from kh_core.erasure import mentions, pullmd_copies, write_ahead_log
from kh_core.generations import generations, health, vacuuming
from kh_core.hub.hub import Hub
from kh_core.operations.backup import backups
from kh_core.pipeline import caches, catching_up, deletion
from kh_core.runs import faults, queue
from kh_core.runs.run import Run
from kh_core.sources.files.git import storage as git_storage

KEEP_RUNS = timedelta(days=30)
# The planner keeps samples of these tables, which may hold a withdrawn name or text until they are taken again.
_SAMPLED_FOR_TEXT = (
    "source_documents",
    "conversions",
    "feed_articles",
    "crawled_pages",
    "pushed_documents",
    "copy_names",
    "copy_fields",
    "redirects",
)


def tidy(run: Run) -> Counter[str]:
    hub = run.hub
    counts = deletion.apply_pending(hub)
    for ref in deletion.unknown(hub):
        if ref.dataset in hub.datasets:
            counts += deletion.remove_released(hub, ref)
    faults.clear(hub, push_recovery.FAULT)
    counts["backups_pruned"] = backups.renew(hub)
    counts["generations_dropped"] = generations.drop_expired(hub)
    mentions.forget_stored(hub)
    git_storage.sweep(hub)
    pullmd_copies.delete_due(hub)
    for dataset in hub.datasets:
        counts += caches.clear_unused(hub, dataset)
    # Erasure waits for no embedding service, and the indexes' upkeep for no archive.
    try:
        push_segments.renew(hub, open_store(hub))
        counts += snapshot.take(hub, run.checkpoint)
    finally:
        try:
            counts += _mend_and_vacuum(run)
        finally:
            refresh_statistics(hub.knowledge, *_SAMPLED_FOR_TEXT)
            write_ahead_log.clear(hub)
        queue.prune(hub, KEEP_RUNS)
    return counts


def _mend_and_vacuum(run: Run) -> Counter[str]:
    hub, counts = run.hub, Counter[str]()
    for dataset in hub.datasets:
        run.checkpoint()
        generations.review_languages(hub, dataset)
        counts["records_mended"] += health.mend(hub, generations.active(hub, dataset))
        catching_up.keep_live_current(Run(hub, dataset, run.lane))
        for generation in generations.of(hub, dataset, *generations.LIVE):
            run.checkpoint()
            counts += vacuuming.vacuum(hub, generation)
            sql.sample_chunks.run(hub.knowledge, generation=generation.number)
    return counts


def report_unknown(hub: Hub) -> list[str]:
    unknown = [str(ref) for ref in deletion.unknown(hub)]
    if unknown:
        advice = f"{', '.join(unknown)}: put each back in kh.yaml, or delete it with `kh remove` or `kh drop`."
        faults.raise_(hub, "unknown", "The corpus holds sources that the catalog does not know", advice)
    else:
        faults.clear(hub, "unknown")
    return unknown
