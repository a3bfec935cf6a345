"""Scores a generation's search against judged queries."""

import posixpath
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from kh_core.base import progress
from kh_core.base.errors import HubError, UsageError
from kh_core.db.knowledge import corpus as corpus_sql
from kh_core.db.platform import generations as generations_sql
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.search import judgements
from kh_core.search.judgements import Judged, scores
from kh_core.search.library import Library
from kh_core.search.options import Mode
from kh_core.search.query import MAX_QUERY_CHARACTERS, Query
from kh_core.search.services import Head


class Evaluation(NamedTuple):
    generation: int
    scores: dict[str, float]
    unmatched: list[str]
    """The judged ids that match no document. A relevant one still counts as missed."""
    origins: dict[str, dict[str, float]]
    """The scores of the queries that were made from the corpus, by what they were made from."""
    questions: list[tuple[Judged, float]]
    """Each with its nDCG@10."""

    @property
    def model_labelled(self) -> int:
        return sum(query.origin == judgements.MODEL for query, _ in self.questions)


def built(hub: Hub, dataset: str, number: int | None) -> int:
    """The number of the active generation, or of this one if it can be searched."""
    generation = generations.active(hub, dataset) if number is None else generations.numbered(hub, dataset, number)
    if generation.state not in generations.LIVE and not corpus_sql.is_attached.first(hub.knowledge, number=number):
        raise UsageError(f"Generation {number} is not built yet: run `kh generations build --now`.")
    return generation.number


def evaluate(hub: Hub, dataset: str, folder: Path, mode: Mode, number: int | None = None) -> Evaluation:
    asked, number = judgements.read(folder), built(hub, dataset, number)
    records = _records_by_name(hub, dataset)
    judged = {name for query in asked for name in query.grades}
    if judged.isdisjoint(records):
        raise UsageError(
            "No document in qrels.tsv is in the corpus: a judged id is a key, or one without its extension."
        )

    answers = []
    with Library(hub.home) as library, progress.task("Asking", len(asked)) as advance:
        for query in asked:
            head = generations_sql.head_of.one(hub.platform, dataset=dataset, number=number)
            answers.append((_found(library, query.text, mode, head), _by_record(query.grades, records)))
            advance(1)
    both = list(zip(asked, answers, strict=True))
    origins = {
        origin: scores(answer for query, answer in both if query.origin == origin)
        for origin in dict.fromkeys(query.origin for query in asked)
        if origin
    }
    each = [(query, scores([answer])["ndcg_at_10"]) for query, answer in both]
    return Evaluation(number, scores(answers), sorted(judged - records.keys()), origins, each)


def namer(hub: Hub, dataset: str) -> Callable[[int, str], str]:
    """Gives a record's id in qrels.tsv: its key, unless that would be read as another's or cannot stand in a cell."""
    records = _records_by_name(hub, dataset)

    def name_of(record: int, key: str) -> str:
        is_plain = key.isprintable() and key == unicodedata.normalize("NFC", key).strip(' "')
        return key if is_plain and records.get(key) == record else f"record:{record}"

    return name_of


def _found(library: Library, text: str, mode: Mode, head: Head) -> list[object]:
    answer = library.search(Query(text[:MAX_QUERY_CHARACTERS], k=10, mode=mode, per_document=1), head=head)
    if answer.is_degraded:
        raise HubError(f"Nothing was scored. {answer.notice}")
    return [hit.id for hit in answer.hits]


def _by_record(grades: Mapping[str, float], records: Mapping[str, int]) -> dict[object, float]:
    """Copies are one record, which counts once, at its best grade."""
    return {records.get(name, name): grades[name] for name in sorted(grades, key=grades.__getitem__)}


def _records_by_name(hub: Hub, dataset: str) -> dict[str, int]:
    copies = corpus_sql.keys.all(hub.knowledge, dataset=dataset)
    stems = {posixpath.splitext(key)[0]: record for key, record in copies}
    return {f"record:{record}": record for _, record in copies} | stems | dict(copies)
