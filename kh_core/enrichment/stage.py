"""Carries out one task for every record that is behind. Records are in search already, whatever happens here."""

import hashlib
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import orjson
from psycopg.types.json import Jsonb

from kh_core.base import progress
from kh_core.base.batches import batches_of
from kh_core.base.errors import DocumentError, HubError
from kh_core.catalog.model import Enrichment
from kh_core.convert.metadata import json_safe
from kh_core.db.knowledge import answers as answers_sql
from kh_core.db.knowledge import embedding as embedding_sql
from kh_core.db.knowledge import enrichment as sql
from kh_core.db.knowledge.enrichment import RecordText
from kh_core.db.locks import corpus_lock
from kh_core.enrichment.tasks import Replies, Task, questions_task, tasks_of
from kh_core.hub.hub import Hub
from kh_core.runs import backlog, queue
from kh_core.runs.run import Run

if TYPE_CHECKING:
    from kh_core.enrichment.chat import Chat

_SMALLEST_PART = 500
_REPLACE = {
    "classifications": sql.replace_classifications,
    "q_a_extractions": sql.replace_q_a_extractions,
    "entity_mentions": sql.replace_entity_mentions,
}


class _Overtaken(Exception):
    """The record was edited, deleted or withdrawn meanwhile."""


class _TooLong(DocumentError):
    """The model cannot read this much at once."""


def behind(hub: Hub, dataset: str, retry_failed: bool = False) -> list[int]:
    tasks = tasks_of(hub.datasets[dataset].enrichment).values()
    return sorted({record for task in tasks for record in _behind(hub, dataset, task, retry_failed)})


def enrich(run: Run, name: str, retry_failed: bool = False) -> dict[str, int]:
    figures = Counter(dict.fromkeys(("enriched", "failed", "requests", "cached", "tokens"), 0))
    task = tasks_of(run.hub.datasets[run.dataset].enrichment).get(name)
    if task is None:
        return figures
    taken = set(backlog.taken_by(run, behind(run.hub, run.dataset, retry_failed)))
    if not (records := [record for record in _behind(run.hub, run.dataset, task, retry_failed) if record in taken]):
        return figures
    run.await_night()
    from kh_core.enrichment.chat import Chat

    with closing(Chat(task.settings, run.hub.home)) as chat, progress.task(name, len(records)) as advance:
        for counts in run.in_threads(
            lambda record: _enrich_record(run, task, chat, record, advance), records, task.settings.concurrency
        ):
            figures.update(counts)
    return figures


def questions_about(run: Run, settings: Enrichment, chat: "Chat", number: int, start: int) -> list[str]:
    """The model's questions on the part of a record that holds an offset. Its replies share the tasks' cache."""
    task, record = questions_task(settings), sql.record.first(run.hub.knowledge, record=number)
    if record is None:
        return []
    parts = parts_of(record.markdown, settings.part_size)
    chosen = parts[min(start // settings.part_size, len(parts) - 1) :][:1]
    try:
        return [row["question"] for row in task.rows(settings, _replies(run, task, chat, record, chosen, Counter()))]
    except (DocumentError, _Overtaken):
        return []


def parts_of(markdown: str, size: int) -> list[str]:
    """The whole text, cut between paragraphs wherever one fits."""
    paragraphs = (
        piece
        for text in markdown.split("\n\n")
        for piece in ([text] if len(text) <= size else textwrap.wrap(text, size, replace_whitespace=False))
    )
    return ["\n\n".join(batch) for batch in batches_of(paragraphs, lambda text: len(text) + 2, size)]


def _behind(hub: Hub, dataset: str, task: Task, retry_failed: bool) -> list[int]:
    asked = {"task": task.name, "fingerprint": task.fingerprint, "retry_failed": retry_failed}
    return sql.behind.all(hub.knowledge, dataset=dataset, **asked)


def _enrich_record(run: Run, task: Task, chat: "Chat", number: int, advance: Callable[[int], None]) -> Counter[str]:
    knowledge = run.hub.knowledge
    counts: Counter[str] = Counter()
    if (record := sql.record.first(knowledge, record=number)) is None:
        return counts
    where = {"dataset": run.dataset, "record": number, "task": task.name, "fingerprint": task.fingerprint}
    try:
        parts = parts_of(record.markdown, task.settings.part_size)
        rows = task.rows(task.settings, _replies(run, task, chat, record, parts, counts))
        with _unchanged(run, record):
            _REPLACE[task.name].run(knowledge, rows=Jsonb(rows), **where)
            sql.note_done.run(knowledge, **where)
            if task.name == "q_a_extractions":
                answers_sql.note_behind.run(knowledge, record=number)
        counts["enriched"] += 1
    except _Overtaken:
        pass
    except (DocumentError, HubError) as error:
        # Also when the service is at fault, in case this text is the cause: the next run starts with another.
        failure = {"reason": str(error), "transient": isinstance(error, HubError), "conversion": record.conversion_id}
        with corpus_lock(knowledge, run.dataset, shared=True):
            sql.note_failure.run(knowledge, **failure, **where)
        if isinstance(error, HubError):
            raise
        counts["failed"] += 1
    finally:
        run.count(counts)
    advance(1)
    return counts


def _replies(run: Run, task: Task, chat: "Chat", record: RecordText, parts: list[str], counts: Counter[str]) -> Replies:
    """A part that is too long for the model is divided, always in the same way, so that its pieces stay cached."""
    replies: list[tuple[str, dict[str, Any]]] = []
    for part in parts:
        try:
            replies.append((part, _reply(run, task, chat, record, part, counts)))
        except _TooLong:
            if len(part) <= _SMALLEST_PART:
                raise
            replies += _replies(run, task, chat, record, parts_of(part, len(part) * 3 // 5), counts)
    return replies


def _reply(run: Run, task: Task, chat: "Chat", record: RecordText, part: str, counts: Counter[str]) -> dict[str, Any]:
    """The model's reply to one part, which is cached. Only the title and text are sent, quoted as JSON values."""
    run.checkpoint()
    knowledge = run.hub.knowledge
    document = orjson.dumps({"title": record.title, "text": part})
    request = hashlib.sha256(f"{run.dataset}/{task.fingerprint}".encode() + document).digest()
    if (text := sql.cached_reply.first(knowledge, request=request)) is not None:
        counts["cached"] += 1
    else:
        asked = chat.ask(task, document.decode())
        embedding_sql.count_tokens.run(
            knowledge, dataset=run.dataset, lane=queue.ENRICHMENT, space="", texts=asked.requests, tokens=asked.tokens
        )
        counts.update(requests=asked.requests, tokens=asked.tokens)
        if asked.too_long:
            raise _TooLong("The chat model cannot read even a short part: raise its context length or rate limit.")
        text = asked.text
    if text is None:
        raise DocumentError(
            "The chat model declined to answer, or ran on to its limit: "
            "lower `part_size`, raise `max_reply_tokens`, or use a stronger model."
        )
    try:
        reply: dict[str, Any] = json_safe(orjson.loads(text))
        task.rows(task.settings, [(part, reply)])  # only a reply that can be used is cached
    except (ValueError, LookupError, TypeError, AttributeError):
        raise DocumentError("The chat model's reply does not fit the schema: check that it supports one.") from None
    with _unchanged(run, record):
        sql.keep_reply.run(knowledge, request=request, record=record.id, conversion=record.conversion_id, reply=text)
    return reply


@contextmanager
def _unchanged(run: Run, record: RecordText) -> Iterator[None]:
    with corpus_lock(run.hub.knowledge, run.dataset, shared=True):
        if sql.conversion.first(run.hub.knowledge, record=record.id) != record.conversion_id:
            raise _Overtaken
        yield
