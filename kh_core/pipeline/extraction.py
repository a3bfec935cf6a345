"""The extraction stage: turns the documents that are behind into cached Markdown."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from kh_core.base import progress
from kh_core.base.batches import batches_of
from kh_core.base.errors import DocumentError, NothingToRead, Skipped
from kh_core.convert.converter import Converter
from kh_core.convert.labels import Labels
from kh_core.db.knowledge import extraction as sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge.extraction import DocumentRange, PendingDocument
from kh_core.db.locks import claim, corpus_lock
from kh_core.pipeline import failures, transforming
from kh_core.pipeline.listing import PAYLOAD_BYTES
from kh_core.records import content
from kh_core.runs.run import Run
from kh_core.sources.kinds import open_reader
from kh_core.sources.reader import Extraction, Outcome, Reader

_COMMIT_CHARACTERS = 8_000_000
_COMMIT_SECONDS = 2.0
_COMPARED_CHARACTERS = 1_000_000


def extract(run: Run, stored: Callable[[int], None]) -> Counter[str]:
    """Any number of workers may run this at once: each claims ranges of documents. `stored` hears of each batch."""
    hub, counts = run.hub, Counter[str]()
    width = 256 if run.options.shards == 1 else 8
    with open_reader(hub, run.ref) as reader:
        if reader.transforms:  # the cache does not hold the labels that they gave
            with corpus_lock(hub.knowledge, run.dataset):
                sql.recall_untransformed.run(hub.knowledge, tag=reader.transforms.tag, **run.scope)
        elif not reader.keys_are_urls:
            with corpus_lock(hub.knowledge, run.dataset):
                counts["cached"] = _reuse_cached(run, reader)
        ranges = sql.ranges_to_convert.all(hub.knowledge, width=width, **run.scope)
        if not ranges:
            return counts
        if blocked := frozenset(sources_sql.all_blocked.all(hub.knowledge)):
            reader.is_withdrawn = content.WithdrawnMembers(hub.id_key, run.dataset, blocked)
        with (
            hub.services.converter(reader.conversion) as converter,
            progress.task(f"Converting {run.lane}", sum(found.documents for found in ranges)) as advance,
        ):

            def convert_ranges(group: list[DocumentRange]) -> Counter[str]:
                done, first, last = Counter[str](), group[0].part * width, (group[-1].part + 1) * width - 1
                with claim(hub.knowledge, f"convert/{run.ref}", [found.part % 2**31 for found in group]) as claimed:
                    where = {"last": last, "width": width, "claimed": claimed, "bytes": PAYLOAD_BYTES, **run.scope}
                    while claimed and (documents := sql.to_convert.all(hub.knowledge, first=first, **where)):
                        done += _convert(run, reader, converter, documents, advance, stored)
                        first = documents[-1].id + 1
                return done

            # Scattered edits leave many ranges with a document or two, and each batch has its own cost.
            groups = batches_of(ranges, lambda found: found.documents, width)
            return sum(run.in_threads(convert_ranges, groups, 2), counts)


def _reuse_cached(run: Run, reader: Reader) -> int:
    knowledge = run.hub.knowledge
    hits = sql.cached_conversions.all(knowledge, **run.scope)
    for start in range(0, len(hits), 200):
        batch = hits[start : start + 200]
        served = {hit: hit.conversion_id for hit in batch if hit.compare and hit.conversion_id}
        texts = _texts(run, [*served.values(), *(hit.cached for hit in served)])
        sql.attach_cached.run(
            knowledge,
            documents=[hit.id for hit in batch],
            conversions=[hit.cached for hit in batch],
            rewritten=[hit in served and is_rewritten(texts[served[hit]], texts[hit.cached]) for hit in batch],
            only_copy=reader.holds_only_copy,
        )
        reader.forget_originals([hit.id for hit in batch])
    return len(hits)


def _texts(run: Run, conversions: Sequence[int]) -> dict[int, str]:
    return dict(sql.texts.all(run.hub.knowledge, conversions=list(conversions))) if conversions else {}


def _convert(
    run: Run,
    reader: Reader,
    converter: Converter,
    documents: Sequence[PendingDocument],
    advance: Callable[[int], None],
    stored: Callable[[int], None],
) -> Counter[str]:
    copies: dict[object, list[PendingDocument]] = {}
    for document in documents:
        identity = document.id if reader.keys_are_urls else (document.input_hash, document.converter)
        copies.setdefault(identity, []).append(document)
    by_first = {same[0].id: same for same in copies.values()}

    counts, batch = Counter[str](), list[Outcome]()
    characters, committed = 0, time.monotonic()
    try:
        for document, result in transforming.extract(reader, [same[0] for same in copies.values()], converter):
            shareable = isinstance(result, Extraction) and result.input_hash == document.input_hash
            batch.append((document, result))
            for copy in by_first[document.id][1:]:
                # A copy may be readable, or unedited, where the first was not.
                batch.extend([(copy, result)] if shareable else transforming.extract(reader, [copy], converter))
            advance(len(by_first[document.id]))
            characters += len(result.converted.markdown) if isinstance(result, Extraction) else 0
            if characters > _COMMIT_CHARACTERS or time.monotonic() - committed > _COMMIT_SECONDS:
                full, batch = batch, []
                counts += _store(run, reader, full)
                stored(len(full))
                characters, committed = 0, time.monotonic()
                run.checkpoint()
    finally:
        counts += _store(run, reader, batch)
    stored(len(batch))
    return counts


def is_rewritten(old: str, new: str) -> bool:
    """Whether over half of the old text is gone. Pairs of words see through reflowing and reordering."""
    one_in = 1 + max(len(old), len(new)) // _COMPARED_CHARACTERS
    kept = set(_word_pairs(new, one_in))
    is_kept = Counter(pair in kept for pair in _word_pairs(old, one_in))
    return is_kept[False] > is_kept[True]


def _word_pairs(text: str, one_in: int) -> Iterator[int]:
    """Hashes of adjacent words. Long texts give a sample, which picks the same pairs from both."""
    parts = (text[start : start + _COMPARED_CHARACTERS] for start in range(0, len(text), _COMPARED_CHARACTERS))
    return (pair for part in parts for pair in map(hash, pairwise([*part.split(), ""])) if not pair % one_in)


def is_left_out(reader: Reader, error: DocumentError) -> bool:
    """Whether it is no failure. Nothing goes missing from a feed, so there an empty text is one like any other."""
    return isinstance(error, Skipped if reader.is_window else NothingToRead)


def _store(run: Run, reader: Reader, outcomes: Sequence[Outcome]) -> Counter[str]:
    if not outcomes:
        return Counter()
    knowledge, marker = run.hub.knowledge, run.hub.marker(run.dataset)
    extracted = [(document, result) for document, result in outcomes if isinstance(result, Extraction)]
    errors = [(document, result) for document, result in outcomes if isinstance(result, DocumentError)]
    blank = {document: error for document, error in errors if is_left_out(reader, error)}
    failed = [(document, error) for document, error in errors if document not in blank]
    # A reconversion of the same input, or the page that follows its summary, rewrites nothing.
    compared = {
        document.id: document.conversion_id
        for document, result in extracted
        if document.conversion_id
        and document.served_input not in (None, result.input_hash)
        and document.fidelity >= result.fidelity
    }
    served = _texts(run, list(compared.values()))

    def row(document: PendingDocument, result: Extraction) -> tuple[object, ...]:
        converted = result.converted
        body = result.body_hash(document.key)
        text = content.text_hash(body, converted.front_matter)
        original = result.original or converted.own_hash
        old = served.get(compared.get(document.id, 0))
        return (
            document.id, document.input_hash, document.converter, result.input_hash, result.converter,
            content.record_hash(text, converted),
            marker.input(result.input_hash), marker.content(text), converted.markdown, converted.title,
            converted.date, converted.metadata, converted.pages, converted.method, result.fidelity, result.retry,
            old is not None and is_rewritten(old, converted.markdown), content.keywords(converted),
            marker.content(body) if body != text else None,
            [mark for member in converted.members for mark in content.member_marks(marker, member)],
            result.member_pages or content.member_pages(marker, converted),
            original and marker.content(original), *(result.labels or Labels()),
        )  # fmt: skip

    rows = [row(document, result) for document, result in extracted]
    sql.prepare.run(knowledge)
    with corpus_lock(knowledge, run.dataset, shared=True):
        documents = [document.id for document, _ in outcomes]
        sql.copy_extracted.load(knowledge, rows)
        if reader.holds_only_copy:
            sql.inherit_marks.run(knowledge, documents=documents)
        sql.drop_outdated.run(knowledge, documents=documents)
        sql.drop_withdrawn.run(knowledge)
        sql.cache_conversions.run(knowledge, dataset=run.dataset)
        sql.attach_extracted.run(knowledge, dataset=run.dataset, documents=documents, only_copy=reader.holds_only_copy)
        if relabelled := [document.id for document, result in extracted if result.labels]:
            sql.relabel.run(knowledge, documents=relabelled)
        failures.record(knowledge, "convert", failed)
        if blank:
            sql.note_blank.run(
                knowledge,
                documents=[document.id for document in blank],
                inputs=[document.input_hash for document in blank],
                converters=[document.converter for document in blank],
                reasons=[error.reason for error in blank.values()],
                on_purpose=[isinstance(error, Skipped) for error in blank.values()],
                is_window=reader.is_window,
            )
        reader.forget_originals(documents)
    pages = sum(len(result.converted.pages) for _, result in extracted)
    return Counter(converted=len(extracted), pages=pages, failures=len(failed))
