"""The night job's work on the two servers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from functools import partial

from kh_core.archive import kept, push_recovery, push_segments, snapshot
from kh_core.archive.store import open_store
from kh_core.db.knowledge import upkeep as sql
from kh_core.db.locks import refresh_statistics
from kh_core.erasure import mentions, pullmd_copies, write_ahead_log
from kh_core.generations import generations, health, vacuuming
from kh_core.hub.hub import Hub
from kh_core.operations.backup import backups
from kh_core.pipeline import caches, catching_up, deletion
from kh_core.questions import search_log
from kh_core.runs import faults, queue
from kh_core.runs.run import Paused, Run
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
    """A part that fails stops none of the others. The first failure is raised at the end."""
    counts, failures = Counter[str](), list[Exception]()
    for part in _parts(run):
        run.checkpoint()
        try:
            if isinstance(figures := part(), Mapping):
                counts.update(figures)
        except Paused:
            raise
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return counts


def _parts(run: Run) -> Iterator[Callable[[], object]]:
    hub = run.hub
    yield partial(deletion.apply_pending, hub)
    yield partial(_remove_released, hub)
    yield partial(faults.expire, hub, push_recovery.FAULT)
    yield partial(search_log.expire, hub)
    yield lambda: {"backups_pruned": backups.renew(hub)}
    yield lambda: {"generations_dropped": generations.drop_expired(hub)}
    for sweep in (mentions.forget_stored, git_storage.sweep, pullmd_copies.delete_due):
        yield partial(sweep, hub)
    for dataset in hub.datasets:
        yield partial(caches.clear_unused, hub, dataset)
    yield lambda: push_segments.renew(hub, open_store(hub))
    yield lambda: kept.exchange(hub, open_store(hub))
    yield partial(snapshot.take, hub, run.checkpoint)
    for dataset in hub.datasets:
        yield partial(generations.review_window, hub, dataset)
        yield partial(generations.review_languages, hub, dataset)
        yield partial(_mend, run, dataset)
        for generation in generations.of(hub, dataset, *generations.LIVE):
            yield partial(_vacuum, run, generation)
    yield partial(refresh_statistics, hub.knowledge, *_SAMPLED_FOR_TEXT)
    yield partial(write_ahead_log.clear, hub)
    yield partial(queue.prune, hub, KEEP_RUNS)
    yield hub.grow


def _remove_released(hub: Hub) -> Counter[str]:
    refs = [ref for ref in deletion.unknown(hub) if ref.dataset in hub.datasets]
    return sum((deletion.remove_released(hub, ref) for ref in refs), Counter())


def _mend(run: Run, dataset: str) -> Counter[str]:
    mended = health.mend(run.hub, generations.active(run.hub, dataset))
    catching_up.keep_live_current(Run(run.hub, dataset, run.lane))
    return Counter(records_mended=mended)


def _vacuum(run: Run, generation: generations.Generation) -> Counter[str]:
    counts = vacuuming.vacuum(run.hub, generation, run.checkpoint)
    sql.sample_chunks.run(run.hub.knowledge, generation=generation.number)
    return counts


def report_unknown(hub: Hub) -> list[str]:
    unknown = [str(ref) for ref in deletion.unknown(hub)]
    if unknown:
        advice = f"{', '.join(unknown)}: put each back in kh.yaml, or delete it with `kh remove` or `kh drop`."
        faults.raise_(hub, "unknown", "The corpus holds sources that the catalog does not know", advice)
    else:
        faults.clear(hub, "unknown")
    return unknown
