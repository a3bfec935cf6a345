"""Keeps the pairs in step with the records' texts. A trigger says which records are behind."""

from collections import Counter, defaultdict

from psycopg.types.json import Jsonb

from kh_core.answers import vectors
from kh_core.answers.candidates import Candidate, candidates
from kh_core.base import progress
from kh_core.base.batches import batches_of
from kh_core.db.knowledge import answers as sql
from kh_core.db.knowledge.answers import RecordText, StoredPair
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub
from kh_core.pipeline import building, sync
from kh_core.runs.run import Run

_BATCH_CHARACTERS = 2_000_000
_LONGEST_CITATION = 99_999


def is_behind(hub: Hub, dataset: str) -> bool:
    return bool(sql.backlog.all(hub.knowledge, dataset=dataset, limit=1)) or vectors.is_behind(hub, dataset)


def catch_up(run: Run) -> Counter[str]:
    counts = find_pairs(run)
    counts["embedded"] = vectors.embed_questions(run.hub, run.dataset, run.checkpoint)
    return counts


def publish_with_pairs(run: Run) -> Counter[str]:
    """Publishes a source's changes and finds their pairs in one step, since a run for that alone would cost more."""
    counts = sync.publish(run)
    counts["pairs"] += find_pairs(run)["pairs"]
    return counts


def build_with_questions(run: Run, number: int) -> Counter[str]:
    """Builds a generation, and embeds the promoted questions with its model before it can become the active one."""
    run.await_night()
    vectors.embed_for_standby(run.hub, run.dataset, run.checkpoint)
    return building.build(run, number)


def find_pairs(run: Run) -> Counter[str]:
    """Looks through the records that are new or changed, and counts them and the pairs that they hold."""
    knowledge, counts = run.hub.knowledge, Counter(records=0, pairs=0)
    waiting = sql.backlog.all(knowledge, dataset=run.dataset, limit=None)
    with progress.task("Finding answers", len(waiting)) as advance:
        for batch in batches_of(waiting, lambda record: record.characters + 1000, _BATCH_CHARACTERS):
            run.checkpoint()
            with corpus_lock(knowledge, run.dataset, shared=True):
                records = sql.take_backlog.all(knowledge, records=[record.id for record in batch])
                counts.update(records=len(records), pairs=_replace_pairs(run, records))
            advance(len(batch))
    return counts


def _replace_pairs(run: Run, records: list[int]) -> int:
    """Stores the records' pairs. A decided one that has left the text is kept, to be reviewed or to stay dismissed."""
    knowledge, stored = run.hub.knowledge, defaultdict[int, list[StoredPair]](list)
    for pair in sql.stored.all(knowledge, records=records):
        stored[pair.record_id].append(pair)
    found = [
        (record, candidate)
        for record in sql.texts.all(knowledge, records=records)
        for candidate in candidates(record, stored[record.id])
    ]
    undecided = {pair.id for pairs in stored.values() for pair in pairs if pair.state == "candidate"}
    if gone := undecided - {candidate.id for _, candidate in found}:
        sql.forget.run(knowledge, pairs=list(gone))
    if found:
        rows = [_row(record, candidate) | {"place": place} for place, (record, candidate) in enumerate(found)]
        sql.store.run(knowledge, dataset=run.dataset, pairs=Jsonb(rows))
        sql.apply_waiting.run(knowledge, dataset=run.dataset)
    return len(found)


def _row(record: RecordText, candidate: Candidate) -> dict[str, object]:
    pair = candidate.pair
    return {
        "id": candidate.id,
        "record_id": record.id,
        "conversion_id": record.conversion_id,
        "origin": candidate.origin,
        "unconfirmed": candidate.unconfirmed,
        "section": pair.section,
        "question": pair.question,
        "answer": pair.answer,
        "question_key": candidate.key.hex(),
        "digest": candidate.digest.hex(),
        "position": pair.start,
        "passage": record.markdown[pair.start : pair.end].rstrip()[:_LONGEST_CITATION],
    }
