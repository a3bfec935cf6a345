"""Times search in SQL, and measures its recall under filters: `python -m benchmarks.search HUB CORPUS`."""

import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import click
from psycopg.types.json import Jsonb

from benchmarks.options import FOLDER
from benchmarks.queries import latency, sample_queries
from benchmarks.report import table
from benchmarks.vectors import hashed_vectors
from kh_core.db.queries import Connection
from kh_core.embed.model import open_model
from kh_core.generations.recipes import from_store
from kh_core.hub.hub import Hub

COMMON_WORDS = 20
LABEL = "benchmark label"

# Postgres's usual recipe. It ranks our stripped tsvectors, which is quicker than ranking whole ones, and has our graph.
USUAL = """
    with terms as (select replace(plainto_tsquery('english', %(text)s)::text, '&', '|')::tsquery as query),
    sides as (
        (select record_id, chunk_key, row_number() over () as place from (
            select record_id, chunk_key
            from generations g, unnest(vector_candidates(g, %(vector)s::real[]::halfvec, 50, null, 400000, '{{}}', 0.2))
            where number = {number}) as nearest)
        union all
        (select record_id, chunk_key, row_number() over () from (
            select * from kh_generations.chunk_terms_{number}, terms
            where lexemes @@ query order by ts_rank(lexemes, query) desc limit 50) as best)
    )
    select text from (select record_id, chunk_key, sum(1.0 / (60 + place)) as score from sides
                      group by 1, 2 order by 3 desc limit 10) as fused
    join kh_generations.content_chunks_{number} using (record_id, chunk_key)
"""
EXACT = """
    select -(embedding <#> l2_normalize(%(vector)s::real[]::halfvec)) from chunk_embeddings
    where generation = {number} and (%(records)s::bigint[] is null or record_id = any(%(records)s::bigint[]))
    order by 1 desc limit 10
"""
BY_TOPIC = """
    select record_id from chunk_embeddings where generation = {number}
    group by record_id order by avg(embedding <#> %(vector)s::real[]::halfvec)
"""
OURS = """
    select score from kh.search(%(head)s, %(text)s, %(vector)s::real[], 10, %(mode)s, %(workspaces)s::text[],
                                "where" => %(where)s::jsonb, per_document => %(per_document)s::integer)
"""
DEFAULTS = {"mode": "hybrid", "workspaces": None, "where": None, "per_document": None}
FILTERS = {"workspace": {"workspaces": [LABEL]}, "where": {"where": Jsonb({LABEL: LABEL})}}

Question = dict[str, Any]


def timed(questions: Sequence[Question], ask: Callable[[Question], object]) -> list[str]:
    seconds = []
    for question in [*questions, *questions]:  # the first pass warms the cache
        started = time.perf_counter()
        ask(question)
        seconds.append(time.perf_counter() - started)
    return [f"{value:.1f}" for value in latency(seconds[len(questions) :]).values()]


@contextmanager
def labelled(owner: Connection, dataset: str, records: Sequence[int]) -> Iterator[None]:
    """Puts the records in a workspace, and gives them a field, for a while."""
    given = {"records": list(records), "dataset": dataset, "label": LABEL}
    for statement in (
        "insert into content_item_workspaces select unnest(%(records)s::bigint[]), %(dataset)s, %(label)s",
        "insert into copy_fields select id, %(label)s, %(label)s from source_documents"
        " where record_id = any(%(records)s::bigint[])",
    ):
        owner.execute(statement, given)
    owner.execute("vacuum analyze copy_fields")
    try:
        yield
    finally:
        owner.execute("delete from content_item_workspaces where workspace = %(label)s", given)
        owner.execute("delete from copy_fields where field = %(label)s", given)


class Bench:
    def __init__(self, hub: Hub, owner: Connection, reader: Connection, texts: Sequence[str]) -> None:
        self.owner, self.reader = owner, reader
        ((self.head,),) = hub.platform.execute("select kh.head()").fetchall()
        embedding = from_store(hub.home, self.head["dataset"], self.head["recipe"]).embedding
        if embedding.provider == "local":
            vectors = list(map(open_model(embedding, hub.home).embed_query, texts))
        else:  # the race's endpoint
            vectors = list(hashed_vectors(texts))
        self.questions = [
            {"head": Jsonb(self.head), "text": text, "vector": "{" + ",".join(f"{value:.5g}" for value in vector) + "}"}
            for text, vector in zip(texts, vectors, strict=True)
        ]

    def ours(self, question: Question, **options: object) -> list[float]:
        return [row[0] for row in self.reader.execute(OURS, DEFAULTS | question | options)]

    def as_owner(self, query: str, question: Question) -> list[Any]:
        statement = query.format(number=self.head["generation"]).encode()
        return [row[0] for row in self.owner.execute(statement, question, prepare=False)]

    def speeds(self, with_usual: bool) -> str:
        rows = [
            [f"kh.search, {mode}", *timed(self.questions, partial(self.ours, mode=mode))]
            for mode in ("hybrid", "vector", "keyword")
        ]
        words = Counter(re.findall(r"[a-z]{5,}", " ".join(question["text"] for question in self.questions).lower()))
        common = [
            question | {"text": word}
            for question, (word, _) in zip(self.questions, words.most_common(COMMON_WORDS), strict=False)
        ]
        rows.append(["kh.search, hybrid, one common word", *timed(common, self.ours)])
        if with_usual:
            rows.append(["vector plus OR query with ts_rank", *timed(self.questions, partial(self.as_owner, USUAL))])
        return table(["Search", "p50 ms", "p95 ms"], rows)

    def filtered(self, records: Sequence[int] | None, count: int, **options: object) -> list[object]:
        """Recall is by score and not by identity, since equal texts tie."""
        questions, recalls = self.questions[:count], []
        for question in questions:
            exact = self.as_owner(EXACT, question | {"records": records})
            found = self.ours(question, mode="vector", per_document=10, **options)
            recalls.append(sum(score >= exact[-1] - 1e-4 for score in found) / len(exact))
        return [f"{fmean(recalls):.3f}", *timed(questions, partial(self.ours, **options))]

    def recalls(self, count: int, shares: Sequence[float]) -> str:
        on_topic = self.as_owner(BY_TOPIC, self.questions[-1])
        at_random = random.Random(0).sample(on_topic, len(on_topic))
        rows = [["none", "all", *self.filtered(None, count)]]
        for share in shares:
            for kind, ordered in (("at random", at_random), ("on one topic", on_topic)):
                records = ordered[: max(1, round(len(ordered) * share))]
                with labelled(self.owner, self.head["dataset"], records):
                    for name, options in FILTERS.items():
                        rows.append([name, f"{share:.1%} {kind}", *self.filtered(records, count, **options)])
        return table(["Filter", "Records", "Vector recall@10", "Hybrid p50 ms", "Hybrid p95 ms"], rows)


def percentages(text: str) -> list[float]:
    return [float(part) / 100 for part in text.split(",") if part]


@click.command(context_settings={"show_default": True})
@click.argument("home", metavar="HUB", type=FOLDER)
@click.argument("corpus", type=FOLDER)
@click.option("--queries", default=200, help="For timing.")
@click.option("--recall-queries", default=60, help="For each filter, against an exact scan. 0 leaves recall out.")
@click.option("--shares", type=percentages, default="0.1,5,50", help="Of the records, to filter by. May be empty.")
@click.option("--usual/--no-usual", default=True, help="Also time Postgres's usual recipe, which is slow.")
def main(home: Path, corpus: Path, queries: int, recall_queries: int, shares: list[float], usual: bool) -> None:
    """Searches a HUB that the race kept, or one with a local model, with headings and sentences from CORPUS."""
    with (
        Hub(home) as hub,
        closing(hub.servers.connect("knowledge", "owner")) as owner,
        closing(hub.servers.connect("knowledge", "reader")) as reader,
    ):
        bench = Bench(hub, owner, reader, sample_queries(corpus, queries))
        print(bench.speeds(usual), flush=True)
        if recall_queries:
            print(f"\n{bench.recalls(recall_queries, shares)}")


if __name__ == "__main__":
    main()
