"""Scores search on BEIR test sets: `python -m benchmarks.retrieval FOLDER...`."""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import click

from benchmarks.corpus import Corpus
from benchmarks.endpoint import running_endpoint
from benchmarks.environments import CACHE
from benchmarks.hub import open_hub
from benchmarks.model_vectors import model_vectors
from benchmarks.options import FILE, FOLDER, names_from, new_folder
from benchmarks.peer import WITH_HYBRID_SEARCH, open_peer
from benchmarks.report import table, write_json
from benchmarks.tool import verify
from kh_core.search import judgements
from kh_core.search.library import Library, Query
from kh_core.search.options import Mode

MODES = ("hybrid", "vector", "keyword")
FP32 = {"file": "onnx/model.onnx"}
# Every candidate from both sides, so that ten documents remain once each is cut to its best chunk.
PEER_CHUNKS = 100

Score = dict[str, Any]


def write_documents(test_set: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    with (test_set / "corpus.jsonl").open(encoding="utf-8") as lines:
        for document in map(json.loads, lines):
            title = f"# {document['title']}\n\n" if document.get("title") else ""
            path = folder / f"{document['_id']}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{title}{document['text']}\n", encoding="utf-8")


def noticed(home: Path, test_set: Path, mode: str) -> float:
    """The share of a set's queries of which a hub says that nothing matches well."""
    with Library(home) as library:
        answers = (library.search(Query(each.text, mode=cast(Mode, mode))) for each in judgements.read(test_set))
        return fmean("Nothing matches" in (answer.notice or "") for answer in answers)


def score_hub(
    test_set: Path, others: Sequence[Path], corpus: Corpus, modes: Sequence[str], fp32: bool
) -> Iterator[Score]:
    with open_hub(corpus.folder.parent, corpus.folder, FP32 if fp32 else {}) as hub:
        hub.reset()
        hub.ingest()
        verify(hub, corpus, None)
        for mode in modes:
            scores = hub.report("eval", test_set, "--mode", mode)
            notices = {each.name: noticed(corpus.folder.parent, each, mode) for each in (test_set, *others)}
            yield {"tool": hub.name, "model": "fp32" if fp32 else "int8", "mode": mode, **scores, "notices": notices}


def score_peer(test_set: Path, corpus: Corpus, name: str) -> Iterator[Score]:
    _, queries, grades, _ = zip(*judgements.read(test_set), strict=True)
    with (
        tempfile.TemporaryDirectory(prefix="kh-peers-") as scratch,
        running_endpoint(model_vectors) as endpoint,
        open_peer(name, Path(scratch), corpus.folder, endpoint) as peer,
    ):
        peer.reset()
        peer.ingest()
        verify(peer, corpus, None)
        answers = peer.search(queries, PEER_CHUNKS)
    found = [[path.removesuffix(".md") for path in answer["paths"]] for answer in answers]
    yield {"tool": name, "model": "int8", "mode": "hybrid", **judgements.scores(zip(found, grades, strict=True))}


def markdown(scores: Sequence[Score]) -> str:
    return table(
        ["Test set", "Tool", "Model", "Mode", "Queries", "nDCG@10", "Recall@10", "Queries with the notice"],
        [
            [score[key] for key in ("test_set", "tool", "model", "mode", "queries")]
            + [f"{score[key]:.3f}" for key in ("ndcg_at_10", "recall_at_10")]
            + [", ".join(f"{name} {share:.0%}" for name, share in score.get("notices", {}).items())]
            for score in scores
        ],
    )


@click.command(context_settings={"show_default": True})
@click.argument("test_sets", metavar="FOLDER...", type=FOLDER, nargs=-1, required=True)
@click.option("--tools", type=names_from(["kh", *WITH_HYBRID_SEARCH]), default="kh", help="Or langchain, llamaindex.")
@click.option("--modes", type=names_from(MODES), default=",".join(MODES), help="For kh. The peers run hybrid only.")
@click.option("--fp32", is_flag=True, help="Give kh the same model in fp32.")
@click.option("--keep", type=new_folder, help="Leave a stopped hub for each test set in this new folder.")
@click.option("--json", "output", type=FILE, default=CACHE / "retrieval.json")
def main(
    test_sets: Sequence[Path], tools: list[str], modes: list[str], fp32: bool, keep: Path | None, output: Path
) -> None:
    """Ingests each FOLDER's corpus.jsonl, one file a document, and scores search on its queries.jsonl and qrels.tsv.

    Each hub is also asked the other sets' queries, which it should say that it cannot answer.
    """
    for test_set in test_sets:
        for name in ("corpus.jsonl", "queries.jsonl", "qrels.tsv"):
            if not (test_set / name).is_file():
                raise click.UsageError(f"There is no {name} in {test_set}.")
    scores: list[Score] = []
    try:
        for test_set in test_sets:
            with tempfile.TemporaryDirectory(prefix="kh-retrieval-") as scratch:
                corpus = Corpus((keep or Path(scratch)) / test_set.name / "corpus")
                write_documents(test_set, corpus.folder)
                others = [other for other in test_sets if other != test_set]
                for tool in tools:
                    print(f"{test_set.name}: {tool}", file=sys.stderr)
                    for score in (
                        score_hub(test_set, others, corpus, modes, fp32)
                        if tool == "kh"
                        else score_peer(test_set, corpus, tool)
                    ):
                        scores.append({"test_set": test_set.name, **score})
                        write_json(output, scores=scores)
    finally:
        print(markdown(scores))


if __name__ == "__main__":
    main()
