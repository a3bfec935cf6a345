"""Scores a generation's search against judged queries."""

import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from kh_core.base import progress
from kh_core.base.errors import HubError, UsageError
from kh_core.db.knowledge import corpus as corpus_sql
from kh_core.db.platform import generations as generations_sql
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.search.judgements import judged_queries, scores
from kh_core.search.library import Library
from kh_core.search.options import Mode
from kh_core.search.query import MAX_QUERY_CHARACTERS, Query
from kh_core.search.services import Head


class Evaluation(NamedTuple):
    scores: dict[str, float]
    unmatched: list[str]
    """The judged ids that match no document. A relevant one still counts as missed."""


def evaluate(hub: Hub, dataset: str, folder: Path, mode: Mode, number: int | None = None) -> Evaluation:
    asked = judged_queries(folder)
    generation = generations.active(hub, dataset) if number is None else generations.numbered(hub, dataset, number)
    if generation.state not in generations.LIVE and not corpus_sql.is_attached.first(hub.knowledge, number=number):
        raise UsageError(f"Generation {number} is not built yet: run `kh generations build --now`.")
    records = _records_by_name(hub, dataset)
    judged = {name for _, grades in asked for name in grades}
    if judged.isdisjoint(records):
        raise UsageError(
            "No document in qrels.tsv is in the corpus: a judged id is a key, or one without its extension."
        )

    answers = []
    with Library(hub.home) as library, progress.task("Asking", len(asked)) as advance:
        for text, grades in asked:
            head = generations_sql.head_of.one(hub.platform, dataset=dataset, number=generation.number)
            answers.append((_found(library, text, mode, head), _by_record(grades, records)))
            advance(1)
    return Evaluation(scores(answers), sorted(judged - records.keys()))


def _found(library: Library, text: str, mode: Mode, head: Head) -> list[object]:
    answer = library.search(Query(text[:MAX_QUERY_CHARACTERS], k=10, mode=mode, per_document=1), head=head)
    if answer.is_degraded:
        raise HubError(f"Nothing was scored. {answer.notice}")
    return [hit.id for hit in answer.hits]


def _by_record(grades: Mapping[str, float], records: Mapping[str, int]) -> dict[object, float]:
    """Copies are one record, which counts once, at its best grade."""
    return {records.get(name, name): grades[name] for name in sorted(grades, key=grades.__getitem__)}


def _records_by_name(hub: Hub, dataset: str) -> dict[str, int]:
    keys = dict(corpus_sql.keys.all(hub.knowledge, dataset=dataset))
    return {posixpath.splitext(key)[0]: record for key, record in keys.items()} | keys
