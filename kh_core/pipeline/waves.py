"""Words first: a large change is published before it is embedded, and its vectors follow in waves."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import psycopg

from kh_core.base import progress
from kh_core.base.errors import HubError
from kh_core.db.knowledge import coding as coding_sql
from kh_core.db.knowledge import embedding as sql
from kh_core.db.knowledge.coding import Awaited
from kh_core.db.locks import corpus_lock
from kh_core.embed.model import EmbeddingError
from kh_core.generations import generations, graphs, partitions, writing
from kh_core.generations.generations import Generation
from kh_core.pipeline import catching_up, chunking, embedding, publication
from kh_core.runs.run import Paused, Run

SMALL_CHANGE = 64  # texts, which the slowest model embeds in a second or two
FIRST_WAVE = 256  # chunks
_LARGEST_WAVE = 6000
_LONGEST_SECONDS = 60.0
# Chunks a second. A graph grows faster than this, so below it there is no gain in building one only at the end.
_SLOW_MODEL = 300


def embed_and_publish(run: Run, generation: Generation) -> Counter[str]:
    """Gives the figures of the embedding. A small change is embedded first, and left to the publishing stage."""
    counts = Counter[str]()
    if _is_small(run, generation):
        try:
            counts = embedding.embed(run, generation)
        except EmbeddingError:
            with _after_a_stop():
                publish_words(run, generation)
            raise
        if not awaited(run, generation):
            return counts
    publish_words(run, generation)
    return counts + embed_awaited(run, generation)


def embed_awaited(run: Run, generation: Generation) -> Counter[str]:
    """Embeds the source's records that were published without their vectors, by this run or an earlier one."""
    if not (records := awaited(run, generation)):
        return Counter()
    try:
        with progress.task("Embedding", sum(record.chunks for record in records)) as advance:
            return _in_waves(run, generation, deque(records), advance)
    except (Paused, HubError):
        with _after_a_stop():
            _index_if_large(run, generation)
        raise


def _is_small(run: Run, generation: Generation) -> bool:
    staged = sql.staged_chunks.one(run.hub.knowledge, generation=generation.number, lane=run.lane)
    return (
        staged <= SMALL_CHANGE
        or sum(bucket.texts for bucket in embedding.Embedder(run, generation).pending()) <= SMALL_CHANGE
    )


def awaited(run: Run, generation: Generation) -> list[Awaited]:
    return coding_sql.awaited.all(run.hub.knowledge, generation=generation.number, **run.scope)


def publish_words(run: Run, generation: Generation) -> None:
    try:
        publication.publish_changes(run, generation)
    except Paused:
        partitions.index_terms(run.hub.knowledge, generation.number)
        raise
    if not partitions.is_attached(run.hub.knowledge, generation.number):  # it has replaced one that had no vectors
        catching_up.catch_up(run, generation)
        partitions.attach(run.hub.knowledge, generation.number)
    partitions.index_terms(run.hub.knowledge, generation.number)
    run.after_wave()


@contextmanager
def _after_a_stop() -> Iterator[None]:
    """For tidying up after an error, which says more than any that follows it."""
    with suppress(Paused, HubError, psycopg.Error):
        yield


def _in_waves(run: Run, generation: Generation, left: deque[Awaited], advance: Callable[[int], None]) -> Counter[str]:
    embedder = embedding.Embedder(run, generation)
    counts, size, chunks, started = Counter[str](), FIRST_WAVE, 0, time.monotonic()
    writes: list[Callable[[], Counter[str]]] = []
    while left and generations.active(run.hub, run.dataset).number == generation.number:
        wave = _take(left, size)
        # An earlier run's chunks are no longer staged.
        chunking.stage(run, generation, [record.conversion_id for record in wave])
        embed = partial(embedder.embed, advance, (wave[0].conversion_id, wave[-1].conversion_id))
        jobs: list[Callable[[], Counter[str]]] = [*writes, embed]
        try:
            counts = sum(run.in_threads(lambda job: job(), jobs, 2), counts)
        except (Paused, HubError):
            with _after_a_stop():
                _write(run, generation, wave, is_slow=False)  # what has been paid for is served
            raise
        chunks += sum(record.chunks for record in wave)
        pace = chunks / (time.monotonic() - started)
        writes = [partial(_write, run, generation, wave, pace < _SLOW_MODEL)]
        # Waves grow, since threads stand idle at the end of each.
        size = int(max(FIRST_WAVE, min(max(chunks, 2 * pace), pace * _LONGEST_SECONDS, _LARGEST_WAVE)))
    for write in writes:
        write()
    return counts


def _take(left: deque[Awaited], size: int) -> list[Awaited]:
    wave = []
    while left and size > 0:
        wave.append(left.popleft())
        size -= wave[-1].chunks
    return wave


def _write(run: Run, generation: Generation, wave: Sequence[Awaited], is_slow: bool) -> Counter[str]:
    knowledge, number = run.hub.knowledge, generation.number
    with knowledge.transaction():
        writing.wait_for_indexes(knowledge, number)
        with corpus_lock(knowledge, run.dataset, keeps_vectors=True):
            writing.complete(knowledge, number, run.lane, [record.record_id for record in wave], run.waits)
    if is_slow:
        _index_if_large(run, generation)
    return Counter()


def _index_if_large(run: Run, generation: Generation) -> None:
    knowledge, number = run.hub.knowledge, generation.number
    if (
        not graphs.exists(knowledge, number)
        and coding_sql.count.one(knowledge, generation=number) >= publication.SCANNABLE_CHUNKS
    ):
        catching_up.index(run, generation)
