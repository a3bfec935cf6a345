"""A retrieval test set in the BEIR layout: corpus.jsonl, queries.jsonl and qrels.tsv."""

import csv
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean


def write_documents(test_set: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    with (test_set / "corpus.jsonl").open(encoding="utf-8") as lines:
        for document in map(json.loads, lines):
            title = f"# {document['title']}\n\n" if document.get("title") else ""
            (folder / f"{document['_id']}.md").write_text(f"{title}{document['text']}\n", encoding="utf-8")


def judged_queries(test_set: Path) -> list[tuple[str, dict[str, int]]]:
    """Each query that has a relevant document, with the grades of those documents by id."""
    grades: dict[str, dict[str, int]] = {}
    with (test_set / "qrels.tsv").open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            if (grade := int(row["score"])) > 0:
                grades.setdefault(row["query-id"], {})[row["corpus-id"]] = grade
    with (test_set / "queries.jsonl").open(encoding="utf-8") as lines:
        return [(query["text"], grades[query["_id"]]) for query in map(json.loads, lines) if query["_id"] in grades]


def score(rankings: Sequence[Sequence[str]], grades: Sequence[Mapping[str, int]]) -> dict[str, float]:
    """Scores each query's chunks, given as file names, ranking a document by its best chunk."""
    ndcg, recall = [], []
    for paths, relevant in zip(rankings, grades, strict=True):
        top = list(dict.fromkeys(path.removesuffix(".md") for path in paths))[:10]
        ideal = sorted(relevant.values(), reverse=True)[:10]
        ndcg.append(_gain([relevant.get(document, 0) for document in top]) / _gain(ideal))
        recall.append(len(relevant.keys() & top) / len(relevant))
    return {"ndcg_at_10": fmean(ndcg), "recall_at_10": fmean(recall), "queries": len(ndcg)}


def _gain(grades: Sequence[int]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))
