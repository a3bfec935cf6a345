"""Words first: a large change is published before it is embedded, and its vectors follow in waves."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import psycopg

from kh_core.base import progress
from kh_core.base.errors import HubError
from kh_core.db.knowledge import coding as coding_sql
from kh_core.db.knowledge import embedding as sql
from kh_core.db.knowledge.coding import Awaited
from kh_core.db.knowledge.embedding import Staged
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
_WORTH_A_HEAD_START = 6000  # chunks, which take about half a second to publish

Text = TypeVar("Text", Awaited, Staged)
Job = Callable[[], Counter[str] | None]


def embed_and_publish(run: Run, generation: Generation) -> Counter[str]:
    """Gives the figures of the embedding. A small change is embedded first, and left to the publishing stage."""
    counts = Counter[str]()
    staged = sql.staged.all(run.hub.knowledge, generation=generation.number, lane=run.lane)
    chunks = sum(text.chunks for text in staged)
    if chunks <= SMALL_CHANGE or not embedding.Embedder(run, generation).lacks_more_than(SMALL_CHANGE):
        try:
            counts = embedding.embed(run, generation)
        except EmbeddingError:
            with _after_a_stop():
                publish_words(run, generation)
            raise
        if not awaited(run, generation):
            return counts
    if chunks < _WORTH_A_HEAD_START:
        publish_words(run, generation)
    else:
        counts += _publish_with_head_start(run, generation, staged)
    return counts + embed_awaited(run, generation)


def embed_awaited(run: Run, generation: Generation) -> Counter[str]:
    """Embeds the source's records that were published without their vectors, by this run or an earlier one."""
    if not (records := awaited(run, generation)):
        return Counter()
    try:
        with progress.task("Embedding", sum(record.chunks for record in records)) as advance:
            return _in_waves(run, generation, records, advance)
    except (Paused, HubError):
        with _after_a_stop():
            _index_if_large(run, generation)
        raise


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
    if "chunk_terms" in partitions.missing_indexes(run.hub.knowledge, generation.number):
        _together(run, lambda: partitions.index_terms(run.hub.knowledge, generation.number), run.after_wave)
    else:
        run.after_wave()


def _publish_with_head_start(run: Run, generation: Generation, staged: Sequence[Staged]) -> Counter[str]:
    """Publishing keeps only one core busy, so the vector cache is filled meanwhile. Gives what that embedded.

    The head start has a run of its own, so that no failure of the model stops the words. It simply gives up, and the
    waves that follow meet the same trouble and deal with it.
    """
    ahead = replace(run, counts=Counter())

    def publish() -> None:
        try:
            publish_words(run, generation)
        finally:
            ahead.stop = Paused("The words are published.")

    def embed() -> None:
        embedder = embedding.Embedder(ahead, generation, records_refusals=False)
        with suppress(Paused, HubError):
            for wave, _ in _waves(staged):
                ahead.checkpoint()
                embedder.embed(lambda _: None, _range_of(wave))

    try:
        _together(run, publish, embed)
    finally:
        run.count(ahead.counts)
    return ahead.counts


def _together(run: Run, *jobs: Job) -> Counter[str]:
    """Where the server has no connection to spare, they go in this order."""
    return sum(filter(None, run.in_threads(lambda job: job(), jobs, 2, stoppable=False)), Counter())


@contextmanager
def _after_a_stop() -> Iterator[None]:
    """For tidying up after an error, which says more than any that follows it."""
    with suppress(Paused, HubError, psycopg.Error):
        yield


def _in_waves(
    run: Run, generation: Generation, records: Sequence[Awaited], advance: Callable[[int], None]
) -> Counter[str]:
    embedder, counts = embedding.Embedder(run, generation), Counter[str]()
    embedded: list[Awaited] = []
    for wave, pace in _waves(records):
        if generations.active(run.hub, run.dataset).number != generation.number:
            break
        # An earlier run's chunks are no longer staged.
        chunking.stage(run, generation, [record.conversion_id for record in wave])
        writes = [partial(_write, run, generation, embedded, is_slow=pace < _SLOW_MODEL)] if embedded else []
        try:
            counts += _together(run, *writes, partial(embedder.embed, advance, _range_of(wave)))
            run.checkpoint()
        except (Paused, HubError):
            with _after_a_stop():
                _write(run, generation, wave, is_slow=False)  # what has been paid for is served
            raise
        embedded = wave
    if embedded:
        _write(run, generation, embedded, is_slow=False)
    return counts


def _waves(texts: Sequence[Text]) -> Iterator[tuple[list[Text], float]]:
    """Gives each wave, and the chunks a second so far. Waves grow, since threads stand idle at the end of each."""
    left, done, pace, started = deque(texts), 0, 0.0, time.monotonic()
    while left:
        size = max(FIRST_WAVE, min(max(done, 2 * pace), pace * _LONGEST_SECONDS, _LARGEST_WAVE))
        wave, chunks = [], 0
        while left and chunks < size:
            wave.append(left.popleft())
            chunks += wave[-1].chunks
        yield wave, pace
        done += chunks
        pace = done / (time.monotonic() - started)


def _range_of(wave: Sequence[Text]) -> embedding.Range:
    return wave[0].conversion_id, wave[-1].conversion_id


def _write(run: Run, generation: Generation, wave: Sequence[Awaited], is_slow: bool) -> None:
    knowledge, number = run.hub.knowledge, generation.number
    with knowledge.transaction():
        writing.wait_for_indexes(knowledge, number)
        with corpus_lock(knowledge, run.dataset, keeps_vectors=True):
            writing.complete(knowledge, number, run.lane, [record.record_id for record in wave], run.waits)
    if is_slow:
        _index_if_large(run, generation)


def _index_if_large(run: Run, generation: Generation) -> None:
    knowledge, number = run.hub.knowledge, generation.number
    if (
        not graphs.exists(knowledge, number)
        and coding_sql.count.one(knowledge, generation=number) >= publication.SCANNABLE_CHUNKS
    ):
        catching_up.index(run, generation)
