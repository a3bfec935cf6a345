"""The chunking stage: splits conversions under a generation's recipe, and stages them with their BM25 terms."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from kh_core.base import progress
from kh_core.base.batches import batches_of
from kh_core.base.errors import DocumentError
from kh_core.base.machine import CORES
from kh_core.base.marks import vector_key
from kh_core.chunk.outline import Page
from kh_core.chunk.splitter import ByteWindow, Chunk, always_fits, split_many
from kh_core.convert.language import stemmer_for
from kh_core.db import exclusive
from kh_core.db.knowledge import staging as sql
from kh_core.db.knowledge.staging import ConversionSize, PagedText
from kh_core.db.locks import corpus_lock, refresh_statistics
from kh_core.generations.generations import Generation
from kh_core.pipeline import outlines
from kh_core.runs.run import Run

if TYPE_CHECKING:
    from kh_core.generations.terms import Vocabulary

_BATCH_CHARACTERS = 600_000
_MANY_CHUNKS = 5000
_WORTH_CHILDREN = 20_000_000  # characters

Documents = Sequence[tuple[str, Sequence[tuple[int, Page]]]]
Split = Callable[[Documents], list[list[Chunk]]]


class _Keyed(NamedTuple):
    chunk: Chunk
    ordinal: int
    key: int
    text_hash: bytes
    keywords: str
    language: str


def stage(
    run: Run, generation: Generation, conversions: Sequence[int], edited: Mapping[int, int] | None = None
) -> Counter[str]:
    """Stages those of the conversions that this lane has not staged yet.

    `edited` gives the record that a conversion is the next version of. The chunks that they share keep their terms.
    """
    knowledge = run.hub.knowledge
    lane = {"generation": generation.number, "lane": run.lane}
    unstaged = sql.unstaged.all(knowledge, conversions=list(conversions), **lane)
    if not unstaged or not (weighing := sql.weighing.first(knowledge, **lane)):  # a generation may have been dropped
        return Counter(documents=0, chunks=0)
    from kh_core.generations.terms import Vocabulary

    vocabulary = Vocabulary(weighing.version)
    characters = sum(conversion.characters for conversion in unstaged)
    with _splitter(run, generation, characters) as split, progress.task("Chunking", len(unstaged)) as advance:

        def stage_batch(batch: list[ConversionSize]) -> int:
            nonlocal vocabulary
            if vocabulary.is_full:
                vocabulary = Vocabulary(weighing.version)
            ids = [conversion.id for conversion in batch]
            records = [edited[each] for each in ids if each in edited] if edited else []
            staged = _stage_batch(run, generation, split, vocabulary, ids, records)
            advance(len(batch))
            return staged

        batches = batches_of(unstaged, lambda conversion: conversion.characters + 500, _BATCH_CHARACTERS)
        chunks = sum(run.in_threads(stage_batch, batches, min(CORES + 1, 4)))
    if chunks > _MANY_CHUNKS:
        refresh_statistics(knowledge, "staged_chunks", "staged_conversions")
    return Counter(documents=len(unstaged), chunks=chunks)


def keep_only(run: Run, generation: Generation, conversions: Sequence[int]) -> None:
    """Clears the rest from this lane's stage, so that nothing unwanted is embedded."""
    knowledge = run.hub.knowledge
    if sql.unstage.run(knowledge, generation=generation.number, lane=run.lane, keep=list(conversions)) > _MANY_CHUNKS:
        # The dead rows take half as much room as the corpus. If another run is using the stage, autovacuum frees them.
        with suppress(exclusive.Busy), knowledge.transaction():
            exclusive.take(knowledge, ["staged_conversions", "staged_chunks"], seconds=0)
            if not sql.holds_any.one(knowledge):
                sql.truncate.run(knowledge)


@contextmanager
def _splitter(run: Run, generation: Generation, characters: int) -> Iterator[Split]:
    """Much text is split in child processes, unless that takes the model's tokenizer."""
    size, model = generation.recipe.chunking.size, run.hub.model(generation.recipe.embedding)
    if characters < _WORTH_CHILDREN or not always_fits(size, model):
        yield lambda documents: split_many(documents, size, model)
        return
    with run.hub.services.converter(run.hub.datasets[run.dataset].conversion) as converter:

        def split(documents: Documents) -> list[list[Chunk]]:
            try:
                return converter.in_child(split_many, documents, size, ByteWindow(model.max_tokens))
            except DocumentError:  # a conversion's limits are no reason to fail here
                return split_many(documents, size, model)

        yield split


def _stage_batch(
    run: Run, generation: Generation, split: Split, vocabulary: "Vocabulary", ids: list[int], records: list[int]
) -> int:
    knowledge, recipe = run.hub.knowledge, generation.recipe
    conversions = sql.conversions.all(knowledge, conversions=ids)
    documents = [(conversion.markdown, [tuple(page) for page in conversion.pages]) for conversion in conversions]
    keyed = {
        conversion.id: list(_keyed(conversion, chunks, stemmer_for(conversion.markdown, recipe.language)))
        for conversion, chunks in zip(conversions, split(documents), strict=True)
        if chunks
    }
    chunks = [(conversion, each) for conversion, found in keyed.items() for each in found]
    if not chunks or (average := _average_terms(run, generation, [each.chunk.text for _, each in chunks])) is None:
        return 0
    number, lane = generation.number, run.lane

    def rows_of(some: list[tuple[int, _Keyed]]) -> list[tuple[object, ...]]:
        keys = [each.key for _, each in some]
        stored = sql.stored_terms.all(knowledge, generation=number, records=records, keys=keys) if records else []
        known = {key: (lexemes, weights) for key, lexemes, weights in stored}
        texts = [
            (f"{each.keywords} {each.chunk.context}{each.chunk.text}", each.chunk.headings, each.language)
            for _, each in some
            if each.key not in known
        ]
        new = iter(vocabulary.weigh(knowledge, texts, average) if texts else ())
        terms = [known.get(key) or next(new) for key in keys]
        return [
            (number, lane, conversion, key, ordinal, chunk.start, chunk.end, embedded[0], embedded, chunk.page,
             list(chunk.headings), chunk.context, chunk.text, None if chunk.embedded == chunk.text else chunk.embedded,
             *weighed)
            for (conversion, (chunk, ordinal, key, embedded, *_)), weighed in zip(some, terms, strict=True)
        ]  # fmt: skip

    # Weighing takes many times the text's size, so a long document is weighed in parts. Most batches are one part.
    parts = map(rows_of, batches_of(chunks, lambda pair: len(pair[1].chunk.text), 2 * _BATCH_CHARACTERS))
    first = next(parts)
    hashes = [b"".join(each.text_hash for each in found) for found in keyed.values()]
    with corpus_lock(knowledge, run.dataset, shared=True):
        wanted = set(sql.stage.all(knowledge, generation=number, lane=lane, conversions=list(keyed), hashes=hashes))
        for rows in chain([first], parts):
            sql.copy_chunks.load(knowledge, (row for row in rows if row[2] in wanted))
        outlines.store(knowledge, (conversion for conversion in conversions if conversion.id in wanted))
    return len(chunks)


def _average_terms(run: Run, generation: Generation, texts: Sequence[str]) -> float | None:
    """A chunk's usual length, which the first batch settles for good. None if the generation has been dropped."""
    knowledge, number = run.hub.knowledge, generation.number
    if (weighing := sql.weighing.first(knowledge, generation=number)) and weighing.average_terms is None:
        sample, size = texts[:: len(texts) // 100 + 1], generation.recipe.chunking.size
        sql.freeze_average.run(knowledge, generation=number, texts=sample, size=size)
        weighing = sql.weighing.first(knowledge, generation=number)
    return weighing.average_terms if weighing else None


def _keywords(conversion: PagedText, first: Chunk) -> str:
    """The title and the front matter's values, which are found by keyword but never embedded."""
    title = conversion.title[:500] if conversion.title and conversion.title not in first.embed_text else ""
    return f"{title} {conversion.keywords}" if conversion.keywords else title


def _keyed(conversion: PagedText, chunks: Sequence[Chunk], language: str) -> Iterator[_Keyed]:
    seen = Counter[bytes]()
    for ordinal, chunk in enumerate(chunks):
        embedded = vector_key(chunk.embed_text)
        title = _keywords(conversion, chunk) if ordinal == 0 else ""
        # Equal keys mean equal text, vector and terms, so publishing an edit leaves those chunks alone.
        identity = f"{seen[embedded]}/{len(chunk.text)}/{language}/{title}".encode() + embedded
        if chunk.text != chunk.embedded:
            identity += chunk.text.encode()
        if not all(map(chunk.embed_text.__contains__, chunk.headings)):  # one that there was no room for is a term too
            identity += "\n".join(chunk.headings).encode()
        seen[embedded] += 1
        key = int.from_bytes(hashlib.sha256(identity).digest()[:8], signed=True)
        yield _Keyed(chunk, ordinal, key, embedded, title, language)
