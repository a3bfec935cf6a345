"""Judged queries in the BEIR layout, and how well rankings meet them."""

import json
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, TypeVar

from kh_core.base.decoding import decode
from kh_core.base.errors import UsageError

Document = TypeVar("Document")
MODEL = "model"
"""The origin of a query that is model-labelled."""
_QUERIES, _JUDGEMENTS = "queries.jsonl", "qrels.tsv"


class Judged(NamedTuple):
    id: str
    text: str
    grades: dict[str, float]
    """By the ids of its documents."""
    origin: str | None
    """What it was made from, if it was made from the corpus."""


def read(folder: Path) -> list[Judged]:
    """Each query that has a relevant document."""
    questions, judged = _read_queries(folder), _read_judgements(folder)
    asked = [
        questions[query]._replace(grades=grades)
        for query, grades in judged.items()
        if query in questions and max(grades.values()) > 0
    ]
    if not asked:
        raise UsageError("No query in queries.jsonl has a judgement in qrels.tsv: check that their ids match.")
    return asked


def check_unwritten(folder: Path) -> None:
    if any((folder / name).exists() for name in (_QUERIES, _JUDGEMENTS, "qrels")):
        raise UsageError(f"{folder} already holds judged queries: name another folder, or delete them first.")


def write(folder: Path, queries: Sequence[Judged]) -> None:
    lines = [
        {"_id": query.id, "text": query.text, "origin": query.origin, "model_labelled": query.origin == MODEL}
        for query in queries
    ]
    grades = [f"{query.id}\t{name}\t{grade}\n" for query in queries for name, grade in query.grades.items()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _QUERIES).write_text("".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines), "utf-8")
        (folder / _JUDGEMENTS).write_text("".join(["query-id\tcorpus-id\tscore\n", *grades]), "utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write to {folder} ({error.strerror}): name another folder.") from None


def scores(answers: Iterable[tuple[Sequence[Document], Mapping[Document, float]]]) -> dict[str, float]:
    """Takes each query's grades, after the documents of the chunks that it found. Each ranks by its best chunk."""
    each = [_score(list(dict.fromkeys(found))[:10], grades) for found, grades in answers]
    ndcg, recall, reciprocal = (round(fmean(column), 4) for column in zip(*each, strict=True))
    return {"ndcg_at_10": ndcg, "recall_at_10": recall, "mrr": reciprocal, "queries": len(each)}


def _score(ranking: Sequence[Document], grades: Mapping[Document, float]) -> tuple[float, float, float]:
    def discounted(gains: Sequence[float]) -> float:
        return sum(gain / math.log2(place + 2) for place, gain in enumerate(gains[:10]))

    gains = [grades.get(document, 0) for document in ranking]
    relevant = [place for place, gain in enumerate(gains, 1) if gain > 0]
    ideal = sorted((grade for grade in grades.values() if grade > 0), reverse=True)
    return discounted(gains) / discounted(ideal), len(relevant) / len(ideal), 1 / relevant[0] if relevant else 0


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


def _read_queries(folder: Path) -> dict[str, Judged]:
    questions = {}
    for number, line in _lines(folder / _QUERIES):
        try:
            query = json.loads(line)
            id_, origin = str(query["_id"]), query.get("origin")
            questions[id_] = Judged(id_, query["text"].strip(), {}, origin if isinstance(origin, str) else None)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UsageError(f"queries.jsonl, line {number}: each line must be JSON with `_id` and `text`.") from None
    return {id_: query for id_, query in questions.items() if query.text}


def _read_judgements(folder: Path) -> dict[str, dict[str, float]]:
    nested = folder / "qrels" / "test.tsv"
    lines = _lines(nested if nested.exists() and not (folder / _JUDGEMENTS).exists() else folder / _JUDGEMENTS)
    judged: dict[str, dict[str, float]] = defaultdict(dict)
    for number, line in lines:
        try:
            query, document, grade = (cell.strip().strip('"') for cell in line.split("\t"))
            if not (query and document and math.isfinite(float(grade))):
                raise ValueError
            judged[query][document] = float(grade)
        except ValueError:
            if number != lines[0][0]:  # the header
                raise UsageError(
                    f"qrels.tsv, line {number}: give a query id, a document id and a score, with tabs."
                ) from None
    return judged
