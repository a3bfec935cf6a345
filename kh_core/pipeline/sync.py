"""The five stages that keep the corpus in step with one source. Each gives the figures that Dagster shows."""

from collections import Counter

from kh_core.db.knowledge import publication as publication_sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.locks import corpus_lock
from kh_core.db.platform import backfills as backfills_sql
from kh_core.generations import generations
from kh_core.pipeline import caches, catching_up, chunking, embedding, extraction, moves, publication, reingest, waves
from kh_core.pipeline.arrivals import Arrivals
from kh_core.pipeline.listing import list_source
from kh_core.pipeline.widening.converted import hold_changed_copies
from kh_core.records import brake
from kh_core.runs import deferral, queue
from kh_core.runs.run import Paused, Run
from kh_core.sources import source_status

_LISTED = ("added", "changed", "moved", "unchanged", "missing")


def list_documents(run: Run) -> Counter[str]:
    hub, options = run.hub, run.options
    if not hub.source(run.ref).enabled:
        raise Paused("The source is disabled. Its documents stay.")
    if options.now:
        backfills_sql.start.run(hub.platform, source=str(run.ref))
    if options.reingest and not run.reingest_requested:
        run.reingest_requested = True
        reingest.request(hub, run.ref)
    run.await_night()
    # While a run that has its listing was in the queue, a dep may have asked for a newer one. That one is
    # automatic, so that the two never count as the two listings that a deletion needs.
    if not options.listed or queue.awaits_listing(hub, run.dataset, run.lane):
        automatic = options.automatic or options.listed
        listing = list_source(
            hub, run.ref, automatic=automatic, retry_failed=options.retry_failed, checkpoint=run.checkpoint
        )
        if options.listed:
            del listing.counts["unchanged"], listing.counts["missing"]  # the first listing has counted them
        run.count(listing.counts)
    counts = run.counts + Counter(queue.running_counts(hub, run.dataset, run.lane))
    problems = len(source_status.states(hub)[run.ref].problems)
    return Counter({**{name: counts[name] for name in _LISTED}, "listing_problems": problems})


def extract_markdown(run: Run) -> Counter[str]:
    run.await_night()

    def publish_words() -> None:
        split_into_chunks(run)
        waves.publish_words(run, generations.active(run.hub, run.dataset))

    counts = extraction.extract(run, Arrivals(run, publish_words).note)
    hold_changed_copies(run)
    if followed := moves.follow(run):
        run.count(Counter(followed=followed))
    return counts


def split_into_chunks(run: Run) -> Counter[str]:
    hub = run.hub
    with corpus_lock(hub.knowledge, run.dataset):
        brake.apply(hub, run.ref)
    arriving = len(publication_sql.ready_documents.all(hub.knowledge, **run.scope))
    if arriving or source_status.unembedded(hub, run.ref):  # the server may have been away when those arrived
        generations.review_window(hub, run.dataset)
    generations.review_languages(hub, run.dataset, arriving)
    generation = generations.active(hub, run.dataset)
    wanted = _stage_only_wanted(run, generation)
    edited = {new: each.record_id for new, each in wanted.items() if each.conversion_id and each.record_id}
    counts = chunking.stage(run, generation, list(wanted), edited)
    budget = hub.datasets[run.dataset].brake.tokens
    if budget is not None and embedding.estimate_tokens(run, generation) > budget:
        ready = publication_sql.ready_documents.all(hub.knowledge, **run.scope)
        brake.hold_for_tokens(hub, run.ref, [document.id for document in ready], budget)
        _stage_only_wanted(run, generation)
    return counts


def _stage_only_wanted(run: Run, generation: generations.Generation) -> dict[int, publication_sql.ReadyDocument]:
    """Gives the conversions that are to be published, each with one of its documents."""
    ready = publication_sql.ready_documents.all(run.hub.knowledge, **run.scope)
    wanted = {new: each for each in ready if (new := each.next_conversion_id) and new != each.conversion_id}
    # What is published and awaits its vectors need not be split again, unless a budget would weigh it a second time.
    awaited = waves.awaited(run, generation) if run.hub.datasets[run.dataset].brake.tokens is None else []
    chunking.keep_only(run, generation, [*wanted, *(record.conversion_id for record in awaited)])
    return wanted


def embed_chunks(run: Run) -> Counter[str]:
    run.await_night()
    embed = waves.embed_and_publish if run.options.publishes else embedding.embed
    return embed(run, generations.active(run.hub, run.dataset))


def publish(run: Run) -> Counter[str]:
    if run.hub.datasets[run.dataset].brake.tokens is not None:
        split_into_chunks(run)  # alone in its run, this stage would embed what no earlier one has weighed
    counts = publication.publish(run)
    active = generations.active(run.hub, run.dataset)
    if embedded := waves.embed_awaited(run, active):  # a fork, for one, has texts that no stage foresaw
        counts += embedded
        catching_up.index(run, active)
    chunking.keep_only(run, active, [])
    caches.clear_untransformed(run.hub, run.dataset)
    sources_sql.note_synced.run(run.hub.knowledge, dataset=run.dataset, source=run.lane)
    deferral.note_waiting(run.hub, run.ref)
    return counts
