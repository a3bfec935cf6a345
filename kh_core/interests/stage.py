"""Keeps the matches in step with the documents and the interests. Triggers say which documents are behind."""

from collections import Counter
from contextlib import suppress

from kh_core.base import progress
from kh_core.base.batches import batches_of
from kh_core.db.knowledge import digests as digests_sql
from kh_core.db.knowledge import interests as sql
from kh_core.db.locks import corpus_lock
from kh_core.embed.model import EmbeddingError
from kh_core.generations import generations
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub
from kh_core.interests import judging
from kh_core.records import narrowings
from kh_core.runs.run import Run

_BATCH_CHUNKS = 15_000  # large, since each batch reads the recent stories again


def is_behind(hub: Hub, dataset: str) -> bool:
    return bool(hub.datasets[dataset].interests) and any(
        sql.outdated.all(hub.knowledge, **_where(active)) or sql.backlog.all(hub.knowledge, limit=1, **_where(active))
        for active in generations.of(hub, dataset, "active")
    )


def catch_up(run: Run) -> Counter[str]:
    counts = score(run)
    counts.update(judging.judge(run))
    return counts


def score_after_sync(run: Run) -> Counter[str]:
    """Scores within a sync, since a run for that alone would cost more. If the model fails, such a run reports it."""
    with suppress(EmbeddingError):
        return score(run)
    return Counter()


def score(run: Run) -> Counter[str]:
    """Scores the documents that are behind. It embeds only interests that are new, and fetches nothing."""
    counts = Counter[str]()
    while is_behind(run.hub, run.dataset):
        counts.update(_one_round(run, generations.active(run.hub, run.dataset)))
        narrowings.share(run.hub)
    return counts


def _one_round(run: Run, active: Generation) -> Counter[str]:
    """Ends early if an interest or a mark changes meanwhile."""
    from threadpoolctl import threadpool_limits

    from kh_core.interests.matching import Matcher

    knowledge, where, counts = run.hub.knowledge, _where(active), Counter(scored=0, matched=0)
    with corpus_lock(knowledge, run.dataset, keeps_vectors=True):
        sql.apply_marks.run(knowledge, dataset=run.dataset)
        if outdated := sql.outdated.all(knowledge, **where):
            interests, states = map(list, zip(*outdated, strict=True))
            sql.queue_all.run(knowledge, interests=interests, states=states)
    if not (waiting := sql.backlog.all(knowledge, limit=None, **where)):
        return counts
    # The products are small, and after each one BLAS's other threads would spin on the cores that Postgres needs.
    with threadpool_limits(1, "blas"), progress.task("Scoring interests", len(waiting)) as advance:
        matcher = Matcher(run.hub, active)
        for batch in batches_of(waiting, lambda document: document.chunks + 1, _BATCH_CHUNKS):
            run.checkpoint()
            with corpus_lock(knowledge, run.dataset, keeps_vectors=True):
                if not matcher.is_current():
                    break
                counts.update(matcher.match([document.id for document in batch]))
            advance(len(batch))
    if counts["matched"]:
        with corpus_lock(knowledge, run.dataset, keeps_vectors=True):
            digests_sql.recall_told.run(knowledge, dataset=run.dataset)
    return counts


def _where(generation: Generation) -> dict[str, object]:
    return {"dataset": generation.dataset, "generation": generation.number}
