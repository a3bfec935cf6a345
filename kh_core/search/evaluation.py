"""Scores search against judged queries in the BEIR layout, ranking documents by their best chunk."""

import json
import math
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from kh_core import progress
from kh_core.convert.text import decode
from kh_core.db.statements import Statements
from kh_core.errors import HubError, UsageError
from kh_core.hub import Hub
from kh_core.index import generations
from kh_core.search.library import Library, Mode, Query

_generations = Statements("platform/generations")
_corpus = Statements("knowledge/corpus")


def evaluate(hub: Hub, dataset: str, folder: Path, mode: Mode, number: int | None = None) -> dict[str, float]:
    questions, judged = _read_queries(folder), _read_judgements(folder)
    asked = [query for query in judged if query in questions and any(grade > 0 for grade in judged[query].values())]
    if not asked:
        raise UsageError("No query in queries.jsonl has a judgement in qrels.tsv: check that their ids match.")
    generation = generations.active(hub, dataset) if number is None else generations.numbered(hub, dataset, number)
    if generation.state not in generations.LIVE and not _corpus.value(hub.knowledge, "is_attached", number=number):
        raise UsageError(f"Generation {number} is not built yet: run `kh generations build --now`.")

    records = _records_by_name(hub, dataset)
    if not any(name in records for query in asked for name in judged[query]):
        raise UsageError(
            "No document in qrels.tsv is in the corpus: a judged id is a key, or one without its extension."
        )
    scores = []
    with Library(hub.home) as library, progress.task("Asking", len(asked)) as advance:
        for query in asked:
            head = _generations.value(hub.platform, "head_of", dataset=dataset, number=generation.number)
            grades: dict[object, float] = {}
            for name, grade in judged[query].items():  # copies are one record, which counts once
                record = records.get(name, name)
                grades[record] = max(grade, grades.get(record, 0))
            scores.append(_score(_ranking(library, questions[query], mode, head), grades))
            advance(1)
    ndcg, recall, reciprocal = (round(fmean(column), 4) for column in zip(*scores, strict=True))
    return {"ndcg_at_10": ndcg, "recall_at_10": recall, "mrr": reciprocal, "queries": len(asked)}


def _ranking(library: Library, text: str, mode: Mode, head: dict[str, object]) -> list[int]:
    for k in (50, 200):
        answer = library.search(Query(text[:4000], k, mode), head=head)
        if answer.notice:
            raise HubError(f"Nothing was scored. {answer.notice}")
        ranking = list(dict.fromkeys(hit["id"] for hit in answer.hits))
        if len(ranking) >= 10 or len(answer.hits) < k:
            break
    return ranking[:10]


def _score(ranking: Sequence[int], grades: Mapping[object, float]) -> tuple[float, float, float]:
    def discounted(gains: Sequence[float]) -> float:
        return sum(gain / math.log2(place + 2) for place, gain in enumerate(gains[:10]))

    gains = [grades.get(record, 0) for record in ranking]
    relevant = [place for place, gain in enumerate(gains, 1) if gain > 0]
    ideal = sorted((grade for grade in grades.values() if grade > 0), reverse=True)
    return discounted(gains) / discounted(ideal), len(relevant) / len(ideal), 1 / relevant[0] if relevant else 0


def _records_by_name(hub: Hub, dataset: str) -> dict[str, int]:
    keys = dict(_corpus.all(hub.knowledge, "keys", dataset=dataset))
    return {posixpath.splitext(key)[0]: record for key, record in keys.items()} | keys


def _lines(path: Path) -> list[tuple[int, str]]:
    try:
        lines = re.split(r"\r\n?|\n", decode(path.read_bytes()))
    except OSError as error:
        raise UsageError(
            f"Cannot read {path} ({error.strerror}): the folder needs queries.jsonl and qrels.tsv."
        ) from None
    return [
        (number, unicodedata.normalize("NFC", line.strip())) for number, line in enumerate(lines, 1) if line.strip()
    ]


def _read_queries(folder: Path) -> dict[str, str]:
    questions = {}
    for number, line in _lines(folder / "queries.jsonl"):
        try:
            query = json.loads(line)
            questions[str(query["_id"])] = str(query["text"])
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"queries.jsonl, line {number}: each line must be JSON with `_id` and `text`.") from None
    return {query: text for query, text in questions.items() if text.strip()}


def _read_judgements(folder: Path) -> dict[str, dict[str, float]]:
    nested = folder / "qrels" / "test.tsv"
    lines = _lines(nested if nested.exists() and not (folder / "qrels.tsv").exists() else folder / "qrels.tsv")
    judged: dict[str, dict[str, float]] = defaultdict(dict)
    for number, line in lines:
        try:
            query, document, grade = (cell.strip().strip('"') for cell in line.split("\t"))
            judged[query][document] = float(grade)
        except ValueError:
            if number != lines[0][0]:  # the header
                raise UsageError(
                    f"qrels.tsv, line {number}: give a query id, a document id and a score, with tabs."
                ) from None
    return judged
