"""The publishing stage: a source's changes become visible, a batch to a transaction."""

from collections import Counter
from collections.abc import Sequence

import psycopg

from kh_core.base import progress
from kh_core.base.batches import batches_of
from kh_core.db.knowledge import coding as coding_sql
from kh_core.db.knowledge import publication as sql
from kh_core.db.knowledge.publication import ReadyDocument
from kh_core.db.locks import corpus_lock, refresh_statistics
from kh_core.db.queries import Select
from kh_core.generations import generations, graphs, partitions, writing
from kh_core.generations.generations import Generation
from kh_core.pipeline import catching_up, chunking
from kh_core.pipeline.widening.converted import hold_changed_copies
from kh_core.records import brake, updating
from kh_core.runs import queue
from kh_core.runs.run import Paused, Run

_BATCH_CHARACTERS = 8_000_000
_EARLY_FIGURES = ("published", "removed", "chunks_added", "chunks_removed", "pairs")
_REMOVALS = 1000
_BULK_CHUNKS = 2000
SCANNABLE_CHUNKS = 50_000


def _begin(run: Run, active: Generation) -> list[ReadyDocument]:
    """Gives the documents that the brake lets through, and readies the generation for them."""
    knowledge = run.hub.knowledge
    hold_changed_copies(run)  # the stage that converted them may not have finished
    with corpus_lock(knowledge, run.dataset):
        brake.apply(run.hub, run.ref)
    sizes = sql.sizes.one(knowledge, generation=active.number, **run.scope)
    # Building an index is far quicker than growing one, and a small generation is searched well without.
    if sizes.arriving > max(_BULK_CHUNKS, sizes.live / 2) and sizes.live < SCANNABLE_CHUNKS:
        partitions.drop_terms_index(knowledge, active.number)
        graphs.drop(knowledge, active.number)
    return sql.ready_documents.all(knowledge, **run.scope)


def publish_changes(run: Run, active: Generation) -> Counter[str]:
    """Publishes what is ready and removes what has gone. What it did is also counted in the run's record."""
    ready, counts = _begin(run, active), Counter[str]()

    def note(done: Counter[str]) -> None:
        counts.update(done)
        run.count(done)

    with progress.task("Publishing", len(ready)) as advance:
        for batch in batches_of(ready, lambda document: document.characters + 1000, _BATCH_CHARACTERS):
            note(commit(run, changing=[document.id for document in batch]) + Counter(published=len(batch)))
            advance(len(batch))
    while (removed := commit(run, removals=sql.removable))["removed"]:
        note(removed)
    if counts["published"] > 500:
        tables = ("source_documents", "content_items", "publications", "content_item_workspaces", "copy_fields")
        refresh_statistics(run.hub.knowledge, *tables)
    return counts


def publish(run: Run) -> Counter[str]:
    hub, active = run.hub, generations.active(run.hub, run.dataset)
    earlier = queue.running_counts(hub, run.dataset, run.lane)
    counts = Counter({name: earlier[name] for name in _EARLY_FIGURES if name in earlier})
    try:
        counts += publish_changes(run, active)
    except Paused:
        catching_up.index(run, active)
        raise
    with corpus_lock(hub.knowledge, run.dataset):
        brake.apply(hub, run.ref)
    return counts + catching_up.keep_live_current(run)


def commit(run: Run, changing: Sequence[int] = (), removals: Select[int] | None = None) -> Counter[str]:
    """Settles the records and writes them into the active generation, so that readers see the old or the new.

    `removals` is the query for the documents to delete, which is asked under the lock.
    """
    prepared: set[tuple[int, int]] = set()
    while True:
        run.checkpoint()
        run.before_commit()
        knowledge, generation = run.hub.knowledge, generations.active(run.hub, run.dataset)
        with knowledge.transaction() as attempt:
            writing.wait_for_indexes(knowledge, generation.number)
            with corpus_lock(knowledge, run.dataset, keeps_vectors=True):
                removing = removals.all(knowledge, limit=_REMOVALS, **run.scope) if removals else []
                if not changing and not removing:
                    return Counter()
                touched = updating.update_records(knowledge, run.scope, changing, removing)
                records = writing.behind(knowledge, generation.number, touched)
                unready = writing.unready(knowledge, generation.number, run.lane, records)
                attempted = {(generation.number, conversion) for conversion in unready}
                if attempted <= prepared:  # what is still unready has no chunks
                    coding_sql.try_again.run(knowledge, documents=list(changing))
                    ready = [record for record in records if record.conversion_id not in unready]
                    written = writing.write(knowledge, generation.number, run.lane, ready, run.waits)
                    return written + Counter(removed=len(removing))
            # A fork, for one, needs chunks that no stage foresaw. They are made outside the lock.
            raise psycopg.Rollback(attempt)
        chunking.stage(run, generation, list(unready))
        prepared |= attempted
