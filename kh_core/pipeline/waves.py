"""Embeds a large change in waves, and publishes each wave while the next is embedded."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psycopg

from kh_core.base import progress
from kh_core.base.errors import HubError
from kh_core.db.knowledge import embedding as sql
from kh_core.db.knowledge import writing as writing_sql
from kh_core.db.knowledge.embedding import Staged
from kh_core.db.knowledge.publication import ReadyDocument
from kh_core.generations.generations import Generation
from kh_core.pipeline import catching_up, embedding, publication
from kh_core.runs.run import Paused, Run

FIRST_WAVE = 256  # chunks
_LARGEST_WAVE = 6000
_LONGEST_SECONDS = 60.0
# Chunks a second. An index grows faster than this, so below it there is no gain in building one only at the end.
_SLOW_MODEL = 300


def embed_and_publish(run: Run, generation: Generation) -> Counter[str]:
    """Gives the figures of the embedding. The last wave is left to the publishing stage."""
    staged = deque(sql.staged.all(run.hub.knowledge, generation=generation.number, lane=run.lane))
    if sum(each.chunks for each in staged) <= 2 * FIRST_WAVE:
        return embedding.embed(run, generation)
    embedder = embedding.Embedder(run, generation)
    if (texts := sum(bucket.texts for bucket in embedder.pending())) <= FIRST_WAVE:
        return embedding.embed(run, generation)
    documents = defaultdict[int | None, list[ReadyDocument]](list)
    for document in publication.begin(run, generation):
        documents[document.next_conversion_id].append(document)
    try:
        with progress.task("Embedding", texts) as advance:
            return _in_waves(run, generation, staged, documents, partial(embedder.embed, advance))
    except (Paused, HubError):
        with suppress(HubError, psycopg.Error):  # the first error says more
            catching_up.index(run, generation)
        raise


def _in_waves(
    run: Run,
    generation: Generation,
    staged: deque[Staged],
    documents: dict[int | None, list[ReadyDocument]],
    embed: Callable[[embedding.Range], Counter[str]],
) -> Counter[str]:
    counts, ready, size, started = Counter[str](), list[ReadyDocument](), FIRST_WAVE, time.monotonic()
    chunks, pace = 0, 0.0

    def publish(wave: list[ReadyDocument], is_slow: bool) -> Counter[str]:
        run.count(publication.commit_all(run, wave))
        run.after_wave()
        if is_slow and publication.is_too_large_to_scan(run, generation):
            catching_up.index(run, generation)
        return Counter()

    while staged:
        wave = _take(staged, size)
        jobs = [partial(embed, (wave[0].conversion_id, wave[-1].conversion_id))]
        jobs += [partial(publish, ready, pace < _SLOW_MODEL)] if ready else []
        counts = sum(run.in_threads(lambda job: job(), jobs, 2), counts)
        # A document whose text the model refused has failed, and is no longer staged.
        where = {"generation": generation.number, "lane": run.lane}
        whole = writing_sql.ready.all(run.hub.knowledge, conversions=[each.conversion_id for each in wave], **where)
        ready = [document for conversion in sorted(whole) for document in documents[conversion]]
        chunks += sum(each.chunks for each in wave)
        pace = chunks / (time.monotonic() - started)
        # Waves grow, since threads stand idle at the end of each.
        size = int(max(FIRST_WAVE, min(max(chunks, 2 * pace), pace * _LONGEST_SECONDS, _LARGEST_WAVE)))
    return counts


def _take(staged: deque[Staged], size: int) -> list[Staged]:
    wave = []
    while staged and size > 0:
        wave.append(staged.popleft())
        size -= wave[-1].chunks
    return wave
